extends "suite.gd"
## What NodeStrikePeer has and ENet's peer lacks. godot/parity compares the rest.


func test_refusals_have_codes_and_reasons():
	var right = {"password": "swordfish", "max_clients": 1}
	var host = await new_host(right, server, "den")
	await expect_turned_away({}, server, "nowhere", host.REASON_NO_SUCH_ROOM, "no such room")
	await expect_turned_away(
		{"game": "other"}, server, "den", host.REASON_NO_SUCH_ROOM, "same game"
	)
	await expect_turned_away({}, server, "den", host.REASON_WRONG_PASSWORD, "password")
	var guest = await new_guest(host, right)
	await expect_turned_away(right, server, "den", host.REASON_FULL, "full")
	host.disconnect_peer(guest.get_unique_id())
	await expect_failure(guest, host.REASON_KICKED, "removed")
	host.refuse_new_connections = true
	await expect_turned_away(right, server, "den", host.REASON_LOCKED, "locked")
	expect(guest.host_room(server, "DEN"), OK)
	await expect_failure(guest, host.REASON_ROOM_EXISTS, "exists")


func test_a_silent_server_and_an_unknown_one():
	var address = silent_address()
	var code = NodeStrikePeer.REASON_NO_ANSWER
	await expect_turned_away({"connect_timeout": 0.1}, address, "den", code, "did not answer")
	# A label this long cannot be put in a query, so none is sent.
	address = ("ws://" if is_web else "") + "x".repeat(70)
	await expect_turned_away({}, address, "den", NodeStrikePeer.REASON_UNKNOWN_HOST, "name")


func test_every_reason_has_a_constant() -> void:
	for type: String in ["NodeStrikePeer", "NodeStrikeClient"]:
		var reasons := OS.get_environment("REASONS").split("\n")
		expect(reasons.size() > 32, true)
		for code in reasons.size():
			var constant := "REASON_" + reasons[code].to_upper()
			expect([constant, ClassDB.class_has_integer_constant(type, constant)], [constant, true])
			expect(ClassDB.class_get_integer_constant(type, constant), code)


func test_a_sender_at_the_relays_cap_is_told_and_stays_connected() -> void:
	var thrifty := OS.get_environment("THRIFTY_SERVER")
	var host: NodeStrikePeer = await new_host({}, thrifty)
	var guest: NodeStrikePeer = await new_guest(host, {}, thrifty)
	var told_guest: Array = record(guest.throttled)
	host.put_packet(zeros(300_000))
	var notice: Array = await next(host.throttled)
	expect([notice[0], "--relay-bandwidth" in str(notice[1])], [host.LIMIT_SENDER, true])
	expect([errors.size(), "reliable ones wait" in str(errors.pop_back())], [1, true])
	expect([told_guest, host.get_connection_status()], [[], MultiplayerPeer.CONNECTION_CONNECTED])


## TCP hides its losses.
func test_round_trip_and_loss_follow_the_network():
	var host = await new_host()
	var guest = await new_guest(host)
	expect(guest.simulate_network(40, 0, 0.2), OK)
	guest.transfer_mode = MultiplayerPeer.TRANSFER_MODE_UNRELIABLE
	await until(
		func():
			guest.put_packet(zeros(1))
			return guest.get_round_trip() > 70 and (is_web or guest.get_loss() > 0.05)
	)


func test_a_packet_longer_than_links_limit_arrives_whole():
	var host = await new_host()
	var guest = await new_guest(host)
	var bytes = Crypto.new().generate_random_bytes(1024)
	while bytes.size() < 1 << 21:
		bytes += bytes
	expect(guest.put_packet(bytes), OK)
	await until(func(): return host.get_available_packet_count() > 0)
	expect(host.get_packet(), bytes)


func test_a_peer_that_outruns_its_queue_fails_rather_than_skip_a_packet():
	var guest = await new_guest(await new_host())
	guest.simulate_network(0, 0, 1)
	for count in 6:
		guest.put_packet(zeros(1 << 24))
	await expect_failure(guest, guest.REASON_TOO_SLOW, "too slow")


func test_a_failed_peer_can_try_again_from_its_handler():
	var host = await new_host()
	var guest = new_peer({"wait_for_room": 0.0})
	guest.failed.connect(func(_code, _reason): peers[1].join_room(server, host.get_room_name()))
	guest.join_room(server, "nowhere")
	expect((await next(guest.peer_connected))[0], 1)
	expect(guest.get_failure_reason(), "")
