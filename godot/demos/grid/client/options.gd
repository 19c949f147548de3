extends RefCounted
## The game's command line.

const Flags := preload("../../common/flags.gd")
const Transports := preload("transports.gd")

var transport: String
var server: String
## Whether the command line chose where to play, so that the menu is skipped.
var names_a_server: bool
var game_seed: int
var player: int
## In seconds; infinite without the flag.
var duration: float
var measurements_path: String
var logs_players: bool
## What is wrong with the command line, or an empty string.
var problem: String


func _init(arguments: PackedStringArray) -> void:
	var flags := Flags.new(arguments)
	transport = flags.choice("--transport", "", Transports.TITLES.keys())
	server = flags.address("--server", "")
	game_seed = flags.integer("--seed", 1, 0, 0xffffffff)
	player = flags.integer("--player", 0, 0, 0x7fffffff)
	duration = flags.seconds("--duration", INF)
	measurements_path = flags.text("--measurements", "")
	logs_players = flags.switch("--log-players")
	problem = flags.finish()
	names_a_server = not (transport.is_empty() and server.is_empty())
	transport = transport if transport else Transports.DEFAULT
	server = server if server else "localhost"
