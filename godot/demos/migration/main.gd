extends Node
## Joins the room, or opens it if there is none. Flags: --server ADDRESS, --room NAME, --name NAME.

@warning_ignore_start("unsafe_method_access", "unsafe_property_access")

const Arena := preload("arena.gd")
const Banner := preload("banner.gd")
const Factory := preload("res://addons/nodestrike/nodestrike.gd")
const Library := preload("../common/library.gd")

var peer: MultiplayerPeer

var _server := _flag("--server", "localhost:7777")
var _room := _flag("--room", "coins")
var _name := _flag("--name", "player %d" % OS.get_process_id())

@onready var _arena: Arena = $Arena
@onready var _banner: Banner = $Banner


func _ready() -> void:
	Library.load_if_built()
	peer = Factory.create_peer()
	peer.game = "coins"
	peer.host_migration = true
	peer.host_grace = 1
	peer.restart_timeout = 60
	if _flag("--name", ""):
		_keep_ticket("user://%s.ticket" % _name.validate_filename())
	_arena.set_up(peer, _name)
	_banner.set_up(peer)
	if peer.join_or_host_room(_server, _room) == OK:
		multiplayer.multiplayer_peer = peer


func _unhandled_key_input(event: InputEvent) -> void:
	var key := event as InputEventKey
	if key.pressed and not key.echo and key.keycode == KEY_H:
		if multiplayer.is_server() and multiplayer.get_peers():
			_arena.save()
			peer.hand_over()


## With it, a copy that is started again under the same name has its seat and its score back.
func _keep_ticket(path: String) -> void:
	if FileAccess.file_exists(path):
		peer.ticket = FileAccess.get_file_as_string(path)
	peer.ticket_issued.connect(
		func(ticket: String) -> void:
			var file := FileAccess.open(path, FileAccess.WRITE)
			if file:
				file.store_string(ticket)
	)


static func _flag(flag: String, default: String) -> String:
	var arguments := OS.get_cmdline_user_args()
	var index := arguments.find(flag)
	return arguments[index + 1] if index >= 0 and index + 1 < arguments.size() else default
