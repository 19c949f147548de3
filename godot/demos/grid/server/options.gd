extends RefCounted
## The ENet server's command line.

const Flags := preload("../../common/flags.gd")

const ENET_PEER_LIMIT := 4095

var listen: String
var room_size: int
var tick_hz: int
var timeout: float
## 0 leaves the engine's own rate alone.
var frame_rate: int
var max_clients: int
## What is wrong with the command line, or an empty string.
var problem: String


func _init(arguments: PackedStringArray) -> void:
	var flags := Flags.new(arguments)
	listen = flags.address("--listen", "")
	room_size = flags.integer("--room-size", 128, 1, 255)
	tick_hz = flags.integer("--tick-hz", 20, 1, 1000)
	timeout = flags.seconds("--timeout", 5.0)
	frame_rate = flags.integer("--frame-rate", 0, 1, 10_000)
	max_clients = flags.integer("--max-clients", ENET_PEER_LIMIT, 1, ENET_PEER_LIMIT)
	problem = flags.finish()
