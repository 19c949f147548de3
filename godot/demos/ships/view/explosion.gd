extends MeshInstance3D
## A flash and sparks, which free themselves.

const Models := preload("models.gd")

const FIRE := Color("ff9a3c")
const SECONDS := 0.7
const RADIUS := 16.0


func _init(at: Vector3) -> void:
	position = at
	mesh = Models.glow(FIRE)
	var sparks := CPUParticles3D.new()
	sparks.mesh = mesh
	sparks.amount = 24
	sparks.lifetime = SECONDS
	sparks.one_shot = true
	sparks.explosiveness = 1
	sparks.spread = 180
	sparks.gravity = Vector3.ZERO
	sparks.initial_velocity_min = 1
	sparks.initial_velocity_max = 4
	sparks.scale_amount_min = 0.04
	sparks.scale_amount_max = 0.1
	sparks.local_coords = true
	add_child(sparks)


func _ready() -> void:
	var tween := create_tween().set_parallel()
	var growth := tween.tween_property(self, ^"scale", Vector3.ONE * RADIUS, SECONDS)
	growth.set_trans(Tween.TRANS_EXPO).set_ease(Tween.EASE_OUT)
	var material := mesh.surface_get_material(0)
	tween.tween_property(material, ^"shader_parameter/color", Color(FIRE, 0), SECONDS)
	tween.finished.connect(queue_free)
