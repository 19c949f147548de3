extends RefCounted
## Goes on after an answer that is not the last: to another room or server, or back for a room that
## is not open yet.

const Address := preload("address.gd")
const Codes := preload("../codes.gd")
const Enter := preload("../wire/enter.gd")
const Failure := preload("../failure.gd")
const Names := preload("../wire/names.gd")
const Request := preload("request.gd")

## Enough for three rooms to refuse a quick player, on as many servers.
const MOST_HOPS := 12
const MOST_REFUSALS := 3
const LONGEST_SILENT_SERVER := 48
## In seconds. A server that has just died is still in its fleet's directory, so after the second of
## these the first server is asked again.
const ASK_AGAIN_AFTER := 0.4
const PATIENCE_WITH_NEXT_SERVER := 3.0

var enter: Enter
## Whom to ask next, and when.
var address: Address
var ask_at: float

var _request: Request
var _stop_waiting: float
var _give_up: float


func _init(now: float, request: Request) -> void:
	_request = request
	enter = request.enter
	address = request.address
	ask_at = now
	_stop_waiting = now + request.wait_for_room
	_give_up = _stop_waiting + request.connect_timeout


## For the moment of asking.
func encode_enter(now: float) -> PackedByteArray:
	ask_at = now
	enter.will_ask_again = now < _stop_waiting
	return enter.encode()


## When the server that was last asked counts as silent.
func deadline(has_accepted: bool) -> float:
	if _is_at_first_server() or has_accepted:
		return minf(ask_at + _request.connect_timeout, _give_up)
	return minf(ask_at + PATIENCE_WITH_NEXT_SERVER, _give_up)


## Gives the failure that ends the attempts, or null if it is to ask again.
func follow(now: float, answer: Failure) -> Failure:
	match answer.code:
		Codes.REASON_SENT_ON when enter.hops < MOST_HOPS:
			return _follow_redirect(answer)
		Codes.REASON_NO_ANSWER, Codes.REASON_UNKNOWN_HOST when not _is_at_first_server():
			return _go_back(now)
		# The socket broke before the Welcome, and the server did not keep the connection.
		Codes.REASON_TIMED_OUT when now + ASK_AGAIN_AFTER < _give_up:
			ask_at = now + ASK_AGAIN_AFTER
			return null
		Codes.REASON_NO_SUCH_ROOM when ask_at < _stop_waiting:
			enter.hops = 0
			ask_at = minf(ask_at + ASK_AGAIN_AFTER, _stop_waiting)
			return null
	return answer


func _is_at_first_server() -> bool:
	return address.url == _request.address.url


func _follow_redirect(answer: Failure) -> Failure:
	var lines := answer.text.split("\n")
	if lines.size() < 3:
		return answer
	if lines[0]:
		var next := Address.parse(lines[0])
		if not next:
			return _unavailable("the room's server has no web address")
		if (address.is_secure and not next.is_secure) or not _request.may_dial(next):
			return _unavailable("the room's server, %s, has no certificate" % next.url)
		address = next
	_hop(lines[1], lines[2])
	return null


func _go_back(now: float) -> Failure:
	if enter.hops >= MOST_HOPS or now >= _give_up:
		return _unavailable("the room's server, %s, does not answer" % address.url)
	enter.silent_server = Names.cut(address.url, LONGEST_SILENT_SERVER)
	address = _request.address
	_hop("", enter.room)
	return null


func _hop(next_room: String, refusing_room: String) -> void:
	enter.hops += 1
	if enter.intent == Enter.Intent.QUICK_PLAY:
		enter.room = next_room
		if refusing_room and enter.refused_by.size() < MOST_REFUSALS:
			enter.refused_by.append(refusing_room)


func _unavailable(why: String) -> Failure:
	return Failure.new(Codes.REASON_UNAVAILABLE, why)
