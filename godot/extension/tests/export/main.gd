extends Node
## One script for every export. Two copies greet each other, and quit.
## Its user arguments are the server's UDP address, its web address, and the room.


func _ready() -> void:
	var arguments := OS.get_cmdline_user_args()
	var peer := NodeStrike.create_peer()
	peer.web_address = arguments[1]
	peer.failed.connect(_on_failed)
	peer.room_opened.connect(func(room: String) -> void: print("hosting ", room))
	peer.join_or_host_room(arguments[0], arguments[2])
	multiplayer.multiplayer_peer = peer
	multiplayer.peer_connected.connect(_on_peer_connected)


@rpc("any_peer", "reliable")
func _greet(has_library: bool) -> void:
	print("greeted by a copy ", "with" if has_library else "without", " the library")
	get_tree().quit()


func _on_peer_connected(id: int) -> void:
	_greet.rpc_id(id, NodeStrike.has_library())


func _on_failed(code: int, reason: String) -> void:
	if code != NodeStrike.REASON_ROOM_CLOSED:
		print("failed: ", reason)
		get_tree().quit(1)
