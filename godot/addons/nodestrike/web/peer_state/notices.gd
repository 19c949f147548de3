extends RefCounted
## What the engine is to be told, in order, and with the pauses that it needs.
##
## The engine reads packets after a poll, and ignores those of a peer that has gone. It deletes
## nodes at the end of a frame, and cannot spawn one while another has its name.

enum Kind {
	## The peer emits the signal that `detail` names, with the arguments that follow the name.
	SIGNAL,
	## `detail` is the peer's id.
	DISCONNECTED,
	## `detail` is a `LIMIT_` constant.
	THROTTLED,
	## The server is lost, or has not given the room back. `detail` is the failure.
	RETRYING,
	## The guests that the engine knows of only through the host have gone with it.
	OTHER_GUESTS_DISCONNECTED,
	## The engine is to forget the connection, and if `detail` is true, to free the host's nodes.
	RESET,
	## `detail` is the change. The peer has its new id from here on.
	HOST_CHANGED,
	## The host is to send the room's settings and state again.
	SETTINGS_LOST,
	## Nothing follows. `detail` is the failure, which is `REASON_LEFT` if the game asked for it.
	ENDED,
	WAIT_FOR_POLL,
	WAIT_FOR_FRAME,
}

var _queue: Array[Notice] = []
## For the next poll. Unlike a pause, they hold nothing else up.
var _postponed: Array[Notice] = []


class Notice:
	var kind: Kind
	var detail: Variant

	func _init(notice_kind: Kind, notice_detail: Variant = null) -> void:
		kind = notice_kind
		detail = notice_detail


func is_empty() -> bool:
	return _queue.is_empty()


func push(kind: Kind, detail: Variant = null) -> void:
	_queue.append(Notice.new(kind, detail))


func push_signal(signal_name: StringName, arguments := []) -> void:
	push(Kind.SIGNAL, [signal_name] + arguments)


func postpone(kind: Kind, detail: Variant) -> void:
	_postponed.append(Notice.new(kind, detail))


func start_poll(is_new_frame: bool) -> void:
	if _is_paused() and (is_new_frame or _queue[0].kind == Kind.WAIT_FOR_POLL):
		_queue.pop_front()
	_queue.append_array(_postponed)
	_postponed.clear()


## Null if there is none, or a pause is next.
func pop() -> Notice:
	return null if _queue.is_empty() or _is_paused() else _queue.pop_front()


func _is_paused() -> bool:
	return not _queue.is_empty() and _queue[0].kind in [Kind.WAIT_FOR_POLL, Kind.WAIT_FOR_FRAME]
