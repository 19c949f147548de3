extends Node
## A WebSocket server that sends just what a test tells it to, to the latest client.

const Protocol := preload("res://addons/nodestrike/web/wire/protocol.gd")
const Writer := preload("res://addons/nodestrike/web/wire/writer.gd")

const RUN := 77

var address: String
var socket_count := 0
## What the latest socket has brought.
var packets: Array[PackedByteArray] = []
var socket: WebSocketPeer
## The number of its own last Data packet, and of the last that it acknowledges.
var number := 0
var newest := 0

var _listener := TCPServer.new()


func _init() -> void:
	_listener.listen(0, "127.0.0.1")
	address = "ws://127.0.0.1:%d" % _listener.get_local_port()


func _process(_delta: float) -> void:
	if _listener.is_connection_available():
		socket = WebSocketPeer.new()
		socket.inbound_buffer_size = 1 << 22
		socket.outbound_buffer_size = 1 << 22
		socket.accept_stream(_listener.take_connection())
		socket_count += 1
		packets.clear()
	if socket:
		socket.poll()
		while socket.get_available_packet_count() > 0:
			packets.append(socket.get_packet())


static func filler(count: int) -> PackedByteArray:
	var bytes := PackedByteArray()
	bytes.resize(count)
	return bytes


static func reliable(channel: int, bytes: PackedByteArray) -> PackedByteArray:
	return Writer.new().u8(0x13).u8(channel).u24(0).bytes(bytes).out


static func piece(type: int, channel: int, length: int, index: int) -> PackedByteArray:
	var bytes := filler(clampi(length - index * Protocol.PIECE, 0, Protocol.PIECE))
	return Writer.new().u8(type).u8(channel).u24(0).u24(length).u16(index).raw(bytes).out


static func close_frame(code: int, text: String) -> PackedByteArray:
	return Writer.new().u8(Protocol.Frame.CLOSE).u8(code).text(text).out


func accept() -> void:
	number = 0
	newest = 0
	var to := Writer.new().u8(Protocol.Packet.ACCEPT).raw(filler(21))
	socket.send(to.u32(60_000).u32(RUN).raw(filler(32)).out)


func welcome() -> void:
	var to := Writer.new().u8(2).u32(5).text("den").varint(1).varint(0).u16(0)
	send_frames(reliable(255, to.raw(filler(16)).u8(0).varint(0).out))


func send_frames(frames: PackedByteArray) -> void:
	number += 1
	var to := Writer.new().u8(Protocol.Packet.DATA).u32(number).u32(newest)
	socket.send(to.u16(Protocol.UNKNOWN_DELAY).raw(frames).out)


## The frames of the Data packets that the latest socket has brought.
func frames() -> Array[PackedByteArray]:
	var all: Array[PackedByteArray] = []
	for packet in packets:
		if packet[0] == Protocol.Packet.DATA:
			all.append(packet.slice(Protocol.DATA_HEADER))
	return all


func acknowledge_all() -> void:
	if packets[-1][0] == Protocol.Packet.DATA:
		newest = packets[-1].decode_u32(1)
		send_frames([])
