extends RefCounted
## Puts the server's MESSAGE frames together, and keeps the window that bounds them.

const Event := preload("../event.gd")
const Protocol := preload("../wire/protocol.gd")
const Reader := preload("../wire/reader.gd")

## There is one unfinished unreliable message, whatever its channel.
const UNRELIABLE_LANE := -1

## The last limit that the server was given, or is about to be.
var limit := Protocol.WINDOW
var has_new_limit := false

## The cost of the reliable messages that have begun to arrive, and of those that the game has
## taken.
var _charged := 0
var _taken := 0
var _unfinished: Dictionary[int, Unfinished] = {}


class Unfinished:
	var channel: int
	var length: int
	var bytes := PackedByteArray()


## Reads the rest of a frame, and gives the message that it completes, if any.
## It fails the reader for a frame that is ill-formed, or oversteps the window.
func read(type: int, from: Reader) -> Event:
	var is_reliable := type & Protocol.RELIABLE_BIT != 0
	var is_split := type & Protocol.SPLIT_BIT != 0
	var channel := from.u8()
	if is_reliable or is_split:
		# TCP has kept the order, so the sequence says nothing new.
		from.u24()
	var bytes := _read_piece(from, channel, is_reliable) if is_split else from.bytes()
	if is_reliable and not is_split:
		_charge(from, bytes.size())
	if from.has_failed or (is_split and bytes.is_empty()):
		return null
	var message := Event.new(Event.Kind.MESSAGE)
	message.channel = channel
	message.is_reliable = is_reliable
	message.bytes = bytes
	return message


## For a reliable message that has left the connection's hands.
func release(message: Event) -> void:
	_taken += message.bytes.size() + Protocol.MESSAGE_COST
	if _taken + Protocol.WINDOW - limit >= Protocol.WINDOW_STEP:
		limit = _taken + Protocol.WINDOW
		has_new_limit = true


## Gives the whole message, or no bytes until it is whole.
func _read_piece(from: Reader, channel: int, is_reliable: bool) -> PackedByteArray:
	var length := from.u24()
	var start := from.u16() * Protocol.PIECE
	var longest := Protocol.LONGEST_RELIABLE if is_reliable else Protocol.LONGEST_UNRELIABLE
	if start >= length or length > longest:
		from.has_failed = true
		return PackedByteArray()
	var piece := from.raw(mini(Protocol.PIECE, length - start))
	var lane := channel if is_reliable else UNRELIABLE_LANE
	if start == 0 and not (is_reliable and lane in _unfinished):
		_unfinished[lane] = Unfinished.new()
		_unfinished[lane].channel = channel
		_unfinished[lane].length = length
		if is_reliable:
			_charge(from, length)
	var whole: Unfinished = _unfinished.get(lane)
	if not whole or [whole.channel, whole.length, whole.bytes.size()] != [channel, length, start]:
		# Only an unreliable message can lose a piece.
		from.has_failed = from.has_failed or is_reliable
		return PackedByteArray()
	whole.bytes.append_array(piece)
	if whole.bytes.size() < length:
		return PackedByteArray()
	_unfinished.erase(lane)
	return whole.bytes


func _charge(from: Reader, length: int) -> void:
	_charged += length + Protocol.MESSAGE_COST
	if _charged > limit:
		from.has_failed = true
