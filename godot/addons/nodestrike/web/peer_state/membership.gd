extends RefCounted
## A peer's time in one room: its state, the connection that feeds it, and new ones after a server's
## restart.
##
## While the server is lost, the state is left as it was and what it sends goes nowhere. Once the
## room is there again, it starts afresh.

const Access := preload("../classes/access.gd")
const Clock := preload("../link/clock.gd")
const Codes := preload("../codes.gd")
const Command := preload("../relay/command.gd")
const Dialer := preload("../classes/dialer.gd")
const Enter := preload("../wire/enter.gd")
const Event := preload("../event.gd")
const Failure := preload("../failure.gd")
const HostChange := preload("../relay/host_change.gd")
const HostTicket := preload("../connection/host_ticket.gd")
const Names := preload("../wire/names.gd")
const Notices := preload("notices.gd")
const Outage := preload("outage.gd")
const RelayPeerState := preload("relay_peer_state.gd")
const RelayDialect := preload("../relay/dialect.gd")
const Request := preload("../link/request.gd")
const RoomSearch := preload("room_search.gd")
const RoomSettings := preload("../relay/room_settings.gd")

const HOST := RelayPeerState.HOST

var peer_state: RelayPeerState
## Of these, a guest uses only the password.
var settings: RoomSettings
## A copy of the peer's, which gets each new ticket and token.
var access: Access
## In seconds. With 0, the peer ends with its server.
var restart_timeout := 0.0

var _dialer: Dialer
var _address: String
var _version: String
var _clock := Clock.new()
var _state: Command
## Those that the relay has been told may succeed this host.
var _approved: Array[int] = []
## Null once the peer is connected.
var _search: RoomSearch
var _outage: Outage


func _init(dialer: Dialer, address: String, version: String) -> void:
	_dialer = dialer
	_address = address
	_version = version
	access = dialer.access.copy()


## `id` is 1 if the peer means to host. Otherwise it is the id that the peer would have as a guest.
func start(search: RoomSearch, id: int) -> Failure:
	peer_state = RelayPeerState.new(id)
	_search = search
	search.stop_waiting = access.wait_for(search.room())
	# A game that gives a ticket wants that seat back, and not a new room under the old name.
	if Names.trim(access.ticket).is_empty():
		search.reclaim(search.room(), _new_host_ticket())
	var failure := _dial_for_search()
	if not failure and id == HOST:
		_send_late_label()
		flush()
	return failure


func start_poll(is_new_frame: bool) -> void:
	_clock.advance()
	peer_state.start_poll(_clock.now, is_new_frame)
	if _outage and _outage.reason_to_give_up(_clock.now):
		peer_state.end(_outage.reason_to_give_up(_clock.now))
		_outage = null
	elif _outage and _outage.take_turn(_clock.now):
		_try_to_rejoin()
	flush()
	if _dialer.connection:
		_dialer.connection.poll()


## Null if there is none.
func next_notice() -> Notices.Notice:
	var notice := peer_state.next_notice()
	while not notice or notice.kind == Notices.Kind.SETTINGS_LOST:
		if notice:
			_send_settings()
		elif not _take_event():
			return null
		flush()
		notice = peer_state.next_notice()
	if notice.kind == Notices.Kind.HOST_CHANGED:
		_follow_change(notice.detail)
	return notice


## The engine carries on after a failed send, so a reliable packet with no room ends the connection.
func flush() -> void:
	for command in peer_state.take_commands():
		if _dialer.connection and not _outage and _dialer.connection.carry_out(command):
			_dialer.connection = null
			peer_state.end(Failure.new(Codes.REASON_TOO_SLOW))


func set_state(state: PackedByteArray) -> Failure:
	var failure := Failure.unless_within(
		"the state's length in bytes", state.size(), 0, Command.LONGEST_STATE
	)
	if not failure:
		_state = Command.new(Command.Kind.STATE, state.duplicate())
		peer_state.commands.append(_state)
	return failure


## Has the relay choose a successor among these guests alone. Approving the host itself starts that
## rule.
func approve_successors(guests: Array[int]) -> void:
	var approved: Array[int] = [HOST]
	approved.append_array(guests)
	if approved != _approved:
		for id in approved:
			if id not in _approved:
				peer_state.commands.append(Command.approve_successor(id))
		_approved = approved


## With 0, the server chooses.
func hand_over(successor: int) -> Failure:
	if not settings.migrates:
		return Failure.bad_argument("the room was opened without host_migration")
	if successor == 0 and peer_state.roster.ids().is_empty():
		return Failure.bad_argument("the room has no guest")
	if successor != 0 and not peer_state.roster.has(successor):
		return peer_state.roster.check(successor)
	peer_state.commands.append(Command.hand_over(successor))
	return null


