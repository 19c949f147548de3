extends RefCounted
## The game's end of a connection. Dropping it waits for no network: the pump goes on to deliver
## what is queued, and then leaves the room.

const BannedTickets := preload("banned_tickets.gd")
const Command := preload("../relay/command.gd")
const Dialect := preload("plain_dialect.gd")
const Enter := preload("../wire/enter.gd")
const Event := preload("../event.gd")
const Failure := preload("../failure.gd")
const HostTicket := preload("host_ticket.gd")
const Pump := preload("pump.gd")
const Request := preload("../link/request.gd")
const Session := preload("../link/session.gd")
const Worker := preload("worker.gd")

static var _shared_pump := Pump.new()

## A reference of its own, since at exit the static one may go first.
var _pump := _shared_pump
var _worker: Worker


## `host_ticket` is null for a client that will never hold a room's name.
func _init(request: Request, dialect: Dialect, host_ticket: HostTicket) -> void:
	_pump.mutex.lock()
	var enter := request.enter
	var reclaims_name := false
	if host_ticket and enter.intent == Enter.Intent.CREATE:
		var left_behind := host_ticket.left_behind(enter.room)
		reclaims_name = left_behind != null
		enter.ticket = left_behind if left_behind else enter.ticket
	if not enter.ticket:
		enter.ticket = BannedTickets.find(enter)
	if enter.ticket and not enter.ticket.may_be_shown_to(request.address.host):
		enter.ticket = null
	_worker = Worker.new(request, dialect, host_ticket)
	if not reclaims_name:
		_worker.leavers = _pump.clients_leaving_room_of(enter)
	_pump.add(_worker)
	_pump.mutex.unlock()


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE:
		_pump.mutex.lock()
		_worker.close()
		_pump.mutex.unlock()


## Reads and writes the socket. Returns how many events are waiting.
func poll() -> int:
	_pump.mutex.lock()
	_worker.poll()
	var backlog := _worker.dialect.backlog()
	_pump.mutex.unlock()
	return backlog


## Null if there is none. Only a poll brings new ones, so a flood cannot hold up a frame for ever.
func next_event() -> Event:
	_pump.mutex.lock()
	var event := _worker.next_event()
	_pump.mutex.unlock()
	return event


## The caller has checked a message's channel and length.
func carry_out(command: Command) -> Failure:
	var failure: Failure = null
	_pump.mutex.lock()
	if command.is_reliable() and _worker.client.outbox.is_full():
		var fault := "64 MiB of reliable messages are waiting to be sent; send less"
		failure = Failure.bad_call(ERR_BUSY, fault)
	elif not _worker.carry_out(command):
		_pump.flush_at_end_of_frame()
	_pump.mutex.unlock()
	return failure


func simulate_network(delay: float, jitter: float, loss: float) -> void:
	_pump.mutex.lock()
	_worker.client.network.delay = delay
	_worker.client.network.jitter = jitter
	_worker.client.network.loss = loss
	_pump.mutex.unlock()


## In seconds, or -1 before the client has joined.
func server_time() -> float:
	var client := _worker.client
	return client.server_clock.estimate(client.session.sender.flight.least_round_trip)


## For reading its figures. Null before the first poll.
func session() -> Session:
	return _worker.client.session
