extends "lobbies.gd"
## The lobby with no server set. It broadcasts, so only `lan` may run it.

const NO_SERVER := {"server_address": "", "lan_port": 7010}


func test_the_lobby_lists_and_joins_a_game_on_another_machine() -> void:
	_game = ""
	var guest := await _new_lobby({"server_address": ""})
	expect(_button(guest, "Join by code"), null)
	await _tap(guest, "Browse rooms")
	await _tap(guest, "far")
	await _reads(guest, " players")
	expect([guest.multiplayer.is_server(), guest.peer.get_local_port()], [false, 0])


func test_the_lobby_opens_a_local_game_to_the_network_only_if_asked() -> void:
	var host := await _new_lobby(NO_SERVER.merged({"room_properties": {"laps": 3.0}}))
	var guest := await _new_lobby({"server_address": "10.7.0.1:7010"})
	guest.peer.connect_timeout = 0.5
	await _tap(host, "Host a room")
	await _tap(host, "Open to this network")
	await _tap(host, "Open the room")
	await _reads(host, "1 player")
	guest.join("local")
	await _reads(guest, "The server did not answer.")
	host.host("near")
	await _reads(host, "1 player")
	guest.peer.connect_timeout = 10
	guest.join("local")
	await _reads(guest, "2 players")

	var browser := await _new_lobby(NO_SERVER.merged({"room_properties": {&"laps": 3}}))
	await _tap(browser, "Browse rooms")
	await _reads(browser, "near")
	browser.room_properties = {"laps": "3"}
	await _tap(browser, "Refresh")
	await _reads(browser, "No rooms are open.")


func test_quick_players_with_no_server_meet_even_if_they_start_together() -> void:
	var lobbies: Array[Lobby] = []
	for copy in 3:
		lobbies.append(await _new_lobby(NO_SERVER))
	lobbies[0].quick_play()
	lobbies[1].quick_play()
	await _reads(lobbies[1], "2 players")
	await _tap(lobbies[2], "Quick play on this network")
	await _reads(lobbies[0], "3 players")


func test_quick_play_with_no_server_stays_out_of_a_room_that_does_not_suit() -> void:
	var ctf := NO_SERVER.merged({"room_properties": {"mode": "ctf"}})
	var host := await _new_host("", "", true, ctf)
	var player := await _new_lobby(NO_SERVER.merged({"room_properties": {"mode": "duel"}}))
	player.quick_play()
	await _reads(player, "is in use")
	host.host("", "sesame")
	await _reads(host, "1 player")
	player.room_properties = host.room_properties
	player.quick_play()
	await _reads(player, "is in use")
	expect(errors.filter(func(error: String) -> bool: return "is in use" not in error), [])
	errors.clear()


func test_the_lobby_hosts_again_after_a_change_of_scene() -> void:
	var first := await _new_host("", "", true, NO_SERVER)
	var guest := await _new_lobby(NO_SERVER)
	guest.quick_play()
	await _reads(guest, "2 players")
	var game := first.get_parent()
	first.free()
	var second: Lobby = SCENE.instantiate()
	second.lan_port = NO_SERVER.lan_port
	game.add_child(second)
	await _reads(second, "Host a room")
	second.host()
	await _reads(second, "1 player")
	await _reads(guest, "The room has closed.")
