extends Node
## Lets the arrow keys take a game loop over from the bot, and Space hand it back.

const GameLoop := preload("../client/game_loop.gd")

const DIRECTIONS: Dictionary[Key, Vector2i] = {
	KEY_LEFT: Vector2i.LEFT,
	KEY_RIGHT: Vector2i.RIGHT,
	KEY_UP: Vector2i.UP,
	KEY_DOWN: Vector2i.DOWN,
}
# A tap lasts a few ticks, and should still move one cell.
const TICKS_BEFORE_REPEAT := 3

var _game_loop: GameLoop
var _taps: Array[Key] = []
var _held: Array[Key] = []
var _ticks_since_tap := 0


func _init(game_loop: GameLoop) -> void:
	_game_loop = game_loop


func _input(event: InputEvent) -> void:
	var key := event as InputEventKey
	if key == null or key.echo:
		return
	_held.erase(key.keycode)
	if key.pressed and key.keycode in DIRECTIONS:
		_held.append(key.keycode)
		_taps.append(key.keycode)
		_game_loop.steering = _next_direction
	elif key.pressed and key.keycode == KEY_SPACE:
		_taps.clear()
		_game_loop.steering = Callable()


func _next_direction() -> Vector2i:
	if not _taps.is_empty():
		_ticks_since_tap = 0
		return DIRECTIONS[_taps.pop_front()]
	_ticks_since_tap += 1
	if _held.is_empty() or _ticks_since_tap <= TICKS_BEFORE_REPEAT:
		return Vector2i.ZERO
	return DIRECTIONS[_held[-1]]
