class_name NodeStrike
extends "web/codes.gd"
## Makes the peer or the client that suits the export, so that one script serves them all.
##
## Where the addon's library is loaded they use UDP, and elsewhere WebSocket. A script that names a
## native class does not even parse without the library, so take the constants from here too.
## [codeblock]
## var peer := NodeStrike.create_peer()
## peer.join_or_host_room("", "lobby")  # on the server in the project's settings
## multiplayer.multiplayer_peer = peer
## [/codeblock]

const Codes := preload("web/codes.gd")

const _NATIVE_CLIENT := &"NodeStrikeClient"
const _NATIVE_PEER := &"NodeStrikePeer"


## Whether the addon's library is loaded.
static func has_library() -> bool:
	return ClassDB.class_exists(_NATIVE_PEER)


## The native peer, or without the library a [NodeStrikeWebPeer].
static func create_peer() -> MultiplayerPeer:
	return ClassDB.instantiate(_NATIVE_PEER) if has_library() else _load("web_peer.gd").new()


## The native client, or without the library a [NodeStrikeWebClient].
static func create_client() -> Node:
	return ClassDB.instantiate(_NATIVE_CLIENT) if has_library() else _load("web_client.gd").new()


## A game that has the library is spared the time that compiling the web classes takes.
static func _load(file: String) -> GDScript:
	var addon_folder := (Codes as GDScript).resource_path.get_base_dir().get_base_dir()
	return load(addon_folder.path_join(file))
