extends "suite.gd"
## What a game that was written for ENet does: it gives the player limit in a call, and has no
## handler for NodeStrike's own signals.


func test_the_player_limit_is_an_argument() -> void:
	for method: String in ["host_room", "join_or_host_room"]:
		var host: NodeStrikePeer = new_peer()
		var returned: Error = host.call(method, server, "", 1024)
		expect_refusal(host, returned, ERR_INVALID_PARAMETER, "max_clients is 1024")
		expect(host.max_clients, 32)
		expect([host.call(method, server, "two by " + method, 1), host.max_clients], [OK, 1])
		await next(host.room_opened)
		await new_guest(host)
		await expect_turned_away({}, server, host.get_room_name(), host.REASON_FULL, "full")


func test_a_failure_that_nothing_is_connected_to_is_printed() -> void:
	var peer := NodeStrikePeer.new()
	peers.append(peer)
	peer.wait_for_room = 0
	expect(peer.join_room(server, "nowhere"), OK)
	await _expect_printed([server, "no such room", "`failed`"])

	var silent := silent_address()
	peer.connect_timeout = 0.1
	expect(peer.host_room(silent), OK)
	await _expect_printed([silent, "did not answer", "`failed`"])
	expect(peer.list_rooms(silent), OK)
	await _expect_printed([silent, "did not answer", "`listing_failed`"])

	var client: NodeStrikeClient = new_client()
	expect(client.connect_to_server(server, "unheard of", "1", "den"), OK)
	await _expect_printed([server, "does not serve this game", "`failed`"])


func test_a_printed_failure_says_what_to_do_about_the_usual_mistakes() -> void:
	var peer := NodeStrikePeer.new()
	peers.append(peer)
	peer.server_key = OS.get_environment("KEY")
	expect(peer.join_room(server, "den"), OK)
	await _expect_printed(["server_key", "nodestrike/server/key"])
	peer.server_key = ""

	var host: NodeStrikePeer = new_peer({"game": "another game"})
	expect(host.host_local(0), OK)
	await next(host.room_opened)
	expect(peer.create_client("127.0.0.1", host.get_local_port()), OK)
	await _expect_printed(["`game`", "must match"])

	peer.connect_timeout = 0.1
	expect(peer.host_room(silent_address()), OK)
	await _expect_printed(["Start a server", "host_local"])


func test_a_guest_whose_host_leaves_or_removes_it_prints_nothing() -> void:
	var host: NodeStrikePeer = await new_host()
	var guest := NodeStrikePeer.new()
	peers.append(guest)
	for code: int in [host.REASON_KICKED, host.REASON_ROOM_CLOSED]:
		expect(guest.join_room(server, host.get_room_name()), OK)
		await next(guest.peer_connected)
		if code == host.REASON_KICKED:
			host.disconnect_peer(guest.get_unique_id())
		else:
			host.close()
		await until(func() -> bool: return guest.get_failure_code() == code)
		expect(errors, [])


func _expect_printed(parts: Array[String]) -> void:
	await until(func() -> bool: return not errors.is_empty())
	var missing := parts.filter(func(part: String) -> bool: return part not in str(errors))
	expect([errors.size(), missing], [1, []])
	errors.clear()
