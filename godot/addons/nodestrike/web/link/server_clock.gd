extends RefCounted
## The client's estimate of the server's clock.

const Clock := preload("clock.gd")

## Readings come once a second. This many hardly drift, and one of them will have met no queue.
const MOST_READINGS := 8

## How far each reading was ahead of this machine's clock, in seconds.
var _leads: Array[float] = []


func record(microseconds: int) -> void:
	_leads.append(microseconds / 1e6 - Clock.real_time())
	if _leads.size() > MOST_READINGS:
		_leads.pop_front()


## In seconds, or -1 before any reading. The one that is furthest ahead was delayed least.
func estimate(least_round_trip: float) -> float:
	if _leads.is_empty():
		return -1.0
	return Clock.real_time() + _leads.max() + least_round_trip / 2
