class_name NodeStrikeWebClient
extends "web/classes/client_common.gd"
## A connection over WebSocket to a NodeStrike server whose game logic is in Rust. It needs no
## library.
##
## It has the native client's members, and [method NodeStrike.create_client] gives whichever suits
## the export. While it is in the tree it emits what has arrived once a frame, even if the game is
## paused. Its properties cannot change while it is connected or connecting.
## [codeblock]
## var client := NodeStrikeWebClient.new()
## add_child(client)
## client.message_received.connect(func(_channel, bytes): print(bytes))
## client.connect_to_server("wss://play.example.com", "echo", "1", "lobby")
## [/codeblock]

## The room has taken this client. [param room] is its name or join code.
signal joined(member_id: int, room: String)
## The room has sent a message.
signal message_received(channel: int, bytes: PackedByteArray)
## The text that would take this seat back after a crash or a reload. Store it, and keep it secret.
signal ticket_issued(ticket: String)
## The server has been silent for about 2 s, and the room holds the seat.
signal interrupted
## The connection works again. No reliable message was lost either way, unless [param
## is_fresh_start].
signal resumed(is_fresh_start: bool)
## The room needs more than its share of the server's time, and is being slowed.
signal throttled
## The server has been upgraded, and closes this room if it lasts so long. INF takes that back.
signal retiring(seconds_left: float)
## It could not join. [param code] is a [code]REASON_[/code] constant.
signal failed(code: int, reason: String)
## It had joined, and the connection has ended other than by [method close].
signal closed(code: int, reason: String)
## The answer to [method find_rooms].
@warning_ignore("unused_signal")
signal rooms_listed(rooms: Array[Dictionary])
## [method find_rooms] got no answer, or was refused.
@warning_ignore("unused_signal")
signal listing_failed(code: int, reason: String)

const Command := preload("web/relay/command.gd")
const Dialect := preload("web/connection/plain_dialect.gd")
const Enter := preload("web/wire/enter.gd")
const Event := preload("web/event.gd")
const Failure := preload("web/failure.gd")
const HostTicket := preload("web/connection/host_ticket.gd")
const Properties := preload("web/wire/properties.gd")
const Protocol := preload("web/wire/protocol.gd")
const Request := preload("web/link/request.gd")

## Joins the room, and creates it first if there is none.
const JOIN_OR_CREATE := 0
## Joins a room that is open.
const JOIN_EXISTING := 1
## Creates a room. With an empty name, the server issues a join code.
const JOIN_CREATE := 2

## The message may be dropped. Up to 16 KiB.
const DELIVERY_UNRELIABLE := 0
## The message may be dropped, and never follows a later one on its channel. Up to 16 KiB.
const DELIVERY_NEWEST_ONLY := 1
## The message arrives, after every earlier reliable one on its channel. Up to 1 MiB.
const DELIVERY_RELIABLE_ORDERED := 2
## The message arrives, and may pass others. Up to 1 MiB.
const DELIVERY_RELIABLE_UNORDERED := 3

## There is no connection.
const STATUS_DISCONNECTED := 0
## It is waiting for [signal joined] or [signal failed].
const STATUS_CONNECTING := 1
## It is in a room.
const STATUS_CONNECTED := 2

## By the constants above.
const _INTENTS: Array[Enter.Intent] = [
	Enter.Intent.JOIN_OR_CREATE, Enter.Intent.JOIN, Enter.Intent.CREATE
]
const _DELIVERIES: Array[Protocol.Delivery] = [
	Protocol.Delivery.UNRELIABLE,
	Protocol.Delivery.NEWEST_ONLY,
	Protocol.Delivery.RELIABLE_ORDERED,
	Protocol.Delivery.RELIABLE_UNORDERED,
]

## Whether [method connect_to_server] may join a room, create one, or do either.
@export_enum("Either", "Existing", "Create") var join_mode: int:
	get = get_join_mode,
	set = set_join_mode
## The properties of a room that this client opens. It is read-only, so assign a new Dictionary.
var room_properties: Dictionary:
	get = get_room_properties,
	set = set_room_properties

var _join_mode := JOIN_OR_CREATE
var _properties := {}
## 0 and empty until the room has taken it.
var _member := 0
var _room := ""


func _process(_delta: float) -> void:
	poll()


## Starts to connect. If it returns OK, then [signal joined] or [signal failed] follows. The room's
## code is given [param payload], of up to 1,024 bytes.
func connect_to_server(
	address: String, game: String, version: String, room: String, payload := PackedByteArray()
) -> Error:
	var failure := Failure.unless_within("join_mode", join_mode, 0, JOIN_CREATE)
	if not failure:
		var enter := Enter.new(_INTENTS[join_mode], game, version, room)
		enter.properties = _properties
		failure = _dial(address, enter, payload)
	return _dialer.report("connect", failure)


## Joins the fullest open public room that passes a filter as for [method find_rooms], or opens one.
func quick_play(
	address: String, game: String, version: String, filter: Dictionary, payload := PackedByteArray()
) -> Error:
	var enter := Enter.new(Enter.Intent.QUICK_PLAY, game, version)
	var failure := enter.filter.parse(filter)
	if not failure:
		enter.properties = enter.filter.properties_for_new_room(_properties)
		failure = _dial(address, enter, payload)
	return _dialer.report("start quick play", failure)


