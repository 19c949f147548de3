extends Node
## Joins the seating to an ENet host: RPCs in, replies and TICKs out.

const Options := preload("options.gd")
const RpcEncoder := preload("rpc_encoder.gd")
const Seating := preload("seating.gd")
const TickSchedule := preload("tick_schedule.gd")
const Wire := preload("../enet/wire.gd")

# The channel and flags that ENetMultiplayerPeer gives an unreliable RPC.
const UNRELIABLE_CHANNEL := 1
const UNRELIABLE_FLAGS := ENetPacketPeer.FLAG_UNSEQUENCED | ENetPacketPeer.FLAG_UNRELIABLE_FRAGMENT
const DATAGRAMS_PER_POLL := 256
const RECEIVE_BUDGET_USEC := 10_000
const SWEEP_USEC := 250_000
# A longer gap between frames is the server's pause, not its clients' silence.
const LONGEST_FRAME_USEC := 250_000

var _peer := ENetMultiplayerPeer.new()
var _wire := Wire.new()
var _encoder := RpcEncoder.new()
var _seating: Seating
var _schedule: TickSchedule
var _max_clients: int
var _audiences: Array[Audience] = []
var _peers_changed := false
var _last_frame_usec := 0
var _awake_usec := 0
var _next_sweep_usec := 0


## The connections of one room, looked up again only after its seats change.
class Audience:
	var peers: Array[ENetPacketPeer] = []
	var is_stale := true


func _init(options: Options) -> void:
	_max_clients = options.max_clients
	_schedule = TickSchedule.new(options.tick_hz)
	_seating = Seating.new(options.room_size, roundi(options.timeout * 1e6))
	_seating.replied.connect(_reply)
	_seating.room_changed.connect(_on_room_changed)
	_wire.up_received.connect(_on_up_received)
	_wire.api.peer_connected.connect(_on_peer_connected)
	_wire.api.peer_disconnected.connect(_on_peer_disconnected)
	var branch := Node.new()  # The encoder has an API too, and one may not nest in another.
	branch.add_child(_wire)
	add_child(branch)
	add_child(_encoder)


func _process(_delta: float) -> void:
	poll()


func _exit_tree() -> void:
	_peer.close()


## Binds to an IP address, or to "*" for all. Returns the port, or 0 if it cannot be had.
func listen(ip: String, port: int) -> int:
	_peer.set_bind_ip(ip)
	if _peer.create_server(port, _max_clients) != OK:
		return 0
	_wire.api.multiplayer_peer = _peer
	return _peer.host.get_local_port()


func poll() -> void:
	var now := Time.get_ticks_usec()
	_awake_usec += mini(now - _last_frame_usec, LONGEST_FRAME_USEC)
	_last_frame_usec = now
	if _peer.get_connection_status() != MultiplayerPeer.CONNECTION_CONNECTED:
		return
	_receive()
	var room := _schedule.take_due_room(now)
	while room >= 0:
		_send_tick(room)
		_receive()  # The socket's buffer is small, and filled while that room was sent.
		room = _schedule.take_due_room(now)
	if _awake_usec >= _next_sweep_usec:
		_next_sweep_usec = _awake_usec + SWEEP_USEC
		_seating.evict_silent(_awake_usec)


## Empties the socket. One poll stops reading at its limit, or when a peer comes or goes.
func _receive() -> void:
	var deadline := Time.get_ticks_usec() + RECEIVE_BUDGET_USEC
	while Time.get_ticks_usec() < deadline:
		_peers_changed = false
		_wire.api.poll()
		var datagrams := _peer.host.pop_statistic(ENetConnection.HOST_TOTAL_RECEIVED_PACKETS)
		if datagrams < DATAGRAMS_PER_POLL and not _peers_changed:
			return


func _send_tick(room_index: int) -> void:
	var room := _seating.rooms[room_index]
	if room.seats.is_empty():
		return
	var audience := _audiences[room_index]
	if audience.is_stale:
		audience.is_stale = false
		audience.peers.clear()
		for seat in room.seats:
			audience.peers.append(_peer.get_peer(seat.peer_id))
	var packet := _encoder.encode_down(room.tick)
	for peer in audience.peers:
		if peer.get_state() == ENetPacketPeer.STATE_CONNECTED:
			peer.send(UNRELIABLE_CHANNEL, packet, UNRELIABLE_FLAGS)
	_peer.host.flush()


func _reply(peer_id: int, message: PackedByteArray) -> void:
	if _peer.get_peer(peer_id).get_state() == ENetPacketPeer.STATE_CONNECTED:
		_wire.down.rpc_id(peer_id, message)


func _on_up_received(message: PackedByteArray) -> void:
	_seating.handle(_awake_usec, _wire.api.get_remote_sender_id(), message)


func _on_peer_connected(peer_id: int) -> void:
	var peer := _peer.get_peer(peer_id)
	Wire.disable_throttle(peer)
	peer.ping_interval(Wire.ENET_PING_MSEC)
	_peers_changed = true


func _on_peer_disconnected(peer_id: int) -> void:
	_seating.remove(peer_id)
	_peers_changed = true


func _on_room_changed(room_index: int) -> void:
	if room_index == _audiences.size():
		_audiences.append(Audience.new())
		_schedule.add_room(Time.get_ticks_usec())
	_audiences[room_index].is_stale = true
