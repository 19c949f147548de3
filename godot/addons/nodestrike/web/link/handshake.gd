extends RefCounted
## The packets that begin a socket's use, and what the server's Accept has granted.

const Protocol := preload("../wire/protocol.gd")
const Reader := preload("../wire/reader.gd")
const Ticket := preload("../wire/ticket.gd")
const Writer := preload("../wire/writer.gd")

const CLIENT_ID_BYTES := 5
const SESSION_BYTES := 21

## In seconds.
var timeout := 0.0
## It tells a server that has restarted from one that has forgotten the connection.
var run := 0
var server_key: PackedByteArray

var _session: PackedByteArray


static func draw_client_id() -> PackedByteArray:
	return Crypto.new().generate_random_bytes(CLIENT_ID_BYTES)


## It wishes for no timeout of its own.
static func hello(client_id: PackedByteArray, enter: PackedByteArray) -> PackedByteArray:
	var to := Writer.new().u8(Protocol.Packet.HELLO).u8(Protocol.VERSION)
	return to.raw(client_id).u32(0).bytes(enter).out


func is_accepted() -> bool:
	return not _session.is_empty()


func read_accept(from: Reader) -> void:
	_session = from.raw(SESSION_BYTES)
	timeout = from.u32() / 1000.0
	run = from.u32()
	server_key = from.raw(Ticket.KEY_BYTES)


func resume(newest: int) -> PackedByteArray:
	return (
		Writer.new().u8(Protocol.Packet.RESUME).u8(Protocol.VERSION).raw(_session).u32(newest).out
	)
