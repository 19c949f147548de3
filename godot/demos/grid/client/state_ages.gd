extends RefCounted
## Times each STATE to the first TICK that shows it. A TICK has no stamp, so it matches by content.

const MAX_PENDING := 40

var _pending: Array[Vector4i] = []
var _sent_usec: PackedInt64Array = []
# Both start as the zeros that a TICK shows before the first STATE.
var _last_sent := Vector4i.ZERO
var _last_shown := Vector4i.ZERO


func note_sent(now_usec: int, cell: Vector2i, goal: Vector2i) -> void:
	var state := Vector4i(cell.x, cell.y, goal.x, goal.y)
	if state == _last_sent:
		return
	_last_sent = state
	_pending.append(state)
	_sent_usec.append(now_usec)
	if _pending.size() > MAX_PENDING:
		_forget_oldest(1)


## The age in milliseconds of the state that a TICK shows, or -1 if it is not a new one.
func note_shown(now_usec: int, cell: Vector2i, goal: Vector2i) -> float:
	var state := Vector4i(cell.x, cell.y, goal.x, goal.y)
	var index := _pending.find(state)
	if state == _last_shown or index < 0:
		return -1
	_last_shown = state
	var age_usec := now_usec - _sent_usec[index]
	_forget_oldest(index + 1)
	return age_usec / 1000.0


func _forget_oldest(count: int) -> void:
	_pending = _pending.slice(count)
	_sent_usec = _sent_usec.slice(count)
