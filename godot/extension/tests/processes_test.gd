extends "games.gd"
## A player in a process of its own is stopped or killed.

const Remote := preload("processes/remote.gd")
const Server := preload("processes/server.gd")

const STOP_SECONDS := 20.0


func test_a_guest_that_is_stopped_for_twenty_seconds_misses_no_rpc() -> void:
	# It has the default timeout, which the stop outlasts.
	var address := _serve().address
	var host := await host_game({}, address)
	var guest := await _start_game()
	await guest.ask("join", [address, host.peer.get_room_name()])
	var id: int = await guest.ask("id")
	await sees(host, ["peer_connected %d" % id])
	await _await_event(guest, "connected_to_server")
	host.is_counting = true
	await guest.ask("set", ["is_counting", true])
	await until(func() -> bool: return not host.counted.is_empty())
	guest.send_signal("STOP")
	await wait(STOP_SECONDS)
	await sees(host, ["peer_away %d" % id])
	guest.send_signal("CONT")
	await sees(host, ["peer_back %d" % id])
	host.is_counting = false
	await guest.ask("set", ["is_counting", false])
	var guests_count: int = await guest.read("sent_count")
	await until(func() -> bool: return (await guest.read("counted")).size() >= host.sent_count)
	await until(func() -> bool: return host.counted.size() >= guests_count)
	expect(Array(await guest.read("counted")), range(host.sent_count))
	expect(Array(host.counted), range(guests_count))
	expect([host.events.size(), "peer_disconnected 1" in await guest.read("events")], [0, false])
	print("measured: a stopped guest got all %d RPCs, in order" % host.sent_count)


func test_a_killed_host_has_its_name_back_and_nobody_else_can_take_it() -> void:
	var user_data := OS.get_user_data_dir().path_join("copies")
	var first := await _start_game(user_data)
	var second := await _start_game(user_data)
	var stranger := await _start_game(user_data + " of a stranger")
	await first.ask("host", [server, "keep"])
	await _await_event(first, "room_opened")
	var guest := new_game()
	guest.join(server, "keep")
	await sees(guest, ["connected_to_server", "peer_connected 1"])
	await _expect_name_taken(second)
	# As in a native debugger. The server cannot tell it from a dead one.
	first.send_signal("STOP")
	await _expect_name_taken(second)
	first.kill()
	await _expect_name_taken(stranger)
	var start := Time.get_ticks_msec()
	await second.ask("host", [server, "KEEP"])
	await _await_event(second, "room_opened")
	print("measured: a killed host's room reopened in %d ms" % (Time.get_ticks_msec() - start))
	expect(await second.read("events"), ["room_opened"])
	await until(func() -> bool: return "server_disconnected" in guest.events)
	expect(guest.peer.get_failure_code(), NodeStrikePeer.REASON_ROOM_CLOSED)
	var folder: String = await second.ask("user_folder")
	expect(DirAccess.get_files_at(folder.path_join("nodestrike")).size(), 1)
	await second.quit()
	expect(DirAccess.get_files_at(folder.path_join("nodestrike")).size(), 0)


func test_a_host_that_cannot_write_its_ticket_hosts_all_the_same() -> void:
	var host := await _start_game(OS.get_user_data_dir().path_join("unwritable"))
	# Permissions would not stop root, but a file in the folder's place does.
	var folder: String = await host.ask("user_folder")
	FileAccess.open(folder.path_join("nodestrike"), FileAccess.WRITE).close()
	await host.ask("host", [server, "no disk"])
	await _await_event(host, "room_opened")
	var guest := new_game()
	guest.join(server, "no disk")
	await sees(guest, ["connected_to_server"])
	# Without the file, the process itself remembers the room that it is closing.
	await host.ask("close_with_data_unsent_and_host", [server, "no disk"])
	await _await_event(host, "room_opened")
	expect("failed %d" % NodeStrikePeer.REASON_ROOM_EXISTS in await host.read("events"), false)


func test_a_killed_guest_takes_its_seat_back_on_a_draining_server() -> void:
	var draining := _serve(["--drain", "60s"])
	var host := await host_game({}, draining.address)
	var room: String = host.peer.get_room_name()
	var first := await _start_game()
	await first.ask("join", [draining.address, room])
	await _await_event(first, "connected_to_server")
	var id: int = await first.ask("id")
	var ticket: String = await first.read("ticket")
	host.peer.refuse_new_connections = true
	draining.send_signal("TERM")
	first.kill()
	var second := await _start_game()
	var code := NodeStrikePeer.REASON_SHUTTING_DOWN
	await expect_turned_away({}, draining.address, room, code, "shutting down")
	await second.ask("join", [draining.address, room, {"ticket": ticket}])
	await _await_event(second, "connected_to_server")
	expect(await second.ask("id"), id)
	expect(host.events.slice(-2), ["peer_disconnected %d" % id, "peer_connected %d" % id])


func _serve(flags := []) -> Server:
	var child := Server.new()
	add_child(child)
	child.serve(flags)
	return child


func _start_game(user_data := OS.get_environment("XDG_DATA_HOME")) -> Remote:
	var game := Remote.new(errors)
	add_child(game)
	var project := ProjectSettings.globalize_path("res://")
	await game.run(project, "res://game.gd", [], ["XDG_DATA_HOME=" + user_data])
	return game


func _await_event(game: Remote, event: String) -> void:
	await until(func() -> bool: return event in await game.read("events"))


func _expect_name_taken(game: Remote) -> void:
	await game.ask("host", [server, "keep"])
	await until(func() -> bool: return not (await game.read("events")).is_empty())
	expect((await game.read("events"))[0], "failed %d" % NodeStrikePeer.REASON_ROOM_EXISTS)
	await _await_event(game, "server_disconnected")
	await game.ask("forget_events")
