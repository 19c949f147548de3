extends "../games.gd"
## A hidden tab: the main loop stops, and the WebSocket's pings are still answered. Here the addon's
## thread answers them, as a browser would. The server's timeout is 3 s.

const Remote := preload("../processes/remote.gd")

const STOP_SECONDS := 8.0

var _hasty := OS.get_environment("HASTY_SERVER")


func test_a_hidden_guest_keeps_its_seat_with_no_hold_and_misses_no_rpc() -> void:
	var host := await host_game({"seat_hold": 0.0}, _hasty)
	var guest := await _start_guest(host)
	var id: int = await guest.ask("id")
	host.is_counting = true
	await guest.ask("stop_main_loop", [STOP_SECONDS])
	await sees(host, ["peer_away %d" % id, "peer_back %d" % id])
	host.is_counting = false
	await until(func() -> bool: return (await guest.read("counted")).size() >= host.sent_count)
	expect(Array(await guest.read("counted")), range(host.sent_count))
	expect([host.events.size(), (await guest.read("events")).size()], [0, 0])


## It shows that the pings' answers are what keeps the seat above.
func test_a_guest_that_answers_no_pings_loses_its_seat() -> void:
	var host := await host_game({"seat_hold": 0.0}, _hasty)
	var guest := await _start_guest(host)
	var id: int = await guest.ask("id")
	guest.send_signal("STOP")
	await sees(host, ["peer_away %d" % id, "peer_disconnected %d" % id])
	guest.send_signal("CONT")
	await until(func() -> bool: return "server_disconnected" in await guest.read("events"))
	expect("failed %d" % NodeStrike.REASON_TIMED_OUT in await guest.read("events"), true)


func test_a_hidden_guest_that_is_sent_too_much_starts_afresh() -> void:
	var host := await host_game({}, _hasty)
	var guest := await _start_guest(host)
	var id: int = await guest.ask("id")
	var stop := func() -> void: await guest.ask("stop_main_loop", [STOP_SECONDS])
	stop.call()
	await sees(host, ["peer_away %d" % id])
	host.send_bulk(30, 100_000)
	await sees(host, ["peer_disconnected %d" % id, "peer_connected %d" % id])
	await until(func() -> bool: return "connected_to_server" in await guest.read("events"))
	var events: Array = await guest.read("events")
	expect(events.slice(0, 3), ["interrupted", "peer_disconnected 1", "resumed true"])
	expect(await guest.ask("id"), id)


func test_guests_wait_for_a_hidden_host() -> void:
	var host := await _start_host({"seat_hold": 0.0}, "patient")
	var guest := await _join("patient")
	guest.is_counting = true
	await host.ask("stop_main_loop", [STOP_SECONDS])
	await sees(guest, ["peer_away 1", "peer_back 1"])
	guest.is_counting = false
	await until(func() -> bool: return (await host.read("counted")).size() >= guest.sent_count)
	expect(Array(await host.read("counted")), range(guest.sent_count))


func test_with_migration_a_guest_succeeds_a_hidden_host() -> void:
	var host := await _start_host({"host_migration": true, "host_grace": 1.0}, "impatient")
	var guest := await _join("impatient")
	await host.ask("stop_main_loop", [STOP_SECONDS])
	expect([guest.id(), guest.events[0]], [1, "peer_away 1"])
	await until(func() -> bool: return "connected_to_server" in await host.read("events"))
	expect(Array(guest.multiplayer.get_peers()), [await host.ask("id")])


func _start_game() -> Remote:
	var game := Remote.new(errors)
	add_child(game)
	await game.run(ProjectSettings.globalize_path("res://"), "res://game.gd")
	return game


func _start_guest(host: Game) -> Remote:
	var guest := await _start_game()
	await guest.ask("join", [_hasty, host.peer.get_room_name()])
	await sees(host, ["peer_connected %d" % await guest.ask("id")])
	await until(func() -> bool: return "peer_connected 1" in await guest.read("events"))
	await guest.ask("forget_events")
	return guest


func _start_host(options: Dictionary, room: String) -> Remote:
	var host := await _start_game()
	await host.ask("host", [_hasty, room, options])
	await until(func() -> bool: return "room_opened" in await host.read("events"))
	return host


func _join(room: String) -> Game:
	var guest := new_game()
	guest.join(_hasty, room)
	await sees(guest, ["connected_to_server", "peer_connected 1"])
	return guest
