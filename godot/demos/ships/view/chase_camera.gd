extends Camera3D
## Follows a ship from behind, in a cloud of dust that shows how it moves.

const DUST := preload("dust.gdshader")

const OFFSET := Vector3(0, 12, 30)
const TILT := -0.14
## The time that it takes to swing most of the way round after the ship.
const SWING_SECONDS := 0.12
const MOTES := 500

var _heading := Quaternion.IDENTITY
var _dust := ShaderMaterial.new()


func _init() -> void:
	fov = 62
	near = 1
	far = 8000
	var fill := DirectionalLight3D.new()
	fill.rotation_degrees = Vector3(-35, 20, 0)
	fill.light_color = Color("a9c2ff")
	fill.light_energy = 0.45
	add_child(fill)
	_dust.shader = DUST
	var motes := ImmediateMesh.new()
	motes.surface_begin(Mesh.PRIMITIVE_LINES, _dust)
	for mote in MOTES:
		var place := Vector3(randf(), randf(), randf())
		for end in 2:
			motes.surface_set_uv(Vector2(end, 0))
			motes.surface_add_vertex(place)
	motes.surface_end()
	var cloud := MeshInstance3D.new()
	cloud.mesh = motes
	cloud.extra_cull_margin = far
	add_child(cloud)


func follow(ship: ShipsObject, delta: float) -> void:
	var share := 1.0 - exp(-delta / SWING_SECONDS)
	_heading = _heading.slerp(ship.quaternion, share).normalized()
	position = ship.position + _heading * OFFSET
	quaternion = _heading * Quaternion(Vector3.RIGHT, TILT)
	_dust.set_shader_parameter(&"velocity", ship.velocity)
