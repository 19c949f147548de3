extends SceneTree
## Runs one player for `remote_player.gd`, and prints what it sees. Its orders come as RPCs.

const ErrorLog := preload("error_log.gd")
const Player := preload("player.gd")
const Transport := preload("transport.gd")

var _player: Player
var _errors: ErrorLog
var _watcher := Thread.new()
var _is_quitting := false


func _initialize() -> void:
	var arguments := OS.get_cmdline_user_args()
	var transport := Transport.new(arguments[0], arguments[1], arguments[2])
	await process_frame
	_watcher.start(_end_with_the_suite)
	_player = Player.new(arguments[3], transport)
	_errors = ErrorLog.new(_player)
	OS.add_logger(_errors)
	root.add_child(_player)
	if _player.name == "host":
		_player.host()
		while not transport.is_open:
			await process_frame
		print("open\t", transport.port)
	else:
		_player.join()
	print("id\t", _player.id)
	OS.delay_msec(arguments[4].to_int() * 1000)
	process_frame.connect(_report)


func _finalize() -> void:
	OS.remove_logger(_errors)
	_is_quitting = true
	_watcher.wait_to_finish()


## Godot starts it in a session of its own, where Ctrl-C does not reach. `run` removes the project.
func _end_with_the_suite() -> void:
	while not _is_quitting:
		OS.delay_msec(200)
		if not FileAccess.file_exists("res://project.godot"):
			OS.kill(OS.get_process_id())


func _report() -> void:
	while _player.events:
		print("event\t", _player.events.pop_front())
