extends RefCounted
## One connection to a server, from its Hello to its end, over as many sockets as that takes.

const Address := preload("address.gd")
const Clock := preload("clock.gd")
const Codes := preload("../codes.gd")
const SocketOpener := preload("socket_opener.gd")
const Event := preload("../event.gd")
const Failure := preload("../failure.gd")
const Handshake := preload("handshake.gd")
const Meter := preload("meter.gd")
const Network := preload("network.gd")
const Outbox := preload("outbox.gd")
const KeepAlive := preload("keep_alive.gd")
const Protocol := preload("../wire/protocol.gd")
const Reader := preload("../wire/reader.gd")
const Receiver := preload("receiver.gd")
const Sender := preload("sender.gd")
const Socket := preload("socket.gd")
const Writer := preload("../wire/writer.gd")

## A socket from which nothing has come for this many seconds is left for a new one.
const SOCKET_SILENCE := 4.0
## How many seconds it tries to get its CLOSE to the server.
const CLOSE_PATIENCE := 3.0

var address: Address
var handshake := Handshake.new()
var receiver := Receiver.new()
var sender: Sender
var keep_alive := KeepAlive.new()
var sent := Meter.new()
var received := Meter.new()
## The sockets so far, while it waits for the answer to a Hello or a Resume. Otherwise null.
var opener: SocketOpener
## Why it has ended, or null.
var outcome: Failure
## Whether it ended because the server had dropped the connection, though it may hold the seat.
var is_forgotten := false
## Whether it ended with the server knowing that.
var has_parted := false

var _clock: Clock
var _network: Network
var _socket: Socket
var _may_skip_numbers := false
## Once it is closing: why, when to give up, and the number of the CLOSE on this socket.
var _close_reason: Failure
var _close_by := INF
var _close_number := 0


func _init(to: Address, network: Network, clock: Clock, hello: PackedByteArray) -> void:
	address = to
	_network = network
	_clock = clock
	sender = Sender.new(clock, receiver, Outbox.new())
	opener = SocketOpener.new(address, network, hello)


## Reads the socket and runs the timers. Gives the messages that have arrived.
func poll() -> Array[Event]:
	var messages: Array[Event] = []
	if outcome:
		return messages
	if handshake.is_accepted():
		keep_alive.begin_poll(_clock, sender, handshake.timeout)
	for packet in opener.poll(_clock.now) if opener else _socket.poll():
		received.total += packet.size()
		if not outcome and (opener or _socket):
			_read(packet, messages)
	if not outcome:
		_run_timers()
	sent.advance(_clock.now)
	received.advance(_clock.now)
	return messages


## Writes what is due.
func flush() -> void:
	if outcome or not _socket or _close_number > 0:
		return
	if _close_reason:
		_write_close()
		return
	var packet := sender.next_packet()
	while packet:
		_write(packet)
		packet = sender.next_packet()


func answer_pings() -> void:
	if _socket:
		_socket.answer_pings()


## Messages that have not been acknowledged are given up.
func close(reason: Failure) -> void:
	if outcome or _close_reason:
		return
	_close_reason = reason
	_close_by = _clock.now + CLOSE_PATIENCE
	if not handshake.is_accepted() and not opener.has_asked:
		end(reason)


## For a server that has broken the protocol. Nothing more of its is read.
func accuse() -> void:
	_close_reason = Failure.new(Codes.REASON_PROTOCOL_VIOLATION)
	if _socket:
		_write_close()
	end(_close_reason)


## Ends at once, and tells the server nothing.
func end(reason: Failure) -> void:
	outcome = _close_reason if _close_reason else reason
	for socket: Socket in [_socket, opener.socket if opener else null]:
		if socket:
			socket.close()
	_socket = null
	opener = null


func _read(packet: PackedByteArray, messages: Array[Event]) -> void:
	var from := Reader.new(packet)
	var type := from.u8()
	if opener:
		_read_answer(type, from)
	elif type == Protocol.Packet.DATA:
		_read_data(from, messages)
	elif type == Protocol.Packet.UNKNOWN:
		_read_unknown(from)
	else:
		from.has_failed = true
	if from.has_failed and not outcome:
		accuse()


func _read_answer(type: int, from: Reader) -> void:
	match [type, handshake.is_accepted()]:
		[Protocol.Packet.ACCEPT, false]:
			handshake.read_accept(from)
			sender.ping()
			_take_socket()
		[Protocol.Packet.RESUMED, true]:
			if not sender.take_acknowledgement(from.u32(), Protocol.UNKNOWN_DELAY):
				from.has_failed = true
			sender.resume()
			_may_skip_numbers = true
			_take_socket()
		[Protocol.Packet.UNKNOWN, true]:
			_read_unknown(from)
		[Protocol.Packet.REFUSAL, _] when from.left() > 0:
			end(Failure.new(from.u8()))
		_:
			from.has_failed = true


func _read_unknown(from: Reader) -> void:
	var run := from.u32()
	if not from.has_failed:
		is_forgotten = run == handshake.run
		has_parted = _close_number > 0
		end(Failure.new(Codes.REASON_TIMED_OUT if is_forgotten else Codes.REASON_SERVER_RESTARTED))


func _take_socket() -> void:
	if _clock.gap < Clock.LONGEST_COUNTED_GAP:
		sender.flight.measure(Clock.real_time() - opener.asked_at)
	_socket = opener.socket
	opener = null
	_close_number = 0
	keep_alive.heard_at = _clock.now


func _read_data(from: Reader, messages: Array[Event]) -> void:
	var number := Protocol.widen(from.u32(), receiver.newest)
	var newest := from.u32()
	var delay := from.u16()
	if from.has_failed or number <= receiver.newest or from.left() > Protocol.MOST_FRAME_BYTES:
		from.has_failed = true
		return
	# In a browser, Godot drops packets without a word if its buffer overflows. Resuming mends that.
	if number > receiver.newest + 1 and not _may_skip_numbers:
		_drop_socket()
		return
	_may_skip_numbers = false
	if not sender.take_acknowledgement(newest, delay):
		from.has_failed = true
		return
	keep_alive.hear(_clock.now, sender.acknowledged)
	var arrived: Array[Event] = []
	if not receiver.read_frames(_clock.now, number, from, arrived):
		return
	for message in arrived:
		if message.is_reliable or keep_alive.is_current():
			messages.append(message)
	sender.outbox.raise_limit(receiver.send_limit)
	if receiver.close_reason:
		_write(sender.packet_of(PackedByteArray()))
		has_parted = true
		end(receiver.close_reason)


func _run_timers() -> void:
	var now := _clock.now
	if _close_number > 0 and sender.acknowledged >= _close_number:
		has_parted = true
		end(_close_reason)
	elif now >= _close_by:
		end(_close_reason)
	elif not handshake.is_accepted():
		return
	elif now >= keep_alive.give_up_time(handshake.timeout):
		end(Failure.new(Codes.REASON_TIMED_OUT))
	else:
		keep_alive.notice_silence(now, sender, handshake.timeout)
		if _socket and (_socket.is_broken() or now - keep_alive.heard_at >= SOCKET_SILENCE):
			_drop_socket()
		if not _socket and not opener:
			opener = SocketOpener.new(address, _network, handshake.resume(receiver.newest))


func _drop_socket() -> void:
	_socket.close()
	_socket = null


func _write_close() -> void:
	var frames := Writer.new().u8(Protocol.Frame.CLOSE).u8(_close_reason.code).text("")
	_write(sender.packet_of(frames.out))
	_close_number = sender.last_number


func _write(packet: PackedByteArray) -> void:
	sent.total += packet.size()
	_socket.send(packet)
