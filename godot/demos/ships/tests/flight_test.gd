extends SceneTree
## Flies the real scene against a real server. `godot/demos/ships/test` runs it.

const PATIENCE_MSEC := 60_000
const THRUSTS := {
	KEY_W: Vector3.FORWARD,
	KEY_S: Vector3.BACK,
	KEY_A: Vector3.LEFT,
	KEY_D: Vector3.RIGHT,
	KEY_R: Vector3.UP,
	KEY_F: Vector3.DOWN,
}
## For each key, a part of the ship and the way that it must swing.
const TURNS := {
	KEY_UP: [Vector3.FORWARD, Vector3.UP],
	KEY_DOWN: [Vector3.FORWARD, Vector3.DOWN],
	KEY_LEFT: [Vector3.FORWARD, Vector3.LEFT],
	KEY_RIGHT: [Vector3.FORWARD, Vector3.RIGHT],
	KEY_Q: [Vector3.UP, Vector3.LEFT],
	KEY_E: [Vector3.UP, Vector3.RIGHT],
}

@warning_ignore_start("untyped_declaration", "unsafe_property_access", "unsafe_method_access")
var _flight
var _server := -1
var _hits := {}
var _unlisted := 0


func _initialize() -> void:
	Engine.max_fps = 30
	_flight = load("res://flight.gd").new()
	root.add_child(_flight)
	_flight.client.hit.connect(func(shot, _target): _hits[shot] = _hits.get(shot, 0) + 1)
	_flight.client.hit_cancelled.connect(func(shot): _hits[shot] -= 1)
	_flight.client.spawned.connect(
		func(it): _unlisted += int(_flight.client.get_object(it.id) != it)
	)
	await process_frame
	await _joins_among_bots(OS.get_cmdline_user_args()[0], OS.get_cmdline_user_args()[1])
	await _until("an object can be found as it spawns", func(): return _unlisted == 0)
	await _keys_act_before_the_server_can_know()
	await _every_key_does_its_job()
	await _hits_show_once()
	await _sliders_act()
	await _a_gap_is_shown_and_survived()
	await _the_end_is_explained()
	print("passed")
	quit()


func _finalize() -> void:
	if _server > 0:
		OS.kill(_server)


func _joins_among_bots(program, mode):
	var address = _free_address()
	_flight.join("not an address")
	await _until("a bad address is explained", _says.bind("Cannot join", "not a server's address"))
	_flight.join(address)
	await _until("a missing server is explained", _says.bind("Cannot join", "did not answer"))
	var flags = "serve --listen %s --metrics-listen 127.0.0.1:0 --shards 1 --cores none" % address
	flags += " --ships-drones 24 --ships-mode " + mode
	_server = OS.create_process(program, flags.split(" "))
	_flight.dialog.join_requested.emit(address)
	await _until("it flies", func(): return _flight.ship and not _flight.dialog.visible)
	await _until("the mode is shown", func(): return _flight.overlay.figures["Mode"].text == mode)
	await _until("24 bots appear", func(): return _drawn(&"ship", false).size() == 24)
	await _until("64 asteroids appear", func(): return _drawn(&"asteroid", false).size() == 64)
	var bot = _drawn(&"ship", false)[0]
	var start = bot.position
	await _until("a bot moves", func(): return bot.position.distance_to(start) > 5)


func _keys_act_before_the_server_can_know():
	_flight.client.set_conditions(0, 1.0)
	var node = _flight.ship
	var start = node.transform
	var moved = func(): return (start.inverse() * node.position).z < -0.1
	await _hold(KEY_W, "the ship moves while no datagram gets through", moved)
	_flight.overlay.announce_conditions()


