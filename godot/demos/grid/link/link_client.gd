extends "res://addons/nodestrike/classic_client.gd"
## The classic client with its messages carried by Link, to the server's `positions` game.
##
## It reaches the addon's NodeStrikeClient only by name, so that the project compiles without it.

const Library := preload("../../common/library.gd")

const NO_EXTENSION := "Link needs the addon's library; run godot/build-extension, and start again"

const CLASS := &"NodeStrikeClient"
const GAME := "positions"
const VERSION := "1"
const ROOM := "lobby"
const CHANNEL := 0

var _link: Node
var _is_in_room := false
var _inbox: Array[PackedByteArray] = []
var _end_code := 0
var _end_reason := ""


func _init() -> void:
	if not Library.load_if_built():
		return
	_link = ClassDB.instantiate(CLASS)
	# The node also polls itself, so its news waits for our own poll.
	_link.connect(&"joined", func(_member: int, _room: String) -> void: _is_in_room = true)
	_link.connect(&"message_received", _on_message_received)
	_link.connect(&"failed", _on_ended)
	_link.connect(&"closed", _on_ended)
	add_child(_link)


func connect_to_server(address: String) -> void:
	if _link == null:
		_fail(Failure.BAD_ADDRESS, NO_EXTENSION)
	else:
		super(address)


func _link_open(ip: String, port: int) -> Error:
	var address := Address.new()
	address.host = ip
	address.port = port
	return _link.call(&"connect_to_server", str(address), GAME, VERSION, ROOM)


func _link_send(message: PackedByteArray) -> bool:
	if not _is_in_room:
		return false
	# A newer STATE makes an older one useless, but must not take a ping's place.
	var delivery := "DELIVERY_UNRELIABLE" if message[0] == Up.JOIN else "DELIVERY_NEWEST_ONLY"
	return _link.call(&"send", CHANNEL, message, _constant(delivery)) == OK


func _link_poll() -> void:
	_link.call(&"poll")
	while not _inbox.is_empty():
		_handle_message(_inbox.pop_front())
	if _end_reason and status == Status.SEATED:
		_restart(_end_reason)
	elif _end_reason:
		var code := (
			Failure.SERVER_FULL if _end_code == _constant("REASON_FULL") else Failure.NO_ANSWER
		)
		_fail(code, "cannot join %s: %s" % [_server, _end_reason])


func _link_close() -> void:
	if _link != null:
		_link.call(&"close")
	_is_in_room = false
	_inbox.clear()
	_end_reason = ""


func _on_message_received(_channel: int, message: PackedByteArray) -> void:
	_inbox.append(message)


func _on_ended(code: int, reason: String) -> void:
	_is_in_room = false
	_end_code = code
	_end_reason = reason


func _constant(constant_name: StringName) -> int:
	return ClassDB.class_get_integer_constant(CLASS, constant_name)
