extends "../connection/plain_dialect.gd"
## A client's side of the relay.

const Codes := preload("../codes.gd")
const Failure := preload("../failure.gd")
const Queue := preload("../queue.gd")
const View := preload("view.gd")
const Writer := preload("../wire/writer.gd")

const GAME := "relay"
## In the place of a recipient's route.
const COMMAND_HEADER := 1 << 31

var _view := View.new()
## Commands that wait for the server to have what was sent before them.
var _waiting := Queue.new()
## A game may set a state in every frame, so one at a time is on its way, and the latest waits here.
var _state: Command
var _state_mark := 0


class Waiting:
	var command: Command
	var mark: int


func _init() -> void:
	_view.asked_to_stand_by.connect(_on_asked_to_stand_by)


func member() -> int:
	return _view.member


func carry_out(command: Command) -> void:
	if _view.is_between_roles():
		return
	if command.kind == Command.Kind.STATE:
		_state = command
	elif command.follows_messages():
		# A successor must get the latest state.
		if command.kind == Command.Kind.HAND_OVER:
			_send_state()
		_send_after_messages(command)
	else:
		_send(command)


func send_waiting() -> void:
	if client.outbox.has_reached(_state_mark):
		_send_state()
	while not _waiting.is_empty() and client.outbox.has_reached((_waiting.front() as Waiting).mark):
		_send((_waiting.pop() as Waiting).command)


func has_waiting() -> bool:
	return _state != null or not _waiting.is_empty()


func backlog() -> int:
	return client.backlog() + _view.backlog()


func next_event() -> Event:
	while _view.backlog() == 0 and client.backlog() > 0:
		var event := client.next_event()
		if event.kind == Event.Kind.FRESH_START:
			_forget_waiting()
		if event.kind == Event.Kind.CLOSED or not _view.is_overfull():
			_view.take(event)
		if _view.is_overfull():
			client.close(Failure.new(Codes.REASON_PROTOCOL_VIOLATION))
	return _view.next_event()


func _on_asked_to_stand_by(request: int) -> void:
	_forget_waiting()
	_send_after_messages(Command.ready(request))


func _forget_waiting() -> void:
	_waiting = Queue.new()
	_state = null
	_state_mark = 0


func _send_state() -> void:
	if _state:
		_send(_state)
		_state = null
		_state_mark = client.outbox.mark()


func _send_after_messages(command: Command) -> void:
	var waiting := Waiting.new()
	waiting.command = command
	waiting.mark = client.outbox.mark()
	_waiting.push(waiting)


func _send(command: Command) -> void:
	var to := Writer.new()
	if command.kind == Command.Kind.MESSAGE:
		to.u32(_view.route_to(command.member))
	else:
		to.u32(COMMAND_HEADER).u8(command.kind)
	client.send(command.channel, command.delivery, to.raw(command.body).out)
