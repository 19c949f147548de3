// Light that is white in the middle, and fades to nothing at the rim.
shader_type spatial;
render_mode unshaded, blend_add, skip_vertex_transform;

uniform vec4 color : source_color;

varying vec3 surface;
varying vec3 to_eye;

// It is shaded as the ball that it was before it was stretched, so that it also glows end on.
void vertex() {
	surface = VERTEX;
	to_eye = inverse(MODELVIEW_MATRIX)[3].xyz - VERTEX;
	VERTEX = (MODELVIEW_MATRIX * vec4(VERTEX, 1.0)).xyz;
}

void fragment() {
	float depth = max(dot(normalize(surface), normalize(to_eye)), 0.0);
	ALBEDO = mix(color.rgb, vec3(1.0), 0.8 * pow(depth, 12.0));
	ALPHA = color.a * pow(depth, 2.5);
}
