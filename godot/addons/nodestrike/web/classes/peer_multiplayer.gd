extends "peer_options.gd"
## What the engine asks of every MultiplayerPeer, and how the peer passes its notices on.

const Abandonment := preload("abandonment.gd")
const HostChange := preload("../relay/host_change.gd")
const Notices := preload("../peer_state/notices.gd")
const Outage := preload("../peer_state/outage.gd")
const Packet := preload("../peer_state/packet.gd")
const Scene := preload("scene.gd")

## A script that polls in a loop of its own lets no frame pass. This many milliseconds then count
## as a frame.
const _LONGEST_FRAME := 1000
const _RESTART_HINT := " Set restart_timeout, or raise it, to reopen it when the server is back."

var _target := 0
var _channel := 0
var _mode := TRANSFER_MODE_RELIABLE
var _is_refusing := false
var _last_frame := -1
var _last_frame_at := 0
var _abandonment: Abandonment


func _poll() -> void:
	# A handler may let go of the peer, which must outlast this call.
	var peer := self
	if not _membership:
		return
	if not _abandonment:
		_abandonment = Abandonment.new(peer)
	_abandonment.was_polled = true
	_approve_successors()
	_membership.start_poll(_has_frame_passed())
	if _announce_notices() and _membership and _membership.peer_state.absences.needs_review():
		_review_absences(Scene.multiplayer_of(peer))
		_announce_notices()


func _close() -> void:
	_dialer.close()
	_membership = null
	_abandonment = null
	_is_refusing = false
	_end_quick_play()


func _disconnect_peer(peer: int, is_forced: bool) -> void:
	var failure := (
		_membership.peer_state.disconnect_peer(peer, is_forced)
		if _membership
		else Failure.not_connected()
	)
	if _finish("disconnect a peer", failure) == OK and is_forced and peer == Membership.HOST:
		_close()


func _put_packet_script(bytes: PackedByteArray) -> Error:
	if not _membership:
		return _finish("send a packet", Failure.not_connected())
	return _finish("send a packet", _membership.peer_state.send(_target, _channel, _mode, bytes))


func _get_packet_script() -> PackedByteArray:
	return _membership.peer_state.inbox.pop().bytes if _next_packet() else PackedByteArray()


func _get_available_packet_count() -> int:
	return _membership.peer_state.inbox.size() if _membership else 0


func _get_packet_peer() -> int:
	var packet := _next_packet()
	return packet.sender if packet else Membership.HOST


func _get_packet_channel() -> int:
	var packet := _next_packet()
	return packet.channel if packet else 0


func _get_packet_mode() -> TransferMode:
	var packet := _next_packet()
	return packet.mode if packet else TRANSFER_MODE_RELIABLE


func _get_max_packet_size() -> int:
	return Packet.LONGEST


func _set_target_peer(peer: int) -> void:
	_target = peer


func _set_transfer_channel(channel: int) -> void:
	_channel = channel


func _get_transfer_channel() -> int:
	return _channel


func _set_transfer_mode(mode: TransferMode) -> void:
	var failure := Failure.unless_within("the mode", mode, 0, TRANSFER_MODE_RELIABLE)
	if _dialer.report("set transfer_mode", failure) == OK:
		_mode = mode


func _get_transfer_mode() -> TransferMode:
	return _mode


func _set_refuse_new_connections(is_refusing: bool) -> void:
	_is_refusing = is_refusing
	if _membership:
		_membership.peer_state.admission.is_refusing = is_refusing
		_membership.flush()


func _is_refusing_new_connections() -> bool:
	return _is_refusing


func _is_server() -> bool:
	return _is_host()


func _is_server_relay_supported() -> bool:
	return _membership != null


func _get_unique_id() -> int:
	return _membership.peer_state.id if _membership else 0


func _get_connection_status() -> ConnectionStatus:
	if not _membership:
		return CONNECTION_DISCONNECTED
	return CONNECTION_CONNECTED if _membership.peer_state.is_playing else CONNECTION_CONNECTING


