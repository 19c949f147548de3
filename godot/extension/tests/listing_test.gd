extends "suite.gd"
## Lists of public rooms.


func page(browser: NodeStrikePeer, skip: int) -> Array:
	expect(browser.list_rooms(server, skip), OK)
	var rooms: Array = (await next(browser.rooms_listed))[0]
	return rooms.map(func(room: Dictionary) -> String: return room.name)


## Waits until a new peer, which can only count, finds these rooms after the first `skip`.
func await_page(game: String, skip: int, names: Array) -> void:
	var deadline := Time.get_ticks_msec() + 60_000
	while await page(new_peer({"game": game}), skip) != names:
		if Time.get_ticks_msec() > deadline:
			faults.append("waited in vain for %s" % [names])
			return


func test_public_rooms_are_listed_to_a_peer_that_nothing_polls():
	await new_host({"game": "listed"}, server, "hidden")
	var host = await new_host({"game": "listed", "public": true, "label": "Dune"}, server, "open")
	var browser = NodeStrikePeer.new()
	browser.game = "listed"
	await await_list(browser, [{"name": "open", "label": "Dune", "players": 1}])
	host.label = "Oasis"
	await await_list(browser, [{"name": "open", "label": "Oasis", "players": 1}])
	host.public = false
	await await_list(browser, [])
	browser.list_rooms(OS.get_environment("GUARDED_SERVER"))
	expect((await next(browser.listing_failed))[0], browser.REASON_BAD_TOKEN)


func test_every_call_is_answered_in_the_order_of_the_calls() -> void:
	var host: NodeStrikePeer = await new_host({"game": "calls", "public": true}, server, "den")
	await await_page("calls", 0, ["den"])
	var answers := []
	var browser: NodeStrikePeer = new_peer({"game": host.game, "connect_timeout": 0.5})
	browser.rooms_listed.connect(func(rooms: Array) -> void: answers.append(rooms.size()))
	browser.listing_failed.connect(func(code: int, _reason: String) -> void: answers.append(code))
	browser.list_rooms(silent_address())
	browser.connect_timeout = 30
	for skip: int in [0, 1, 0]:
		browser.list_rooms(server, skip)
	await until(func() -> bool: return answers.size() == 4)
	expect(answers, [browser.REASON_NO_ANSWER, 1, 0, 1])


func test_a_call_beyond_the_cap_is_refused_and_the_others_are_answered() -> void:
	var browser: NodeStrikePeer = new_peer()
	var answers: Array = record(browser.rooms_listed)
	for count in 32:
		expect(browser.list_rooms(server), OK)
	expect_refusal(browser, browser.list_rooms(server), ERR_BUSY, "wait for rooms_listed")
	await until(func() -> bool: return answers.size() == 32)


func test_the_next_page_skips_no_room_when_earlier_ones_have_closed() -> void:
	var names := range(203).map(func(number: int) -> String: return "room %03d" % number)
	var options := {"game": "pages", "public": true, "connect_timeout": 60.0}
	for room: String in names:
		new_peer(options).host_room(server, room)
	await await_page("pages", 200, names.slice(200))
	var browser: NodeStrikePeer = new_peer({"game": "pages"})
	expect(await page(browser, 0), names.slice(0, 200))
	peers[0].close()
	peers[199].close()
	await await_page("pages", 200, names.slice(202))
	expect(await page(browser, 200), names.slice(200))

	# Pages that are asked for together must not start from where the last listing's did.
	var answers: Array = record(browser.rooms_listed)
	browser.list_rooms(server, 0)
	browser.list_rooms(server, 200)
	await until(func() -> bool: return answers.size() == 2)
	expect([answers[0][0].size(), answers[1][0].size()], [200, 1])
