extends RefCounted
## The packets from one other peer, put together and in the order that `outgoing.gd` describes.

const Event := preload("../event.gd")
const Inbox := preload("inbox.gd")
const Packet := preload("packet.gd")
const Protocol := preload("../wire/protocol.gd")
const Reader := preload("../wire/reader.gd")

## What a peer may have unfinished, and again waiting for channel 0. It is all that one can queue.
const MOST_HELD := 4 * Packet.LONGEST

var _highest := 0
var _last_on_zero := 0
## By channel.
var _newest_ordered: Dictionary[int, int] = {}
var _unfinished: Dictionary[int, PackedByteArray] = {}
var _unfinished_bytes := 0
## In the order of their numbers.
var _waiting: Array[Packet] = []
var _waiting_cost := 0


## Returns false if the peer has sent what no copy of this addon would.
func receive(message: Event, inbox: Inbox) -> bool:
	var from := Reader.new(message.bytes)
	var first_word := from.u32()
	var packet := Packet.new()
	packet.sender = message.member
	packet.channel = message.channel
	packet.number = Protocol.widen(first_word & ~Packet.MORE, _highest << 2) >> 2
	var may_wait := message.is_reliable and message.channel != 0
	if may_wait:
		packet.after = packet.number - ((packet.number - from.u32()) & 0xffff_ffff)
	if from.has_failed or packet.number < 0 or packet.after < 0:
		return false
	_highest = maxi(_highest, packet.number)
	if first_word & Packet.MORE == Packet.MORE:
		return _keep_piece(message.channel, from.rest())
	packet.mode = (first_word & Packet.MORE) as MultiplayerPeer.TransferMode
	packet.bytes = _finish(message.channel, from.rest()) if message.is_reliable else from.rest()
	if message.is_reliable and message.channel == 0:
		_last_on_zero = packet.number
	if not may_wait:
		_admit(packet, inbox)
	elif not _hold(packet):
		return false
	_admit_waiting(inbox)
	return true


func _keep_piece(channel: int, piece: PackedByteArray) -> bool:
	if channel not in _unfinished:
		_unfinished[channel] = PackedByteArray()
	_unfinished[channel].append_array(piece)
	_unfinished_bytes += piece.size()
	return _unfinished_bytes <= MOST_HELD


func _finish(channel: int, last_piece: PackedByteArray) -> PackedByteArray:
	if channel not in _unfinished:
		return last_piece
	var bytes := _unfinished[channel]
	_unfinished.erase(channel)
	_unfinished_bytes -= bytes.size()
	bytes.append_array(last_piece)
	return bytes


## Returns false for a number that is waiting already.
func _hold(packet: Packet) -> bool:
	var is_earlier := func(one: Packet, other: Packet) -> bool: return one.number < other.number
	var place := _waiting.bsearch_custom(packet, is_earlier)
	if place < _waiting.size() and _waiting[place].number == packet.number:
		return false
	_waiting.insert(place, packet)
	_waiting_cost += packet.cost()
	return true


func _admit_waiting(inbox: Inbox) -> void:
	var count := 0
	for packet in _waiting:
		if packet.after > _last_on_zero and _waiting_cost <= MOST_HELD:
			break
		_waiting_cost -= packet.cost()
		_admit(packet, inbox)
		count += 1
	if count > 0:
		_waiting = _waiting.slice(count)


func _admit(packet: Packet, inbox: Inbox) -> void:
	if packet.mode == MultiplayerPeer.TRANSFER_MODE_UNRELIABLE_ORDERED:
		if packet.number <= _newest_ordered.get(packet.channel, 0):
			return
		_newest_ordered[packet.channel] = packet.number
	inbox.insert(packet)
