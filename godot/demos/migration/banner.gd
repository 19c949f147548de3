extends Label
## Says what the connection is doing.

@warning_ignore_start("unsafe_method_access", "unsafe_property_access")

var _peer: MultiplayerPeer


func set_up(peer: MultiplayerPeer) -> void:
	_peer = peer


func _process(_delta: float) -> void:
	if _peer.get_connection_status() == MultiplayerPeer.CONNECTION_DISCONNECTED:
		text = "The match is over: %s." % _peer.get_failure_reason()
	elif _peer.is_interrupted():
		text = "The server is silent. Waiting for it."
	elif _peer.is_peer_away(1):
		text = "The host is away. A guest will soon take over."
	elif multiplayer.is_server():
		text = "You are the host. Arrow keys move, and H hands over.\nOr close this window, or kill it."
	elif 1 in multiplayer.get_peers():
		text = "You are a guest. Arrow keys move."
	else:
		text = "Connecting."
