extends RefCounted
## Requests for the public rooms. Nothing polls an object that is in no room, so they follow the
## tree's frames. They are answered in order, which is how a script tells the answers apart.

const Codes := preload("../codes.gd")
const Connection := preload("../connection/connection.gd")
const Dialect := preload("../connection/plain_dialect.gd")
const Dialer := preload("dialer.gd")
const Enter := preload("../wire/enter.gd")
const Event := preload("../event.gd")
const Failure := preload("../failure.gd")
const Names := preload("../wire/names.gd")
const Request := preload("../link/request.gd")

## Each has a socket.
const MOST_REQUESTS := 32
## Past this many, the oldest is forgotten, and its page is found by counting.
const MOST_BOOKMARKS := 256

## The owner's. A Signal holds no reference, so the owner can be freed.
var _rooms_listed: Signal
var _listing_failed: Signal
var _pending: Array[Pending] = []
## By [list, count]: the name of the room that an answer ended with. A script asks by count, but a
## count skips rooms when earlier ones close, so the server is given the name too.
var _bookmarks: Dictionary[Array, String] = {}


class Pending:
	var connection: Connection
	var server_name: String
	## For a request that counts rooms: which list it is of, and how many it skips.
	var list := ""
	var skip := 0


func _init(owner: Object) -> void:
	_rooms_listed = Signal(owner, &"rooms_listed")
	_listing_failed = Signal(owner, &"listing_failed")


func find(
	dialer: Dialer, address: String, enter: Enter, filter: Dictionary, after: String
) -> Failure:
	enter.after = Names.trim(after)
	var failure := enter.filter.parse(filter)
	return failure if failure else _start(dialer, address, enter, Pending.new())


func count(dialer: Dialer, address: String, enter: Enter, skip: int) -> Failure:
	var pending := Pending.new()
	pending.list = "\n".join([dialer.access.server_name(address), enter.version])
	pending.skip = skip
	enter.number = skip
	enter.after = _bookmarks.get([pending.list, skip], "")
	var failure := Failure.unless_within("skip", skip, 0, 0xffff_ffff)
	if not failure:
		failure = _start(dialer, address, enter, pending)
	if not failure:
		# This page may now end elsewhere, so the pages after it no longer start where they did.
		for page: Array in _bookmarks.keys():
			if page[0] == pending.list and page[1] > skip:
				_bookmarks.erase(page)
	return failure


func _start(dialer: Dialer, address: String, enter: Enter, pending: Pending) -> Failure:
	if _pending.size() == MOST_REQUESTS:
		var fault := "32 calls are waiting for their answers; wait for rooms_listed"
		return Failure.bad_call(ERR_BUSY, fault)
	var request := Request.new()
	request.enter = enter
	var failure := dialer.access.fill_in(request, address)
	if failure:
		return failure
	var tree := Engine.get_main_loop() as SceneTree
	if not tree:
		return Failure.bad_call(ERR_CANT_CREATE, "there is no scene tree yet")
	if not tree.process_frame.is_connected(_answer_oldest):
		tree.process_frame.connect(_answer_oldest)
	pending.connection = dialer.open(request, Dialect.new())
	pending.server_name = request.address.url
	_pending.append(pending)
	return null


## One answer a frame, so that a script which awaits each in turn misses none.
func _answer_oldest() -> void:
	var event := _pending[0].connection.next_event() if _pending else null
	if not event:
		return
	var pending: Pending = _pending.pop_front()
	if event.kind == Event.Kind.ROOMS:
		_mark_end_of(pending, event.detail)
		_rooms_listed.emit(event.detail)
		return
	var failure := Failure.new(Codes.REASON_PROTOCOL_VIOLATION)
	if event.kind == Event.Kind.CLOSED:
		failure = event.detail
	Dialer.print_if_unheard(_listing_failed, pending.server_name, failure)
	_listing_failed.emit(failure.code, failure.describe())


func _mark_end_of(pending: Pending, rooms: Array[Dictionary]) -> void:
	if pending.list and rooms:
		if _bookmarks.size() == MOST_BOOKMARKS:
			_bookmarks.erase(_bookmarks.keys()[0])
		_bookmarks[[pending.list, pending.skip + rooms.size()]] = rooms[-1]["name"]
