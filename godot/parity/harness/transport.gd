extends RefCounted
## Makes the peers. Nothing else in the suite acts differently on ENet and on NodeStrike.

const LossyProxy := preload("lossy_proxy.gd")
const LossyTcpProxy := preload("lossy_tcp_proxy.gd")

const LOOPBACK := "127.0.0.1"
## It is loaded only when it is needed, since that takes longer than most scenarios.
const WEB_PEER := "res://addons/nodestrike/web_peer.gd"

var is_enet: bool
## Where guests connect: the host's port on ENet, and one of the server's on NodeStrike.
var port: int
var room: String
## Whether a guest would find the host.
var is_open := false

var _kind: String
var _udp_port: int
var _web_port: int


## `ports` is the server's two, as `UDP,WEB`. On ENet the first is the host's, once that is known.
func _init(kind: String, ports: String, room_name: String) -> void:
	is_enet = kind == "enet"
	_kind = kind
	_udp_port = ports.get_slice(",", 0).to_int()
	_web_port = ports.get_slice(",", 1).to_int()
	port = _web_port if is_on_web("guest") else _udp_port
	room = room_name


## Whether the player of this name has a NodeStrikeWebPeer.
func is_on_web(player_name: String) -> bool:
	return _kind in ["web", "web_host" if player_name == "host" else "web_guests"]


func new_peer(player_name := "guest") -> MultiplayerPeer:
	if is_enet:
		return ENetMultiplayerPeer.new()
	var peer: MultiplayerPeer = (
		load(WEB_PEER).new() if is_on_web(player_name) else ClassDB.instantiate("NodeStrikePeer")
	)
	# With nothing connected, it would print each failure, of which ENet says nothing.
	peer.failed.connect(func(_code: int, _reason: String) -> void: pass)
	return peer


## Guests that join through its port lose this share of what they send and are sent.
func new_proxy(loss: float, random_seed: int) -> Node:
	if is_on_web("guest"):
		return LossyTcpProxy.new(port, loss, random_seed)
	return LossyProxy.new(port, loss, random_seed)


func host(peer: MultiplayerPeer, max_clients := 32) -> Error:
	is_open = is_enet
	if is_enet:
		peer.set_bind_ip(LOOPBACK)
		var error: Error = peer.create_server(0, max_clients)
		port = peer.host.get_local_port()
		return error
	if not peer.room_opened.is_connected(_on_room_opened):
		peer.room_opened.connect(_on_room_opened)
	var address := _address(peer, _web_port if peer.get_script() else _udp_port)
	return peer.host_room(address, room, max_clients)


func join(peer: MultiplayerPeer, through_port := port) -> Error:
	if is_enet:
		return peer.create_client(LOOPBACK, through_port)
	return peer.join_room(_address(peer, through_port), room)


## The arguments with which another process reaches the same room.
func arguments() -> PackedStringArray:
	return [_kind, "%d,%d" % [port if is_enet else _udp_port, _web_port], room]


## Only the web peer has a script.
func _address(peer: MultiplayerPeer, at_port: int) -> String:
	return "%s%s:%d" % ["ws://" if peer.get_script() else "", LOOPBACK, at_port]


func _on_room_opened(_name: String) -> void:
	is_open = true
