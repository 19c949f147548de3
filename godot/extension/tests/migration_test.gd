extends "games.gd"
## The host changes. `demo_test.gd` has a whole game do so in processes of its own.

const MIGRATES := {"host_migration": true, "host_grace": 0.0}


func test_a_hand_over_swaps_roles_and_frees_the_old_hosts_nodes_everywhere() -> void:
	var host := await host_game(MIGRATES)
	var ada := await join_game([host])
	var bob := await join_game([host, ada])
	await age(host)
	var old_id := ada.id()
	var bobs_id := bob.id()
	var level := host.spawner.spawn(7)
	var scenery := Node.new()
	host.add_child(scenery)
	var avatars_at_signals := []
	var count_avatars := func(_successor: int, _former: int, _state: PackedByteArray) -> void:
		avatars_at_signals.append([ada.id(), ada.avatar_ids().size()])
	ada.peer.host_changing.connect(count_avatars)
	ada.peer.host_changed.connect(count_avatars)
	var state := Crypto.new().generate_random_bytes(1024)
	while state.size() < 256 * 1024:
		state += state
	for stale in 50:
		host.peer.set_room_state(zeros(state.size()))
	expect([host.peer.set_room_state(state), host.peer.hand_over(old_id)], [OK, OK])
	await until(func() -> bool: return host.id() != 1)
	var ids := "%d %d" % [old_id, host.id()]
	for pair: Array in [[ada, bobs_id], [bob, old_id]]:
		var parting: Array[String] = ["peer_disconnected %d" % pair[1], "peer_disconnected 1"]
		await sees(pair[0], ["host_changing " + ids])
		await sees(pair[0], parting)
		await sees(pair[0], ["host_changed " + ids])
	await sees(bob, ["connected_to_server", "peer_connected 1"])
	expect([host.events[0], "server_disconnected" in host.events], ["host_changing " + ids, false])
	await meet([host, ada, bob])
	expect([ada.id(), bob.id(), avatars_at_signals], [1, bobs_id, [[old_id, 3], [1, 0]]])
	expect([ada.state == state, bob.state.size(), host.state.size()], [true, 0, 0])
	expect([is_instance_valid(level), is_instance_valid(scenery)], [false, true])
	await expect_weather(ada, bob)
	await expect_weather(ada, host)


func test_a_successor_has_the_rooms_settings_and_can_change_them() -> void:
	var game := {"game": "heirs", "password": "old"}
	var room := {"max_clients": 3, "public": true, "label": "den", "seat_hold": 20.0}
	room["room_properties"] = {"map": "ice", "rank": 7}
	var host := await host_game(MIGRATES.merged(game).merged(room))
	var ada := await join_game([host], game)
	var bob := await join_game([host, ada], game)
	host.set_options({"password": "new", "refuse_new_connections": true})
	host.peer.close()
	await until(func() -> bool: return 1 in [ada.id(), bob.id()])
	await meet([ada, bob])
	var heir: NodeStrikePeer = ada.peer if ada.id() == 1 else bob.peer
	var settings := room.merged(MIGRATES).merged(
		{"password": "new", "refuse_new_connections": true}
	)
	for key: String in settings:
		expect([key, heir.get(key)], [key, settings[key]])
	game.password = "new"
	var code := heir.get_room_name()
	await expect_turned_away(game, server, code, heir.REASON_LOCKED, "locked")
	heir.refuse_new_connections = false
	heir.label = "open"
	await await_list(heir, [{"name": code, "label": "open", "players": 2}])
	await join_game([ada, bob], game)


func test_a_host_that_was_away_too_long_comes_back_as_a_guest() -> void:
	var host := await host_game(MIGRATES)
	var ada := await join_game([host])
	cut_off(host)
	host.is_counting = true
	await until(func() -> bool: return ada.id() == 1 and ada.avatar_ids().size() == 1)
	var former_host: int = ada.avatar_ids()[0]
	await until(func() -> bool: return ada.peer.is_peer_away(former_host))
	host.is_counting = false
	reconnect(host)
	await until(func() -> bool: return host.id() != 1)
	await meet([ada, host])
	expect([host.id(), ada.counted.size()], [former_host, 0])
	await expect_weather(ada, host)


