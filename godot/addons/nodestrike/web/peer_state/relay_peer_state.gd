extends RefCounted
## A host-only relay room, seen as Godot sees an ENet server and its clients.
##
## It has no socket and no engine: events go in, and commands, notices and packets come out. Guests
## reach each other through the host's SceneMultiplayer, which admits only those that authenticate.

const Absences := preload("absences.gd")
const Codes := preload("../codes.gd")
const Command := preload("../relay/command.gd")
const Admission := preload("admission.gd")
const Event := preload("../event.gd")
const Failure := preload("../failure.gd")
const HostChange := preload("../relay/host_change.gd")
const Inbox := preload("inbox.gd")
const Notices := preload("notices.gd")
const Packet := preload("packet.gd")
const Protocol := preload("../wire/protocol.gd")
const Roster := preload("roster.gd")
const RoundTrips := preload("round_trips.gd")

const HOST := Protocol.HOST

var id: int
## Empty until the room has taken it.
var room := ""
## Whether the engine takes it for connected. It stays so through a fresh start and a change of
## host.
var is_playing: bool
var commands: Array[Command] = []
var inbox := Inbox.new()
var roster := Roster.new()
var admission := Admission.new(false)
var absences := Absences.new()
var round_trips := RoundTrips.new()
var notices := Notices.new()

## Whether this process spawned the match's nodes. A host that is back after a crash did not.
var _runs_match: bool
var _has_ended := false


func _init(own_id: int) -> void:
	id = own_id
	is_playing = id == HOST
	_runs_match = id == HOST


func start_poll(now: float, is_new_frame: bool) -> void:
	notices.start_poll(is_new_frame)
	admission.advance(now)
	if id == HOST and round_trips.take_turn_to_ask(now):
		commands.append(Command.new(Command.Kind.ASK_ROUND_TRIPS))
	if is_new_frame:
		var returned := roster.take_returned()
		for guest in returned:
			_greet(guest, returned[guest])


## Null if there is none.
func next_notice() -> Notices.Notice:
	var notice := notices.pop()
	while notice and notice.kind == Notices.Kind.DISCONNECTED and not roster.remove(notice.detail):
		notice = notices.pop()
	if notice and notice.kind == Notices.Kind.HOST_CHANGED:
		_take_role(notice.detail)
	return notice


## Whether `handle` may be called.
func is_ready_for_event() -> bool:
	return notices.is_empty() and not inbox.is_full() and not _has_ended


func handle(event: Event) -> void:
	match event.kind:
		Event.Kind.MESSAGE:
			_receive(event)
		Event.Kind.TICKET:
			notices.push_signal(&"ticket_issued", [event.text])
		Event.Kind.JOINED when room.is_empty():
			_sit_down(event)
		Event.Kind.JOINED:
			_rejoin(event.member)
		Event.Kind.AWAY:
			notices.push_signal(&"interrupted")
		Event.Kind.BACK:
			notices.push_signal(&"resumed", [false])
		Event.Kind.FRESH_START:
			_start_afresh()
		Event.Kind.MEMBER_JOINED when id == HOST:
			_receive_guest(event.member, event.text, event.is_return)
		Event.Kind.MEMBER_LEFT when id == HOST:
			_part_from(event.member, event.is_return)
		Event.Kind.MEMBER_AWAY:
			absences.set_presence(event.member, Absences.Presence.AWAY)
		Event.Kind.MEMBER_BACK:
			absences.set_presence(event.member, Absences.Presence.BACK)
		Event.Kind.HOST_CHANGED:
			_change_host(event.detail)
		Event.Kind.THROTTLED:
			notices.push(Notices.Kind.THROTTLED, event.detail)
		Event.Kind.RETIRING:
			notices.push_signal(&"retiring", [event.detail])
		Event.Kind.ROUND_TRIPS:
			round_trips.latest = event.detail
		Event.Kind.CLOSED:
			var failure: Failure = event.detail
			# The host turned it away before the relay had heard of the lock.
			var was_locked_out := failure.code == Codes.REASON_KICKED and not is_playing
			end(Failure.new(Codes.REASON_LOCKED) if was_locked_out else failure)


## For a peer that no host has taken, and that asks for a room again.
func forget_seat() -> void:
	room = ""
	absences = Absences.new()


## The engine hears of it at the next poll, having seen that it was connected and read what came
## before.
func end(failure: Failure) -> void:
	_has_ended = true
	roster.part_from_all()
	notices.postpone(Notices.Kind.DISCONNECTED, HOST)
	notices.postpone(Notices.Kind.ENDED, failure)


## `target` is a peer's id, 0 for all, or minus an id for all but that one.
func send(target: int, channel: int, mode: int, bytes: PackedByteArray) -> Failure:
	if not is_playing:
		return Failure.not_connected()
	channel = maxi(channel, 0)
	var checks: Array[Failure] = [
		Failure.unless_within("the transfer channel", channel, 0, Packet.LAST_CHANNEL),
		Failure.unless_within("a packet's length", bytes.size(), 0, Packet.LONGEST),
		roster.check(absi(target)) if target != 0 else null,
	]
	var failure := Failure.first(checks)
	if failure:
		return failure
	for peer: int in [target] if target > 0 else Array(roster.ids()):
		var remote := roster.staying(peer)
		if remote and peer != -target:
			commands.append_array(remote.outgoing.split(peer, channel, mode, bytes))
	return null


