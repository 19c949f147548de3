extends RefCounted
## Reads the server's Data packets, and knows what must be acknowledged.

const Clock := preload("clock.gd")
const Event := preload("../event.gd")
const Failure := preload("../failure.gd")
const Inbox := preload("inbox.gd")
const Protocol := preload("../wire/protocol.gd")
const Reader := preload("../wire/reader.gd")
const ServerClock := preload("server_clock.gd")

## The acknowledgement of unreliable messages waits this many seconds for a packet that is going
## anyway, or until `MOST_UNACKNOWLEDGED` are owed.
const LAZY_ACK_DELAY := 0.06
const MOST_UNACKNOWLEDGED := 4

var inbox := Inbox.new()
var server_clock := ServerClock.new()
## The number of the last packet, and the real time at which it was read.
var newest := 0
var newest_read_at := 0.0
## The highest WINDOW that the server has sent.
var send_limit := 0
## What the server's CLOSE said.
var close_reason: Failure

var _ack_due := INF
var _unacknowledged := 0


## Adds the messages that the frames complete to `messages`. Returns whether all were well-formed.
func read_frames(now: float, number: int, from: Reader, messages: Array[Event]) -> bool:
	newest = number
	newest_read_at = Clock.real_time()
	var patience := INF
	while from.left() > 0 and not from.has_failed:
		patience = minf(patience, _read_frame(from, messages))
	if patience < INF:
		_unacknowledged += 1
		_ack_due = minf(_ack_due, now + patience)
	return not from.has_failed


func is_ack_due(now: float) -> bool:
	return now >= _ack_due or _unacknowledged >= MOST_UNACKNOWLEDGED


func ack_sent() -> void:
	_ack_due = INF
	_unacknowledged = 0


## Returns how long its acknowledgement may wait.
func _read_frame(from: Reader, messages: Array[Event]) -> float:
	var type := from.u8()
	if type & 0xf0 == Protocol.Frame.MESSAGE:
		var message := inbox.read(type, from)
		if message:
			messages.append(message)
		return 0.0 if type & Protocol.RELIABLE_BIT else LAZY_ACK_DELAY
	match type:
		Protocol.Frame.PING:
			pass
		Protocol.Frame.WINDOW:
			send_limit = maxi(send_limit, from.varint())
		Protocol.Frame.CLOCK:
			server_clock.record(from.varint())
			return INF
		Protocol.Frame.CLOSE:
			var code := from.u8()
			close_reason = Failure.new(code, from.text())
		_:
			from.has_failed = true
	return 0.0
