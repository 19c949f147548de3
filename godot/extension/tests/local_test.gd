extends "suite.gd"
## `host_local` on loopback. `lan` tests the rest, in networks of its own.


func test_guests_join_a_local_game_as_they_would_any_server() -> void:
	var host := await _new_local_host({"password": "swordfish"}, 2)
	var address := _address(host)
	expect([host.get_room_name(), host.is_on_websocket(), host.public], ["local", false, true])
	await expect_turned_away({}, address, "local", host.REASON_WRONG_PASSWORD, "password")
	var stranger := {"game": "another"}
	await expect_turned_away(stranger, address, "local", host.REASON_WRONG_GAME_VERSION, "game")
	var right := {"password": "swordfish"}
	var guests := [new_peer(right), new_peer(right)]
	expect(guests[0].join_room(address), OK)
	await next(host.peer_connected)
	expect(guests[1].create_client("localhost", host.get_local_port()), OK)
	await next(host.peer_connected)
	await expect_turned_away(right, address, "local", host.REASON_FULL, "full")
	expect(guests[0].list_rooms(address), OK)
	expect((await next(guests[0].rooms_listed))[0].map(func(it): return it.players), [3])
	# It is a whole relay, which holds other rooms too.
	await new_guest(await new_host({}, address), {}, address)
	host.close()
	expect([host.get_local_port(), host.public], [0, false])


func test_the_hosts_last_packets_arrive_and_then_the_port_is_free() -> void:
	var host := await _new_local_host()
	var port := host.get_local_port()
	var guest: NodeStrikePeer = await new_guest(host, {}, _address(host))
	var failures: Array = record(guest.failed)
	guest.simulate_network(20, 0, 0.05)
	expect(host.put_packet(zeros(200_000)), OK)
	peers.erase(host)
	host = null
	await until(func() -> bool: return guest.get_available_packet_count() > 0 or failures)
	expect(guest.get_packet().size(), 200_000)
	await until(func() -> bool: return not failures.is_empty())
	expect(failures[0][0], NodeStrikePeer.REASON_ROOM_CLOSED)
	await until(func() -> bool: return PacketPeerUDP.new().bind(port, "127.0.0.1") == OK)


func test_a_port_is_in_use_until_its_host_closes_and_can_then_be_had_at_once() -> void:
	var host := await _new_local_host()
	var port := host.get_local_port()
	var rival: NodeStrikePeer = new_peer()
	expect_refusal(rival, rival.host_local(port), ERR_CANT_CREATE, "port %d is in use" % port)
	expect_refusal(host, host.host_local(0), ERR_ALREADY_IN_USE, "close()")
	for again in 3:
		var guest: NodeStrikePeer = await new_guest(host, {}, _address(host))
		# The old server would wait for this one's acknowledgement.
		guest.simulate_network(0, 0, 1)
		host.put_packet(zeros(1))
		host.close()
		expect(host.host_local(port), OK)
		await next(host.room_opened)


func test_a_guest_that_starts_first_waits_for_its_host() -> void:
	var port := _free_port()
	var guest: NodeStrikePeer = new_peer({"wait_for_room": 60.0, "connect_timeout": 60.0})
	expect(guest.join_room("localhost:%d" % port), OK)
	await wait(1.5)
	expect(new_peer().host_local(port), OK)
	expect((await next(guest.peer_connected))[0], 1)


func test_with_no_server_on_this_machine_a_call_fails_without_waiting_for_its_timeout() -> void:
	var port := _free_port()
	var failures := []
	for address: String in ["localhost:%d", "127.0.0.1:%d", "%d"]:
		var peer: NodeStrikePeer = new_peer({"connect_timeout": 3600.0, "wait_for_room": 0.0})
		failures += [record(peer.failed), record(peer.listing_failed)]
		expect([peer.host_room(address % port), peer.list_rooms(address % port)], [OK, OK])
	await until(func() -> bool: return [] not in failures)
	expect(failures.all(func(it): return it[0][0] == NodeStrikePeer.REASON_NO_ANSWER), true)


func test_the_key_and_token_for_another_server_do_not_get_in_the_way() -> void:
	ProjectSettings.set_setting("nodestrike/server/key", OS.get_environment("KEY"))
	var host := await _new_local_host({"token": "t", "server_key": OS.get_environment("KEY")})
	await new_guest(host, {}, _address(host))
	ProjectSettings.set_setting("nodestrike/server/key", "")


func test_junk_does_not_disturb_it() -> void:
	var host := await _new_local_host()
	var socket := PacketPeerUDP.new()
	socket.connect_to_host("127.0.0.1", host.get_local_port())
	for kind in 256:
		var junk: PackedByteArray = zeros([1, 40, 1200, 9000][kind % 4])
		junk.fill(kind)
		socket.put_packet(junk)
	await new_guest(host, {}, _address(host))


func test_bad_calls_are_refused_and_leave_no_server() -> void:
	var bad := ERR_INVALID_PARAMETER
	var peer: NodeStrikePeer = new_peer()
	expect_refusal(peer, peer.host_local(65_536), bad, "port is 65536")
	expect_refusal(peer, peer.host_local(0, -1), bad, "max_clients is -1")
	expect_refusal(peer, peer.create_client("localhost", 0), bad, "port is 0")
	expect_refusal(peer, peer.create_client("10.0.1", 7777), bad, "not a server's address")
	expect_refusal(peer, peer.create_client(" ", 7777), bad, "address is empty")
	expect_refusal(peer, peer.list_lan_rooms(-1), bad, "port is -1")
	peer.game = "a\nb"
	expect_refusal(peer, peer.host_local(0), bad, "control characters")
	var port := _free_port()
	peer = new_peer({"connect_timeout": -1.0})
	expect_refusal(peer, peer.host_local(port), bad, "connect_timeout")
	expect([peer.get_local_port(), peer.public, new_peer().host_local(port)], [0, false, OK])


func _new_local_host(options := {}, max_clients := 0) -> NodeStrikePeer:
	var host: NodeStrikePeer = new_peer(options)
	expect([host.host_local(0, max_clients), host.get_unique_id()], [OK, 1])
	await next(host.room_opened)
	return host


func _address(host: NodeStrikePeer) -> String:
	return "127.0.0.1:%d" % host.get_local_port()


func _free_port() -> int:
	var socket := PacketPeerUDP.new()
	socket.bind(0, "127.0.0.1")
	return socket.get_local_port()
