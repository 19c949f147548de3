extends RefCounted
## The peers that the engine has been told of, and the guests that are about to be.

const Failure := preload("../failure.gd")
const Incoming := preload("incoming.gd")
const Outgoing := preload("outgoing.gd")

var _remotes: Dictionary[int, Remote] = {}
## Guests that have their seats again, with their players. Each waits for a frame after its
## disconnection, in which the game can free the nodes that are named for its id.
var _returning: Dictionary[int, String] = {}


class Remote:
	var player: String
	var outgoing := Outgoing.new()
	var incoming := Incoming.new()
	## It has gone, or was sent away, and the engine has yet to hear.
	var is_leaving := false


func has(id: int) -> bool:
	return id in _remotes


func check(id: int) -> Failure:
	if has(id):
		return null
	return Failure.bad_argument("no peer with the id %d is connected to this one" % id)


## In order.
func ids() -> Array[int]:
	var all: Array[int] = _remotes.keys()
	all.sort()
	return all


func player_of(id: int) -> String:
	return _remotes[id].player if has(id) else ""


## Null for a peer that is unknown or leaving.
func staying(id: int) -> Remote:
	var remote: Remote = _remotes.get(id)
	return remote if remote and not remote.is_leaving else null


## Everyone who has a seat, and is to keep it.
func players() -> Dictionary[int, String]:
	var seated: Dictionary[int, String] = _returning.duplicate()
	for id in _remotes:
		if staying(id):
			seated[id] = _remotes[id].player
	return seated


func add(id: int, player: String) -> void:
	_remotes[id] = Remote.new()
	_remotes[id].player = player


func expect_return(id: int, player: String) -> void:
	_returning[id] = player


## The returning guests whose disconnection the engine has heard of.
func take_returned() -> Dictionary[int, String]:
	var returned: Dictionary[int, String] = {}
	for id: int in _returning.keys():
		if not has(id):
			returned[id] = _returning[id]
			_returning.erase(id)
	return returned


## Returns whether the engine is to be told, and was not to be before.
func part_from(id: int) -> bool:
	_returning.erase(id)
	var remote := staying(id)
	if remote:
		remote.is_leaving = true
	return remote != null


func part_from_all() -> void:
	_returning.clear()
	for id in _remotes:
		_remotes[id].is_leaving = true


## Forgets a peer that is leaving. Returns whether there was one.
func remove(id: int) -> bool:
	return not staying(id) and _remotes.erase(id)
