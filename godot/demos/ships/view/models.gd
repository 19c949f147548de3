extends RefCounted
## Makes the ships, shots and asteroids from triangles.

const Flame := preload("flame.gd")
const GLOW := preload("glow.gdshader")

const OWN := Color("4ee1c1")
const OTHER := Color("ff6a55")
const HULL := Color("c3cbdb")
const METAL := Color("4a5368")
const GLASS := Color("16263f")
const FLAME := Color("58a8ff")
const ROCK := Color("8d7f76")
const ROCK_SHAPES := 6

var _ships: Dictionary[bool, Mesh] = {true: _ship_mesh(OWN), false: _ship_mesh(OTHER)}
var _shots: Dictionary[bool, Mesh] = {true: glow(OWN), false: glow(OTHER)}
var _rocks := range(ROCK_SHAPES).map(_rock_mesh)
var _flame := glow(FLAME)


func dress(object: ShipsObject) -> void:
	match object.kind:
		&"ship":
			_add(object, _ships[object.is_own], Vector3.ONE)
			object.add_child(Flame.new(object, _flame))
		&"shot":
			_add(object, _shots[object.is_own], Vector3(1.3, 1.3, 11))
		&"asteroid":
			_add(object, _rocks[posmod(object.id, ROCK_SHAPES)], Vector3.ONE * object.radius)


## A ball of light, of radius 1.
static func glow(color: Color) -> Mesh:
	var material := ShaderMaterial.new()
	material.shader = GLOW
	material.set_shader_parameter(&"color", color)
	var ball := SphereMesh.new()
	ball.radius = 1
	ball.height = 2
	ball.radial_segments = 20
	ball.rings = 10
	ball.material = material
	return ball


static func _add(parent: Node3D, mesh: Mesh, size: Vector3) -> void:
	var part := MeshInstance3D.new()
	part.mesh = mesh
	part.scale = size
	parent.add_child(part)


static func _ship_mesh(trim: Color) -> Mesh:
	var tool := _begin(BaseMaterial3D.CULL_DISABLED)
	for side: int in [-1, 1]:
		var nose := Vector3(0, 0, -8)
		var spine := Vector3(0, 1.5, 1.5)
		var keel := Vector3(0, -1.1, 2)
		var tail := Vector3(0, 0.6, 4.6)
		var shoulder := Vector3(1.6 * side, 0, -1.5)
		var hip := Vector3(1.9 * side, 0, 4.2)
		var elbow := Vector3(5.4 * side, -0.3, 2.4)
		var tip := Vector3(6.6 * side, -0.5, 5)
		var fin := Vector3(2.9 * side, 2.6, 5.4)
		var canopy := Vector3(0, 1.5, -1.6)
		var sill := Vector3(0.75 * side, 0.55, -1.6)
		_paint(tool, HULL, [nose, shoulder, spine, shoulder, hip, spine, shoulder, elbow, hip])
		_paint(tool, METAL, [nose, keel, shoulder, shoulder, keel, hip, keel, tail, hip])
		_paint(tool, METAL, [spine, hip, tail, elbow, tip, hip])
		_paint(tool, trim, [elbow, Vector3(6.5 * side, -0.2, -1.5), tip])
		_paint(tool, trim, [Vector3(1.2 * side, 0.4, 1), fin, hip])
		_paint(tool, GLASS, [Vector3(0, 0.55, -4.8), sill, canopy, canopy, sill, spine])
	return tool.commit()


static func _rock_mesh(shape: int) -> Mesh:
	var noise := FastNoiseLite.new()
	noise.seed = shape
	noise.frequency = 0.6
	var ball := SphereMesh.new()
	ball.radial_segments = 14
	ball.rings = 8
	var corners: Array[Vector3] = []
	for corner in ball.get_faces():
		var outward := corner.normalized()
		corners.append(outward * (1.0 + 0.4 * noise.get_noise_3dv(outward)))
	# Ships fly through rocks, and must see out of them.
	var tool := _begin(BaseMaterial3D.CULL_BACK)
	_paint(tool, ROCK.darkened(0.06 * shape), corners)
	return tool.commit()


static func _begin(cull_mode: BaseMaterial3D.CullMode) -> SurfaceTool:
	var material := StandardMaterial3D.new()
	material.vertex_color_use_as_albedo = true
	material.vertex_color_is_srgb = true
	material.cull_mode = cull_mode
	var tool := SurfaceTool.new()
	tool.begin(Mesh.PRIMITIVE_TRIANGLES)
	tool.set_material(material)
	return tool


## Adds flat triangles, of three corners each.
static func _paint(tool: SurfaceTool, color: Color, corners: Array[Vector3]) -> void:
	tool.set_color(color)
	for first in range(0, corners.size(), 3):
		tool.set_normal(Plane(corners[first], corners[first + 1], corners[first + 2]).normal)
		for corner in 3:
			tool.add_vertex(corners[first + corner])
