extends RefCounted
## One room's seats, and its TICK, which is edited in place and so is always ready to send.

const Classic := preload("res://addons/nodestrike/classic_client.gd")

const HIGHEST_ID := 255

var tick := PackedByteArray([Classic.Down.TICK, 0])
## In the order of their entries in the TICK.
var seats: Array[Seat] = []

var _free_ids := PackedByteArray(range(1, HIGHEST_ID + 1))


class Seat:
	const NO_STAMP := -1

	var peer_id: int
	var id: int
	var room_index: int
	## Where its entry starts in the TICK.
	var offset: int
	var stamp := NO_STAMP
	var heard_usec: int


## Seats a newcomer under the id that has been free longest.
func add(seat: Seat) -> void:
	seat.id = _free_ids[0]
	_free_ids.remove_at(0)
	seat.offset = tick.size()
	seats.append(seat)
	tick.append_array([seat.id, 0, 0, 0, 0, 0, 0, 0, 0])
	tick[1] = seats.size()


## Frees a seat, and moves the last entry into the gap.
func remove(seat: Seat) -> void:
	var last := seats[-1]
	for byte in Classic.ENTRY_BYTES:
		tick[seat.offset + byte] = tick[last.offset + byte]
	tick.resize(last.offset)
	last.offset = seat.offset
	seats[seats.find(seat)] = last
	seats.pop_back()
	tick[1] = seats.size()
	_free_ids.append(seat.id)
