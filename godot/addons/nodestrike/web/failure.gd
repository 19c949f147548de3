extends RefCounted
## What a script is told when a call is refused on the spot, or a connection ends.
##
## A function that can be refused returns one of these, or null if it went well.

const Codes := preload("codes.gd")
const Failure := preload("failure.gd")

## Each reason in words, in the order of the codes. A `%s` takes the other end's text.
const WORDS: Array[String] = [
	"the client left",
	"the server and the client speak different versions of Link; update the older one",
	"the server or the room is full",
	"the server needs a valid token for this room: %s",
	"the server does not serve this game",
	"the server does not serve this version of the game",
	"kicked: %s",
	"one end was too slow to take or finish its messages",
	"one end sent faster than the other allows",
	"the connection timed out",
	"the server is shutting down",
	"the server restarted",
	"there is no such room; check its name, and that both ends name the same game",
	"a room of that name exists already",
	"the password is wrong",
	"the room is locked",
	"the room refused: %s",
	"the room has closed",
	"the room's code failed on the server",
	"the same player has connected again",
	"another member has that id",
	"too many connections, new rooms or failed attempts from this address; try again later",
	"one end broke the protocol",
	"the server did not answer; check its web address, its --web-listen and its certificate",
	"the server's key is not the pinned one",
	"the server's name could not be looked up; check its spelling",
	"the network path's MTU is too small: %s",
	"the room or the address took more than its share of the server: %s",
	"the name server did not answer; check the network connection",
	"the seat is no longer held; join again",
	"banned: %s",
	"the server cannot do that just now: %s",
	"the client was sent on to another room or server, and did not get there: %s",
]

## A `REASON_` constant.
var code: int
## What the other end said, or what is wrong with the call.
var text: String
## What a refused call returns.
var error := FAILED


func _init(reason_code: int, detail := "") -> void:
	code = reason_code
	text = detail


static func bad_call(returned: Error, fault: String) -> Failure:
	var failure := Failure.new(Codes.REASON_BAD_CALL, fault)
	failure.error = returned
	return failure


static func bad_argument(fault: String) -> Failure:
	return bad_call(ERR_INVALID_PARAMETER, fault)


static func wrong_type(what: String, value: Variant, wanted: String) -> Failure:
	var found := type_string(typeof(value))
	return bad_argument("%s is of type %s; it must be %s" % [what, found, wanted])


static func already_connected() -> Failure:
	return bad_call(ERR_ALREADY_IN_USE, "it is connected or connecting already; call close() first")


static func not_connected() -> Failure:
	return bad_call(ERR_UNCONFIGURED, "it is not connected")


static func not_host() -> Failure:
	return bad_call(ERR_ALREADY_IN_USE, "it is not the host, and only the host can change a room")


## Refuses a number outside its range, and NaN.
static func unless_within(what: String, value: Variant, least: Variant, most: Variant) -> Failure:
	if value >= least and value <= most:
		return null
	return bad_argument("%s is %s; it must be from %s to %s" % [what, value, least, most])


## The first of several checks that has failed, if any has.
static func first(checks: Array[Failure]) -> Failure:
	for failure in checks:
		if failure:
			return failure
	return null


## Text from another machine, on one line.
static func quoted(foreign: String) -> String:
	return JSON.stringify(foreign)


## Words that can be shown to a player.
func describe() -> String:
	if code == Codes.REASON_BAD_CALL:
		return text
	if code == Codes.REASON_KICKED and text.is_empty():
		return "removed from the room"
	if code >= WORDS.size():
		return "reason %d: %s" % [code, quoted(text)]
	return WORDS[code].replace("%s", quoted(text))