func _new_host_ticket() -> HostTicket:
	var address := access.choose_address(_address)
	return HostTicket.new(address.url if address else "", RelayDialect.GAME, _version)


func _dial_for_search() -> Failure:
	var request := _new_request(_search.intent(), _search.room())
	if request.enter.intent == Enter.Intent.QUICK_PLAY:
		request.enter.filter = _search.filter
	var failure := access.fill_in(request, _address)
	request.wait_for_room = maxf(_search.stop_waiting - _clock.now, 0)
	if not failure:
		_dial(request)
	return failure


func _try_to_rejoin() -> void:
	var request := _new_request(
		Enter.Intent.CREATE if peer_state.id == HOST else Enter.Intent.JOIN, peer_state.room
	)
	var failure := access.fill_in(request, _address)
	request.connect_timeout = minf(request.connect_timeout, Outage.ATTEMPT_TIMEOUT)
	request.wait_for_room = 0
	if failure:
		# The other options passed the same checks before. Only the token can be renewed.
		_outage.attempt_failed(_clock.now, Failure.new(Codes.REASON_BAD_TOKEN, failure.text))
	else:
		_dial(request)


func _new_request(intent: Enter.Intent, room: String) -> Request:
	var request := Request.new()
	request.enter = Enter.new(intent, RelayDialect.GAME, _version, room)
	# A room's creator gets the host's id, whichever it asks for.
	request.enter.number = 0 if intent == Enter.Intent.CREATE else peer_state.id
	if intent == Enter.Intent.JOIN:
		request.enter.payload = settings.encode_for_guest()
	else:
		request.enter.payload = settings.encode_for_host()
		request.enter.properties = settings.properties
	return request


## A guest needs a host's ticket too, since it may become the host.
func _dial(request: Request) -> void:
	_dialer.connection = null
	_dialer.connection = _dialer.open(request, RelayDialect.new(), _new_host_ticket())


func _send_late_label() -> void:
	if settings.is_label_late():
		peer_state.commands.append(Command.list(true, settings.label))


func _send_settings() -> void:
	_approved.clear()
	peer_state.commands.append(Command.password(settings.password))
	peer_state.commands.append(Command.size(settings.max_clients))
	peer_state.commands.append(Command.properties(settings.properties))
	peer_state.commands.append(Command.list(settings.is_public, settings.label))
	if _state:
		peer_state.commands.append(_state)


func _follow_change(change: HostChange) -> void:
	_approved.clear()
	_state = null
	if change.settings:
		_state = Command.new(Command.Kind.STATE, change.state.duplicate())
		settings = change.settings.copy()
		# Its ticket or token has brought it back to the host's seat, in a room without migration.
		if _search and _search.takes_either_role() and not settings.migrates:
			peer_state.notices.push_signal(&"room_opened", [peer_state.room])
	_search = null


## Returns whether there was one to take.
func _take_event() -> bool:
	var was_interrupted := _dialer.is_interrupted
	var event := _dialer.next_event() if peer_state.is_ready_for_event() else null
	if not event:
		return false
	if peer_state.is_playing:
		_search = null
	if _search and _ask_again(event):
		return true
	match event.kind:
		Event.Kind.CLOSED when _outlasts(event.detail, was_interrupted):
			return true
		Event.Kind.TICKET:
			access.ticket = event.text
		Event.Kind.JOINED:
			_outage = null
			if _search and event.member == HOST and not event.is_return:
				_send_late_label()
	peer_state.handle(event)
	return true


## Returns whether the event has made the search go on, with a new connection.
func _ask_again(event: Event) -> bool:
	var goes_on := false
	if event.kind == Event.Kind.CLOSED:
		var failure: Failure = event.detail
		goes_on = _search.retry(_clock.now, failure.code)
	elif event.kind == Event.Kind.JOINED and event.member != HOST and not event.is_return:
		# Quick play learns only now which room it has.
		goes_on = _search.reclaim(event.text, _new_host_ticket())
	if not goes_on:
		return false
	peer_state.forget_seat()
	# It was for the seat that has just been lost or given up.
	access.ticket = ""
	return _dial_for_search() == null


## Returns whether the peer goes on after its connection has ended so, to wait for the server.
func _outlasts(failure: Failure, was_interrupted: bool) -> bool:
	if _outage:
		if _outage.attempt_failed(_clock.now, failure):
			peer_state.notices.push(Notices.Kind.RETRYING, failure)
		return true
	if restart_timeout == 0 or peer_state.room.is_empty() or failure.code not in Outage.SERVER_LOST:
		return false
	_outage = Outage.new(_clock.now, failure, restart_timeout)
	_search = null
	_dialer.is_interrupted = true
	peer_state.notices.push(Notices.Kind.RETRYING, failure)
	if not was_interrupted:
		peer_state.handle(Event.new(Event.Kind.AWAY))
	return true
