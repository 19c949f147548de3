extends RefCounted
## How a peer asks for its room, and when it asks again.
##
## A peer can be seated in a room that closes before its host has taken it. Most often that host was
## stopped in the editor, and its next run has just taken the name back. The engine has seen nothing
## yet, so the peer asks again.
##
## A peer that is willing to host may itself be that next run. As a guest it would wait for the dead
## host until the hold ran out, so if it finds that host's ticket, it first tries to take the name
## back.

const Codes := preload("../codes.gd")
const Enter := preload("../wire/enter.gd")
const Filter := preload("../wire/filter.gd")
const HostTicket := preload("../connection/host_ticket.gd")

const MOST_RETRIES := 4

## For quick play.
var filter := Filter.new()
## When it stops waiting for a room that is not open.
var stop_waiting := 0.0

var _intent: Enter.Intent
## Empty for quick play, and for a host that wants a join code.
var _room: String
## The room whose name it is trying to take back, in place of what the game asked for.
var _reclaiming := ""
var _has_tried_reclaiming := false
var _retries_left := MOST_RETRIES


func _init(wish: Enter.Intent, name: String) -> void:
	_intent = wish
	_room = name


## What to ask now.
func intent() -> Enter.Intent:
	return Enter.Intent.CREATE if _reclaiming else _intent


func room() -> String:
	return _reclaiming if _reclaiming else _room


## Whether the game lets the server choose the peer's role.
func takes_either_role() -> bool:
	return _intent in [Enter.Intent.JOIN_OR_CREATE, Enter.Intent.QUICK_PLAY]


## Turns to taking this room's name back, if that is worth a try. Returns whether it has.
func reclaim(name: String, tickets: HostTicket) -> bool:
	if not takes_either_role() or _has_tried_reclaiming or not tickets.left_behind(name):
		return false
	_reclaiming = name
	_has_tried_reclaiming = true
	return true


## For a connection that has ended before any host took the peer. Returns whether to ask again.
func retry(now: float, code: int) -> bool:
	var may_fare_better := false
	match code:
		# The room is alive after all, or this player's token cannot open it.
		Codes.REASON_ROOM_EXISTS, Codes.REASON_BAD_TOKEN:
			may_fare_better = _reclaiming != ""
			_reclaiming = ""
		Codes.REASON_ROOM_CLOSED:
			may_fare_better = (
				takes_either_role() or (_intent == Enter.Intent.JOIN and now < stop_waiting)
			)
		# A host sends away a guest that came just before the server heard of its lock.
		Codes.REASON_KICKED:
			may_fare_better = _intent == Enter.Intent.QUICK_PLAY
	if not may_fare_better or _retries_left == 0:
		return false
	_retries_left -= 1
	return true
