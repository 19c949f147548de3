extends Control
## Draws the gunsight and a mark on every other ship, or an arrow to it when it is out of sight.

const Models := preload("../view/models.gd")

## The sight shows where a shot will be after this many metres.
const SIGHT_RANGE := 400.0
## This many of the nearest ships get a label, or an arrow.
const NEAREST := 3

var _camera: Camera3D
var _hurt := 0.0


func _init(camera: Camera3D) -> void:
	_camera = camera
	mouse_filter = MOUSE_FILTER_IGNORE
	set_anchors_preset(PRESET_FULL_RECT)


func _process(_delta: float) -> void:
	queue_redraw()


func _draw() -> void:
	if _hurt > 0:
		draw_rect(get_rect(), Color(Models.OTHER, _hurt))
	var others: Array[Vector3] = []
	for ship: ShipsObject in get_tree().get_nodes_in_group(&"ship"):
		if ship.is_own:
			_draw_sight(ship.transform * (Vector3.FORWARD * SIGHT_RANGE))
		else:
			others.append(ship.position - _camera.position)
	others.sort_custom(func(a: Vector3, b: Vector3) -> bool: return a.length() < b.length())
	for rank in others.size():
		_draw_mark(others[rank] + _camera.position, rank < NEAREST)


## Shows that the player's ship was hit.
func flash() -> void:
	create_tween().tween_property(self, ^"_hurt", 0.0, 0.4).from(0.3)


func _draw_sight(aim: Vector3) -> void:
	if _camera.is_position_in_frustum(aim):
		var at := _camera.unproject_position(aim)
		for way: Vector2 in [Vector2.UP, Vector2.DOWN, Vector2.LEFT, Vector2.RIGHT]:
			draw_line(at + way * 6, at + way * 14, Models.OWN, 1.5)


func _draw_mark(place: Vector3, is_near: bool) -> void:
	var seen := _camera.to_local(place)
	var color := Color(Models.OTHER, 0.9 if is_near else 0.35)
	if _camera.is_position_in_frustum(place):
		var at := _camera.unproject_position(place)
		var radius := 4 + 4500 / seen.length()
		draw_arc(at, radius, 0, TAU, 32, color, 0.7, true)
		if is_near:
			var text := "%d m" % seen.length()
			at += Vector2(radius + 5, 4)
			draw_string(
				get_theme_default_font(), at, text, HORIZONTAL_ALIGNMENT_LEFT, -1, 13, color
			)
	elif is_near:
		var way := Vector2.from_angle(atan2(-seen.y, seen.x))
		var at := size / 2 + way * size.y * 0.4
		var wing := way.orthogonal() * 5
		draw_colored_polygon([at + way * 10, at + wing, at - wing], color)
