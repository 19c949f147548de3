extends RefCounted
## The packets that the server has yet to acknowledge, and how many bytes of them there may be.
##
## Nothing can overtake what has been written to TCP, so little is written ahead. The allowance
## grows while it is used, and shrinks when round trips show a queue.

const Clock := preload("clock.gd")
const Outbox := preload("outbox.gd")
const Queue := preload("../queue.gd")

const FIRST_ALLOWANCE := 8 << 10
const LEAST_ALLOWANCE := 4 << 10
const MOST_ALLOWANCE := 256 << 10
## What short messages may use beyond the allowance, so that they pass a long one.
const SHORT_MESSAGE_EXTRA := 8 << 10
## A round trip that is this many seconds over the least shows a queue.
const QUEUE_DELAY := 0.05

## In seconds, and 0 until the first is known.
var round_trip := 0.0
var least_round_trip := 0.0
var jitter := 0.0

var _packets := Queue.new()
var _bytes := 0
var _allowance := FIRST_ALLOWANCE


class Sent:
	var number: int
	var size: int
	var sent_at := Clock.real_time()
	var allowance: int
	var reliable_pieces: Array[Outbox.Piece] = []


func has_room_for_pieces() -> bool:
	return _bytes < _allowance


func has_room_for_short_messages() -> bool:
	return _bytes < _allowance + SHORT_MESSAGE_EXTRA


func add(packet: Sent) -> void:
	packet.allowance = _allowance
	_packets.push(packet)
	_bytes += packet.size


## `delay` is how long the server kept the acknowledgement, or negative if that is not known.
## `unread` is the longest that it can have lain in the socket. Both are in seconds.
func acknowledge(newest: int, delay: float, unread: float, outbox: Outbox) -> void:
	var in_use := _bytes
	var last: Sent = null
	while not _packets.is_empty() and (_packets.front() as Sent).number <= newest:
		last = _packets.pop()
		_bytes -= last.size
		for piece in last.reliable_pieces:
			if piece.ends > 0:
				outbox.acknowledge(piece.ends)
	if not last or last.number != newest or delay < 0 or unread >= Clock.LONGEST_COUNTED_GAP:
		return
	var sample := maxf(Clock.real_time() - last.sent_at - delay, 1e-6)
	measure(sample)
	# A delay that outlasts the least allowance is no queue of ours: the path has become longer.
	if last.allowance == LEAST_ALLOWANCE:
		least_round_trip = sample
	if in_use * 2 <= _allowance:
		return
	var covered := in_use - _bytes
	if sample - unread > least_round_trip + QUEUE_DELAY:
		_allowance = maxi(_allowance - (covered >> 1), LEAST_ALLOWANCE)
	else:
		_allowance = mini(_allowance + covered, MOST_ALLOWANCE)


func measure(sample: float) -> void:
	if round_trip == 0.0:
		round_trip = sample
		least_round_trip = sample
	jitter = lerpf(jitter, absf(sample - round_trip), 0.25)
	round_trip = lerpf(round_trip, sample, 0.125)
	least_round_trip = minf(least_round_trip, sample)


## For a new socket, which may be on another network. Gives the pieces to send again.
func start_over() -> Array[Outbox.Piece]:
	var pieces: Array[Outbox.Piece] = []
	for packet: Sent in _packets.take_all():
		pieces.append_array(packet.reliable_pieces)
	_bytes = 0
	_allowance = FIRST_ALLOWANCE
	round_trip = 0.0
	return pieces
