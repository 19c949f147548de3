extends "games.gd"
## Peers that do not know who will host, and guests that start before their host.


## Waits until all have a role, and gives them with the hosts first.
func by_role(games: Array[Game]) -> Array[Game]:
	var has_role := func(game: Game) -> bool:
		return "room_opened" in game.events or "connected_to_server" in game.events
	await until(func() -> bool: return games.all(has_role))
	var sorted := games.duplicate()
	sorted.sort_custom(func(first: Game, second: Game) -> bool: return first.id() < second.id())
	return sorted


## Shows that spawners, synchronizers and RPCs work. The first game is the host.
func expect_playing(games: Array[Game]) -> void:
	await meet(games)
	for guest: Game in games.slice(1):
		await expect_weather(games[0], guest)
		guest.send_bulk(1, 0)
	await until(func() -> bool: return games[0].counted.size() == games.size() - 1)


func require_greeting(game: Game, greeted: Array[int]) -> void:
	var send := func(id: int) -> void: game.multiplayer.send_auth(id, zeros(1))
	game.multiplayer.auth_timeout = 0
	game.multiplayer.peer_authenticating.connect(send)
	game.multiplayer.auth_callback = func(id: int, _data: PackedByteArray) -> void:
		greeted.append(id)
		game.multiplayer.complete_auth(id)


## Waits until the server has had time to refuse a peer that asked before this call.
func await_refusal() -> void:
	await expect_turned_away({}, server, "nowhere", NodeStrikePeer.REASON_NO_SUCH_ROOM, "no such")


func test_copies_that_start_together_get_one_host_and_all_play() -> void:
	for is_quick: bool in [false, true]:
		var games: Array[Game] = [new_game(), new_game(), new_game()]
		var greeted: Array[int] = []
		for game in games:
			require_greeting(game, greeted)
			if is_quick:
				game.quick_play(server, {}, {"game": "together"})
			else:
				game.join_or_host(server, "den", {"game": "together", "password": "swordfish"})
			expect(game.multiplayer.is_server(), false)
		games = await by_role(games)
		var first_events := games.map(func(game: Game) -> String: return game.events[0])
		expect(first_events, ["room_opened", "connected_to_server", "connected_to_server"])
		expect("connected_to_server" in games[0].events, false)
		await expect_playing(games)
		expect([games[0].id(), greeted.size()], [1, 4])
		expect(games[2].peer.get_room_name(), games[0].peer.get_room_name())


func test_copies_that_start_again_do_not_wait_for_their_dead_host() -> void:
	var options := {"game": "again", "seat_hold": 120.0}
	for is_quick: bool in [false, false, true, true]:
		var games: Array[Game] = [new_game(), new_game()]
		for game in games:
			if is_quick:
				game.quick_play(server, {}, options)
			else:
				game.join_or_host(server, "den", options)
		games = await by_role(games)
		await expect_playing(games)
		games.map(crash)


func test_a_host_whose_ticket_brings_it_back_is_told_that_it_hosts() -> void:
	var host := await host_game({"game": "back"}, server, "den")
	var guest := await join_game([host], {"game": "back"})
	var ticket := host.ticket
	crash(host)
	host = new_game()
	host.join_or_host(server, "den", {"game": "back", "ticket": ticket})
	await sees(host, ["host_changing 1 0", "host_changed 1 0", "room_opened"])
	await expect_playing([host, guest])


func test_quick_play_fills_rooms_that_suit_and_gives_the_options_back() -> void:
	var options := {"game": "quick", "room_properties": {"mode": "old", "map": "ice"}}
	var games: Array[Game] = []
	for mode: String in ["ctf", "duel", "ctf", "ctf"]:
		games.append(new_game())
		games[-1].quick_play(server, {"size": 2, "properties": {"mode": mode}}, options)
		await by_role(games)
	expect(games.map(func(game: Game) -> bool: return game.id() == 1), [true, true, false, true])
	await expect_playing([games[0], games[2]])
	var peer: NodeStrikePeer = games[1].peer
	expect([peer.public, peer.max_clients], [true, 1])
	expect(peer.room_properties, {"mode": "duel", "map": "ice"})
	peer.close()
	expect([peer.public, peer.max_clients], [false, 32])
	expect(peer.room_properties, options.room_properties)


