extends "games.gd"
## A player goes away and comes back.


func test_everyone_hears_of_a_guests_absence_and_no_rpc_is_lost() -> void:
	var host := await host_game()
	var ada := await join_game([host])
	var bob := await join_game([host, ada])
	host.is_counting = true
	cut_off(ada)
	ada.send_bulk(5, 10)
	await sees(ada, ["interrupted"])
	for other: Game in [host, bob]:
		await sees(other, ["peer_away %d" % ada.id()])
		expect([other.peer.is_peer_away(ada.id()), other.peer.is_interrupted()], [true, false])
	host.is_counting = false
	var late := new_game()
	late.join(server, host.peer.get_room_name())
	await until(func() -> bool: return late.peer.is_peer_away(ada.id()))
	expect(late.events.back(), "peer_away %d" % ada.id())
	expect(ada.peer.is_interrupted(), true)
	reconnect(ada)
	await sees(ada, ["resumed false"])
	for other: Game in [host, bob]:
		await sees(other, ["peer_connected %d" % late.id(), "peer_back %d" % ada.id()])
	await until(func() -> bool: return ada.counted.size() >= host.sent_count)
	await until(func() -> bool: return host.counted.size() >= 5)
	expect([Array(ada.counted), Array(host.counted)], [range(host.sent_count), range(5)])
	expect([ada.peer.is_interrupted(), host.peer.is_peer_away(ada.id())], [false, false])


func test_a_seat_is_given_up_when_its_hold_runs_out() -> void:
	var hasty := OS.get_environment("HASTY_SERVER")
	var host := await host_game({"seat_hold": 2.0}, hasty)
	var ada := await join_game([host], {}, hasty)
	var bob := await join_game([host, ada], {}, hasty)
	var id := ada.id()
	cut_off(ada)
	for other: Game in [host, bob]:
		await sees(other, ["peer_away %d" % id, "peer_disconnected %d" % id])
		expect([other.events.size(), other.peer.is_peer_away(id)], [0, false])
	var failed := "failed %d" % NodeStrikePeer.REASON_TIMED_OUT
	await sees(ada, ["interrupted", "peer_disconnected 1", failed, "server_disconnected"])


func test_a_ticket_takes_the_seat_and_id_back_in_a_locked_and_full_room() -> void:
	var host := await host_game({"max_clients": 2})
	var ada := await join_game([host])
	var bob := await join_game([host, ada])
	host.peer.refuse_new_connections = true
	host.is_counting = true
	var id := ada.id()
	var ticket := ada.ticket
	crash(ada)
	var again := new_game()
	again.join(server, host.peer.get_room_name(), {"ticket": ticket})
	for other: Game in [host, bob]:
		await until(func() -> bool: return "peer_connected %d" % id in other.events)
		expect(other.events.slice(-2), ["peer_disconnected %d" % id, "peer_connected %d" % id])
	await meet([host, again, bob])
	expect([again.id(), again.peer.has_returned(), bob.peer.has_returned()], [id, true, false])
	await until(func() -> bool: return again.counted.size() > 3)
	expect(Array(again.counted), range(again.counted[0], again.counted[-1] + 1))


func test_what_the_host_sent_to_a_dead_guest_does_not_reach_its_next_run() -> void:
	var host := await host_game()
	var ada := await join_game([host])
	host.peer.simulate_network(150, 0, 0)
	host.is_counting = true
	await until(func() -> bool: return ada.counted.size() > 3)
	var ticket := ada.ticket
	crash(ada)
	var first_sent := []
	host.peer.peer_connected.connect(func(_id: int) -> void: first_sent.append(host.sent_count))
	var again := new_game()
	again.join(server, host.peer.get_room_name(), {"ticket": ticket})
	await until(func() -> bool: return again.counted.size() > 0 and first_sent.size() > 0)
	expect(again.counted[0], first_sent[0])


func test_a_token_takes_the_seat_back_in_a_locked_room_with_or_without_a_hold() -> void:
	var guarded := OS.get_environment("GUARDED_SERVER")
	for hold: float in [30.0, 0.0]:
		var options := {"trust_any_key": true, "seat_hold": hold, "game": "hold %d" % hold}
		var token := func(variable: String) -> Dictionary:
			return options.merged({"token": OS.get_environment(variable)})
		var host := await host_game(token.call("HOST_TOKEN"), guarded, "vault")
		var ada := await join_game([host], token.call("GUEST_TOKEN"), guarded)
		var id := ada.id()
		host.peer.refuse_new_connections = true
		crash(ada)
		var again := await join_game([host], token.call("GUEST_TOKEN"), guarded)
		expect([again.id() == id, host.peer.get_peer_player(again.id())], [hold > 0, "ada"])
		host.peer.close()
		await until(func() -> bool: return "server_disconnected" in host.events)