func _every_key_does_its_job():
	for key in THRUSTS:
		var is_pushed = func():
			return _flight.ship.thrust.normalized().is_equal_approx(THRUSTS[key])
		await _hold(key, "%s thrusts" % OS.get_keycode_string(key), is_pushed)
	await _hold(KEY_W, "the ship gains speed", func(): return _flight.ship.velocity.length() > 15)
	await _until("it moves between steps", _moves_in_every_update)
	await _hold(KEY_X, "X brakes", func(): return _flight.ship.velocity.length() < 5)
	for key in TURNS:
		var swings = func(): return _flight.ship.spin.cross(TURNS[key][0]).dot(TURNS[key][1]) > 0.5
		await _hold(key, "%s turns" % OS.get_keycode_string(key), swings)
	await _until("the turn stops by itself", func(): return _flight.ship.spin.length() < 0.02)
	await _hold(KEY_SPACE, "Space fires", func(): return _drawn(&"shot", true).size() > 0)


func _hits_show_once():
	var is_explosion = func(node): return node is MeshInstance3D
	await _until("a hit is drawn", func(): return _flight.get_children().any(is_explosion))
	await _until("ten hits are told", func(): return _hits.size() >= 10)
	await _until("none was told twice", func(): return _hits.values().max() == 1)


func _sliders_act():
	# Link learns of loss only from datagrams that carry something.
	var fidget = func(): _set_key(KEY_R, not Input.is_physical_key_pressed(KEY_R))
	process_frame.connect(fidget)
	var is_good = func(): return _figure("Round trip") < 300 and _figure("Input lost") < 10
	await _until("the line is good", is_good)
	_flight.overlay.delay_slider.value = 400
	await _until("the round trip grows", func(): return _figure("Round trip") > 380)
	_flight.overlay.loss_slider.value = 30
	await _until("the loss grows", func(): return _figure("Input lost") > 20)
	for title in ["Down", "Up", "Rollbacks", "Steps in each"]:
		await _until(title + " is counted", func(): return _figure(title) > 0)
	_flight.overlay.delay_slider.value = 0
	_flight.overlay.loss_slider.value = 0
	await _until("the line recovers", is_good)
	process_frame.disconnect(fidget)


func _a_gap_is_shown_and_survived():
	var id = _flight.ship.id
	var banner = _flight.overlay.reconnecting
	await _until("it is not reconnecting yet", func(): return not banner.visible)
	_flight.client.set_conditions(0, 1.0)
	await _until("a gap shows as reconnecting", banner.is_visible_in_tree)
	_flight.overlay.announce_conditions()
	await _until(
		"it is back in its ship", func(): return not banner.visible and _flight.ship.id == id
	)


func _the_end_is_explained():
	OS.execute("sh", ["-c", "kill %d" % _server])
	await _until("the end is explained", _says.bind("Disconnected", "shutting down"))
	await _until("space is emptied", func(): return _flight.client.get_child_count() == 0)


func _moves_in_every_update():
	for update in 20:
		var before = _flight.ship.position
		_flight.client.update()
		if _flight.ship.position == before:
			return false
	return true


func _says(title, reason):
	var dialog = _flight.dialog
	return dialog.visible and dialog.title.text == title and reason in dialog.reason.text


func _figure(title):
	return _flight.overlay.figures[title].text.to_float()


func _drawn(kind, is_own):
	var is_wanted = func(it): return it.kind == kind and it.is_own == is_own
	return _flight.client.get_children().filter(is_wanted).filter(
		func(it): return it.get_children()
	)


func _hold(key, what, condition):
	_set_key(key, true)
	await _until(what, condition)
	_set_key(key, false)


func _set_key(key, is_pressed):
	var event := InputEventKey.new()
	event.physical_keycode = key
	event.pressed = is_pressed
	Input.parse_input_event(event)


func _until(what, condition):
	var deadline := Time.get_ticks_msec() + PATIENCE_MSEC
	while not condition.call():
		if Time.get_ticks_msec() > deadline:
			print("FAILED: gave up waiting until ", what)
			quit(1)
		await process_frame
	print("ok: ", what)


func _free_address():
	var socket := PacketPeerUDP.new()
	socket.bind(0, "127.0.0.1")
	return "127.0.0.1:%d" % socket.get_local_port()
