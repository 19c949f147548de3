extends RefCounted
## A member of one room: it finds the room, carries messages, and takes its seat back if the server
## drops the connection.

enum ControlKind { WELCOME = 2, ROOMS = 4, THROTTLED, HOLD, RETIRING }

const Clock := preload("clock.gd")
const Codes := preload("../codes.gd")
const Enter := preload("../wire/enter.gd")
const Event := preload("../event.gd")
const Events := preload("events.gd")
const Failure := preload("../failure.gd")
const Handshake := preload("handshake.gd")
const Listing := preload("../wire/listing.gd")
const NameCheck := preload("name_check.gd")
const Network := preload("network.gd")
const Outbox := preload("outbox.gd")
const Protocol := preload("../wire/protocol.gd")
const Reader := preload("../wire/reader.gd")
const Request := preload("request.gd")
const JoinAttempts := preload("join_attempts.gd")
const ServerClock := preload("server_clock.gd")
const Session := preload("session.gd")
const Ticket := preload("../wire/ticket.gd")

var clock := Clock.new()
var network := Network.new()
## That of the last session to have a seat.
var server_clock := ServerClock.new()
## The latest, which may have ended. Null before the first poll.
var session: Session
## Reliable messages wait here until the room has taken the client.
var outbox := Outbox.new()
## Null until then.
var ticket: Ticket
## Why it has ended, or null.
var outcome: Failure

var _request: Request
## It is there while the client asks for its seat, at first or again.
var _attempts: JoinAttempts
var _is_asking := false
var _client_id := Handshake.draw_client_id()
var _name_check: NameCheck
var _events := Events.new()
## What has overtaken the Welcome, or has come while the client is away.
var _held := Events.new()
var _has_told_of_absence := false
## Fresh starts that the game has yet to hear of. What it sends meanwhile is for a lost connection.
var _untold_fresh_starts := 0
var _is_closing := false


func _init(request: Request) -> void:
	_request = request
	_attempts = JoinAttempts.new(clock.now, request)
	network.tls_options = request.tls_options


func is_seated() -> bool:
	return not _attempts and not outcome


func poll() -> void:
	clock.advance()
	if outcome:
		return
	if _attempts and not _is_asking:
		if clock.now < _attempts.ask_at:
			return
		var hello := Handshake.hello(_client_id, _attempts.encode_enter(clock.now))
		session = Session.new(_attempts.address, network, clock, hello)
		_is_asking = true
	for message in session.poll():
		if message.channel == Protocol.CONTROL_CHANNEL:
			_read_control(message)
		else:
			_tell(message)
	if _attempts and not session.outcome:
		_watch_attempt()
	_review_absence()
	if session.outcome:
		_go_on_after(session.outcome)


func flush() -> void:
	outbox.drop_unreliable_before(INF if _has_told_of_absence else clock.now - Outbox.STALE_AFTER)
	if session:
		session.flush()


## The caller has checked the channel and the length.
func send(channel: int, delivery: int, bytes: PackedByteArray) -> void:
	var is_wanted := delivery & Protocol.RELIABLE_BIT != 0 or is_seated()
	var is_for_lost_connection := _untold_fresh_starts > 0 or (ticket and _attempts)
	if is_wanted and not is_for_lost_connection and not outcome:
		outbox.push(clock.now, channel, delivery, bytes)


func backlog() -> int:
	return _events.size()


## Null if there is none.
func next_event() -> Event:
	var event := _events.pop()
	if event and event.kind == Event.Kind.FRESH_START:
		_untold_fresh_starts -= 1
	elif event and event.is_reliable and _untold_fresh_starts == 0 and not _attempts:
		session.receiver.inbox.release(event)
	return event


## Messages that have not been acknowledged are given up.
func close(reason: Failure) -> void:
	_is_closing = true
	if session and not session.outcome:
		session.close(reason)
	elif not outcome:
		_end(reason)