func test_a_quick_player_that_beats_the_lock_gets_another_room() -> void:
	var host: NodeStrikePeer = new_peer({"game": "late"})
	host.quick_play(server, {})
	await next(host.room_opened)
	peers.erase(host)
	var late := new_game()
	late.quick_play(server, {}, {"game": "late"})
	await until(func() -> bool: return late.peer.get_room_name() == host.get_room_name())
	host.refuse_new_connections = true
	peers.append(host)
	await sees(late, ["room_opened"])
	expect(late.peer.get_room_name() == host.get_room_name(), false)


func test_a_successor_keeps_a_quick_room_open_to_quick_play() -> void:
	var filter := {"properties": {"rank": {"min": 5}}}
	var options := {"game": "quick heirs", "host_migration": true}
	var games: Array[Game] = [new_game(), new_game()]
	for game in games:
		game.quick_play(server, filter, options)
	games = await by_role(games)
	games[0].peer.room_properties = {"rank": 9}
	games[0].peer.close()
	await until(func() -> bool: return games[1].id() == 1)
	expect(games[1].peer.room_properties, {"rank": 9})
	games.append(new_game())
	games[2].quick_play(server, filter, options)
	await expect_playing([games[1], games[2]])


func test_quick_play_needs_a_token_that_allows_it() -> void:
	var peer: NodeStrikePeer = new_peer({"server_key": OS.get_environment("KEY")})
	peer.token = OS.get_environment("HOST_TOKEN")
	peer.quick_play(OS.get_environment("GUARDED_SERVER"), {})
	await expect_failure(peer, peer.REASON_BAD_TOKEN, "quick play")
	peer.token = OS.get_environment("QUICK_TOKEN")
	peer.quick_play(OS.get_environment("GUARDED_SERVER"), {})
	expect((await next(peer.room_opened))[0].length(), 6)


func test_a_guest_waits_for_its_host_whether_or_not_a_dead_one_has_the_name() -> void:
	expect([new_peer().wait_for_room, new_client().wait_for_room], [5.0, 5.0])
	var options := {"game": "early", "wait_for_room": 60.0}
	for has_dead_host: bool in [false, true]:
		var guest := new_game()
		guest.join(server, "den", options)
		await await_refusal()
		await until(func() -> bool: return has_dead_host == (guest.peer.get_room_name() == "den"))
		var host := new_game()
		host.host(server, "den", options)
		await sees(guest, ["connected_to_server"])
		await expect_playing([host, guest])
		[host, guest].map(crash)


func test_a_client_waits_for_its_room() -> void:
	var guest: NodeStrikeClient = new_client()
	guest.join_mode = guest.JOIN_EXISTING
	guest.wait_for_room = 60
	guest.connect_to_server(server, "relay", "early", "den")
	await await_refusal()
	new_client().connect_to_server(server, "relay", "early", "den")
	expect(await next(guest.joined), [2, "den"])


func test_a_name_that_has_a_join_codes_letters_is_waited_for() -> void:
	var guest: NodeStrikePeer = new_peer({"wait_for_room": 60.0})
	guest.join_room(server, "attack")
	await await_refusal()
	await new_host({}, server, "attack")
	await until(func() -> bool: return guest.get_room_name() or guest.get_failure_reason())
	expect(guest.get_room_name(), "attack")


func test_a_wait_ends_and_a_join_code_is_not_waited_for() -> void:
	var code: String = (await new_host()).get_room_name()
	for case: Array in [["nowhere", 0.2], [" %s\n" % code, 3600.0]]:
		var guest: NodeStrikePeer = new_peer({"game": "no rooms", "wait_for_room": case[1]})
		expect(guest.join_room(server, case[0]), OK)
		await expect_failure(guest, guest.REASON_NO_SUCH_ROOM, "no such room")
