extends RefCounted
## What a client knows of its relay room. Link's events go in, and the relay's come out.

## The relay has told the client to stand by, and must get "ready" with this number.
signal asked_to_stand_by(request: int)

enum Notice {
	JOINED = 1, LEFT, THROTTLED, JOINED_AS, AWAY, BACK, ALL_AWAY, STAND_BY, POSITION, ROUND_TRIPS
}
## Why a client waits to be told its position. Meanwhile it knows nobody and sends nothing.
enum Wait { NONE, RETURNED, RECONNECTED, STANDING_BY }

const Codes := preload("../codes.gd")
const Event := preload("../event.gd")
const HostChange := preload("host_change.gd")
const KnownMembers := preload("known_members.gd")
const Protocol := preload("../wire/protocol.gd")
const Queue := preload("../queue.gd")
const Reader := preload("../wire/reader.gd")
const RoomSettings := preload("room_settings.gd")

const HOST := Protocol.HOST
const HEADER_BYTES := 4
## A position's flags.
const HOST_HAS_CHANGED := 1
const HOST_ONLY := 2
const LOCKED := 4

## This client's id, or 0 until it has joined.
var member := 0

var _known := KnownMembers.new()
var _wait := Wait.NONE
## For a new process that has taken a seat back: what the game is told once it has its position.
var _join: Event
var _retirement: Event
## What came with the last request to stand by.
var _state := PackedByteArray()
var _host_route := HOST
## Whether the game has had AWAY, and no BACK since.
var _is_away := false
var _events := Queue.new()
## Fresh starts and changes of host among the events.
var _untold_changes := 0


## Whether what the game sends now would be for a role that the client no longer has.
func is_between_roles() -> bool:
	return _wait != Wait.NONE or _untold_changes > 0


func is_overfull() -> bool:
	return _known.is_overfull()


func route_to(id: int) -> int:
	if id == HOST:
		return _host_route
	return _known.route_of(id) if _known.route_of(id) > 0 else id


func backlog() -> int:
	return _events.size()


## Null if there is none.
func next_event() -> Event:
	var event: Event = _events.pop()
	if event and event.kind in [Event.Kind.FRESH_START, Event.Kind.HOST_CHANGED]:
		_untold_changes -= 1
	return event


func take(event: Event) -> void:
	var is_settled := _wait == Wait.NONE or _wait == Wait.STANDING_BY
	match event.kind:
		Event.Kind.MESSAGE:
			_read(event)
		Event.Kind.JOINED when event.is_return:
			_wait = Wait.RETURNED
			_join = event
		Event.Kind.JOINED:
			member = event.member
			_events.push(event)
		Event.Kind.AWAY, Event.Kind.BACK:
			if is_settled and _is_away != (event.kind == Event.Kind.AWAY):
				_is_away = not _is_away
				_events.push(event)
		Event.Kind.FRESH_START:
			_known = KnownMembers.new()
			if is_settled:
				_wait = Wait.RECONNECTED
		Event.Kind.RETIRING when member == 0:
			_retirement = event
		Event.Kind.THROTTLED when member == 0:
			pass
		_:
			_events.push(event)


func _read(message: Event) -> void:
	if message.bytes.size() < HEADER_BYTES:
		return
	var route := message.bytes.decode_u32(0)
	if route == 0:
		_read_notice(Reader.new(message.bytes, HEADER_BYTES))
		return
	message.bytes = message.bytes.slice(HEADER_BYTES)
	message.member = _known.id_of(route)
	if message.member > 0:
		_events.push(message)
	elif message.is_reliable:
		_known.hold(route, message)


