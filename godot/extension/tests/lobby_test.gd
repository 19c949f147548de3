extends "lobbies.gd"
## The lobby scene, on a server.

const Guide := preload("guide.gd")


func test_the_lobby_hosts_and_joins_by_a_code_however_it_is_typed() -> void:
	var host := await _new_lobby()
	await _tap(host, "Host a room")
	await _tap(host, "Open the room")
	await _reads(host, "1 player")
	var code := _room_of(host)
	var guest := await _new_lobby()
	var entries: Array = record(guest.entered)
	var exits: Array = record(guest.left)
	var spellings := [code, " %s " % code.to_lower(), code.insert(3, "-"), code.insert(3, " ")]
	for spelling: String in spellings:
		await _tap(guest, "Join by code")
		await _type(guest, spelling)
		await _reads(host, code + " · 2 players")
		await _reads(guest, code + " · 2 players")
		expect(guest.get_viewport().gui_get_focus_owner() == null, true)
		await _press(guest, KEY_ESCAPE)
		await _tap(guest, "Leave the room")
		await _reads(host, "1 player")
	expect([entries.size(), entries[0][0], exits.size(), exits[0][0]], [4, code, 4, ""])
	expect(_text_of(guest).contains("Rejoin"), false)


func test_the_lobby_needs_only_a_gamepad() -> void:
	var host := await _new_host()
	var guest := await _new_lobby()
	for button: JoyButton in [JOY_BUTTON_DPAD_DOWN, JOY_BUTTON_A]:
		await _push(guest, button)
	await _reads(guest, "Open the room")
	for button: JoyButton in [JOY_BUTTON_B, JOY_BUTTON_DPAD_DOWN, JOY_BUTTON_DPAD_DOWN]:
		await _push(guest, button)
	await _push(guest, JOY_BUTTON_A)
	await _push(guest, JOY_BUTTON_DPAD_DOWN)
	for key: String in ["A", "Del"] + Array(_room_of(host).split()) + ["Join"]:
		await _steer_to(guest, key)
		await _push(guest, JOY_BUTTON_A)
	await _reads(guest, "2 players")
	await _push(guest, JOY_BUTTON_START)
	await _steer_to(guest, "Leave the room")
	await _push(guest, JOY_BUTTON_A)
	await _reads(guest, "Quick play")


func test_the_lobby_matches_quick_players_by_their_properties() -> void:
	var lobbies: Array[Lobby] = []
	for mode: String in ["ctf", "duel", "ctf", "ctf"]:
		lobbies.append(await _new_lobby({"room_properties": {"mode": mode}, "max_players": 2}))
		await _press(lobbies[-1], KEY_ENTER)
		await _reads(lobbies[-1], " player")
	var rooms := lobbies.map(_room_of)
	expect(rooms.map(rooms.find), [0, 1, 0, 3])


func test_the_lobby_lists_rooms_as_plain_text_and_asks_for_a_password() -> void:
	var translation := Translation.new()
	translation.add_message("Refresh", "Again")
	TranslationServer.add_translation(translation)
	var label := "[b]%s[/b]\n" + char(0x202e) + "W".repeat(400)
	await _new_host(label, "sesame")
	await _new_host("Refresh")
	await _new_host("Hidden", "", false)
	var guest := await _new_lobby()
	await _tap(guest, "Browse rooms")
	await _refresh_until(guest, "Again", 2)
	var shown := "[b]%s[/b] " + "W".repeat(400)
	for text: String in [shown, "Refresh", "1/8\nPassword"]:
		expect([text, _text_of(guest).contains(text)], [text, true])
	TranslationServer.remove_translation(translation)
	expect(_text_of(guest).contains("Hidden"), false)
	await _tap(guest, shown)
	await _reads(guest, "The room has a password.")
	await _type(guest, "barley")
	await _reads(guest, "That password is wrong.")
	await _type(guest, "sesame")
	await _reads(guest, "2 players")


func test_the_lobby_lists_a_room_by_its_code_if_its_label_is_invisible() -> void:
	var host := await _new_host(char(0x3164) + char(0x200b))
	var guest := await _new_lobby()
	await _tap(guest, "Browse rooms")
	await _refresh_until(guest, "Refresh", 1)
	expect(_button(guest, _room_of(host)) != null, true)


func test_the_lobby_pages_through_rooms_and_drops_a_stale_answer() -> void:
	var lobby := await _new_lobby()
	var list: Control = lobby.get_node("%RoomList")
	var rooms: Array[Dictionary] = []
	var room := {"label": "", "players": 2, "size": 2, "is_full": true, "is_locked": false}
	for number in 200:
		rooms.append(room.merged({"name": "room %d" % number}))
	# The test answers in place of the server, which saves opening 201 rooms.
	list.page_requested.disconnect(lobby._find_rooms)
	var requests: Array = record(list.page_requested)
	await _tap(lobby, "Browse rooms")
	await _tap(lobby, "Refresh")
	list.show_page(rooms.slice(0, 5))
	list.show_page(rooms)
	await _tap(lobby, "More rooms")
	list.show_page(rooms.slice(0, 1))
	expect([requests[-1][0], _text_of(lobby).count("2/2\nFull")], ["room 199", 201])
	expect([_button(lobby, "room 7").disabled, _button(lobby, "More rooms")], [true, null])


