extends Node
## Carries one guest's WebSockets, and loses a seeded share of their segments each way.
##
## As on TCP, a lost segment is sent again and holds up those behind it. Every few losses the socket
## breaks instead, with whatever was on its way.

const LOOPBACK := "127.0.0.1"
const SEGMENT_BYTES := 1200
const RESEND_MSEC := 50
const LOSSES_PER_BREAK := 4

var port: int
var loss: float
var carried := 0
var lost := 0

var _far_port: int
var _listener := TCPServer.new()
var _directions: Array[Direction] = []
var _random := RandomNumberGenerator.new()


class Direction:
	var from: StreamPeerTCP
	var to: StreamPeerTCP
	var segment := PackedByteArray()
	var resend_at := 0
	var losses := 0

	func _init(source: StreamPeerTCP, destination: StreamPeerTCP) -> void:
		from = source
		to = destination

	func is_over() -> bool:
		return from.get_status() in [StreamPeerTCP.STATUS_NONE, StreamPeerTCP.STATUS_ERROR]


func _init(far_port: int, share: float, random_seed: int) -> void:
	_far_port = far_port
	loss = share
	_random.seed = random_seed
	_listener.listen(0, LOOPBACK)
	port = _listener.get_local_port()


func _process(_delta: float) -> void:
	while _listener.is_connection_available():
		var guest_side := _listener.take_connection()
		var far_side := StreamPeerTCP.new()
		far_side.connect_to_host(LOOPBACK, _far_port)
		guest_side.set_no_delay(true)
		far_side.set_no_delay(true)
		_directions.append(Direction.new(guest_side, far_side))
		_directions.append(Direction.new(far_side, guest_side))
	for direction: Direction in _directions.duplicate():
		direction.from.poll()
		while _carry_segment(direction):
			pass
		# On a dead line, not even the end of a socket gets through.
		if direction.is_over() and loss < 1:
			direction.to.disconnect_from_host()
			_directions.erase(direction)


## Returns whether one got through.
func _carry_segment(direction: Direction) -> bool:
	for side: StreamPeerTCP in [direction.from, direction.to]:
		if side.get_status() != StreamPeerTCP.STATUS_CONNECTED:
			return false
	if direction.segment.is_empty() and direction.from.get_available_bytes() > 0:
		direction.segment = direction.from.get_partial_data(SEGMENT_BYTES)[1]
	if direction.segment.is_empty() or Time.get_ticks_msec() < direction.resend_at:
		return false
	if _random.randf() < loss:
		lost += 1
		direction.losses += 1
		direction.resend_at = Time.get_ticks_msec() + RESEND_MSEC
		if loss < 1 and direction.losses % LOSSES_PER_BREAK == 0:
			direction.from.disconnect_from_host()
		return false
	carried += 1
	direction.to.put_data(direction.segment)
	direction.segment = PackedByteArray()
	return true