func _read_control(message: Event) -> void:
	session.receiver.inbox.release(message)
	var from := Reader.new(message.bytes)
	match from.u8():
		ControlKind.WELCOME when _attempts:
			_read_welcome(from)
		ControlKind.ROOMS when _attempts:
			var rooms := Listing.read(from)
			if not from.has_failed:
				_events.push(Event.new(Event.Kind.ROOMS, rooms))
		ControlKind.THROTTLED:
			_tell(Event.new(Event.Kind.THROTTLED, Codes.LIMIT_ROOM))
		ControlKind.HOLD:
			session.keep_alive.hold = from.varint() / 1e6
		ControlKind.RETIRING:
			_tell(Event.new(Event.Kind.RETIRING, from.varint() / 1e6 if from.u8() else INF))
	if from.has_failed:
		session.accuse()


func _read_welcome(from: Reader) -> void:
	var joined := Event.new(Event.Kind.FRESH_START if ticket else Event.Kind.JOINED)
	joined.member = from.u32()
	joined.text = from.text()
	server_clock = session.receiver.server_clock
	server_clock.record(from.varint())
	# The room's ticks, which the addon does not use.
	from.varint()
	from.u16()
	var secret := from.raw(Ticket.SECRET_BYTES)
	joined.is_return = from.u8() != 0
	session.keep_alive.hold = from.varint() / 1e6
	if from.has_failed:
		return
	if ticket:
		_untold_fresh_starts += 1
	ticket = Ticket.new()
	ticket.secret = secret
	ticket.server_key = session.handshake.server_key
	ticket.member = joined.member
	ticket.game = _request.enter.game
	ticket.version = _request.enter.version
	ticket.room = joined.text
	ticket.web_host = _request.address.host
	outbox.raise_limit(session.receiver.send_limit)
	session.sender.outbox = outbox
	_attempts = null
	_name_check = null
	_has_told_of_absence = false
	_events.push(joined)
	_release_held()


func _tell(event: Event) -> void:
	if _attempts or _has_told_of_absence:
		_held.push(event)
	else:
		_events.push(event)


func _release_held() -> void:
	while _held.size() > 0:
		_events.push(_held.pop())


func _watch_attempt() -> void:
	if session.opener and session.opener.failure_count > 0 and not _name_check:
		_name_check = NameCheck.new(session.address.host)
	# A player who is away may well have no name server for now.
	if session.opener and _name_check and _name_check.has_failed() and not ticket:
		session.end(Failure.new(Codes.REASON_UNKNOWN_HOST))
	elif clock.now >= _attempts.deadline(session.handshake.is_accepted()):
		session.end(Failure.new(Codes.REASON_NO_ANSWER))


func _review_absence() -> void:
	var is_away := session.keep_alive.is_away or session.is_forgotten
	if _attempts or _has_told_of_absence == (is_away and session.keep_alive.hold > 0):
		return
	_has_told_of_absence = not _has_told_of_absence
	_events.push(Event.new(Event.Kind.AWAY if _has_told_of_absence else Event.Kind.BACK))
	_release_held()


func _go_on_after(ending: Failure) -> void:
	_is_asking = false
	_name_check = null
	if _attempts:
		_held = Events.new()
		_ask_again_after(ending)
		return
	_release_held()
	if session.is_forgotten and session.keep_alive.hold > 0 and not _is_closing:
		_ask_for_seat_back()
	else:
		_end(ending)


func _ask_again_after(answer: Failure) -> void:
	var failure := answer if _is_closing else _attempts.follow(clock.now, answer)
	if failure and ticket and failure.code == Codes.REASON_NO_ANSWER:
		_end(Failure.new(Codes.REASON_TIMED_OUT))
	elif failure:
		_end(failure)
	elif not ticket:
		_client_id = Handshake.draw_client_id()


func _ask_for_seat_back() -> void:
	var request := Request.new()
	request.address = session.address
	request.needs_certificate = _request.needs_certificate
	request.connect_timeout = session.keep_alive.give_up_time(session.handshake.timeout) - clock.now
	request.enter = Enter.new(Enter.Intent.RETURN, ticket.game, ticket.version, ticket.room)
	request.enter.number = Enter.SAME_CLIENT
	request.enter.ticket = ticket
	_attempts = JoinAttempts.new(clock.now, request)
	outbox = Outbox.new()


func _end(reason: Failure) -> void:
	outcome = reason
	_events.push(Event.new(Event.Kind.CLOSED, reason))
