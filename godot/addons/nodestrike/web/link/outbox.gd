extends RefCounted
## The messages that wait to be written, cut into frames. Channels take turns, piece by piece.

const Protocol := preload("../wire/protocol.gd")
const Queue := preload("../queue.gd")
const Writer := preload("../wire/writer.gd")

## The most that reliable messages may cost while they wait, and unreliable ones.
const MOST_RELIABLE := 64 << 20
const MOST_UNRELIABLE := 1 << 20
## An unreliable message that has waited this many seconds is dropped.
const STALE_AFTER := 0.15
## Unreliable messages share one lane, and reliable ones have their channel's.
const UNRELIABLE_LANE := -1

var _lanes: Dictionary[int, Queue] = {}
## The lanes that have a message, starting with the one whose turn it is.
var _turns: Array[int] = []
var _next_sequences: Dictionary[int, int] = {}
var _reliable_cost := 0
var _unreliable_cost := 0
## The server's window, and how much of it has been used.
var _limit := Protocol.WINDOW
var _paid := 0
## Reliable messages are counted from 1, whatever their channel.
var _last_serial := 0
var _acknowledged_up_to := 0
var _acknowledged_early: Dictionary[int, bool] = {}


class Message:
	var channel: int
	var delivery: int
	var bytes: PackedByteArray
	var queued_at: float
	## 0 if it is unreliable.
	var serial := 0
	var sequence := 0
	var next_index := 0


## A MESSAGE frame.
class Piece:
	var frame: PackedByteArray
	var is_reliable: bool
	## The serial of the reliable message that this piece ends, or 0.
	var ends := 0


func is_full() -> bool:
	return _reliable_cost >= MOST_RELIABLE


func push(now: float, channel: int, delivery: int, bytes: PackedByteArray) -> void:
	var message := Message.new()
	message.channel = channel
	message.delivery = delivery
	message.bytes = bytes
	message.queued_at = now
	var lane := channel
	if delivery & Protocol.RELIABLE_BIT:
		_last_serial += 1
		message.serial = _last_serial
		_reliable_cost += _cost(message)
	elif _unreliable_cost < MOST_UNRELIABLE:
		lane = UNRELIABLE_LANE
		_unreliable_cost += _cost(message)
	else:
		return
	if lane not in _lanes:
		_lanes[lane] = Queue.new()
		_turns.append(lane)
	_lanes[lane].push(message)


## Stands for every reliable message so far.
func mark() -> int:
	return _last_serial


## Whether the server has all the messages of a mark.
func has_reached(serial: int) -> bool:
	return serial <= _acknowledged_up_to


func acknowledge(serial: int) -> void:
	_acknowledged_early[serial] = true
	while _acknowledged_early.erase(_acknowledged_up_to + 1):
		_acknowledged_up_to += 1


func raise_limit(limit: int) -> void:
	_limit = maxi(_limit, limit)


## One that has been begun is finished, or a slow line would carry nothing but beginnings.
func drop_unreliable_before(time: float) -> void:
	while UNRELIABLE_LANE in _lanes:
		var message: Message = _lanes[UNRELIABLE_LANE].front()
		if message.queued_at >= time or message.next_index > 0:
			return
		_remove_first(UNRELIABLE_LANE)


## The next frame, if one may go and has at most `room` bytes.
func next_piece(room: int, may_split: bool) -> Piece:
	for lane in _turns:
		var message: Message = _lanes[lane].front()
		var is_split := message.bytes.size() > Protocol.LONGEST_UNSPLIT
		if (is_split and not may_split) or not _fits_window(message, is_split):
			continue
		# It keeps its turn, or small messages could keep a long one out for ever.
		if _frame_size(message, is_split) > room:
			return null
		_turns.erase(lane)
		_turns.append(lane)
		return _cut_piece(lane, message, is_split)
	return null


## A split message leaves some of the window for other channels.
func _fits_window(message: Message, is_split: bool) -> bool:
	if message.serial == 0 or message.next_index > 0:
		return true
	return _paid + _cost(message) + (Protocol.WINDOW_STEP if is_split else 0) <= _limit


func _frame_size(message: Message, is_split: bool) -> int:
	var length := message.bytes.size()
	if is_split:
		return 10 + mini(Protocol.PIECE, length - message.next_index * Protocol.PIECE)
	return (5 if message.serial > 0 else 2) + (1 if length < 0x80 else 2) + length


func _cut_piece(lane: int, message: Message, is_split: bool) -> Piece:
	var piece := Piece.new()
	piece.is_reliable = message.serial > 0
	var type := Protocol.Frame.MESSAGE | message.delivery | (Protocol.SPLIT_BIT if is_split else 0)
	var to := Writer.new().u8(type).u8(message.channel)
	if piece.is_reliable or is_split:
		if message.next_index == 0:
			message.sequence = _next_sequences.get(lane, 0)
			_next_sequences[lane] = message.sequence + 1
			_paid += _cost(message) if piece.is_reliable else 0
		to.u24(message.sequence)
	var start := message.next_index * Protocol.PIECE
	if is_split:
		to.u24(message.bytes.size()).u16(message.next_index)
		to.raw(message.bytes.slice(start, start + Protocol.PIECE))
		message.next_index += 1
	else:
		to.bytes(message.bytes)
	piece.frame = to.out
	if not is_split or start + Protocol.PIECE >= message.bytes.size():
		piece.ends = message.serial
		_remove_first(lane)
	return piece


func _remove_first(lane: int) -> void:
	var message: Message = _lanes[lane].pop()
	if lane == UNRELIABLE_LANE:
		_unreliable_cost -= _cost(message)
	else:
		_reliable_cost -= _cost(message)
	if _lanes[lane].is_empty():
		_lanes.erase(lane)
		_turns.erase(lane)


func _cost(message: Message) -> int:
	return message.bytes.size() + Protocol.MESSAGE_COST
