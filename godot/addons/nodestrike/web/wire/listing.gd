extends RefCounted
## The control message Rooms, read into the dictionaries that `rooms_listed` gives.

const Properties := preload("properties.gd")
const Reader := preload("reader.gd")

const LOCKED := 1
const HAS_PASSWORD := 2


static func read(from: Reader) -> Array[Dictionary]:
	var rooms: Array[Dictionary] = []
	for index in from.u16():
		var name := from.text()
		var players := from.u32()
		rooms.append({"name": name, "label": from.text(), "players": players})
		if from.has_failed:
			return []
	var has_details := from.left() > 0
	for room in rooms:
		# A room with no details reads as zeros.
		var details := Reader.new(from.bytes() if has_details else PackedByteArray())
		var size := details.u32()
		var flags := details.u8()
		room["size"] = size
		room["is_full"] = size > 0 and room["players"] >= size
		room["is_locked"] = flags & LOCKED != 0
		room["has_password"] = flags & HAS_PASSWORD != 0
		room["properties"] = Properties.read(details)
	return rooms
