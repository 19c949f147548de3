extends RefCounted
## The events that the game has yet to take. The window bounds the reliable messages among them, and
## this sheds the unreliable ones of a game that takes none.

const Event := preload("../event.gd")
const Protocol := preload("../wire/protocol.gd")
const Queue := preload("../queue.gd")

const MOST_UNRELIABLE := 1 << 20

var _queue := Queue.new()
var _unreliable_cost := 0


func size() -> int:
	return _queue.size()


func push(event: Event) -> void:
	if _unreliable_cost > MOST_UNRELIABLE:
		for old: Event in _queue.take_all():
			if _cost(old) == 0:
				_queue.push(old)
		_unreliable_cost = 0
	_unreliable_cost += _cost(event)
	_queue.push(event)


## Null if there is none.
func pop() -> Event:
	var event: Event = _queue.pop()
	if event:
		_unreliable_cost -= _cost(event)
	return event


func _cost(event: Event) -> int:
	if event.kind != Event.Kind.MESSAGE or event.is_reliable:
		return 0
	return event.bytes.size() + Protocol.MESSAGE_COST
