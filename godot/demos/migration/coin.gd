extends Node2D
## A coin, which stays where it was spawned.

const RADIUS := 7.0


func _draw() -> void:
	draw_circle(Vector2.ZERO, RADIUS, Color("ffcf56"), true, -1, true)