## A notice that is cut short, or of a later release, is ignored.
func _read_notice(from: Reader) -> void:
	match from.u8():
		Notice.JOINED when from.left() >= 4:
			var route := from.u32()
			_meet(route, route, false, from)
		Notice.JOINED_AS when from.left() >= 9:
			var route := from.u32()
			var id := from.u32()
			_meet(route, id, from.u8() & 1 != 0, from)
		Notice.LEFT when from.left() >= 5:
			var route := from.u32()
			_part(route, from.u8() == Codes.REASON_REPLACED)
		Notice.THROTTLED when from.left() >= 1:
			var limit := from.u8()
			if member > 0 and limit <= Codes.LIMIT_STATE:
				_events.push(Event.new(Event.Kind.THROTTLED, limit))
		Notice.AWAY:
			_set_away(from.u32(), true)
		Notice.BACK:
			_set_away(from.u32(), false)
		Notice.ALL_AWAY:
			_read_all_away(from)
		Notice.STAND_BY when from.left() >= 4:
			_stand_by(from)
		Notice.POSITION when from.left() >= 17:
			_read_position(from)
		Notice.ROUND_TRIPS:
			_read_round_trips(from)


func _tell_of(kind: Event.Kind, id: int) -> Event:
	var event := Event.new(kind)
	event.member = id
	_events.push(event)
	return event


func _meet(route: int, id: int, is_return: bool, player: Reader) -> void:
	var event := _tell_of(Event.Kind.MEMBER_JOINED, id)
	event.is_return = is_return
	event.text = Reader.to_text(player.rest())
	for message: Event in _known.add(route, id):
		message.member = id
		_events.push(message)


func _part(route: int, is_replaced: bool) -> void:
	if _known.id_of(route) > 0:
		_tell_of(Event.Kind.MEMBER_LEFT, _known.id_of(route)).is_return = is_replaced
		_known.remove(route)


func _set_away(route: int, is_away: bool) -> void:
	if _known.set_away(route, is_away):
		_tell_of(Event.Kind.MEMBER_AWAY if is_away else Event.Kind.MEMBER_BACK, _known.id_of(route))


func _read_all_away(from: Reader) -> void:
	var away: Dictionary[int, bool] = {}
	while from.left() >= 4:
		away[from.u32()] = true
	for route in _known.routes():
		_set_away(route, route in away)


func _read_round_trips(from: Reader) -> void:
	var milliseconds: Dictionary[int, float] = {}
	while from.left() >= 8:
		var id := _known.id_of(from.u32())
		milliseconds[id] = from.u32() / 1000.0
	_events.push(Event.new(Event.Kind.ROUND_TRIPS, milliseconds))


func _stand_by(from: Reader) -> void:
	var request := from.u32()
	_known = KnownMembers.new()
	_state = from.rest()
	if _wait == Wait.NONE:
		_wait = Wait.STANDING_BY
	asked_to_stand_by.emit(request)


func _read_position(from: Reader) -> void:
	var flags := from.u8()
	var change := HostChange.new()
	change.member = from.u32()
	_host_route = from.u32()
	change.successor = from.u32()
	change.former_host = from.u32()
	var has_new_id := member > 0 and member != change.member
	var has_host_changed := flags & HOST_HAS_CHANGED != 0
	member = change.member
	var loses_everyone := has_host_changed and (member == HOST or flags & HOST_ONLY != 0)
	_end_wait(change.successor, has_new_id or loses_everyone)
	if member == HOST:
		change.state = _state
		change.settings = RoomSettings.read(from)
	if change.settings:
		change.settings.is_locked = flags & LOCKED != 0
	_state = PackedByteArray()
	if has_host_changed or has_new_id:
		_untold_changes += 1
		_events.push(Event.new(Event.Kind.HOST_CHANGED, change))


## Unless the change of host tells the game that it has lost everyone, a wait ends in a fresh start.
func _end_wait(successor: int, does_change_explain_it: bool) -> void:
	match _wait:
		Wait.NONE:
			for id: int in [HOST, successor]:
				_known.remove(_known.route_of(id))
		Wait.RETURNED:
			_join.member = member
			_events.push(_join)
			if _retirement:
				_events.push(_retirement)
		Wait.STANDING_BY when does_change_explain_it:
			pass
		_:
			if not _is_away:
				_events.push(Event.new(Event.Kind.AWAY))
			_is_away = false
			_untold_changes += 1
			_events.push(Event.new(Event.Kind.FRESH_START))
	_wait = Wait.NONE
