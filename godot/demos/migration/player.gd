extends Node2D
## A player. Its owner has authority over its position, and the host over its score.

const FIELD := Rect2(40, 104, 560, 260)
const RADIUS := 14.0
const SPEED := 220.0

var id := 0
var player_name := ""
var score := 0


## Authority is set before the node enters the tree, and never changed. A new host spawns anew.
func set_up(owner_id: int, record: Dictionary) -> void:
	id = owner_id
	name = str(id)
	player_name = record.name
	position = record.position
	score = record.score
	set_multiplayer_authority(id)
	$Standing.set_multiplayer_authority(1)


func to_record() -> Dictionary:
	return {"name": player_name, "position": position, "score": score}


func _process(delta: float) -> void:
	if is_multiplayer_authority():
		var direction := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
		position = (position + direction * SPEED * delta).clamp(FIELD.position, FIELD.end)
	var peer := multiplayer.multiplayer_peer
	modulate.a = (
		0.35 if peer.has_method(&"is_peer_away") and peer.call(&"is_peer_away", id) else 1.0
	)
	queue_redraw()


func _draw() -> void:
	var color := Color.from_ok_hsl(player_name.md5_buffer()[0] / 255.0, 0.8, 0.68)
	draw_circle(Vector2.ZERO, RADIUS, color, true, -1, true)
	if is_multiplayer_authority():
		draw_circle(Vector2.ZERO, RADIUS + 4, Color.WHITE, false, 2, true)
	var text := "%s%s: %d" % [player_name, " (host)" if id == 1 else "", score]
	var corner := Vector2(-100, -RADIUS - 10)
	draw_string(ThemeDB.fallback_font, corner, text, HORIZONTAL_ALIGNMENT_CENTER, 200, 15, color)
