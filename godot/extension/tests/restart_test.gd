extends "games.gd"
## The server is stopped or killed, and started again.

const Server := preload("processes/server.gd")

const WAITS := {"restart_timeout": INF, "game": "restarts", "password": "swordfish"}

var _server := Server.new()


func _ready() -> void:
	add_child(_server)
	_server.serve()
	server = _server.address


func test_a_room_is_reopened_as_it_was_after_a_crash_and_after_a_stop() -> void:
	var host := await host_game(WAITS.merged({"public": true, "max_clients": 3}))
	var ada := await join_game([host], WAITS)
	var bob := await join_game([host, ada], WAITS)
	var ids := [ada.id(), bob.id()]
	var code: String = host.peer.get_room_name()
	host.peer.refuse_new_connections = true
	for signal_name: String in ["KILL", "TERM"]:
		host.peer.label = signal_name
		await _stop_server(signal_name)
		# Bob is late, and the room must stay shut to strangers while it waits for him.
		cut_off(bob)
		_server.serve()
		await until(func() -> bool: return "connected_to_server" in ada.events)
		await sees(ada, ["interrupted", "peer_disconnected %d" % ids[1], "peer_disconnected 1"])
		await sees(ada, ["resumed true", "connected_to_server"])
		expect([host.events[0], host.events[3]], ["interrupted", "resumed true"])
		await expect_turned_away(WAITS, server, code, NodeStrikePeer.REASON_LOCKED, "locked")
		var guess := WAITS.merged({"password": "trout"}, true)
		await expect_turned_away(guess, server, code, NodeStrikePeer.REASON_WRONG_PASSWORD, "wrong")
		reconnect(bob)
		await until(func() -> bool: return "connected_to_server" in bob.events)
		await meet([host, ada, bob])
		expect([ada.id(), bob.id(), host.peer.is_interrupted()], ids + [false])
		await await_list(host.peer, [{"name": code, "label": signal_name, "players": 3}])
		await expect_weather(host, bob)
		_claim_errors("trying to reopen the room")


func test_a_successor_reopens_the_room_with_its_state() -> void:
	var host := await host_game(WAITS.merged({"host_migration": true}))
	var ada := await join_game([host], WAITS)
	host.peer.set_room_state(zeros(9))
	host.peer.hand_over()
	await until(func() -> bool: return ada.id() == 1 and host.id() != 1)
	await meet([ada, host])
	await _stop_server("TERM")
	_server.serve()
	await until(func() -> bool: return "connected_to_server" in host.events)
	ada.peer.close()
	await until(func() -> bool: return host.id() == 1)
	expect(host.state, zeros(9))
	_claim_errors("trying to reopen the room")


func test_a_room_that_quick_play_opened_is_reopened_for_quick_play() -> void:
	var filter := {"properties": {"mode": "ctf", "rank": {"min": 10, "max": 20}}, "size": 3}
	var options := {"restart_timeout": INF}
	var games: Array[Game] = [new_game(), new_game()]
	for game in games:
		game.quick_play(server, filter, options)
	await meet(games)
	await _stop_server("TERM")
	_server.serve()
	await until(
		func() -> bool:
			return games.all(func(game: Game) -> bool: return "resumed true" in game.events)
	)
	games.append(new_game())
	games[2].quick_play(server, filter)
	await meet(games)
	await await_list(new_peer(), [{"is_full": true, "properties": {"mode": "ctf", "rank": 15}}])
	_claim_errors("trying to reopen the room")


func test_a_host_that_does_not_wait_says_that_it_has_stopped() -> void:
	var host := await host_game({}, server, "den")
	var guest := await join_game([host])
	await _stop_server("TERM")
	var failed := "failed %d" % NodeStrikePeer.REASON_SHUTTING_DOWN
	await until(func() -> bool: return "server_disconnected" in host.events)
	expect(host.events.slice(-2), [failed, "server_disconnected"])
	await sees(guest, ["peer_disconnected 1", failed, "server_disconnected"])
	expect([errors.size(), "restart_timeout" in str(errors)], [1, true])
	_claim_errors('stopped hosting the room "den"')


func test_a_peer_gives_up_when_its_time_is_over() -> void:
	var host := await host_game()
	var guest := await join_game([host], {"restart_timeout": 1.0})
	guest.peer.token = " "
	await _stop_server("TERM")
	var failed := "failed %d" % NodeStrikePeer.REASON_SHUTTING_DOWN
	await sees(guest, ["interrupted", "peer_disconnected 1", failed, "server_disconnected"])
	_claim_errors("stopped hosting")


func _stop_server(signal_name: String) -> void:
	_server.send_signal(signal_name)
	await until(func() -> bool: return not _server.is_running())


func _claim_errors(words: String) -> void:
	var has_words := func(error: String) -> bool: return words in error
	expect([errors.is_empty(), errors.all(has_words)], [false, true])
	errors.clear()
