extends "suite.gd"
## Games on another machine, which `processes/lan_hosts.gd` plays. It broadcasts, so only `lan` may
## run it.


func test_each_game_on_the_lan_is_listed_once_and_can_be_joined() -> void:
	var near: NodeStrikePeer = new_peer({"label": "near"})
	expect(near.host_local(7777, 0, true), OK)
	await next(near.room_opened)
	var guest: NodeStrikePeer = new_peer()
	var rooms := []
	await until(
		func() -> bool:
			rooms.assign(await _list(7777))
			return rooms.size() >= 2
	)
	var shown := rooms.map(func(room): return [room.address, room.name, room.label, room.size])
	expect(shown, [["127.0.0.1:7777", "local", "near", 33], ["10.7.0.2:7777", "local", "far", 4]])
	expect(guest.join_room(rooms[1].address, rooms[1].name), OK)
	expect((await next(guest.peer_connected))[0], 1)


func test_a_game_on_loopback_and_another_game_are_not_listed() -> void:
	expect([await _list(7001), await _list(7002)], [[], []])
	await _expect_no_answer("10.7.0.2:7001")


func test_a_player_with_a_public_address_gets_no_answer() -> void:
	await _expect_no_answer("192.0.2.2:7777")


func _list(port: int) -> Array:
	var browser: NodeStrikePeer = new_peer()
	expect(browser.list_lan_rooms(port), OK)
	return (await next(browser.rooms_listed))[0]


func _expect_no_answer(address: String) -> void:
	var code := NodeStrikePeer.REASON_NO_ANSWER
	await expect_turned_away({"connect_timeout": 0.5}, address, "local", code, "did not answer")
