extends RefCounted
## The classic protocol's server rules, with no sockets and no clock: messages in, replies out.

## A message that one peer should get at once.
signal replied(peer_id: int, message: PackedByteArray)
## Someone took or left a seat in this room.
signal room_changed(room_index: int)

const Classic := preload("res://addons/nodestrike/classic_client.gd")
const Room := preload("room.gd")

const REORDER_WINDOW_MSEC := 1000

var rooms: Array[Room] = []

var _room_size: int
var _timeout_usec: int
var _seats: Dictionary[int, Room.Seat] = {}


func _init(room_size: int, timeout_usec: int) -> void:
	_room_size = room_size
	_timeout_usec = timeout_usec


func handle(now_usec: int, peer_id: int, message: PackedByteArray) -> void:
	var size := message.size()
	if size == Classic.STATE_BYTES and message[0] == Classic.Up.STATE:
		var seat := _touch(now_usec, peer_id, message[1])
		if seat != null:
			_apply_state(seat, message)
	elif size == 1 and message[0] == Classic.Up.JOIN:
		_join(now_usec, peer_id)
	elif size == 2 and message[0] == Classic.Up.HEARTBEAT:
		_touch(now_usec, peer_id, message[1])
	elif size == 2 and message[0] == Classic.Up.DISCONNECT:
		if _seats.has(peer_id) and _seats[peer_id].id == message[1]:
			remove(peer_id)


## Frees the peer's seat, if it has one.
func remove(peer_id: int) -> void:
	var seat: Room.Seat = _seats.get(peer_id)
	if seat != null:
		_seats.erase(peer_id)
		rooms[seat.room_index].remove(seat)
		room_changed.emit(seat.room_index)


func evict_silent(now_usec: int) -> void:
	for seat: Room.Seat in _seats.values():
		if now_usec - seat.heard_usec >= _timeout_usec:
			remove(seat.peer_id)
			replied.emit(seat.peer_id, PackedByteArray([Classic.Down.EVICT, seat.id]))


func _join(now_usec: int, peer_id: int) -> void:
	var seat: Room.Seat = _seats.get(peer_id)
	if seat == null:
		seat = Room.Seat.new()
		seat.peer_id = peer_id
		seat.room_index = _room_with_a_free_seat()
		rooms[seat.room_index].add(seat)
		_seats[peer_id] = seat
		room_changed.emit(seat.room_index)
	seat.heard_usec = now_usec
	seat.stamp = Room.Seat.NO_STAMP
	replied.emit(peer_id, PackedByteArray([Classic.Down.ACK, seat.id]))


func _room_with_a_free_seat() -> int:
	for index in rooms.size():
		if rooms[index].seats.size() < _room_size:
			return index
	rooms.append(Room.new())
	return rooms.size() - 1


## The sender's seat, kept alive, or null if the id it claims is not its own.
func _touch(now_usec: int, peer_id: int, claimed_id: int) -> Room.Seat:
	var seat: Room.Seat = _seats.get(peer_id)
	if seat == null:
		replied.emit(peer_id, PackedByteArray([Classic.Down.EVICT, claimed_id]))
		return null
	if seat.id != claimed_id:
		return null
	seat.heard_usec = now_usec
	return seat


func _apply_state(seat: Room.Seat, state: PackedByteArray) -> void:
	var stamp := state.decode_u32(6)
	var behind := (seat.stamp - stamp) & 0xffffffff
	if behind > 0 and behind <= REORDER_WINDOW_MSEC and seat.stamp != Room.Seat.NO_STAMP:
		return
	seat.stamp = stamp
	var room := rooms[seat.room_index]
	room.tick.encode_u32(seat.offset + 1, state.decode_u32(2))
	room.tick.encode_u32(seat.offset + 5, state.decode_u32(10))
