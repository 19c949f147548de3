extends Node3D
## The sky and the sun.

const SKY := preload("sky.gdshader")


func _init() -> void:
	var sun := DirectionalLight3D.new()
	sun.rotation_degrees = Vector3(-35, 60, 0)
	sun.light_color = Color("fff0dc")
	sun.light_energy = 1.1
	add_child(sun)
	var sky := ShaderMaterial.new()
	sky.shader = SKY
	sky.set_shader_parameter(&"sun", sun.basis.z)
	var world := WorldEnvironment.new()
	world.environment = Environment.new()
	world.environment.background_mode = Environment.BG_SKY
	world.environment.sky = Sky.new()
	world.environment.sky.sky_material = sky
	world.environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
	world.environment.ambient_light_color = Color("4a5680")
	world.environment.reflected_light_source = Environment.REFLECTION_SOURCE_DISABLED
	add_child(world)
