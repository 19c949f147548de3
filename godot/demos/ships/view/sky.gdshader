// Stars, a nebula and a planet.
shader_type sky;

const vec3 PLANET = vec3(-0.42, -0.36, -0.833);
const float PLANET_RADIUS = 0.3;
const vec3 AIR = vec3(0.3, 0.6, 1.0);

uniform vec3 sun;

vec3 hash(vec3 at) {
	uvec3 cell = uvec3(at + 1000.0);
	uint bits = (cell.x * 7919u + cell.y) * 104729u + cell.z;
	for (int pass = 0; pass < 2; pass++) {
		bits = (bits ^ (bits >> 15u)) * 1540483477u;
	}
	return vec3(uvec3(bits >> 8u, bits >> 16u, bits >> 24u) & uvec3(255u)) / 255.0;
}

// Waves that bend each other make clouds, from about -1 to 1.
float clouds(vec3 at) {
	float sum = 0.0;
	float weight = 0.5;
	for (int octave = 0; octave < 5; octave++) {
		at += 0.6 * sin(at.yzx * 1.3 + 1.7);
		sum += weight * dot(sin(at), cos(at.zxy)) * 0.8;
		at = at.yzx * 1.9 + 3.1;
		weight *= 0.55;
	}
	return sum;
}

float stars(vec3 direction, float density) {
	vec3 chance = hash(floor(direction * density));
	float gap = length(fract(direction * density) - 0.25 - 0.5 * chance) / density;
	return (1.0 - smoothstep(0.0, 0.0022, gap)) * (0.25 + chance.x * chance.y);
}

void sky() {
	float band = exp(-7.0 * pow(abs(dot(EYEDIR, vec3(-0.45, 0.88, 0.1))), 2.0));
	float gas = 0.5 + 0.5 * clouds(EYEDIR * 3.0);
	vec3 tint = mix(vec3(0.08, 0.26, 0.42), vec3(0.4, 0.14, 0.42), 0.5 + 0.5 * sin(3.0 * EYEDIR.x + gas));
	COLOR = vec3(0.04, 0.05, 0.09) + tint * gas * gas * (0.35 + band);
	COLOR += vec3(0.85, 0.9, 1.0) * (stars(EYEDIR, 18.0) + 0.55 * stars(EYEDIR, 60.0));
	COLOR += vec3(1.0, 0.9, 0.7) * 0.0006 / (1.0002 - dot(EYEDIR, sun));

	vec3 middle = normalize(PLANET);
	vec3 across = (EYEDIR - middle * dot(EYEDIR, middle)) / PLANET_RADIUS;
	float reach = length(across);
	if (dot(EYEDIR, middle) > 0.0 && reach < 1.3) {
		vec3 normal = across - middle * sqrt(max(1.0 - reach * reach, 0.0));
		float day = smoothstep(-0.15, 0.9, dot(normal, sun));
		float belts = 0.5 + 0.5 * sin(14.0 * normal.y + 4.0 * normal.x + 1.5 * clouds(normal * 4.0));
		vec3 ground = mix(vec3(0.13, 0.3, 0.5), vec3(0.3, 0.52, 0.66), belts) * (0.08 + day);
		COLOR = mix(ground, COLOR, smoothstep(0.995, 1.0, reach));
		COLOR += AIR * (0.06 + 0.6 * day) * exp(-28.0 * abs(reach - 1.0));
	}
}
