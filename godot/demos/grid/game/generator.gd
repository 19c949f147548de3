extends RefCounted
## The seeded source of cells. The Rust bots use the same arithmetic, so both walk the same path.

const GRID_SIZE := 20
const U32 := 0xffffffff

var _state: int


func _init(state: int) -> void:
	_state = state & U32


func next_cell() -> Vector2i:
	_state = (_state * 1664525 + 1013904223) & U32
	var cell := (_state * GRID_SIZE * GRID_SIZE) >> 32
	@warning_ignore("integer_division")
	return Vector2i(cell % GRID_SIZE, cell / GRID_SIZE)
