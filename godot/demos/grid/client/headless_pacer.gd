extends Node
## Paces a game loop that has no window: few engine frames, and as few wake-ups as timing allows.
##
## No transport can wait on its socket with a timeout, so all are polled on this schedule.
## Wake-ups are most of a client's cost, so it sleeps through the gap between two TICKs.

const GameLoop := preload("game_loop.gd")

const FRAME_USEC := 250_000
const TICK_NAP_USEC := 4000
const SHORTEST_NAP_USEC := 20
# While a ping is out, a nap is this share of its wait so far, which bounds the relative error.
const PING_NAP_SHARE := 0.05
# The next TICK is looked for once this share of the last gap between two TICKs has passed.
const QUIET_SHARE := 0.8

var _game_loop: GameLoop
var _end_usec: float
var _last_tick_usec := 0
var _quiet_until_usec := 0


func _init(game_loop: GameLoop, end_usec: float) -> void:
	_game_loop = game_loop
	_end_usec = end_usec
	game_loop.client.tick_received.connect(
		func(_bytes: int) -> void: note_tick(Time.get_ticks_usec())
	)


func _ready() -> void:
	OS.low_processor_usage_mode_sleep_usec = 0  # The engine's own sleep would be a blind spot.
	Engine.physics_ticks_per_second = 1


func _process(_delta: float) -> void:
	var client := _game_loop.client
	var frame_end := minf(Time.get_ticks_usec() + FRAME_USEC, _end_usec)
	while true:
		_game_loop.poll()
		var now := Time.get_ticks_usec()
		var ping_wait := client.get_ping_wait_usec()
		# An engine frame in the middle of a ping would be counted in the round trip.
		if now >= frame_end and (ping_wait < 0 or ping_wait > FRAME_USEC):
			return
		var is_seated := client.status == GameLoop.Client.Status.SEATED
		OS.delay_usec(nap_usec(now) if is_seated else TICK_NAP_USEC)


func note_tick(now_usec: int) -> void:
	var gap := mini(now_usec - _last_tick_usec, GameLoop.STEP_USEC)
	_last_tick_usec = now_usec
	_quiet_until_usec = now_usec + int(gap * QUIET_SHARE)


## How long a seated client sleeps before its next poll.
func nap_usec(now_usec: int) -> int:
	var nap := maxi(_quiet_until_usec - now_usec, TICK_NAP_USEC)
	var ping_wait := _game_loop.client.get_ping_wait_usec()
	if ping_wait >= 0:
		nap = mini(int(ping_wait * PING_NAP_SHARE), TICK_NAP_USEC)
	# A ping that waited for another wake-up would always meet the server beside a TICK or a STATE.
	var ping_due := _game_loop.client.get_ping_due_usec()
	if ping_due >= 0:
		nap = mini(nap, ping_due)
	return maxi(mini(nap, _game_loop.next_step_usec - now_usec), SHORTEST_NAP_USEC)
