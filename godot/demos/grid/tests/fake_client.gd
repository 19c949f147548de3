extends "res://addons/nodestrike/classic_client.gd"
## The classic client with a clock that the test turns and a link that only records.

var clock_usec := 0
var open_error := OK
var opened: Array[String] = []
## Every message sent, in hex.
var sent: Array[String] = []
var events: Array[String] = []


func _init() -> void:
	joined.connect(func(new_id: int) -> void: events.append("joined %d" % new_id))
	left.connect(func(reason: String) -> void: events.append("left: " + reason))
	failed.connect(_on_failed)
	round_trip_measured.connect(func(msec: float) -> void: events.append("rtt %.1f" % msec))
	invalid_received.connect(func(size: int) -> void: events.append("invalid %d" % size))


func receive(hex: String) -> void:
	_handle_message(hex.replace(" ", "").hex_decode())
	poll()


func advance(msec: int) -> void:
	clock_usec += msec * 1000
	poll()


## Joins as player 7, and forgets the messages and events that took.
func take_seat() -> void:
	connect_to_server("127.0.0.1")
	receive("01 07")
	sent.clear()
	events.clear()


## Acts as if a name lookup had returned these addresses.
func resolve_to(ips: Array[String]) -> void:
	_server = parse_address("example")
	_start_joining(ips)


func _on_failed(code: Failure, reason: String) -> void:
	events.append("%s: %s" % [Failure.find_key(code), reason])


func _now_usec() -> int:
	return clock_usec


func _link_open(ip: String, port: int) -> Error:
	opened.append("%s %d" % [ip, port])
	return open_error


func _link_send(message: PackedByteArray) -> bool:
	sent.append(message.hex_encode())
	return true
