extends Node
## Plays the game over one client, whichever transport it uses: 20 steps a second, each one sent.

## A step ran this many milliseconds behind its schedule, and its STATE has been sent.
signal stepped(late_msec: float)

const Client := preload("res://addons/nodestrike/classic_client.gd")
const Walker := preload("../game/walker.gd")

const STEP_USEC := 50_000
# After a longer stall the missed steps are dropped, not sent in one burst.
const LONGEST_CATCH_UP_USEC := 1_000_000
const PING_WATCH_USEC := 8000
const PING_NAP_USEC := 20

var client: Client
var walker: Walker
## Returns the direction of the next step. While it is not set, the bot plays.
var steering := Callable()
var next_step_usec := 0
## When the latest STATE was handed to the client.
var last_step_usec := 0


func _init(transport_client: Client, player_walker: Walker) -> void:
	client = transport_client
	walker = player_walker
	client.joined.connect(func(_id: int) -> void: next_step_usec = Time.get_ticks_usec())
	add_child(client)


func _ready() -> void:
	client.set_process(false)  # Polled from here, so that a step follows the freshest TICK.


func _process(_delta: float) -> void:
	poll()
	# Waiting for the next frame would add a whole frame to a short round trip.
	while client.get_ping_wait_usec() >= 0 and client.get_ping_wait_usec() < PING_WATCH_USEC:
		OS.delay_usec(PING_NAP_USEC)
		poll()


func poll() -> void:
	client.poll()
	step_until(Time.get_ticks_usec())


## Runs every step that is due. The game waits while the client has no seat.
func step_until(now_usec: int) -> void:
	while client.status == Client.Status.SEATED and next_step_usec <= now_usec:
		var late_usec := now_usec - next_step_usec
		if late_usec > LONGEST_CATCH_UP_USEC:
			next_step_usec += late_usec - late_usec % STEP_USEC
		next_step_usec += STEP_USEC
		if steering.is_valid():
			walker.step_by_hand(steering.call())
		else:
			walker.step_as_bot()
		last_step_usec = Time.get_ticks_usec()
		client.send_state(walker.cell, walker.goal)
		stepped.emit(late_usec / 1000.0)
