extends RefCounted
## Says which room ticks next. Rooms keep a fixed rate, each at its own moment in the period.

# Steps of the golden ratio stay evenly spread however many rooms open later.
const STAGGER := 0.618034

var _period_usec: float
var _due_usec: PackedFloat64Array = []
var _next_room := -1


func _init(tick_hz: int) -> void:
	_period_usec = 1e6 / tick_hz


func add_room(now_usec: int) -> void:
	var phase := _due_usec.size() * STAGGER * _period_usec
	_due_usec.append(now_usec + fposmod(phase - now_usec, _period_usec))
	_find_next_room()


## The index of a room whose tick is due, or -1. Ticks that a stall has missed are skipped.
func take_due_room(now_usec: int) -> int:
	var room := _next_room
	if room < 0 or _due_usec[room] > now_usec:
		return -1
	_due_usec[room] += (floorf((now_usec - _due_usec[room]) / _period_usec) + 1) * _period_usec
	_find_next_room()
	return room


func _find_next_room() -> void:
	_next_room = 0
	for room in _due_usec.size():
		if _due_usec[room] < _due_usec[_next_room]:
			_next_room = room
