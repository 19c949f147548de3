extends Node
## Has the engine encode a `down` RPC into bytes, so that one encoding serves a whole room.
##
## `rpc_id` encodes again for every peer, and then flushes the host, which walks every peer slot.
## Recording the engine's own output avoids both without depending on its private framing.

const Wire := preload("../enet/wire.gd")

var _wire := Wire.new()
var _recorder := Recorder.new()


## A server whose one client is imaginary, and which keeps the last packet for it.
class Recorder:
	extends MultiplayerPeerExtension

	const CLIENT_ID := 2

	var last_packet: PackedByteArray

	func _put_packet_script(packet: PackedByteArray) -> Error:
		last_packet = packet
		return OK

	func _get_connection_status() -> ConnectionStatus:
		return CONNECTION_CONNECTED

	func _get_unique_id() -> int:
		return TARGET_PEER_SERVER

	func _set_target_peer(_peer_id: int) -> void:
		pass

	func _set_transfer_channel(_channel: int) -> void:
		pass

	func _set_transfer_mode(_mode: TransferMode) -> void:
		pass


func _ready() -> void:
	add_child(_wire)
	_wire.api.multiplayer_peer = _recorder
	_recorder.peer_connected.emit(Recorder.CLIENT_ID)


## The packet names the node by its path, so any client can read it.
func encode_down(message: PackedByteArray) -> PackedByteArray:
	_wire.down.rpc_id(Recorder.CLIENT_ID, message)
	return _recorder.last_packet
