extends Node
## The two RPCs that the ENet client and server share. Each carries one classic message.
##
## Godot numbers RPCs in alphabetical order, and the benchmark's bots rely on those numbers.

signal down_received(message: PackedByteArray)
signal up_received(message: PackedByteArray)
## The last moment at which an RPC can still be sent.
signal leaving

const DEFAULT_PORT := 7778
const NODE_NAME := "Wire"
## Both ends notice silence by themselves, so ENet's pings only have to clear away dead connections.
const ENET_PING_MSEC := 5000

## Polled by the owner, not by the tree, so that the owner decides when and how often.
var api := SceneMultiplayer.new()


func _init() -> void:
	name = NODE_NAME
	api.server_relay = false


func _enter_tree() -> void:
	# An API for the parent's branch alone makes the RPC path "Wire", wherever the parent is.
	get_tree().set_multiplayer(api, get_parent().get_path())
	get_tree().multiplayer_poll = false


func _exit_tree() -> void:
	leaving.emit()
	get_tree().set_multiplayer(null, get_parent().get_path())


## Stops ENet from dropping unreliable packets when the round trip wavers, in both directions.
static func disable_throttle(peer: ENetPacketPeer) -> void:
	const DEFAULT_INTERVAL_MSEC := 5000
	peer.throttle_configure(DEFAULT_INTERVAL_MSEC, ENetPacketPeer.PACKET_THROTTLE_SCALE, 0)


@rpc("authority", "call_remote", "unreliable")
func down(message: PackedByteArray) -> void:
	down_received.emit(message)


@rpc("any_peer", "call_remote", "unreliable")
func up(message: PackedByteArray) -> void:
	up_received.emit(message)
