extends "../games.gd"
## Native and web peers in one room, in what `godot/parity` cannot compare with ENet.

const Ticket := preload("res://addons/nodestrike/web/wire/ticket.gd")
const WebPeer := preload("res://addons/nodestrike/web_peer.gd")

var _web := OS.get_environment("MIXED_WEB_SERVER")
var _udp := OS.get_environment("MIXED_SERVER")


func test_the_host_changes_from_one_kind_to_the_other_and_back_with_its_state() -> void:
	var room := {"max_clients": 5, "public": true, "label": "dén", "seat_hold": 20.0}
	room.merge({"host_migration": true, "host_grace": 1.5, "password": "swordfish"})
	room["room_properties"] = {"map": "ice", "rank": 7, "ranked": true, "speed": 0.5}
	var games: Array[Game] = [await _host(false, room)]
	for is_on_web: bool in [true, false]:
		games.append(await _join(is_on_web, games, {"password": "swordfish"}))
	for turn in 2:
		var host := games[turn]
		var successor := games[turn + 1]
		var state := Crypto.new().generate_random_bytes(100_000)
		expect([host.peer.set_room_state(state), host.peer.hand_over(successor.id())], [OK, OK])
		await until(func() -> bool: return successor.id() == 1 and host.id() != 1)
		await meet(games)
		expect(successor.state == state, true)
		for key: String in room:
			expect([key, successor.peer.get(key)], [key, room[key]])
		await expect_weather(successor, host)


func test_either_host_tells_either_guest_who_is_away() -> void:
	for is_host_on_web: bool in [false, true]:
		var games: Array[Game] = [await _host(is_host_on_web)]
		for is_on_web: bool in [false, true, is_host_on_web]:
			games.append(await _join(is_on_web, games))
		var absent: Game = games.pop_back()
		cut_off(absent)
		for game in games:
			await sees(game, ["peer_away %d" % absent.id()])
		reconnect(absent)
		for game in games:
			await sees(game, ["peer_back %d" % absent.id()])


func test_a_ticket_takes_a_seat_back_on_the_other_transport() -> void:
	var host := await _host(false)
	var guest := await _join(false, [host])
	var id := guest.id()
	host.peer.refuse_new_connections = true
	for is_on_web: bool in [true, false]:
		var ticket := guest.ticket
		crash(guest)
		guest = await _join(is_on_web, [host], {"ticket": ticket})
		expect([guest.id(), guest.peer.has_returned()], [id, true])
		expect(Ticket.parse(guest.ticket).secret, Ticket.parse(ticket).secret)
		expect(Ticket.parse(guest.ticket).web_host, "127.0.0.1" if is_on_web else "")


func test_a_ticket_from_the_web_is_not_shown_to_another_host() -> void:
	var host := await _host(false)
	var guest := await _join(true, [host])
	var ticket := Ticket.parse(guest.ticket)
	ticket.web_host = "elsewhere.test"
	crash(guest)
	guest = _new_game(true)
	guest.join(_web, host.peer.get_room_name(), {"ticket": ticket.to_text()})
	await until(func() -> bool: return guest.ticket not in ["", ticket.to_text()])
	expect(guest.peer.has_returned(), false)
	expect(Ticket.parse(guest.ticket).member != ticket.member, true)


func test_both_kinds_list_a_room_alike_and_meet_by_quick_play() -> void:
	var filter := {"size": 3, "properties": {"mode": "ctf", "rank": {"min": 10, "max": 21}}}
	for is_host_on_web: bool in [false, true]:
		var options := {"game": "quick %s" % is_host_on_web, "label": "é"}
		var games: Array[Game] = [_new_game(is_host_on_web), _new_game(not is_host_on_web)]
		for game in games:
			game.quick_play(_address_for(game), filter, options)
			await until(func() -> bool: return not game.events.is_empty())
		await meet(games)
		var room := {"name": games[0].peer.get_room_name(), "label": "é", "players": 2, "size": 3}
		room.merge({"is_full": false, "is_locked": false, "has_password": false})
		room["properties"] = {"mode": "ctf", "rank": 16}
		for game in games:
			await until(
				func() -> bool:
					game.peer.find_rooms(_address_for(game), filter)
					return (await next(game.peer.rooms_listed))[0] == [room]
			)


func test_both_kinds_put_a_refusal_in_the_same_words() -> void:
	var host := await _host(true, {"password": "swordfish"})
	var reasons := []
	for is_on_web: bool in [false, true]:
		var banned := await _join(is_on_web, [host], {"password": "swordfish"})
		host.peer.ban_peer(banned.id(), 'no "cheats"\n' + "é".repeat(200))
		var seen := [await next(banned.peer.failed)]
		for room: String in [host.peer.get_room_name(), "nowhere"]:
			var stranger := _new_game(is_on_web)
			stranger.join(_address_for(stranger), room, {"wait_for_room": 0.0})
			seen.append(await next(stranger.peer.failed))
		reasons.append(seen)
	expect(reasons[1], reasons[0])
	expect(reasons[0][0][0], NodeStrikePeer.REASON_BANNED)


func _new_game(is_on_web: bool) -> Game:
	return new_game(WebPeer.new() if is_on_web else NodeStrikePeer.new())


func _address_for(game: Game) -> String:
	return _web if game.peer is WebPeer else _udp


func _host(is_on_web: bool, options := {}) -> Game:
	var host := _new_game(is_on_web)
	host.host(_address_for(host), "", options)
	await sees(host, ["room_opened"])
	return host


func _join(is_on_web: bool, others: Array[Game], options := {}) -> Game:
	var guest := _new_game(is_on_web)
	guest.join(_address_for(guest), others[0].peer.get_room_name(), options)
	await meet(others + ([guest] as Array[Game]))
	return guest
