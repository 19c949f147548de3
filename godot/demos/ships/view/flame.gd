extends MeshInstance3D
## A ship's exhaust, which grows under forward thrust.

var _ship: ShipsObject


func _init(ship: ShipsObject, glow: Mesh) -> void:
	_ship = ship
	mesh = glow
	position.z = 4.6


func _process(_delta: float) -> void:
	scale = Vector3(1.1, 0.9, 5.0 if _ship.thrust.z < 0 else 1.5)
