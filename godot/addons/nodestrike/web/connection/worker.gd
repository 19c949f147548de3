extends RefCounted
## Runs one client: from its wait for an earlier one that is leaving the room, to its own goodbye.

const BannedTickets := preload("banned_tickets.gd")
const Client := preload("../link/client.gd")
const Codes := preload("../codes.gd")
const Command := preload("../relay/command.gd")
const Dialect := preload("plain_dialect.gd")
const Enter := preload("../wire/enter.gd")
const Event := preload("../event.gd")
const Failure := preload("../failure.gd")
const HostTicket := preload("host_ticket.gd")
const Names := preload("../wire/names.gd")
const Protocol := preload("../wire/protocol.gd")
const Request := preload("../link/request.gd")

## For how many seconds a closed connection goes on delivering what it was given.
const CLOSE_PATIENCE := 30.0
## For how many seconds a new one waits for those that are leaving its room.
const LEAVER_PATIENCE := 1.0
## This many commands between two polls are written at once, in case the game now loads a scene.
## The rest wait for the end of the frame, and share packets.
const MOST_WRITTEN_AT_ONCE := 8

var client: Client
var dialect: Dialect
## The clients that must have gone first, or this one would find its name or seat taken.
var leavers: Array[Client] = []
## The frame of the last poll.
var polled_in := -1

var _enter: Enter
var _host_ticket: HostTicket
var _close_by := INF
var _commands_since_poll := 0
## An event that waits while its ticket is told.
var _next_event: Event
var _has_wound_up := false


## `host_ticket` is null for a client that keeps none.
func _init(request: Request, room_dialect: Dialect, host_ticket: HostTicket) -> void:
	client = Client.new(request)
	dialect = room_dialect
	dialect.client = client
	_enter = request.enter
	_host_ticket = host_ticket


func is_closing() -> bool:
	return _close_by < INF


func is_leaving_room_of(enter: Enter) -> bool:
	var room := client.ticket.room if client.ticket else _enter.room
	var is_same_game := enter.game == _enter.game and enter.version == _enter.version
	return (
		is_closing() and is_same_game and enter.room != "" and Names.may_be_same(room, enter.room)
	)


func poll() -> void:
	polled_in = Engine.get_process_frames()
	_commands_since_poll = 0
	if _must_wait_for_leavers():
		client.clock.advance()
		return
	client.poll()
	if is_closing():
		_leave()
	flush()
	if client.outcome and not _has_wound_up:
		_wind_up()


func flush() -> void:
	dialect.send_waiting()
	client.flush()


## Returns whether it has been written, as far as it can be.
func carry_out(command: Command) -> bool:
	dialect.carry_out(command)
	_commands_since_poll += 1
	if _commands_since_poll > MOST_WRITTEN_AT_ONCE:
		return false
	flush()
	return true


## Null if there is none.
func next_event() -> Event:
	var event := _next_event if _next_event else dialect.next_event()
	if not event or event == _next_event:
		_next_event = null
		return event
	match event.kind:
		Event.Kind.JOINED, Event.Kind.FRESH_START:
			_keep_host_ticket()
			_next_event = event
			event = Event.new(Event.Kind.TICKET)
			event.text = client.ticket.to_text()
		Event.Kind.HOST_CHANGED:
			_keep_host_ticket()
	return event


## The game has let go. What it has sent is still delivered.
func close() -> void:
	if is_closing():
		return
	_close_by = client.clock.now + CLOSE_PATIENCE
	if _host_ticket:
		_host_ticket.release()
	_leave()
	flush()


func _must_wait_for_leavers() -> bool:
	if leavers and (client.clock.now >= LEAVER_PATIENCE or is_closing()):
		leavers.clear()
	return leavers.any(func(leaver: Client) -> bool: return not leaver.outcome)


func _leave() -> void:
	# Nobody reads them, but the relay may be waiting for an answer to one.
	while dialect.next_event():
		pass
	dialect.send_waiting()
	var has_delivered := (
		client.outbox.has_reached(client.outbox.mark()) and not dialect.has_waiting()
	)
	if has_delivered or not client.is_seated() or client.clock.now >= _close_by:
		client.close(Failure.new(Codes.REASON_LEFT))
	else:
		client.session.sender.is_leaving = true


func _keep_host_ticket() -> void:
	if not _host_ticket or client.outcome:
		return
	if dialect.member() == Protocol.HOST:
		_host_ticket.save(client.ticket)
	else:
		_host_ticket.delete()


func _wind_up() -> void:
	_has_wound_up = true
	if client.ticket and client.outcome.code == Codes.REASON_BANNED:
		BannedTickets.remember(client.ticket)
	# Unless the server knows that this host has gone, the next one will need the ticket.
	if _host_ticket and client.session and client.session.has_parted:
		_host_ticket.delete()