func test_a_kicked_guests_ticket_is_void_and_a_stale_one_joins_as_a_newcomer() -> void:
	var host := await host_game()
	var ada := await join_game([host])
	var options := {"ticket": ada.ticket}
	var id := ada.id()
	host.peer.refuse_new_connections = true
	host.peer.disconnect_peer(id)
	await until(func() -> bool: return "server_disconnected" in ada.events)
	var room: String = host.peer.get_room_name()
	await expect_turned_away(options, server, room, NodeStrikePeer.REASON_LOCKED, "locked")
	host.peer.refuse_new_connections = false
	var newcomer := await join_game([host], options)
	expect([newcomer.id() == id, newcomer.peer.has_returned()], [false, false])


func test_a_guest_whose_queue_overflowed_disconnects_and_connects_by_itself() -> void:
	var host := await host_game()
	var ada := await join_game([host])
	var bob := await join_game([host, ada])
	await age(host)
	var id := ada.id()
	cut_off(ada)
	await sees(host, ["peer_away %d" % id])
	host.send_bulk(30, 100_000)
	await until(func() -> bool: return bob.counted.size() == 30)
	reconnect(ada)
	await sees(host, ["peer_disconnected %d" % id, "peer_connected %d" % id])
	await sees(ada, ["interrupted", "peer_disconnected %d" % bob.id(), "peer_disconnected 1"])
	await sees(ada, ["resumed true", "connected_to_server"])
	await meet([host, ada, bob])
	expect([ada.id(), ada.counted.size()], [id, 0])
	await expect_weather(host, ada)


func test_a_host_whose_queue_overflowed_keeps_its_nodes_its_guests_and_its_changes() -> void:
	var game := {"game": "overflow"}
	var host := await host_game(game.merged({"public": true}))
	var ada := await join_game([host], game)
	var bob := await join_game([host, ada], game)
	var id := ada.id()
	var listing := {"name": host.peer.get_room_name(), "label": "", "players": 2}
	var level := host.spawner.spawn(id + 1)
	cut_off(host)
	await sees(ada, ["peer_away 1"])
	host.set_options({"refuse_new_connections": true, "label": "late"})
	# Once bob has left, the server has had all that he sent.
	bob.peer.set_target_peer(1)
	bob.peer.put_packet(zeros(3_000_000))
	bob.peer.close()
	await await_list(ada.peer, [listing])
	reconnect(host)
	await until(func() -> bool: return "peer_connected %d" % id in host.events)
	expect([host.events.size(), host.events[0], host.events[3]], [5, "interrupted", "resumed true"])
	await until(func() -> bool: return "connected_to_server" in ada.events)
	await until(func() -> bool: return ada.avatar_ids() == [id, id + 1])
	expect([is_instance_valid(level), "server_disconnected" in ada.events], [true, false])
	await await_list(ada.peer, [listing.merged({"label": "late"}, true)])


func test_a_host_that_closes_with_data_unsent_reopens_at_once_and_loses_none() -> void:
	var host: NodeStrikePeer = await new_host({}, server, "sequel")
	var guest: NodeStrikePeer = await new_guest(host)
	# Far more than Link itself queues, and than can cross in a second.
	host.simulate_network(50, 0, 0)
	for number in 12:
		host.put_packet(zeros(1_000_000 + number))
	host.close()
	var sizes := []
	var read := func() -> void:
		while guest.get_available_packet_count() > 0:
			sizes.append(guest.get_packet().size() - 1_000_000)
	get_tree().process_frame.connect(read)
	expect(host.host_room(server, "sequel"), OK)
	await until(func() -> bool: return host.get_room_name() or host.get_failure_reason())
	expect([host.get_failure_reason(), sizes.size() < 12], ["", true])
	await new_guest(host)
	await until(func() -> bool: return guest.get_failure_code() == guest.REASON_ROOM_CLOSED)
	get_tree().process_frame.disconnect(read)
	expect(sizes, range(12))


func test_a_client_is_interrupted_resumes_and_returns_by_its_ticket() -> void:
	var host: NodeStrikePeer = await new_host({"game": "client"})
	var enter := func(client: NodeStrikeClient) -> void:
		client.connect_to_server(server, "relay", "gd1 client", host.get_room_name())
	var client: NodeStrikeClient = new_client()
	var tickets: Array = record(client.ticket_issued)
	var endings: Array = record(client.closed)
	enter.call(client)
	var id: int = (await next(client.joined))[0]
	client.simulate_network(0, 0, 1)
	await next(client.interrupted)
	expect([client.is_interrupted(), client.get_status()], [true, client.STATUS_CONNECTED])
	client.simulate_network(0, 0, 0)
	expect([(await next(client.resumed))[0], client.is_interrupted()], [false, false])
	var again: NodeStrikeClient = new_client()
	again.ticket = tickets[-1][0]
	enter.call(again)
	expect([(await next(again.joined))[0], again.has_returned()], [id, true])
	await until(func() -> bool: return not endings.is_empty())
	expect(endings[0][0], client.REASON_REPLACED)
