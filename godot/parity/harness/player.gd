extends "witness.gd"
## One copy of the game, on a branch of the tree with a SceneMultiplayer of its own.

const Calls := preload("../game/calls.gd")
const Modes := preload("../game/modes.gd")
const Transport := preload("transport.gd")
const World := preload("../game/world.gd")

const STATUSES: Array[String] = ["disconnected", "connecting", "connected"]
const PING := "ping"
const PONG := "pong"

var api := SceneMultiplayer.new()
var calls := Calls.new()
var modes := Modes.new()
var world := World.new()
var peer: MultiplayerPeer
var pongs := 0

var _transport: Transport
var _status := MultiplayerPeer.CONNECTION_DISCONNECTED


func _init(player_name: String, transport: Transport) -> void:
	name = player_name
	_transport = transport
	peer = transport.new_peer(player_name)
	api.multiplayer_peer = null
	for event: String in ["connected_to_server", "connection_failed", "server_disconnected"]:
		api.connect(event, note.bind(event))
	for event: String in [
		"peer_connected", "peer_disconnected", "peer_authenticating", "peer_authentication_failed"
	]:
		api.connect(event, func(other: int) -> void: note("%s <%d>" % [event, other]))
	api.peer_packet.connect(_on_packet)


func _enter_tree() -> void:
	get_tree().set_multiplayer(api, get_path())


func _ready() -> void:
	for part: Node in [calls, modes, world]:
		add_child(part)


func _process(_delta: float) -> void:
	_note_status()


func _exit_tree() -> void:
	get_tree().set_multiplayer(null, get_path())


## A change of status is noted first, since a signal's handler would see the new one.
func note(event: String) -> void:
	_note_status()
	super(event)


func host(max_clients := 32) -> void:
	_start(_transport.host(peer, max_clients))


func join(through_port := _transport.port) -> void:
	_start(_transport.join(peer, through_port))


## Leaves as most games do, by letting go of the peer.
func drop_peer() -> void:
	api.multiplayer_peer = null
	peer = null


func is_online() -> bool:
	return api.has_multiplayer_peer() and _status == MultiplayerPeer.CONNECTION_CONNECTED


func ping() -> void:
	api.send_bytes(PING.to_utf8_buffer(), 1)


func _start(error: Error) -> void:
	if error != OK:
		note("cannot start: " + error_string(error))
		return
	api.multiplayer_peer = peer
	id = api.get_unique_id()
	_note_status()


func _note_status() -> void:
	var status := peer.get_connection_status() if peer else MultiplayerPeer.CONNECTION_DISCONNECTED
	if status != _status:
		_status = status
		note("is " + STATUSES[status])


func _on_packet(sender: int, bytes: PackedByteArray) -> void:
	match bytes.get_string_from_utf8():
		PING:
			api.send_bytes(PONG.to_utf8_buffer(), sender)
		PONG:
			pongs += 1
		var text:
			note_once("bytes '%s' from <%d>" % [text, sender])
