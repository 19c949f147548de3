extends RefCounted
## What the peer and the client share: a connection, the options for it, and the last failure.

const Access := preload("access.gd")
const Codes := preload("../codes.gd")
const Connection := preload("../connection/connection.gd")
const Dialect := preload("../connection/plain_dialect.gd")
const Event := preload("../event.gd")
const Failure := preload("../failure.gd")
const HostTicket := preload("../connection/host_ticket.gd")
const Request := preload("../link/request.gd")

## What each `LIMIT_` constant means, and what to do about it.
const SLOWED := ", so unreliable messages are dropped and reliable ones wait; "
const LIMIT_WORDS: Array[String] = [
	(
		"this player has reached the relay's bandwidth cap, which counts each recipient"
		+ SLOWED
		+ "send less, or raise the server's --relay-bandwidth"
	),
	(
		"the players at this address have together reached the relay's bandwidth cap"
		+ SLOWED
		+ "send less, or name the address in the server's --uncapped"
	),
	(
		"this room has used its share of the server's time"
		+ SLOWED
		+ "send fewer messages, or to fewer players"
	),
	(
		"the server has no memory to spare for a state this long, so it keeps the last that fitted; "
		+ "make the state shorter, or give the server more memory"
	),
]

var access := Access.new()
## Null while it is disconnected.
var connection: Connection
var failure_code := Codes.REASON_LEFT
var failure_reason := ""
## The one that was last dialled.
var server_name := ""
var is_interrupted := false
var has_returned := false

## The simulated network, in seconds and from 0 to 1.
var _delay := 0.0
var _jitter := 0.0
var _loss := 0.0


## Prints the warning, and returns its words.
static func warn_of_limit(limit: int) -> String:
	push_warning("NodeStrike is throttled: %s." % LIMIT_WORDS[limit])
	return LIMIT_WORDS[limit]


## Prints a failure if nothing is connected to the signal that tells of it, so that none is silent.
## Being sent away by the host or the room is a part of playing.
static func print_if_unheard(telling: Signal, server: String, failure: Failure) -> void:
	var is_routine := failure.code in [Codes.REASON_ROOM_CLOSED, Codes.REASON_KICKED]
	if not is_routine and not telling.has_connections():
		var words := "NodeStrike failed at %s: %s. Connect the signal `%s` to handle this."
		push_error(words % [server, failure.describe(), telling.get_name()])


## Gives a call's outcome to the script. A refusal is also printed, and kept as the last failure.
func report(attempt: String, failure: Failure) -> Error:
	if not failure:
		return OK
	push_error("NodeStrike cannot %s: %s." % [attempt, failure.describe()])
	record(failure)
	return failure.error


## With null, nothing has failed.
func record(failure: Failure) -> void:
	failure_code = failure.code if failure else Codes.REASON_LEFT
	failure_reason = failure.describe() if failure else ""


## Sets a property that counts only as a connection starts. While there is one, a new value is
## refused.
func set_while_closed(property: String, holder: Object, field: StringName, value: Variant) -> void:
	if connection and holder.get(field) != value:
		report("set " + property, Failure.already_connected())
	else:
		holder.set(field, value)


func set_access(property: String, value: Variant) -> void:
	set_while_closed(property, access, property, value)


## A new connection on the simulated network. The caller keeps it, as `connection` or beside that.
func open(request: Request, dialect: Dialect, host_ticket: HostTicket = null) -> Connection:
	var opened := Connection.new(request, dialect, host_ticket)
	opened.simulate_network(_delay, _jitter, _loss)
	return opened


func close() -> void:
	connection = null
	is_interrupted = false
	has_returned = false


## Null if there is none.
func next_event() -> Event:
	var event := connection.next_event() if connection else null
	if not event:
		return null
	match event.kind:
		Event.Kind.JOINED:
			is_interrupted = false
			has_returned = event.is_return
		Event.Kind.AWAY, Event.Kind.BACK, Event.Kind.FRESH_START:
			is_interrupted = event.kind == Event.Kind.AWAY
	return event


func simulate_network(delay_ms: float, jitter_ms: float, loss: float) -> Error:
	var checks: Array[Failure] = [
		Failure.unless_within("delay_ms", delay_ms, 0, 10_000),
		Failure.unless_within("jitter_ms", jitter_ms, 0, 10_000),
		Failure.unless_within("loss", loss, 0, 1),
	]
	var error := report("simulate a network", Failure.first(checks))
	if error == OK:
		_delay = delay_ms / 1000
		_jitter = jitter_ms / 1000
		_loss = loss
		if connection:
			connection.simulate_network(_delay, _jitter, _loss)
	return error


## As `get_stats` gives them. TCP hides its losses.
func stats() -> Dictionary:
	var session := connection.session() if connection else null
	return {
		"round_trip": session.sender.flight.round_trip * 1000 if session else 0.0,
		"jitter": session.sender.flight.jitter * 1000 if session else 0.0,
		"loss": 0.0,
		"send_rate": session.sent.rate if session else 0,
		"receive_rate": session.received.rate if session else 0,
		"bytes_sent": session.sent.total if session else 0,
		"bytes_received": session.received.total if session else 0,
	}
