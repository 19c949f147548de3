extends Node
## A small game on Godot's multiplayer, which notes the signals that it gets.
##
## Its host spawns a node for each guest, and has a synchronizer that is never spawned.

const PEER_SIGNALS := [
	"room_opened",
	"peer_away",
	"peer_back",
	"interrupted",
	"resumed",
	"host_changing",
	"host_changed",
	"failed",
]
const API_SIGNALS := [
	"connected_to_server",
	"connection_failed",
	"server_disconnected",
	"peer_connected",
	"peer_disconnected",
]

## Of either kind.
var peer = NodeStrikePeer.new()
var events: Array[String] = []
var ticket := ""
var state := PackedByteArray()
## The numbers that have come by `_count`.
var counted: Array[int] = []
## While this is set, each frame sends the next number to every other peer.
var is_counting := false
var sent_count := 0
## The host's, on every peer.
var weather := ""
var spawner := MultiplayerSpawner.new()
var avatars := Node.new()


func _ready() -> void:
	for event: String in PEER_SIGNALS:
		peer.connect(event, _note.bind(event))
	for event: String in API_SIGNALS:
		multiplayer.connect(event, _note.bind(event))
	peer.ticket_issued.connect(func(issued: String) -> void: ticket = issued)
	multiplayer.peer_connected.connect(_on_peer_connected)
	multiplayer.peer_disconnected.connect(_on_peer_disconnected)
	add_child(avatars, true)
	add_child(spawner, true)
	spawner.spawn_path = spawner.get_path_to(avatars)
	spawner.spawn_function = _make_avatar
	var synchronizer := MultiplayerSynchronizer.new()
	synchronizer.replication_config = SceneReplicationConfig.new()
	synchronizer.replication_config.add_property(".:weather")
	add_child(synchronizer, true)


func _process(_delta: float) -> void:
	if is_counting:
		_count.rpc(sent_count, PackedByteArray())
		sent_count += 1


func host(address: String, room: String, options := {}) -> void:
	set_options(options)
	peer.host_room(address, room)
	multiplayer.multiplayer_peer = peer


func join(address: String, room: String, options := {}) -> void:
	set_options(options)
	peer.join_room(address, room)
	multiplayer.multiplayer_peer = peer


func join_or_host(address: String, room: String, options := {}) -> void:
	set_options(options)
	peer.join_or_host_room(address, room)
	multiplayer.multiplayer_peer = peer


func quick_play(address: String, filter: Dictionary, options := {}) -> void:
	set_options(options)
	peer.quick_play(address, filter)
	multiplayer.multiplayer_peer = peer


func close_with_data_unsent_and_host(address: String, room: String) -> void:
	peer.simulate_network(100, 0, 0)
	send_bulk(12, 1_000_000)
	multiplayer.multiplayer_peer = null
	peer.close()
	forget_events()
	host(address, room)


func set_options(options: Dictionary) -> void:
	for key: String in options:
		peer.set(key, options[key])


func forget_events() -> void:
	events.clear()


## As a hidden tab does.
func stop_main_loop(seconds: float) -> void:
	OS.delay_msec(roundi(seconds * 1000))


func user_folder() -> String:
	return OS.get_user_data_dir()


func id() -> int:
	return peer.get_unique_id()


func avatar_ids() -> Array:
	var ids := avatars.get_children().map(func(node: Node) -> int: return node.name.to_int())
	ids.sort()
	return ids


func send_bulk(count: int, size: int) -> void:
	var padding := PackedByteArray()
	padding.resize(size)
	for number in count:
		_count.rpc(number, padding)


@rpc("any_peer", "reliable")
func _count(number: int, _padding: PackedByteArray) -> void:
	counted.append(number)


## The last argument is the signal's name. Only numbers and flags are noted with it.
func _note(...arguments: Array) -> void:
	var words := [arguments.pop_back()]
	for argument: Variant in arguments:
		if argument is PackedByteArray:
			state = argument
		elif argument is not String:
			words.append(argument)
	events.append(" ".join(words))


func _on_peer_connected(guest: int) -> void:
	if multiplayer.is_server():
		spawner.spawn(guest)


func _on_peer_disconnected(guest: int) -> void:
	if multiplayer.is_server():
		avatars.get_node(str(guest)).queue_free()


func _make_avatar(guest: int) -> Node:
	var avatar := Node.new()
	avatar.name = str(guest)
	return avatar