## Asks for up to 200 public rooms that pass a filter. For the next page, give the last room's name.
## [codeblock]
## {"properties": {"map": "ice", "rank": {"min": 1000, "max": 1400}}, "size": 4, "joinable": true}
## [/codeblock]
func find_rooms(
	address: String, game: String, version: String, filter: Dictionary, after := ""
) -> Error:
	var enter := Enter.new(Enter.Intent.LIST, game, version)
	return _dialer.report("find rooms", _list_requests.find(_dialer, address, enter, filter, after))


## Sends a message on a channel from 0 to 254. [param mode] is a [code]DELIVERY_[/code] constant.
func send(channel: int, bytes: PackedByteArray, mode := DELIVERY_RELIABLE_ORDERED) -> Error:
	return _dialer.report("send", _try_to_send(channel, bytes, mode))


## Leaves the room, as freeing the node does. Reliable messages still arrive, and no signal follows.
func close() -> void:
	_dialer.close()
	_member = 0
	_room = ""


## Emits what has arrived. Call it for finer timing than a frame's, or outside the tree.
func poll() -> void:
	if not _dialer.connection or _dialer.connection.poll() == 0:
		return
	var event := _dialer.next_event()
	while event:
		_announce(event)
		event = _dialer.next_event()


## A [code]STATUS_[/code] constant.
func get_status() -> int:
	if not _dialer.connection:
		return STATUS_DISCONNECTED
	return STATUS_CONNECTED if _member > 0 else STATUS_CONNECTING


## This client's id in the room, or 0 before [signal joined].
func get_member_id() -> int:
	return _member


## The room's name or join code, or an empty string before [signal joined].
func get_room_name() -> String:
	return _room


## The server's clock in seconds, or -1 before [signal joined].
func get_server_time() -> float:
	return _dialer.connection.server_time() if _member > 0 else -1.0


## [code]round_trip[/code] and [code]jitter[/code] in milliseconds, [code]loss[/code],
## [code]send_rate[/code] and [code]receive_rate[/code] in bytes a second, and the totals
## [code]bytes_sent[/code] and [code]bytes_received[/code].
func get_stats() -> Dictionary:
	return _dialer.stats()


func get_join_mode() -> int:
	return _join_mode


func set_join_mode(value: int) -> void:
	_dialer.set_while_closed("join_mode", self, &"_join_mode", value)


func get_room_properties() -> Dictionary:
	return Properties.read_only(_properties)


func set_room_properties(value: Dictionary) -> void:
	if _dialer.report("set room_properties", Properties.check(value)) == OK:
		_dialer.set_while_closed("room_properties", self, &"_properties", Properties.tidy(value))


func _dial(address: String, enter: Enter, payload: PackedByteArray) -> Failure:
	if _dialer.connection:
		return Failure.already_connected()
	var request := Request.new()
	request.enter = enter
	enter.payload = payload.duplicate()
	var failure := _dialer.access.fill_in(request, address)
	if failure:
		return failure
	var host_ticket: HostTicket = null
	if enter.intent == Enter.Intent.CREATE:
		host_ticket = HostTicket.new(request.address.url, enter.game, enter.version)
	_dialer.connection = _dialer.open(request, Dialect.new(), host_ticket)
	_dialer.server_name = request.address.url
	_dialer.record(null)
	return null


func _try_to_send(channel: int, bytes: PackedByteArray, mode: int) -> Failure:
	var checks: Array[Failure] = [
		Failure.unless_within("channel", channel, 0, Protocol.LAST_CHANNEL),
		Failure.unless_within("mode", mode, 0, DELIVERY_RELIABLE_UNORDERED),
	]
	var failure := Failure.first(checks)
	if failure:
		return failure
	# A copy, since the script may fill its array again while this waits.
	var message := Command.message(0, channel, bytes.duplicate())
	message.delivery = _DELIVERIES[mode]
	var longest := (
		Protocol.LONGEST_RELIABLE if message.is_reliable() else Protocol.LONGEST_UNRELIABLE
	)
	if bytes.size() > longest:
		var fault := "a message of %d bytes is over the limit of %d" % [bytes.size(), longest]
		return Failure.bad_argument(fault)
	return _dialer.connection.carry_out(message) if _member > 0 else Failure.not_connected()


func _announce(event: Event) -> void:
	match event.kind:
		Event.Kind.MESSAGE:
			message_received.emit(event.channel, event.bytes)
		Event.Kind.TICKET:
			ticket_issued.emit(event.text)
		Event.Kind.JOINED:
			_member = event.member
			_room = event.text
			joined.emit(_member, _room)
		Event.Kind.AWAY:
			interrupted.emit()
		Event.Kind.BACK, Event.Kind.FRESH_START:
			resumed.emit(event.kind == Event.Kind.FRESH_START)
		Event.Kind.THROTTLED:
			Dialer.warn_of_limit(event.detail)
			throttled.emit()
		Event.Kind.RETIRING:
			retiring.emit(event.detail)
		Event.Kind.CLOSED:
			var ending := closed if _member > 0 else failed
			close()
			_dialer.record(event.detail)
			Dialer.print_if_unheard(ending, _dialer.server_name, event.detail)
			ending.emit(get_failure_code(), get_failure_reason())
