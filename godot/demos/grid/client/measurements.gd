extends Node
## Writes a game loop's events to the measurements CSV.

const GameLoop := preload("game_loop.gd")
const StateAges := preload("state_ages.gd")

const PREAMBLE := "# nodestrike-client-csv 1\nunix_ms,event,value\n"
const LATE_MSEC := 25.0
const FLUSH_MSEC := 500

var _file: FileAccess
var _game_loop: GameLoop
var _ages := StateAges.new()
var _rows := PREAMBLE
var _next_flush_msec := 0


func _init(file: FileAccess) -> void:
	_file = file


func _process(_delta: float) -> void:
	if Time.get_ticks_msec() >= _next_flush_msec:
		_next_flush_msec = Time.get_ticks_msec() + FLUSH_MSEC
		flush()


func _exit_tree() -> void:
	flush()


func watch(game_loop: GameLoop) -> void:
	_game_loop = game_loop
	game_loop.stepped.connect(_on_stepped)
	game_loop.client.joined.connect(_on_joined)
	game_loop.client.tick_received.connect(_on_tick_received)
	game_loop.client.left.connect(func(_reason: String) -> void: _record(0, "left"))
	game_loop.client.message_sent.connect(_record.bind("sent"))
	game_loop.client.invalid_received.connect(_record.bind("invalid"))
	game_loop.client.round_trip_measured.connect(_record_time.bind("rtt"))


## Writes whole rows only, so a client that is killed leaves a readable file.
func flush() -> void:
	_file.store_string(_rows)
	_file.flush()
	_rows = ""


func _on_joined(id: int) -> void:
	_ages = StateAges.new()
	_record(id, "joined")


func _on_stepped(late_msec: float) -> void:
	_ages.note_sent(_game_loop.last_step_usec, _game_loop.walker.cell, _game_loop.walker.goal)
	if late_msec > LATE_MSEC:
		_record_time(late_msec, "late")


func _on_tick_received(byte_count: int) -> void:
	var now := Time.get_ticks_usec()
	_record(byte_count, "tick")
	var own := _game_loop.client.get_player(_game_loop.client.id)
	var age := _ages.note_shown(now, own.cell, own.goal) if own != null else -1.0
	if age >= 0:
		_record_time(age, "state_age")


func _record(value: int, event: String) -> void:
	_rows += "%d,%s,%d\n" % [Time.get_unix_time_from_system() * 1000, event, value]


func _record_time(milliseconds: float, event: String) -> void:
	_rows += "%d,%s,%.3f\n" % [Time.get_unix_time_from_system() * 1000, event, milliseconds]