func _next_packet() -> Packet:
	return _membership.peer_state.inbox.first() if _membership else null


## Whether the engine has finished a frame, and so deleted the nodes that were queued for that.
func _has_frame_passed() -> bool:
	var frame := Engine.get_process_frames()
	if frame == _last_frame and Time.get_ticks_msec() - _last_frame_at < _LONGEST_FRAME:
		return false
	_last_frame = frame
	_last_frame_at = Time.get_ticks_msec()
	return true


## The relay cannot see the game's `auth_callback`, and would give the match to a guest that has not
## passed it.
func _approve_successors() -> void:
	var multiplayer := Scene.multiplayer_of(self) if _is_host() and host_migration else null
	if multiplayer and multiplayer.auth_callback.is_valid():
		_membership.approve_successors(Scene.peers(multiplayer))


func _review_absences(multiplayer: SceneMultiplayer) -> void:
	var peer_state := _membership.peer_state
	var peers := Scene.peers(multiplayer) if multiplayer else peer_state.roster.ids()
	var do_guests_meet := multiplayer != null and multiplayer.server_relay
	peer_state.absences.review(peers, do_guests_meet and _is_host(), peer_state.notices)
	_membership.flush()


## Returns whether the poll may go on. After an end it may not, though a handler may have connected
## again.
func _announce_notices() -> bool:
	while _membership:
		var notice := _membership.next_notice()
		if not notice:
			break
		_announce(notice)
		if notice.kind == Notices.Kind.ENDED:
			return false
	return true


func _announce(notice: Notices.Notice) -> void:
	var hosted_room := _membership.peer_state.room if _is_host() else ""
	match notice.kind:
		Notices.Kind.SIGNAL:
			callv(&"emit_signal", notice.detail)
		Notices.Kind.DISCONNECTED:
			peer_disconnected.emit(notice.detail)
		Notices.Kind.THROTTLED:
			_emit(&"throttled", [notice.detail, Dialer.warn_of_limit(notice.detail)])
		Notices.Kind.RETRYING when hosted_room:
			var failure: Failure = notice.detail
			var facts := [Failure.quoted(hosted_room), failure.describe()]
			push_warning("NodeStrike is trying to reopen the room %s: %s." % facts)
		Notices.Kind.OTHER_GUESTS_DISCONNECTED:
			_disconnect_other_guests()
		Notices.Kind.RESET:
			_reset_scene(notice.detail)
		Notices.Kind.HOST_CHANGED:
			_announce_change(notice.detail)
		Notices.Kind.ENDED:
			_announce_end(notice.detail, hosted_room)


func _disconnect_other_guests() -> void:
	var multiplayer := Scene.multiplayer_of(self)
	if multiplayer:
		for peer in Scene.peers(multiplayer):
			if peer != Membership.HOST:
				peer_disconnected.emit(peer)


## A synchronizer that was not cleared would take the next sender's updates for old ones.
func _reset_scene(frees_own_nodes: bool) -> void:
	var multiplayer := Scene.multiplayer_of(self)
	if multiplayer:
		if frees_own_nodes:
			Scene.free_hosts_nodes(multiplayer)
		multiplayer.clear()


func _announce_change(change: HostChange) -> void:
	_is_refusing = change.settings != null and change.settings.is_locked
	if change.settings:
		_adopt(change.settings)
	_emit(&"host_changed", [change.successor, change.former_host, change.state])


func _announce_end(failure: Failure, hosted_room: String) -> void:
	_close()
	if failure.code == REASON_LEFT:
		return
	_dialer.record(failure)
	# A dedicated host has no player to notice.
	if hosted_room:
		var hint := _RESTART_HINT if failure.code in Outage.SERVER_LOST else ""
		var facts := [Failure.quoted(hosted_room), failure.describe(), hint]
		push_error("NodeStrike has stopped hosting the room %s: %s.%s" % facts)
	else:
		Dialer.print_if_unheard(Signal(self, &"failed"), _dialer.server_name, failure)
	_emit(&"failed", [failure.code, failure.describe()])
