extends RefCounted
## One direction of a simulated network. Packets keep their order, as on TCP.

const Clock := preload("clock.gd")
const Queue := preload("../queue.gd")

var _packets := Queue.new()


class Delayed:
	var bytes: PackedByteArray
	var due: float


func is_empty() -> bool:
	return _packets.is_empty()


func push(bytes: PackedByteArray, delay: float) -> void:
	var packet := Delayed.new()
	packet.bytes = bytes
	packet.due = Clock.real_time() + delay
	_packets.push(packet)


func take_due() -> Array[PackedByteArray]:
	var due: Array[PackedByteArray] = []
	while not _packets.is_empty():
		var packet: Delayed = _packets.front()
		if packet.due > Clock.real_time():
			break
		due.append(packet.bytes)
		_packets.pop()
	return due
