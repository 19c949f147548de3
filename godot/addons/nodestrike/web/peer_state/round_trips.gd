extends RefCounted
## Each guest's round trip to the server, for a host.
##
## The relay tells them only when asked. So nothing is sent until the game first reads one, and from
## then on they are kept fresh.

## In seconds.
const ASK_INTERVAL := 1.0

## In milliseconds, by guest.
var latest: Dictionary[int, float] = {}

var _is_wanted := false
var _asked_at := -INF


## -1 if it is not known.
func read(guest: int) -> float:
	_is_wanted = true
	return latest.get(guest, -1.0)


## Returns whether to ask the relay now.
func take_turn_to_ask(now: float) -> bool:
	var is_due := _is_wanted and now >= _asked_at + ASK_INTERVAL
	if is_due:
		_asked_at = now
	return is_due
