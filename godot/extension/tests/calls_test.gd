extends "suite.gd"
## Calls that are refused on the spot.

const BAD = ERR_INVALID_PARAMETER


func test_bad_addresses_and_names():
	var peer = new_peer()
	var client = new_client()
	for address in ["10.0.1", "localhost:0", "localhost:99999", "http://localhost"]:
		var words = "not a server's address"
		expect_refusal(peer, peer.host_room(address), BAD, words)
		expect_refusal(peer, peer.join_room(address, "den"), BAD, words)
		expect_refusal(peer, peer.list_rooms(address), BAD, words)
		expect_refusal(client, client.connect_to_server(address, "a", "1", "den"), BAD, words)
	expect_refusal(peer, peer.join_room(server, " "), BAD, "needs a room's name")
	expect_refusal(peer, peer.host_room(server, "é".repeat(33)), BAD, "at most 64 bytes")
	expect_refusal(peer, peer.host_room(server, "a\nb"), BAD, "no control characters")
	expect_refusal(peer, peer.list_rooms(server, -1), BAD, "skip is -1")
	expect(peer.get_connection_status(), MultiplayerPeer.CONNECTION_DISCONNECTED)


func test_bad_options_are_named():
	for option in [
		["max_clients", 0],
		["max_clients", 1024],
		["max_clients", 1 << 40],
		["connect_timeout", -1.0],
		["connect_timeout", NAN],
		["connect_timeout", INF],
		["wait_for_room", -1.0],
		["wait_for_room", INF],
		["server_key", "not a key"],
		["token", "t".repeat(1001) if is_web else "unpinned"],
		["ticket", "not a ticket"],
		["seat_hold", -1.0],
		["seat_hold", INF],
		["host_grace", NAN],
		["restart_timeout", -1.0],
		["restart_timeout", NAN],
		["game", "g".repeat(61)],
		["password", "p".repeat(70_000)],
	]:
		var peer = new_peer({option[0]: option[1]})
		expect_refusal(peer, peer.host_room(server), BAD, option[0])
	var client = new_client()
	client.join_mode = 3
	expect_refusal(client, client.connect_to_server(server, "a", "1", "den"), BAD, "join_mode")


func test_bad_simulated_networks():
	for object in [new_peer(), new_client()]:
		expect_refusal(object, object.simulate_network(-1, 0, 0), BAD, "delay_ms")
		expect_refusal(object, object.simulate_network(0, INF, 0), BAD, "jitter_ms")
		expect_refusal(object, object.simulate_network(0, 0, 10), BAD, "loss is 10")


func test_an_unused_peer_answers_every_question():
	var peer = new_peer({"label": "x", "public": true, "refuse_new_connections": true})
	peer.poll()
	peer.close()
	expect([peer.get_round_trip(), peer.get_loss(), peer.get_unique_id()], [0.0, 0.0, 0])
	expect(
		[peer.get_room_name(), peer.get_peer_player(-1), peer.get_failure_reason()], ["", "", ""]
	)
	expect([peer.get_packet(), peer.get_packet_error()], [zeros(0), ERR_UNAVAILABLE])
	expect_refusal(peer, peer.put_packet(zeros(1)), ERR_UNCONFIGURED, "not connected")


func test_bad_packets_leave_the_peer_connected():
	var host = await new_host()
	expect_refusal(host, host.join_room(server, "den"), ERR_ALREADY_IN_USE, "close()")
	expect_refusal(host, host.put_packet(zeros((1 << 24) + 1)), BAD, "length is 16777217")
	host.set_target_peer(-(1 << 31))
	expect_refusal(host, host.put_packet(zeros(1)), BAD, "no peer")
	host.transfer_channel = 254
	expect_refusal(host, host.put_packet(zeros(1)), BAD, "channel is 254")
	host.set("transfer_mode", 99)
	expect("99" in errors.pop_back(), true)
	host.disconnect_peer(1)
	expect_refusal(host, BAD, BAD, "no peer")
	expect(host.get_connection_status(), MultiplayerPeer.CONNECTION_CONNECTED)


func test_bad_messages_leave_the_client_connected():
	var client = new_client()
	expect_refusal(client, client.send(0, zeros(1)), ERR_UNCONFIGURED, "not connected")
	var enter = client.connect_to_server.bind(server, "relay", "1", "bad messages")
	var too_much = client.connect_to_server(server, "relay", "1", "den", zeros(1025))
	expect_refusal(client, too_much, BAD, "1,024 bytes")
	expect(enter.call(), OK)
	expect_refusal(client, enter.call(), ERR_ALREADY_IN_USE, "close()")
	await next(client.joined)
	for channel in [-1, 255, 1 << 40]:
		expect_refusal(client, client.send(channel, zeros(1)), BAD, "channel is")
	expect_refusal(client, client.send(0, zeros(1), 4), BAD, "mode is 4")
	expect_refusal(client, client.send(0, zeros(16_385), 0), BAD, "limit of 16384")
	expect(client.get_status(), client.STATUS_CONNECTED)