## Nothing more is read from the peer. Unless forced, the next poll tells of its going.
func disconnect_peer(peer: int, is_forced: bool) -> Failure:
	if not roster.has(peer):
		return roster.check(peer)
	inbox.discard_from(peer)
	if peer == HOST:
		end(Failure.new(Codes.REASON_LEFT))
	else:
		_remove_guest(peer, Command.kick(peer))
	if is_forced:
		roster.remove(peer)
	return null


## As `disconnect_peer`, and the relay keeps the guest out. The caller is the host.
func ban(guest: int, reason: String) -> Failure:
	if not roster.has(guest):
		return roster.check(guest)
	inbox.discard_from(guest)
	if _remove_guest(guest, Command.ban(guest, reason)):
		return null
	return Failure.bad_argument("peer %d has left, or been disconnected" % guest)


func take_commands() -> Array[Command]:
	var taken := commands
	commands = []
	var lock := admission.take_lock_change() if id == HOST else null
	if lock:
		taken.push_front(lock)
	taken.append_array(absences.news)
	absences.news.clear()
	return taken


## A seat that is taken back has an id of its own. If that is the host's, a change of host follows.
func _sit_down(joined: Event) -> void:
	# A peer that would join or host learns only now that the room is its own.
	if id == HOST or (joined.member == HOST and not joined.is_return):
		_runs_match = true
		is_playing = true
		notices.push_signal(&"room_opened", [joined.text])
	id = joined.member
	room = joined.text


## The room is a new one, on a server that has restarted.
func _rejoin(member: int) -> void:
	if id == HOST:
		admission.reopen(roster.players())
		notices.push(Notices.Kind.SETTINGS_LOST)
	id = member
	_start_afresh()


func _start_afresh() -> void:
	_part_from_everyone(null)
	notices.push_signal(&"resumed", [true])


func _change_host(change: HostChange) -> void:
	if _runs_match and change.member == HOST:
		# It is still the host after its fresh start, and its nodes are newer than any state.
		admission.start_afresh()
		notices.push(Notices.Kind.SETTINGS_LOST)
	elif not is_playing and change.member != HOST:
		# A guest that no host has taken yet just goes on connecting.
		id = change.member
		absences = Absences.new()
	else:
		_part_from_everyone(change)
		notices.push(Notices.Kind.HOST_CHANGED, change)


func _part_from_everyone(change: HostChange) -> void:
	if inbox.size() > 0:
		notices.push(Notices.Kind.WAIT_FOR_POLL)
	if change:
		notices.push_signal(&"host_changing", [change.successor, change.former_host, change.state])
	if id != HOST:
		notices.push(Notices.Kind.OTHER_GUESTS_DISCONNECTED)
	roster.part_from_all()
	for peer in roster.ids():
		notices.push(Notices.Kind.DISCONNECTED, peer)
	absences = Absences.new()
	notices.push(Notices.Kind.RESET, _runs_match and change != null)
	notices.push(Notices.Kind.WAIT_FOR_FRAME)


func _take_role(change: HostChange) -> void:
	id = change.member
	_runs_match = id == HOST
	is_playing = true
	admission = Admission.new(change.settings != null and change.settings.is_locked)


func _receive_guest(guest: int, player: String, is_return: bool) -> void:
	var is_id_free := is_return or not roster.has(guest)
	if not (is_id_free and admission.admits(guest, player, is_return)):
		commands.append(admission.send_away(guest, Command.kick(guest)))
	elif is_return:
		roster.expect_return(guest, player)
	else:
		_greet(guest, player)


## An empty message on channel 0 is the host's welcome.
func _greet(guest: int, player: String) -> void:
	commands.append(Command.message(guest, 0))
	roster.add(guest, player)
	notices.push_signal(&"peer_connected", [guest])


func _receive(message: Event) -> void:
	# Whatever comes first from the host shows that it has taken this guest.
	if message.member == HOST and not roster.has(HOST):
		is_playing = true
		roster.add(HOST, "")
		notices.push_signal(&"peer_connected", [HOST])
	var remote := roster.staying(message.member)
	var is_sound := true
	if remote and message.channel == Absences.NEWS_CHANNEL:
		is_sound = absences.receive(message)
	elif remote and message.bytes:
		is_sound = remote.incoming.receive(message, inbox)
	if not is_sound and id == HOST:
		disconnect_peer(message.member, false)
	elif not is_sound:
		end(Failure.new(Codes.REASON_PROTOCOL_VIOLATION))


func _part_from(guest: int, will_return: bool) -> void:
	if not will_return:
		admission.seat_freed(guest)
	absences.set_presence(guest, Absences.Presence.GONE)
	if not roster.part_from(guest):
		return
	if inbox.has_any_from(guest):
		notices.postpone(Notices.Kind.DISCONNECTED, guest)
	else:
		notices.push(Notices.Kind.DISCONNECTED, guest)


## Returns whether the guest was still there.
func _remove_guest(guest: int, removal: Command) -> bool:
	var was_there := roster.part_from(guest)
	if was_there:
		absences.set_presence(guest, Absences.Presence.GONE)
		notices.postpone(Notices.Kind.DISCONNECTED, guest)
		commands.append(admission.send_away(guest, removal))
	return was_there
