extends Node
## Starts at the addon's lobby. Flags: --name NAME, --server ADDRESS, and --room NAME for no menu.

const Arena := preload("arena.gd")
const Flags := preload("../common/flags.gd")
const Library := preload("../common/library.gd")
const Lobby := preload("res://addons/nodestrike/lobby/lobby.gd")

## Small, so that three windows fit on a screen.
const WINDOW_SIZE := Vector2i(640, 400)

var flags := Flags.new(OS.get_cmdline_user_args())

@onready var lobby: Lobby = $Lobby
@onready var _arena: Arena = $Arena
@onready var _hint: Label = $Hint


func _init() -> void:
	Library.load_if_built()


func _ready() -> void:
	get_window().content_scale_size = WINDOW_SIZE
	get_window().size = WINDOW_SIZE
	lobby.server_address = flags.text("--server", "localhost:7777")
	lobby.profile = flags.text("--name", "")
	var room := flags.text("--room", "")
	if flags.finish():
		printerr("error: ", flags.finish())
		get_tree().quit(Flags.EXIT_USAGE)
		return
	@warning_ignore_start("unsafe_property_access")
	lobby.peer.game = "coins"
	lobby.peer.host_migration = true
	lobby.peer.host_grace = 1
	lobby.peer.restart_timeout = 60
	_arena.set_up(lobby.peer, lobby.profile if lobby.profile else "player %d" % OS.get_process_id())
	lobby.entered.connect(_arena.show.unbind(1))
	lobby.left.connect(_arena.clear.unbind(1))
	if room:
		lobby.join_or_host(room)


func _process(_delta: float) -> void:
	_hint.visible = _arena.visible
	_hint.text = "Arrow keys move."
	if multiplayer.is_server():
		_hint.text += " You are the host.\nPress H to hand over, or kill this window."


func _unhandled_key_input(event: InputEvent) -> void:
	var key := event as InputEventKey
	if key.pressed and not key.echo and key.keycode == KEY_H:
		if multiplayer.is_server() and multiplayer.get_peers():
			_arena.save()
			lobby.peer.call(&"hand_over")
