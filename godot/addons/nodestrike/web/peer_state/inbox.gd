extends RefCounted
## The packets that are ready for the engine.

const Packet := preload("packet.gd")

## How many packets a late one may pass on the way to its place.
const REACH := 256
## A poll takes no more from the connection while this much is unread.
const MOST_COST := 16 << 20

## Those before `_head` have been read, and are null.
var _packets: Array[Packet] = []
var _head := 0
var _cost := 0
## By sender, the highest number among the packets.
var _highest: Dictionary[int, int] = {}


func size() -> int:
	return _packets.size() - _head


func is_full() -> bool:
	return _cost > MOST_COST


## Of one sender's packets, those that came within a frame are read in the order that they were
## sent.
func insert(packet: Packet) -> void:
	_cost += packet.cost()
	if packet.number > _highest.get(packet.sender, 0):
		_highest[packet.sender] = packet.number
		_packets.append(packet)
		return
	var place := _packets.size()
	for index in range(place - 1, maxi(_head, place - REACH) - 1, -1):
		if _packets[index].sender == packet.sender:
			if _packets[index].number <= packet.number:
				break
			place = index
	_packets.insert(place, packet)


## Null if it is empty.
func first() -> Packet:
	return _packets[_head] if size() > 0 else null


## Null if it is empty.
func pop() -> Packet:
	var packet := first()
	if packet:
		_cost -= packet.cost()
		_packets[_head] = null
		_head += 1
		if _head * 2 >= _packets.size():
			_packets = _packets.slice(_head)
			_head = 0
		if _packets.is_empty():
			_highest.clear()
	return packet


func has_any_from(sender: int) -> bool:
	return _packets.any(func(packet: Packet) -> bool: return packet and packet.sender == sender)


func discard_from(sender: int) -> void:
	var is_kept := func(packet: Packet) -> bool: return packet and packet.sender != sender
	_packets = _packets.filter(is_kept)
	_head = 0
	_cost = 0
	for packet in _packets:
		_cost += packet.cost()
