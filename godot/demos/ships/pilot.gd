extends RefCounted
## Turns the keyboard into a ship's controls. Keys go by their place, so any layout works.

## In radians a second.
const TURN_RATE := 1.1
## The torque for each radian a second of error.
const TURN_GAIN := 2.5
## The brake lets go under this speed, in metres a second.
const CRAWL := 1.0


static func thrust(ship: ShipsObject) -> Vector3:
	if not Input.is_physical_key_pressed(KEY_X):
		return Vector3(_axis(KEY_A, KEY_D), _axis(KEY_F, KEY_R), _axis(KEY_W, KEY_S))
	var drift := ship.velocity * ship.basis
	return -drift.snappedf(2 * CRAWL).sign()


## Nothing in space stops a spin, so a key asks for a rate of turn, and no key asks for none.
static func torque(ship: ShipsObject, delta: float) -> Vector3:
	var keys := Vector3(_axis(KEY_DOWN, KEY_UP), _axis(KEY_RIGHT, KEY_LEFT), _axis(KEY_E, KEY_Q))
	# Held for a long frame, the full gain would overshoot.
	var gain := minf(TURN_GAIN, 1.0 / (PI * delta))
	return ((keys * TURN_RATE - ship.spin) * gain).clampf(-1.0, 1.0)


static func is_firing() -> bool:
	return Input.is_physical_key_pressed(KEY_SPACE)


static func _axis(negative: Key, positive: Key) -> float:
	return (
		int(Input.is_physical_key_pressed(positive)) - int(Input.is_physical_key_pressed(negative))
	)