func test_the_lobby_says_why_it_was_refused_or_the_room_ended() -> void:
	var host := await _new_host()
	var guest := await _new_lobby()
	var exits: Array = record(guest.left)
	await _tap(guest, "Join by code")
	await _type(guest, "AAAAAA")
	await _reads(guest, "No room has that code.")
	expect(guest.get_viewport().gui_get_focus_owner().text, "AAAAAA")
	guest.join(_room_of(host))
	await _reads(host, "2 players")
	host.peer.disconnect_peer(guest.multiplayer.get_unique_id())
	await _reads(guest, "Removed from the room.")
	guest.join(_room_of(host))
	await _reads(guest, "2 players")
	host.peer.close()
	await _reads(guest, "The room has closed.")
	await _reads(host, "Quick play")
	expect(exits, [["Removed from the room.", null], ["The room has closed.", null]])
	expect(_text_of(guest).contains("Rejoin"), false)
	guest.join("x".repeat(65))
	await _reads(guest, "64 bytes")
	expect(errors.size(), 1)
	errors.clear()


func test_the_lobby_can_be_left_from_within_godots_signals() -> void:
	var host := await _new_host()
	var guest := await _new_lobby()
	var exits: Array = record(guest.left)
	guest.entered.connect(guest.leave.unbind(1))
	guest.join(_room_of(host))
	await until(func() -> bool: return exits.size() == 1)
	guest.quick_play()
	await until(func() -> bool: return exits.size() == 2)
	guest.host()
	await until(func() -> bool: return exits.size() == 3)
	host.multiplayer.peer_connected.connect(host.leave.unbind(1))
	var last := await _new_lobby()
	last.join(_room_of(host))
	await _reads(last, "The room has closed.")
	await _reads(host, "Quick play")


func test_the_lobby_waits_for_a_silent_server_until_cancelled_or_timed_out() -> void:
	var lobby := await _new_lobby({"server_address": silent_address()})
	await _tap(lobby, "Quick play")
	await _reads(lobby, "Looking for a match…")
	await _tap(lobby, "Cancel")
	expect(lobby.peer.get_connection_status(), MultiplayerPeer.CONNECTION_DISCONNECTED)
	lobby.peer.connect_timeout = 0.1
	await _tap(lobby, "Quick play")
	await _reads(lobby, "The server did not answer.")
	await _tap(lobby, "Browse rooms")
	await _reads(lobby, "The server did not answer.")


func test_the_lobby_says_who_is_away_until_they_are_back() -> void:
	var host := await _new_host()
	var guest := await _new_guest(host)
	var entries: Array = record(guest.entered)
	host.peer.simulate_network(0, 0, 1)
	await _reads(host, "Connection lost. Reconnecting…")
	await _reads(guest, "The host is away. Waiting…")
	host.peer.simulate_network(0, 0, 0)
	await until(func() -> bool: return "…" not in _text_of(host) + _text_of(guest))
	expect([entries, guest.state, host.state], [[], Lobby.State.INSIDE, Lobby.State.INSIDE])


func test_the_lobby_rejoins_a_seat_after_a_crash() -> void:
	var host := await _new_host("", "", true, {"profile": "host"})
	var guest := await _new_guest(host, {"profile": "guest"})
	var code := _room_of(host)
	var id := guest.multiplayer.get_unique_id()
	var twin := await _new_lobby({"profile": "guest"})
	expect([_text_of(twin).contains("Rejoin"), twin.rejoin()], [false, false])
	guest = await _crash(guest)
	await _tap(guest, "Rejoin " + code)
	await _reads(guest, "2 players")
	expect([guest.multiplayer.get_unique_id(), guest.peer.has_returned()], [id, true])

	host = await _crash(host)
	await _tap(host, "Rejoin " + code)
	await _reads(host, "2 players")
	expect([host.multiplayer.get_unique_id(), _room_of(host)], [1, code])

	guest = await _crash(guest)
	host.leave()
	await _tap(guest, "Rejoin " + code)
	await _reads(guest, "The room has closed.")
	expect([guest.rejoin(), host.rejoin()], [false, false])


func test_the_lobby_ignores_a_stored_ticket_that_a_crash_cut_short() -> void:
	var host := await _new_host()
	var guest := await _new_lobby({"profile": "guest"})
	guest._last_room.save(server, _room_of(host), "nodestrike-tic")
	expect(guest.rejoin(), false)
	guest.join(_room_of(host))
	await _reads(guest, "2 players")


func test_the_lobby_guides_code_runs() -> void:
	var script := Guide.first_script("godot-lobby.md")
	var lobbies: Array[Lobby] = []
	for copy in 2:
		lobbies.append(await _new_lobby({}, script.new()))
		await _tap(lobbies[-1], "Quick play")
		await _reads(lobbies[-1], " player")
	var code := _room_of(lobbies[0])
	lobbies[0].leave()
	await _reads(lobbies[1], "Quick play")
	expect(lobbies[0].get_parent().said, "Hosting %sBack at the menu. " % code)
	expect(lobbies[1].get_parent().said, "Joined %sBack at the menu. The room has closed." % code)


func test_the_lobby_goes_by_the_projects_server_and_a_theme() -> void:
	ProjectSettings.set_setting("nodestrike/server/address", server)
	var theme := Theme.new()
	theme.default_font_size = 20
	var lobby := await _new_lobby({"server_address": "", "theme": theme})
	expect(_button(lobby, "Quick play").get_theme_font_size("font_size"), 20)
	expect(lobby.get_node("%Title").get_theme_font_size("font_size"), 30)
	await _tap(lobby, "Quick play")
	await _reads(lobby, "1 player")
	await _new_guest(lobby)
	ProjectSettings.set_setting("nodestrike/server/address", "")
