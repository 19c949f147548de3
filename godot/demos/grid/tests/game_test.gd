extends "suite.gd"
## The rules of the game, the game loop's schedule, and the arrow keys.

const FakeClient := preload("fake_client.gd")
const Keyboard := preload("../ui/keyboard.gd")
const GameLoop := preload("../client/game_loop.gd")
const Walker := preload("../game/walker.gd")

var _walker := Walker.new(1, 0)
var _client := FakeClient.new()
var _game_loop := GameLoop.new(_client, _walker)


func _init() -> void:
	add_child(_game_loop)
	add_child(Keyboard.new(_game_loop))


func test_the_bot_walks_the_known_path() -> void:
	var path: PackedStringArray = []
	for _tick in 1000:
		_walker.step_as_bot()
		path.append(
			"%d,%d>%d,%d" % [_walker.cell.x, _walker.cell.y, _walker.goal.x, _walker.goal.y]
		)
	expect(" ".join(path.slice(2, 8)), "6,5>7,7 6,6>7,7 7,6>7,7 7,7>7,7 7,7>6,0 7,6>6,0")
	expect([path[-1], _walker.score], ["12,14>14,16", 154])


func test_by_hand_any_objective_is_collected_and_the_edge_holds() -> void:
	_walker.cell = Vector2i(1, 0)
	_walker.objectives[5] = Vector2i.ZERO
	_walker.step_by_hand(Vector2i.LEFT)
	_walker.step_by_hand(Vector2i.LEFT)
	expect([_walker.cell, _walker.score], [Vector2i.ZERO, 1])
	expect(Vector2i.ZERO in _walker.objectives, false)


func test_steps_keep_their_rate_however_they_are_polled() -> void:
	_client.take_seat()
	var start := _game_loop.next_step_usec
	for elapsed in range(0, 10_000_000, 7000):
		_game_loop.step_until(start + elapsed)
	expect(_client.sent.size(), 200)


func test_a_long_stall_is_reported_and_not_replayed() -> void:
	var lateness: Array[float] = []
	_game_loop.stepped.connect(func(late_msec: float) -> void: lateness.append(late_msec))
	_client.take_seat()
	_game_loop.step_until(_game_loop.next_step_usec + 3_010_000)
	expect(lateness, [3010.0])


func test_the_game_waits_for_a_seat() -> void:
	_game_loop.step_until(1_000_000_000)
	expect(_walker.cell, Vector2i(3, 5))


func test_a_tap_takes_over_for_one_cell_and_space_hands_back() -> void:
	_client.take_seat()
	_key(KEY_UP, true)
	_key(KEY_UP, false)
	_step(10)
	expect(_walker.cell, Vector2i(3, 4))
	_key(KEY_SPACE, true)
	_step(1)
	expect(_walker.cell != Vector2i(3, 4), true)


func test_a_held_key_repeats() -> void:
	_client.take_seat()
	_key(KEY_LEFT, true)
	_step(10)
	expect(_walker.cell, Vector2i(0, 5))


func _key(keycode: Key, pressed: bool) -> void:
	var event := InputEventKey.new()
	event.keycode = keycode
	event.pressed = pressed
	get_viewport().push_input(event)


func _step(count: int) -> void:
	for _tick in count:
		_game_loop.step_until(_game_loop.next_step_usec)
