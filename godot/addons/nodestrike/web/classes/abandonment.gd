extends RefCounted
## Closes a peer that the game has taken away from `multiplayer` without closing it.
##
## Games that were written for ENet leave a match with `multiplayer_peer = null`, and often keep the
## peer in a variable. ENet's then times out, since nothing polls it. Ours would keep its seat.

const Scene := preload("scene.gd")

## In milliseconds. It is ENet's shortest timeout.
const PATIENCE := 5000
## A longer frame counts as this, so that a scene load or a hidden tab closes nothing.
const LONGEST_FRAME := 100

## The peer sets it at each poll.
var was_polled := true

var _peer: WeakRef
var _was_assigned := false
var _last_frame := Time.get_ticks_msec()
var _alone_for := 0


func _init(peer: MultiplayerPeer) -> void:
	_peer = weakref(peer)
	var tree := Engine.get_main_loop() as SceneTree
	if tree:
		tree.process_frame.connect(_review)


func _review() -> void:
	var peer: MultiplayerPeer = _peer.get_ref()
	var frame := mini(Time.get_ticks_msec() - _last_frame, LONGEST_FRAME)
	_last_frame = Time.get_ticks_msec()
	_was_assigned = _was_assigned or Scene.multiplayer_of(peer) != null
	var is_alone := not was_polled and _was_assigned and Scene.multiplayer_of(peer) == null
	was_polled = false
	_alone_for = _alone_for + frame if is_alone else 0
	if _alone_for >= PATIENCE:
		# Closing frees this object, so it must not happen inside this call.
		peer.close.call_deferred()
