extends "suite.gd"
## A game that leaves with `multiplayer_peer = null`, as those written for ENet do.


func test_a_peer_that_is_taken_from_multiplayer_leaves_unless_a_script_polls_it() -> void:
	var host: NodeStrikePeer = await new_host()
	var departures: Array = record(host.peer_disconnected)
	var polled_by_hand := await _assign_and_take_away(await new_guest(host))
	peers.append(polled_by_hand)
	var never_assigned: NodeStrikePeer = await new_guest(host)
	peers.erase(never_assigned)
	var abandoned := await _assign_and_take_away(await new_guest(host))
	var id := abandoned.get_unique_id()
	await until(func() -> bool: return not departures.is_empty())
	expect(departures, [[id, null]])
	var states := [abandoned, polled_by_hand, never_assigned].map(
		func(peer: MultiplayerPeer) -> bool:
			return peer.get_connection_status() == MultiplayerPeer.CONNECTION_CONNECTED
	)
	expect(states, [false, true, true])


func _assign_and_take_away(peer: NodeStrikePeer) -> NodeStrikePeer:
	peers.erase(peer)
	multiplayer.multiplayer_peer = peer
	for frame in 3:
		await get_tree().process_frame
	multiplayer.multiplayer_peer = null
	return peer
