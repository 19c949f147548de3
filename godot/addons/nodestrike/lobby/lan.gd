extends RefCounted
## Choosing rooms where there is no server to do it, and each host runs its own inside the game.

const Factory := preload("../nodestrike.gd")
const ProjectServer := preload("../web/classes/project_server.gd")


## Whether no server is named anywhere, and the peer can do without one.
static func is_in_use(peer: MultiplayerPeer, server_address: String) -> bool:
	var addresses: PackedStringArray = [
		server_address,
		peer.get(&"web_address"),
		ProjectServer.read(ProjectServer.ADDRESS),
		ProjectServer.read(ProjectServer.WEB_ADDRESS),
	]
	return Factory.has_library() and "".join(addresses).strip_edges().is_empty()


## Whether a host could listen there. Asking `host_local` would print an error if it cannot.
static func is_port_free(port: int) -> bool:
	return PacketPeerUDP.new().bind(port, "0.0.0.0") == OK


## The rooms that have at least these properties.
static func matching(rooms: Array[Dictionary], properties: Dictionary) -> Array[Dictionary]:
	return rooms.filter(
		func(room: Dictionary) -> bool: return _has_all(room.properties, properties)
	)


## The fullest room that anyone may join. Empty if there is none.
static func fullest_open(rooms: Array[Dictionary]) -> Dictionary:
	var best := {}
	for room in rooms:
		var is_open: bool = not (room.is_full or room.is_locked or room.has_password)
		if is_open and room.players > best.get("players", 0):
			best = room
	return best


static func _has_all(own: Dictionary, wanted: Dictionary) -> bool:
	for key: String in wanted:
		if key not in own or _plain(own[key]) != _plain(wanted[key]):
			return false
	return true


## A listing gives 2.0 as 2, and a StringName as a String.
static func _plain(value: Variant) -> String:
	return JSON.stringify(
		type_convert(value, TYPE_FLOAT) if value is int else value, "", true, true
	)
