extends Node
## The entry point: it reads the command line, checks for the extension, and starts the flight.

const EXIT_USAGE := 2
# Not preloaded, because it compiles only once the extension's classes exist.
const FLIGHT_PATH := "res://flight.gd"


func _ready() -> void:
	var words := " ".join(OS.get_cmdline_user_args()).replace("=", " ").split(" ", false)
	if not words.is_empty() and (words.size() != 2 or words[0] != "--server"):
		_quit(EXIT_USAGE, "the only flag is --server HOST:PORT")
	elif not ClassDB.class_exists(&"ShipsClient"):
		_quit(1, "cannot load the demo's library; run `cargo build -p ships-godot`")
	else:
		var flight: Node = (load(FLIGHT_PATH) as GDScript).new()
		add_child(flight)
		flight.call(&"join", words[1] if words else "localhost:7777")


func _quit(exit_code: int, reason: String) -> void:
	printerr("error: ", reason)
	get_tree().quit(exit_code)
