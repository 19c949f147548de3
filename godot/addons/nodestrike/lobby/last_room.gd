extends RefCounted
## The room that a player is in and its ticket, stored so that it can rejoin after a crash.
##
## A ticket takes a seat even from a running game, and copies of a game share `user://`. Scripts
## have no file locks, so a copy that is in the room holds a port of loopback, and stores which.

const Ticket := preload("../web/wire/ticket.gd")
const TicketStore := preload("../web/connection/ticket_store.gd")

const VERSION := "lobby-1"
const LOOPBACK := "127.0.0.1"

## As of the last `read`. All are empty if there is no room to rejoin.
var address := ""
var room := ""
var ticket := ""

var _key := ""
## What this object last read or wrote.
var _stored := ""
var _lock := PacketPeerUDP.new()


## Each `scope` has a room of its own. Call it only outside a room.
func read(scope: PackedStringArray) -> void:
	_lock.close()
	_key = "lobby-" + "\n".join(scope).md5_text()
	_stored = TicketStore.read(_key)
	var fields := _stored.split(" ")
	var is_whole := fields.size() == 5 and Ticket.parse(fields[4].uri_decode()) != null
	if not is_whole or fields[0] != VERSION or _is_held(fields[1].to_int()):
		_stored = ""
		fields = ["", "", "", "", ""]
	address = fields[2].uri_decode()
	room = fields[3].uri_decode()
	ticket = fields[4].uri_decode()


func save(new_address: String, new_room: String, new_ticket: String) -> void:
	# A browser has no ports, and gives each tab a store of its own.
	if not _lock.is_bound() and not OS.has_feature("web"):
		_lock.bind(0, LOOPBACK)
	_stored = "%s %d" % [VERSION, _lock.get_local_port() if _lock.is_bound() else 0]
	for field: String in [new_address, new_room, new_ticket]:
		_stored += " " + field.uri_encode()
	TicketStore.write(_key, _stored)


## What another copy has stored since is left alone.
func forget() -> void:
	if _stored:
		TicketStore.delete(_key, _stored)


static func _is_held(port: int) -> bool:
	return port > 0 and port <= 0xffff and PacketPeerUDP.new().bind(port, LOOPBACK) != OK
