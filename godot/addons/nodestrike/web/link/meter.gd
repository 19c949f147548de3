extends RefCounted
## Counts bytes, for `get_stats`.

var total := 0
## Bytes a second, over the last whole second.
var rate := 0

var _second_began := 0.0
var _total_then := 0


func advance(now: float) -> void:
	if now - _second_began >= 1.0:
		rate = roundi((total - _total_then) / (now - _second_began))
		_second_began = now
		_total_then = total
