extends RefCounted
## A connection's time, which stands nearly still while the game does not run.
##
## A hidden tab or a scene load stops the main loop. The server was not silent meanwhile, and the
## client just did not listen, so no timeout may count that time.

## The most that the time between two polls counts for, in seconds.
const LONGEST_COUNTED_GAP := 0.5

## In seconds.
var now := 0.0
## The real seconds between the last two polls.
var gap := 0.0

var _polled_at := real_time()


static func real_time() -> float:
	return Time.get_ticks_usec() / 1e6


## For the start of each poll.
func advance() -> void:
	var time := real_time()
	gap = time - _polled_at
	_polled_at = time
	now += minf(gap, LONGEST_COUNTED_GAP)
