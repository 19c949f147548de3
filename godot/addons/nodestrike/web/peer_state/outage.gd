extends RefCounted
## When to try again for a room that was lost with its server, and when to give up.

const Codes := preload("../codes.gd")
const Failure := preload("../failure.gd")

## In seconds. The pause is drawn from this to twice this, so that players do not all come at once.
const PAUSE := 0.4
const ATTEMPT_TIMEOUT := 5.0

## A connection that ends so has lost its server, and was not sent away by it.
const SERVER_LOST: Array[int] = [
	Codes.REASON_SERVER_RESTARTED, Codes.REASON_SHUTTING_DOWN, Codes.REASON_TIMED_OUT
]
## After these too, a later attempt may fare better. A server that refuses a token would do so
## again.
const PASSING: Array[int] = [
	Codes.REASON_NO_ANSWER,
	Codes.REASON_UNKNOWN_HOST,
	Codes.REASON_RATE_LIMITED,
	Codes.REASON_OVER_SHARE,
	Codes.REASON_FULL,
	# A fleet needs a moment to give up the names of a server that has died.
	Codes.REASON_UNAVAILABLE,
	Codes.REASON_SENT_ON,
	# The host is not back yet, or an attempt whose answer was lost has left something behind.
	Codes.REASON_NO_SUCH_ROOM,
	Codes.REASON_ROOM_EXISTS,
	Codes.REASON_ID_TAKEN,
]

var _cause: Failure
var _give_up_at: float
## INF while an attempt is under way.
var _attempt_at: float
var _last_refusal: Failure


func _init(now: float, cause: Failure, patience: float) -> void:
	_cause = cause
	_give_up_at = now + patience
	_attempt_at = now


## Why it is to give up, or null if it goes on.
func reason_to_give_up(now: float) -> Failure:
	if _last_refusal and _last_refusal.code not in SERVER_LOST + PASSING:
		return _last_refusal
	if now < _give_up_at:
		return null
	return (
		_last_refusal if _last_refusal and _last_refusal.code != Codes.REASON_NO_ANSWER else _cause
	)


## Returns whether to make an attempt now.
func take_turn(now: float) -> bool:
	var is_due := now >= _attempt_at
	if is_due:
		_attempt_at = INF
	return is_due


## Returns whether the reason differs from the last attempt's.
func attempt_failed(now: float, refusal: Failure) -> bool:
	_attempt_at = now + PAUSE * randf_range(1, 2)
	var is_news := not _last_refusal or _last_refusal.describe() != refusal.describe()
	_last_refusal = refusal
	return is_news
