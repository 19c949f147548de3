extends RefCounted
## Whether the server is still there: the keep-alive, being away, and when to give up.

const Clock := preload("clock.gd")
const Sender := preload("sender.gd")

## In seconds.
const AWAY_AFTER := 2.0
const INTERVAL := 1.0

## For how many seconds the room holds the seat of a member that is away.
var hold := 0.0
var heard_at := 0.0
var is_away := false

## After a silence or a stop, what arrives is old until the packet with this number is acknowledged.
var _awaited_number := 0


## Whether an unreliable message that arrives now is worth delivering.
func is_current() -> bool:
	return _awaited_number == 0


func give_up_time(timeout: float) -> float:
	return heard_at + (maxf(timeout, AWAY_AFTER + hold) if hold > 0 else timeout)


func begin_poll(clock: Clock, sender: Sender, timeout: float) -> void:
	if clock.gap >= AWAY_AFTER:
		_awaited_number = sender.ping()
	# The clock falls behind in long frames, and the server counts the silence in real time.
	elif clock.gap >= Clock.LONGEST_COUNTED_GAP:
		sender.ping()
	elif clock.now - sender.asked_at >= minf(INTERVAL, timeout / 10):
		sender.ping()


func hear(now: float, acknowledged: int) -> void:
	heard_at = now
	if acknowledged >= _awaited_number:
		_awaited_number = 0
		is_away = false


func notice_silence(now: float, sender: Sender, timeout: float) -> void:
	if not is_away and now - heard_at >= minf(AWAY_AFTER, timeout):
		is_away = true
		_awaited_number = sender.ping()
