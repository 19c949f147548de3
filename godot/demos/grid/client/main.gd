extends Node
## The game's entry point: it reads the flags, starts and ends game loops, and sets the exit code.

const HeadlessPacer := preload("headless_pacer.gd")
const Measurements := preload("measurements.gd")
const Options := preload("options.gd")
const PlayerLog := preload("player_log.gd")
const GameLoop := preload("game_loop.gd")
const Transports := preload("transports.gd")

# Loaded only with a window, so that a headless client never compiles the drawing code.
const SCREENS_PATH := "res://demos/grid/ui/screens.gd"

var _options := Options.new(OS.get_cmdline_user_args())
var _game_loop: GameLoop
var _measurements: Measurements
var _screens: Node
var _server := ""
var _has_joined := false
var _failure := ""
var _end_usec := INF


func _ready() -> void:
	if _options.problem:
		_quit(Options.Flags.EXIT_USAGE, _options.problem)
		return
	if _options.measurements_path and not _open_measurements(_options.measurements_path):
		return
	if DisplayServer.get_name() != "headless":
		_open_screens()
	_end_usec = Time.get_ticks_usec() + _options.duration * 1e6
	if _options.names_a_server or _screens == null:
		_play(_options.transport, _options.server)


func _process(_delta: float) -> void:
	if Time.get_ticks_usec() >= _end_usec:
		_finish()


func _notification(what: int) -> void:
	if what == NOTIFICATION_WM_CLOSE_REQUEST:
		_finish()


func _open_measurements(path: String) -> bool:
	# `--path` moves the engine into the project, but the user means the shell's directory.
	if path.is_relative_path() and OS.has_environment("PWD"):
		path = OS.get_environment("PWD").path_join(path)
	var file := FileAccess.open(path, FileAccess.WRITE)
	if file == null:
		var cause := error_string(FileAccess.get_open_error())
		_quit(1, "--measurements cannot write '%s': %s" % [path, cause])
		return false
	_measurements = Measurements.new(file)
	add_child(_measurements)
	return true


func _open_screens() -> void:
	_screens = (load(SCREENS_PATH) as GDScript).new(_options.transport, _options.server)
	_screens.connect(&"play_requested", _play)
	_screens.connect(&"leave_requested", _leave)
	add_child(_screens)


func _play(transport: String, server: String) -> void:
	_server = server
	var walker := GameLoop.Walker.new(_options.game_seed, _options.player)
	_game_loop = GameLoop.new(Transports.create(transport), walker)
	_game_loop.client.joined.connect(func(_id: int) -> void: _has_joined = true)
	_game_loop.client.failed.connect(_on_failed, CONNECT_DEFERRED)
	if _options.logs_players:
		_game_loop.add_child(PlayerLog.new(_game_loop.client))
	if _measurements != null:
		_measurements.watch(_game_loop)
	if _screens == null:
		_game_loop.add_child(HeadlessPacer.new(_game_loop, _end_usec))
	else:
		_screens.call(&"show_game", _game_loop, Transports.TITLES[transport], server)
	add_child(_game_loop)
	_game_loop.client.connect_to_server(server)


func _leave() -> void:
	if _game_loop != null:
		_game_loop.client.disconnect_from_server()
		_game_loop.queue_free()
		_game_loop = null


func _on_failed(_code: int, reason: String) -> void:
	if _game_loop == null:
		return
	_failure = reason
	if _screens != null:
		_leave()
		_screens.call(&"show_menu", reason)
	elif _has_joined:
		printerr("warning: %s; trying again" % reason)
		_game_loop.client.connect_to_server(_server)
	else:
		_finish()


func _finish() -> void:
	if _game_loop != null:
		_game_loop.client.disconnect_from_server()  # Not freed: the screens draw one more frame.
	if _has_joined or _server.is_empty():
		_quit(0, "")
	else:
		_quit(1, "never joined: " + (_failure if _failure else "no answer from %s" % _server))


func _quit(exit_code: int, reason: String) -> void:
	if reason:
		printerr("error: ", reason)
	set_process(false)
	get_tree().quit(exit_code)
