extends "games.gd"
## What a host can do about its guests: ban them, and see who lags.


func test_a_banned_guest_stays_out_under_the_next_host_too() -> void:
	var host := await host_game({"host_migration": true})
	var ada := await join_game([host])
	var bob := await join_game([host, ada])
	var bobs_id := bob.id()
	var code: String = host.peer.get_room_name()
	expect_refusal(ada.peer, ada.peer.ban_peer(1), ERR_ALREADY_IN_USE, "only the host")
	expect_refusal(host.peer, host.peer.ban_peer(1), ERR_INVALID_PARAMETER, "no peer")
	expect_refusal(host.peer, host.peer.ban_peer(-2), ERR_INVALID_PARAMETER, "id is -2")
	expect(host.peer.ban_peer(bobs_id, "no cheating"), OK)
	expect_refusal(host.peer, host.peer.ban_peer(bobs_id), ERR_INVALID_PARAMETER, "has left")
	await expect_failure(bob.peer, NodeStrikePeer.REASON_BANNED, "no cheating")
	await sees(host, ["peer_disconnected %d" % bobs_id])
	await sees(ada, ["peer_disconnected %d" % bobs_id])
	host.peer.close()
	await until(func() -> bool: return ada.id() == 1)
	await expect_turned_away({}, server, code, NodeStrikePeer.REASON_BANNED, "no cheating")


func test_a_host_reads_each_guests_round_trip() -> void:
	var host: NodeStrikePeer = await new_host()
	var guest: NodeStrikePeer = await new_guest(host)
	var id := guest.get_unique_id()
	expect(host.get_peer_round_trip(id), -1.0)
	await until(func() -> bool: return host.get_peer_round_trip(id) >= 0)
	guest.simulate_network(100, 0, 0)
	host.set_target_peer(id)
	await until(
		func() -> bool:
			host.put_packet(zeros(1))
			return host.get_peer_round_trip(id) > 150
	)
	expect([guest.get_peer_round_trip(1), host.get_peer_round_trip(-5)], [-1.0, -1.0])
	guest.close()
	await next(host.peer_disconnected)
	expect(host.get_peer_round_trip(id), -1.0)
