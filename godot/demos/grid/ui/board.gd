extends Control
## Draws the grid, the objectives, and every player with its goal.

const Look := preload("look.gd")
const GameLoop := preload("../client/game_loop.gd")

const GRID_SIZE := GameLoop.Walker.GRID_SIZE
const CELL_PIXELS := 32.0
const GLIDE_RATE := 25.0
const TRAIL_CELLS := 8

var _game_loop: GameLoop
var _others: Dictionary[int, GameLoop.Client.Player] = {}
# Drawn positions chase the cells, which change only twenty times a second.
var _other_positions: Dictionary[int, Vector2] = {}
var _own_position: Vector2
var _trail: Array[Vector2i] = []


func _init(game_loop: GameLoop) -> void:
	_game_loop = game_loop
	_own_position = _center(game_loop.walker.cell)
	custom_minimum_size = Vector2.ONE * GRID_SIZE * CELL_PIXELS
	game_loop.stepped.connect(_on_stepped)


func _process(delta: float) -> void:
	var glide := 1.0 - exp(-GLIDE_RATE * delta)
	_own_position = _own_position.lerp(_center(_game_loop.walker.cell), glide)
	_others = _game_loop.client.get_players()
	_others.erase(_game_loop.client.id)
	var positions: Dictionary[int, Vector2] = {}
	for id in _others:
		var target := _center(_others[id].cell)
		var previous: Vector2 = _other_positions.get(id, target)
		positions[id] = previous.lerp(target, glide)
	_other_positions = positions
	queue_redraw()


func _draw() -> void:
	_draw_grid()
	for id in _others:
		_draw_goal(_other_positions[id], _others[id].goal, Color(Look.player_color(id), 0.55))
	_draw_goal(_own_position, _game_loop.walker.goal, Look.ACCENT)
	for objective in _game_loop.walker.objectives:
		_draw_objective(_center(objective))
	for id in _others:
		_draw_player(_other_positions[id], id, 11, Look.player_color(id))
	draw_circle(_own_position, 22, Color(Look.ACCENT, 0.18), true, -1, true)
	draw_circle(_own_position, 15, Look.TEXT, true, -1, true)
	_draw_player(_own_position, _game_loop.client.id, 12.5, Look.ACCENT)


func _draw_grid() -> void:
	for y in GRID_SIZE:
		for x in GRID_SIZE:
			var cell := Vector2i(x, y)
			var color := Look.PANEL.lightened(0.02 * ((x + y) % 2))
			var freshness := (_trail.rfind(cell) + 1.0) / TRAIL_CELLS
			draw_rect(_square(cell).grow(-1), color.lerp(Look.ACCENT, 0.25 * freshness))


func _draw_goal(from: Vector2, goal: Vector2i, color: Color) -> void:
	draw_dashed_line(from, _center(goal), color, 1.5, 5, true, true)
	draw_rect(_square(goal).grow(-3), color, false, 2)


func _draw_objective(center: Vector2) -> void:
	var radius := 8 + sin(Time.get_ticks_msec() / 250.0 + center.x)
	var corners: PackedVector2Array = []
	for corner in 5:
		corners.append(center + Vector2.UP.rotated(corner * PI / 2) * radius)
	draw_circle(center, 14, Color(Look.GOLD, 0.12), true, -1, true)
	draw_colored_polygon(corners.slice(0, 4), Look.GOLD)
	draw_polyline(corners, Look.GOLD, 1, true)


func _draw_player(center: Vector2, id: int, radius: float, color: Color) -> void:
	draw_circle(center, radius, color, true, -1, true)
	var baseline := center + Vector2(-CELL_PIXELS / 2, 4.5)
	var font := get_theme_default_font()
	var text := str(id) if id > 0 else ""
	draw_string(font, baseline, text, HORIZONTAL_ALIGNMENT_CENTER, CELL_PIXELS, 12, Look.BACKGROUND)


func _on_stepped(_late_msec: float) -> void:
	_trail.append(_game_loop.walker.cell)
	if _trail.size() > TRAIL_CELLS:
		_trail.pop_front()


# The protocol allows any u16, so another client's cell may lie outside our grid.
func _square(cell: Vector2i) -> Rect2:
	return Rect2(cell.clampi(0, GRID_SIZE - 1) * CELL_PIXELS, Vector2.ONE * CELL_PIXELS)


func _center(cell: Vector2i) -> Vector2:
	return _square(cell).get_center()
