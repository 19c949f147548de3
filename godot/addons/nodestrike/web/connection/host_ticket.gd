extends RefCounted
## One connection's ticket, for as long as it holds a room's name.
##
## A host that is killed, or closes with data unsent, leaves its room open for a while. Only its
## ticket shows the server that the next one to ask for the name is the same host.

const Names := preload("../wire/names.gd")
const Ticket := preload("../wire/ticket.gd")
const TicketStore := preload("ticket_store.gd")

const MOST_REMEMBERED := 256

## By key: the tickets of this process's living hosts, and of those that it has closed. The second
## serve even where nothing can be stored.
static var _living: Dictionary[String, String] = {}
static var _released: Dictionary[String, String] = {}

var _scope: String
var _key := ""
var _ticket := ""


func _init(url: String, game: String, version: String) -> void:
	_scope = "\n".join([url, game, version])


## The ticket of an earlier host of this room. Null if there is none, or that host is still there.
func left_behind(room: String) -> Ticket:
	var key := _key_of(room)
	if room.is_empty() or key in _living:
		return null
	var stored := TicketStore.read(key)
	return Ticket.parse(stored if stored else _released.get(key, ""))


func save(ticket: Ticket) -> void:
	_key = _key_of(ticket.room)
	_ticket = ticket.to_text()
	_living[_key] = _ticket
	_released.erase(_key)
	TicketStore.write(_key, _ticket)


## The game has let go of the room, so the next host may use the ticket.
func release() -> void:
	if _living.get(_key) == _ticket:
		_living.erase(_key)
		if _released.size() >= MOST_REMEMBERED:
			_released.erase(_released.keys()[0])
		_released[_key] = _ticket


## The ticket no longer holds the name.
func delete() -> void:
	if _ticket.is_empty():
		return
	release()
	if _released.get(_key) == _ticket:
		_released.erase(_key)
	TicketStore.delete(_key, _ticket)
	_ticket = ""


## A digest, since a room's name may hold anything.
func _key_of(room: String) -> String:
	return "\n".join([_scope, Names.fold_roughly(room)]).md5_text()
