extends RefCounted
## Writes Data packets, within the server's window and packet rate, and the flight's allowance.

const Clock := preload("clock.gd")
const Flight := preload("flight.gd")
const Outbox := preload("outbox.gd")
const Protocol := preload("../wire/protocol.gd")
const Queue := preload("../queue.gd")
const Receiver := preload("receiver.gd")
const Writer := preload("../wire/writer.gd")

## The server takes 4,000 packets a second. A packet counts once more for every 16 messages in it.
const PACKET_RATE := 3800.0
const PACKET_BURST := 400.0
const MESSAGES_PER_COUNT := 16
## After this many seconds between polls, there is no telling when a packet arrived.
const LONGEST_TIMED_GAP := 0.1

var outbox: Outbox
var flight := Flight.new()
var last_number := 0
var acknowledged := 0
## When it last sent something that the server must acknowledge.
var asked_at := 0.0
## Whether its packets say that it will close once its messages have arrived.
var is_leaving := false

var _clock: Clock
var _receiver: Receiver
var _wants_ping := false
var _resends := Queue.new()
var _packets_allowed := PACKET_BURST
var _refilled_at := Clock.real_time()


func _init(clock: Clock, receiver: Receiver, messages: Outbox) -> void:
	_clock = clock
	_receiver = receiver
	outbox = messages


## Returns the number that the packet with the PING will have.
func ping() -> int:
	_wants_ping = true
	return last_number + 1


## Returns false if the server acknowledges a packet that was never sent.
func take_acknowledgement(low_bits: int, delay: int) -> bool:
	var newest := Protocol.widen(low_bits, last_number)
	if newest > last_number:
		return false
	acknowledged = maxi(acknowledged, newest)
	var seconds := -1.0 if delay == Protocol.UNKNOWN_DELAY else delay * Protocol.DELAY_UNIT / 1e6
	flight.acknowledge(newest, seconds, _clock.gap, outbox)
	return true


## For a new socket: whatever has not been acknowledged was lost with the old one.
func resume() -> void:
	var still_waiting := _resends.take_all()
	for piece in flight.start_over():
		_resends.push(piece)
	for piece in still_waiting:
		_resends.push(piece)
	_receiver.inbox.has_new_limit = true
	_wants_ping = true


## No bytes if nothing is due.
func next_packet() -> PackedByteArray:
	var sent := Flight.Sent.new()
	var frames := Writer.new()
	_write_messages(frames, sent)
	# These follow the messages, which may fill a packet.
	var spare := Protocol.MOST_FRAME_BYTES - frames.out.size()
	if _receiver.inbox.has_new_limit and spare >= 10:
		frames.u8(Protocol.Frame.WINDOW).varint(_receiver.inbox.limit)
		_receiver.inbox.has_new_limit = false
	# Any of the frames above asks for an acknowledgement as well as a PING does.
	if _wants_ping and frames.out.is_empty():
		frames.u8(Protocol.Frame.PING)
	_wants_ping = false
	if not frames.out.is_empty():
		asked_at = _clock.now
	elif not _receiver.is_ack_due(_clock.now):
		return PackedByteArray()
	if is_leaving and frames.out.size() < Protocol.MOST_FRAME_BYTES:
		frames.u8(Protocol.Frame.LEAVING)
	var packet := packet_of(frames.out)
	sent.number = last_number
	sent.size = packet.size()
	flight.add(sent)
	return packet


## The next packet, with just these frames.
func packet_of(frames: PackedByteArray) -> PackedByteArray:
	last_number += 1
	var delay := int((Clock.real_time() - _receiver.newest_read_at) * 1e6 / Protocol.DELAY_UNIT)
	if _clock.gap > LONGEST_TIMED_GAP or _receiver.newest == 0:
		delay = Protocol.UNKNOWN_DELAY
	_receiver.ack_sent()
	var to := Writer.new().u8(Protocol.Packet.DATA).u32(last_number).u32(_receiver.newest)
	return to.u16(mini(delay, Protocol.UNKNOWN_DELAY)).raw(frames).out


func _write_messages(frames: Writer, sent: Flight.Sent) -> void:
	var time := Clock.real_time()
	_packets_allowed = minf(_packets_allowed + (time - _refilled_at) * PACKET_RATE, PACKET_BURST)
	_refilled_at = time
	if _packets_allowed < 1 or not flight.has_room_for_short_messages():
		return
	var count := 0
	var piece := _next_piece(Protocol.MOST_FRAME_BYTES)
	while piece:
		frames.raw(piece.frame)
		count += 1
		if piece.is_reliable:
			sent.reliable_pieces.append(piece)
		piece = _next_piece(Protocol.MOST_FRAME_BYTES - frames.out.size())
	if count > 0:
		_packets_allowed -= 1 + floorf(float(count) / MESSAGES_PER_COUNT)


func _next_piece(room: int) -> Outbox.Piece:
	var lost: Outbox.Piece = _resends.front()
	if not lost:
		return outbox.next_piece(room, flight.has_room_for_pieces())
	return _resends.pop() if lost.frame.size() <= room else null