func test_a_host_that_is_back_within_its_grace_with_a_ticket_is_its_own_successor() -> void:
	var host := await host_game({"host_migration": true, "host_grace": 30.0, "game": "self"})
	var ada := await join_game([host], {"game": "self"})
	host.peer.set_room_state(zeros(5))
	host.peer.public = true
	var code: String = host.peer.get_room_name()
	await await_list(host.peer, [{"name": code, "label": "", "players": 2}])
	var ticket := host.ticket
	crash(host)
	var again := new_game()
	again.join(server, code, {"ticket": ticket, "game": "self"})
	await sees(again, ["host_changing 1 0", "host_changed 1 0", "peer_connected %d" % ada.id()])
	await meet([again, ada])
	expect([again.id(), again.state], [1, zeros(5)])


func test_guests_authenticate_to_each_new_host_on_a_bad_network() -> void:
	var games: Array[Game] = [new_game(), new_game(), new_game()]
	var greetings := []
	for game in games:
		var api: SceneMultiplayer = game.multiplayer
		api.auth_timeout = 0
		api.peer_authenticating.connect(
			func(id: int) -> void: game.multiplayer.send_auth(id, zeros(1))
		)
		api.auth_callback = func(id: int, _bytes: PackedByteArray) -> void:
			greetings.append(id)
			game.multiplayer.complete_auth(id)
		game.peer.simulate_network(10, 10, 0.15)
	games[0].host(server, "", {"host_migration": true})
	await sees(games[0], ["room_opened"])
	for guest: Game in games.slice(1):
		guest.join(server, games[0].peer.get_room_name())
	await meet(games)
	for turn in 3:
		var host := games[turn]
		var successor := games[(turn + 1) % 3]
		host.peer.hand_over(successor.id())
		await until(func() -> bool: return successor.id() == 1 and host.id() != 1)
		await meet(games)
	expect(greetings.size(), 4 * 4)


func test_a_guest_that_has_not_passed_the_auth_callback_never_becomes_the_host() -> void:
	var host := new_game()
	var friend := new_game()
	var stranger := new_game()
	for game: Game in [host, friend, stranger]:
		var api: SceneMultiplayer = game.multiplayer
		api.auth_timeout = 0
		api.auth_callback = func(_id: int, _bytes: PackedByteArray) -> void: pass
		if game != stranger:
			api.peer_authenticating.connect(api.complete_auth)
	# The server would rather have the stranger, whose line is the better.
	friend.peer.simulate_network(50, 0, 0)
	host.host(server, "", MIGRATES)
	await sees(host, ["room_opened"])
	host.peer.set_room_state(zeros(5))
	stranger.join(server, host.peer.get_room_name())
	await next(stranger.multiplayer.peer_authenticating)
	friend.join(server, host.peer.get_room_name())
	await meet([host, friend])
	host.peer.close()
	await until(func() -> bool: return 1 in [friend.id(), stranger.id()])
	expect([friend.state, stranger.state], [zeros(5), zeros(0)])
	friend.peer.close()
	await until(func() -> bool: return stranger.id() <= 1)
	expect(stranger.peer.get_failure_code(), NodeStrikePeer.REASON_ROOM_CLOSED)


func test_a_handler_may_close_the_peer_as_the_host_changes() -> void:
	for event: String in ["host_changing", "peer_disconnected", "host_changed"]:
		var host := await host_game(MIGRATES)
		var ada := await join_game([host])
		ada.peer.connect(event, func(..._arguments: Array) -> void: ada.peer.close())
		host.peer.hand_over()
		await until(func() -> bool: return "server_disconnected" in ada.events)
		await until(
			func() -> bool: return host.id() == 1 and host.multiplayer.get_peers().is_empty()
		)


func test_calls_that_cannot_migrate_are_refused() -> void:
	var plain: NodeStrikePeer = await new_host()
	var host: NodeStrikePeer = await new_host(MIGRATES)
	var bad := ERR_INVALID_PARAMETER
	expect_refusal(plain, plain.hand_over(), bad, "host_migration")
	expect_refusal(host, host.hand_over(), bad, "no guest")
	var guest: NodeStrikePeer = await new_guest(host)
	expect_refusal(host, host.hand_over(1), bad, "no peer")
	expect_refusal(host, host.hand_over(-5), bad, "id is -5")
	expect_refusal(host, host.set_room_state(zeros(256 * 1024 + 1)), bad, "262145")
	expect_refusal(guest, guest.hand_over(), ERR_ALREADY_IN_USE, "only the host")
	expect_refusal(guest, guest.set_room_state(zeros(1)), ERR_ALREADY_IN_USE, "only the host")
