extends "suite.gd"
## The base of the tests that work the lobby as a player would, each copy on a screen of its own.

const Lobby := preload("res://addons/nodestrike/lobby/lobby.gd")
const SCENE := preload("res://addons/nodestrike/lobby/lobby.tscn")
const PHONE := Vector2i(360, 640)

## Each test's rooms are kept apart from the others'.
var _game := "lobby %d" % randi()
var _screens: Array[NodePath] = []


func _exit_tree() -> void:
	for path in _screens:
		get_tree().set_multiplayer(null, path)


func _new_lobby(options := {}, game := Node.new()) -> Lobby:
	var screen := SubViewport.new()
	screen.size = PHONE
	add_child(screen)
	_screens.append(screen.get_path())
	get_tree().set_multiplayer(SceneMultiplayer.new(), screen.get_path())
	var lobby: Lobby = SCENE.instantiate()
	lobby.server_address = server
	lobby.peer.game = _game
	for option: String in options:
		lobby.set(option, options[option])
	game.add_child(lobby)
	screen.add_child(game)
	await _reads(lobby, "Browse rooms")
	return lobby


func _new_host(label := "", password := "", is_public := true, options := {}) -> Lobby:
	var host := await _new_lobby(options)
	host.host(label, password, is_public)
	await _reads(host, "1 player")
	return host


func _new_guest(host: Lobby, options := {}) -> Lobby:
	var guest := await _new_lobby(options)
	guest.join(_room_of(host))
	await _reads(guest, "2 players")
	return guest


## The server hears no goodbye, and the lobby runs no more code. Returns the game's next run.
func _crash(lobby: Lobby) -> Lobby:
	lobby.peer.simulate_network(0, 0, 1)
	lobby.state = Lobby.State.OUTSIDE
	lobby.multiplayer.multiplayer_peer = null
	lobby.peer.close()
	var options := {"profile": lobby.profile}
	lobby.free()
	return await _new_lobby(options)


func _room_of(lobby: Lobby) -> String:
	return lobby.peer.get_room_name()


func _visible(lobby: Lobby, type: String) -> Array[Node]:
	return lobby.find_children("*", type, true, false).filter(
		func(control: Control) -> bool: return control.is_visible_in_tree()
	)


func _text_of(lobby: Lobby) -> String:
	var controls := _visible(lobby, "Label") + _visible(lobby, "Button")
	return "\n".join(
		controls.map(func(control: Control) -> String: return control.atr(control.text))
	)


## Waits for the text, and then checks that the page fits the phone's width.
func _reads(lobby: Lobby, text: String) -> void:
	await until(func() -> bool: return text in _text_of(lobby))
	await _settle()
	for control: Control in _visible(lobby, "Control"):
		if control.get_global_rect().end.x > PHONE.x:
			faults.append("%s is off the screen at '%s'" % [control.name, text])


func _refresh_until(lobby: Lobby, refresh: String, count: int) -> void:
	var has_all := func() -> bool:
		await _tap(lobby, refresh)
		await until(func() -> bool: return "Looking" not in _text_of(lobby))
		return lobby.get_node("%RoomList/Rows").get_child_count() == count
	await until(has_all)


func _button(lobby: Lobby, text: String) -> Button:
	for button: Button in _visible(lobby, "Button"):
		if button.atr(button.text) == text:
			return button
	return null


## Godot gives controls a touch as a click.
func _tap(lobby: Lobby, text: String) -> void:
	await until(func() -> bool: return _button(lobby, text) != null)
	await _settle()
	lobby.get_node("%Dialog").ensure_control_visible(_button(lobby, text))
	await _settle()
	var move := InputEventMouseMotion.new()
	move.position = _button(lobby, text).get_global_rect().get_center()
	lobby.get_viewport().push_input(move)
	var click := InputEventMouseButton.new()
	click.button_index = MOUSE_BUTTON_LEFT
	click.position = move.position
	await _send(lobby, click)


func _type(lobby: Lobby, text: String) -> void:
	for character in text:
		var key := InputEventKey.new()
		key.unicode = character.unicode_at(0)
		key.pressed = true
		lobby.get_viewport().push_input(key)
	await _press(lobby, KEY_ENTER)


func _press(lobby: Lobby, keycode: Key) -> void:
	var key := InputEventKey.new()
	key.keycode = keycode
	await _send(lobby, key)


func _push(lobby: Lobby, button: JoyButton) -> void:
	var event := InputEventJoypadButton.new()
	event.button_index = button
	await _send(lobby, event)


func _steer_to(lobby: Lobby, text: String) -> void:
	var target := _button(lobby, text)
	for push in 12:
		var focus := lobby.get_viewport().gui_get_focus_owner()
		var way := target.global_position - focus.global_position
		if focus == target:
			return
		if absf(way.y) > 1:
			await _push(lobby, JOY_BUTTON_DPAD_DOWN if way.y > 0 else JOY_BUTTON_DPAD_UP)
		else:
			await _push(lobby, JOY_BUTTON_DPAD_RIGHT if way.x > 0 else JOY_BUTTON_DPAD_LEFT)
	faults.append("the gamepad cannot reach '%s'" % text)


func _send(lobby: Lobby, event: InputEvent) -> void:
	for is_pressed: bool in [true, false]:
		event.pressed = is_pressed
		lobby.get_viewport().push_input(event.duplicate())
	await _settle()


## Containers lay their children out a frame after a change.
func _settle() -> void:
	await get_tree().process_frame
	await get_tree().process_frame
