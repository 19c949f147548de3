extends RefCounted
## Whom a client has heard of, and the messages that wait for news of their sender. A server decides
## both, so both have a cap. A member's route stands for it in a message's header.

const Event := preload("../event.gd")

const MOST_OTHERS := 1 << 16
const MOST_EARLY_BYTES := 16 << 20
## What an early message is charged beyond its length, so that empty ones are not free.
const OVERHEAD := 256

var _ids: Dictionary[int, int] = {}
var _routes: Dictionary[int, int] = {}
var _away_routes: Dictionary[int, bool] = {}
var _early: Dictionary[int, Array] = {}
var _early_bytes := 0


func routes() -> Array[int]:
	return _ids.keys()


## 0 for a route that it does not know.
func id_of(route: int) -> int:
	return _ids.get(route, 0)


## 0 for an id that it does not know.
func route_of(id: int) -> int:
	return _routes.get(id, 0)


func hold(route: int, message: Event) -> void:
	_early_bytes += message.bytes.size() + OVERHEAD
	if route not in _early:
		_early[route] = []
	_early[route].append(message)


## Gives the messages that were held for it.
func add(route: int, id: int) -> Array:
	remove(route)
	_ids[route] = id
	_routes[id] = route
	var held: Array = _early.get(route, [])
	_early.erase(route)
	for message: Event in held:
		_early_bytes -= message.bytes.size() + OVERHEAD
	return held


func remove(route: int) -> void:
	_routes.erase(id_of(route))
	_ids.erase(route)
	_away_routes.erase(route)


## Returns whether this is news.
func set_away(route: int, is_away: bool) -> bool:
	if route not in _ids or _away_routes.get(route, false) == is_away:
		return false
	_away_routes[route] = is_away
	return true


func is_overfull() -> bool:
	return _ids.size() > MOST_OTHERS or _early_bytes > MOST_EARLY_BYTES
