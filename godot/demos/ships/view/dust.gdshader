// Motes that stand still in the world, repeat around the camera, and streak with its speed.
shader_type spatial;
render_mode unshaded, blend_add, skip_vertex_transform;

const float CELL = 220.0;
const float EXPOSURE_SECONDS = 0.05;

uniform vec3 velocity;

void vertex() {
	vec3 offset = (fract(VERTEX - CAMERA_POSITION_WORLD / CELL) - 0.5) * CELL;
	COLOR.a = 0.5 * (1.0 - smoothstep(0.15, 0.5, length(offset) / CELL));
	VERTEX = mat3(VIEW_MATRIX) * (offset + (velocity * EXPOSURE_SECONDS + 0.1) * UV.x);
}

void fragment() {
	ALBEDO = vec3(0.7, 0.8, 1.0);
	ALPHA = COLOR.a;
}
