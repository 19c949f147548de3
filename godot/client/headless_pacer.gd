extends Node
## Paces a session that has no window: few engine frames, and cheap polls between them.
##
## Neither transport can wait on its socket with a timeout, so both are polled on this schedule.

const Session := preload("session.gd")

const FRAME_USEC := 100_000
const IDLE_NAP_USEC := 5000
const SHORTEST_NAP_USEC := 20
# While a ping is out, a nap is this share of its wait so far, which bounds the relative error.
const PING_NAP_SHARE := 0.05

var _session: Session


func _init(session: Session) -> void:
	_session = session


func _ready() -> void:
	OS.low_processor_usage_mode_sleep_usec = 0  # The engine's own sleep would be a blind spot.
	Engine.physics_ticks_per_second = 1


func _process(_delta: float) -> void:
	var frame_end := Time.get_ticks_usec() + FRAME_USEC
	while true:
		_session.poll()
		var now := Time.get_ticks_usec()
		var ping_wait := _session.client.get_ping_wait_usec()
		# An engine frame in the middle of a ping would be counted in the round trip.
		if now >= frame_end and (ping_wait < 0 or ping_wait > FRAME_USEC):
			return
		var is_seated := _session.client.status == Session.Client.Status.SEATED
		var until_step := _session.next_step_usec - now if is_seated else IDLE_NAP_USEC
		OS.delay_usec(nap_usec(ping_wait, until_step))


## How long to sleep before the next poll. [param ping_wait_usec] is -1 when no ping is out.
static func nap_usec(ping_wait_usec: int, until_step_usec: int) -> int:
	var nap := IDLE_NAP_USEC if ping_wait_usec < 0 else int(ping_wait_usec * PING_NAP_SHARE)
	return clampi(mini(nap, until_step_usec), SHORTEST_NAP_USEC, IDLE_NAP_USEC)
