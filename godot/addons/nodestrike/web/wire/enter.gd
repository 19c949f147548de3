extends RefCounted
## A client's first message, which says where it is going.

enum Intent { JOIN, CREATE, JOIN_OR_CREATE, LIST, RETURN, QUICK_PLAY }

const Failure := preload("../failure.gd")
const Filter := preload("filter.gd")
const Names := preload("names.gd")
const Properties := preload("properties.gd")
const Ticket := preload("ticket.gd")
const Writer := preload("writer.gd")

const FIRST_BYTE := 1
const CAN_CHANGE_SERVER := 1
const WILL_ASK_AGAIN := 2
## As a return's number: only if the seat's last connection was this client's.
const SAME_CLIENT := 1

const LONGEST_TOKEN := 1000
const LONGEST_PAYLOAD := 1024

var intent: Intent
var game: String
var version: String
var room: String
## The member id that it would like, or 0. For a list, how many rooms to skip.
var number := 0
var token := ""
var payload := PackedByteArray()
## For a list, the name of the last room seen.
var after := ""
var ticket: Ticket
## For a room that it opens.
var properties := {}
var filter := Filter.new()

## `link/search.gd` keeps these four up to date.
var will_ask_again := false
var hops := 0
var refused_by := PackedStringArray()
var silent_server := ""


func _init(wish: Intent, game_name: String, game_version: String, room_name := "") -> void:
	intent = wish
	game = Names.trim(game_name)
	version = Names.trim(game_version)
	room = Names.trim(room_name)


## Whether a ticket may be for the room that this asks for. Quick play may choose any of the game's.
func is_for_room_of(other: Ticket) -> bool:
	if other.game != game or other.version != version:
		return false
	return intent == Intent.QUICK_PLAY or (room != "" and Names.may_be_same(other.room, room))


func check() -> Failure:
	var fault := ""
	if not [game, version, room, after].all(Names.is_valid):
		fault = Names.RULE
	elif game.is_empty():
		fault = "the game needs a name"
	elif room.is_empty() and intent in [Intent.JOIN, Intent.JOIN_OR_CREATE]:
		fault = "joining needs a room's name or its join code"
	elif Names.byte_count(token) > LONGEST_TOKEN:
		fault = "a token has at most 1,000 bytes"
	elif payload.size() > LONGEST_PAYLOAD:
		fault = "a join payload has at most 1,024 bytes"
	elif properties.size() > Properties.MOST:
		fault = "a room has at most 8 properties, with those that its filter names"
	return Failure.bad_argument(fault) if fault else null


func encode() -> PackedByteArray:
	var to := Writer.new().u8(FIRST_BYTE).u8(intent).text(game).text(version).text(room)
	# The spelling is empty, since the room's name goes as it was typed.
	to.u32(number).text(token).bytes(payload).text("").text(after)
	return to.bytes(ticket.secret if ticket else PackedByteArray()).bytes(_encode_search()).out


func _encode_search() -> PackedByteArray:
	var to := Writer.new().u8(CAN_CHANGE_SERVER | (WILL_ASK_AGAIN if will_ask_again else 0))
	Properties.write(to.u8(hops), properties)
	filter.write(to)
	to.u8(refused_by.size())
	for name in refused_by:
		to.text(name)
	if silent_server:
		to.text(silent_server)
	return to.out
