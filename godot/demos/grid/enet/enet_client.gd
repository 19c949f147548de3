extends "res://addons/nodestrike/classic_client.gd"
## The classic client with its messages carried by RPCs over ENet.
##
## Only the link differs, so joining, pinging and timing are the same code on every transport.

const Wire := preload("wire.gd")

var _wire := Wire.new()
var _peer := ENetMultiplayerPeer.new()
var _inbox: Array[PackedByteArray] = []


func _init() -> void:
	default_port = Wire.DEFAULT_PORT
	# Queued, because a handler may close the peer, which is unsafe in the middle of its poll.
	_wire.down_received.connect(func(message: PackedByteArray) -> void: _inbox.append(message))
	_wire.api.peer_connected.connect(
		func(peer_id: int) -> void: _peer.get_peer(peer_id).ping_interval(Wire.ENET_PING_MSEC)
	)
	add_child(_wire)
	# Children leave the tree first, and the goodbye needs the wire.
	_wire.leaving.connect(disconnect_from_server)


func _link_open(ip: String, port: int) -> Error:
	var error := _peer.create_client(ip, port)
	if error == OK:
		_wire.api.multiplayer_peer = _peer
	return error


func _link_send(message: PackedByteArray) -> bool:
	if _peer.get_connection_status() != MultiplayerPeer.CONNECTION_CONNECTED:
		return false
	# ENetMultiplayerPeer flushes every packet that it is given, so this leaves at once.
	return _wire.rpc_id(MultiplayerPeer.TARGET_PEER_SERVER, &"up", message) == OK


func _link_poll() -> void:
	_wire.api.poll()
	while not _inbox.is_empty():
		_handle_message(_inbox.pop_front())
	var is_closed := _peer.get_connection_status() == MultiplayerPeer.CONNECTION_DISCONNECTED
	if is_closed and status == Status.SEATED:
		_restart("the server closed the connection")


func _link_close() -> void:
	_peer.close()
	_wire.api.multiplayer_peer = null
	_inbox.clear()
