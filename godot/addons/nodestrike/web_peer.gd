# gdlint: disable=max-public-methods
class_name NodeStrikeWebPeer
extends "web/classes/peer_multiplayer.gd"
## A [MultiplayerPeer] that plays through a NodeStrike server over WebSocket, and needs no library.
##
## It has the native peer's members, and the two play together. [method NodeStrike.create_peer]
## gives whichever suits the export. Set its options before hosting or joining, and assign it to
## [code]multiplayer[/code] before you await a signal.
## [codeblock]
## var peer := NodeStrikeWebPeer.new()
## peer.room_opened.connect(func(code: String) -> void: print("The join code is ", code))
## peer.host_room("wss://play.example.com")
## multiplayer.multiplayer_peer = peer
## [/codeblock]

# The base classes emit these by name.
@warning_ignore_start("unused_signal")

## This peer is the host, and guests can join. [param name] is the room's name or its join code.
signal room_opened(name: String)
## The peer was refused, or its connection has ended other than by [method MultiplayerPeer.close].
## [param code] is a [code]REASON_[/code] constant, and [param reason] can be shown to a player.
signal failed(code: int, reason: String)
## The text that would take this seat back after a crash or a reload. Store it, and keep it secret.
signal ticket_issued(ticket: String)
## Another peer has been silent for about 2 s. Reliable packets for it wait, and others are dropped.
signal peer_away(id: int)
## A peer that was away is back, and has missed no reliable packet.
signal peer_back(id: int)
## This peer has lost touch with the server. [signal resumed] or [signal failed] follows.
signal interrupted
## The connection works again. No reliable packet was lost, unless [param is_fresh_start]. In that
## case every other peer has just disconnected, and is about to connect again.
signal resumed(is_fresh_start: bool)
## The room has a new host, and the nodes that the old one spawned are still there.
signal host_changing(successor: int, former_host: int, state: PackedByteArray)
## The peer whose id was [param successor] is now peer 1, and is to spawn the match again. It alone
## gets [param state]. The old host is now the guest [param former_host], or that is 0.
signal host_changed(successor: int, former_host: int, state: PackedByteArray)
## This peer sends more than the server allows. [param limit] is a [code]LIMIT_[/code] constant.
signal throttled(limit: int, reason: String)
## The server has been upgraded, and closes this room if it lasts so long. INF takes that back.
signal retiring(seconds_left: float)
## The answer to [method list_rooms] or [method find_rooms].
signal rooms_listed(rooms: Array[Dictionary])
## [method list_rooms] or [method find_rooms] got no answer, or was refused.
signal listing_failed(code: int, reason: String)

const Enter := preload("web/wire/enter.gd")
const Names := preload("web/wire/names.gd")
const RoomSearch := preload("web/peer_state/room_search.gd")

const LIMIT_SENDER := Codes.LIMIT_SENDER
const LIMIT_ADDRESS := Codes.LIMIT_ADDRESS
const LIMIT_ROOM := Codes.LIMIT_ROOM
const LIMIT_STATE := Codes.LIMIT_STATE

const _LARGEST_ID := (1 << 31) - 1


## Opens a room. An empty address means the project's server, and with no name it gets a join code.
## A [param most_clients] other than 0 sets [member max_clients]. The peer is the server as soon as
## this returns OK, and [signal room_opened] or [signal failed] follows.
func host_room(address := "", name := "", most_clients := 0) -> Error:
	var search := RoomSearch.new(Enter.Intent.CREATE, name)
	return _finish("host a room", _host(address, search, most_clients))


## Joins the room with this name or join code. An empty address means the project's server.
func join_room(address: String, name := "local") -> Error:
	var settings := RoomSettings.new()
	settings.password = password
	return _finish(
		"join a room", _enter(address, RoomSearch.new(Enter.Intent.JOIN, name), settings)
	)


## Joins the room with this name, or hosts it if there is none. [signal room_opened] follows on a
## host. The arguments are as for [method host_room].
func join_or_host_room(address: String, name: String, most_clients := 0) -> Error:
	var search := RoomSearch.new(Enter.Intent.JOIN_OR_CREATE, name)
	return _finish("join or host a room", _host(address, search, most_clients))


## Joins the fullest open public room that passes a filter as for [method find_rooms], or hosts one.
## It sets [member public], [member max_clients] and [member room_properties] until the peer closes.
func quick_play(address: String, filter: Dictionary) -> Error:
	return _finish("start quick play", _start_quick_play(address, filter))


## Asks for up to 200 public rooms that pass a filter. For the next page, give the last room's name.
## [codeblock]
## {"properties": {"map": "ice", "rank": {"min": 1000, "max": 1400}}, "size": 4, "joinable": true}
## [/codeblock]
func find_rooms(address: String, filter: Dictionary, after := "") -> Error:
	var failure := _check_game()
	if not failure:
		failure = _list_requests.find(_dialer, address, _list_request(), filter, after)
	return _finish("find rooms", failure)


## Asks for up to 200 public rooms, after the first [param skip]. Each call that returns OK gets one
## [signal rooms_listed] or [signal listing_failed], in the order of the calls.
func list_rooms(address := "", skip := 0) -> Error:
	var failure := _check_game()
	if not failure:
		failure = _list_requests.count(_dialer, address, _list_request(), skip)
	return _finish("list rooms", failure)


## Refused with ERR_UNAVAILABLE: only the native peer can run a server.
func host_local(_port := 7777, _max_clients := 0, _lan := false) -> Error:
	return _refuse_without_udp("host a local game")


## Refused, as [method host_local] is.
func create_server(port: int, most_clients := 0) -> Error:
	return host_local(port, most_clients, true)


## Refused with ERR_UNAVAILABLE: a local game has no web address.
func create_client(_address: String, _port: int) -> Error:
	return _refuse_without_udp("join a local game")


## Refused with ERR_UNAVAILABLE: a local game has no web address.
func list_lan_rooms(_port := 7777) -> Error:
	return _refuse_without_udp("list the LAN's rooms")


## Always 0, since it runs no server.
func get_local_port() -> int:
	return 0


## The room's name or join code, or an empty string until the server has answered.
func get_room_name() -> String:
	return _membership.peer_state.room if _membership else ""


## On the host, the player that a guest's token names. Otherwise an empty string.
func get_peer_player(id: int) -> String:
	return _membership.peer_state.roster.player_of(id) if _membership else ""


## On the host, a guest's round trip to the server in milliseconds, or -1 if that is not known.
## From the first call on, the host asks the server once a second.
func get_peer_round_trip(id: int) -> float:
	var round_trip := _membership.peer_state.round_trips.read(id) if _membership else -1.0
	return round_trip if _is_host() and _membership.peer_state.roster.has(id) else -1.0


## For a host: disconnects a guest, and has the server keep it out for as long as the room lasts.
func ban_peer(id: int, reason := "") -> Error:
	var failure := Failure.first([Failure.unless_within("id", id, 1, _LARGEST_ID), _check_host()])
	return _finish("ban a peer", failure if failure else _membership.peer_state.ban(id, reason))


## Whether [signal peer_away] has been emitted for a peer that has not come back or disconnected
## since.
func is_peer_away(id: int) -> bool:
	return _membership != null and _membership.peer_state.absences.is_announced(id)


## For a host: keeps up to 256 KiB on the server for its successor, in place of the last.
func set_room_state(state: PackedByteArray) -> Error:
	var failure := _check_host()
	return _finish("set the room's state", failure if failure else _membership.set_state(state))


## For the host of a room with [member host_migration]: makes a guest the host, and stays as a
## guest. With 0 the server chooses.
func hand_over(id := 0) -> Error:
	_approve_successors()
	var failure := Failure.first([Failure.unless_within("id", id, 0, _LARGEST_ID), _check_host()])
	return _finish("hand over", failure if failure else _membership.hand_over(id))


func _host(address: String, search: RoomSearch, most_clients: int) -> Failure:
	var settings := _settings.copy()
	if most_clients != 0:
		settings.max_clients = most_clients
	var failure := _enter(address, search, settings)
	if not failure:
		_settings.max_clients = settings.max_clients
	return failure


func _refuse_without_udp(attempt: String) -> Error:
	var fault := "without its library the addon has no UDP; play through a server's web address"
	return _finish(attempt, Failure.bad_call(ERR_UNAVAILABLE, fault))


func _enter(address: String, search: RoomSearch, settings: RoomSettings) -> Failure:
	var checks: Array[Failure] = [
		settings.check(),
		Failure.unless_within("restart_timeout", restart_timeout, 0, INF),
		_check_game(),
		Failure.already_connected() if _membership else null,
	]
	var failure := Failure.first(checks)
	if failure:
		return failure
	var membership := Membership.new(_dialer, address, _version())
	membership.settings = settings
	membership.restart_timeout = restart_timeout
	var is_host := search.intent() == Enter.Intent.CREATE
	failure = membership.start(
		search, Membership.HOST if is_host else maxi(generate_unique_id(), 2)
	)
	if not failure:
		_membership = membership
		_is_refusing = false
		_dialer.server_name = _dialer.access.server_name(address)
		_dialer.record(null)
	return failure


func _start_quick_play(address: String, filter: Dictionary) -> Failure:
	var search := RoomSearch.new(Enter.Intent.QUICK_PLAY, "")
	var failure := search.filter.parse(filter)
	if not failure and password:
		failure = Failure.bad_argument("its rooms have no password; clear password first")
	if not failure and search.filter.size > 0:
		failure = Failure.unless_within("the filter's size", search.filter.size, 2, 1024)
	if failure:
		return failure
	var settings := _settings.copy()
	settings.is_public = true
	# The server would fill in missing ones, but would not tell the host, which needs them to change
	# one.
	settings.properties = search.filter.properties_for_new_room(_settings.properties)
	if search.filter.size > 0:
		settings.max_clients = search.filter.size - 1
	failure = _enter(address, search, settings)
	if not failure:
		_before_quick_play = _settings
		_adopt(settings)
	return failure


func _list_request() -> Enter:
	return Enter.new(Enter.Intent.LIST, Membership.RelayDialect.GAME, _version())


func _check_game() -> Failure:
	var length := Names.byte_count(Names.trim(game))
	return Failure.unless_within("the length of game in bytes", length, 0, Packet.LONGEST_GAME)


## The relay's version, which keeps games apart.
func _version() -> String:
	if Names.trim(game):
		return Packet.FORMAT + Names.trim(game)
	var setting := str(ProjectSettings.get_setting("application/config/name"))
	var project := Names.trim(Names.without(Names.CONTROLS, setting))
	# A digest keeps long names apart even if they differ only at the end, as by a version.
	var is_long := Names.byte_count(project) > Packet.LONGEST_GAME
	return Packet.FORMAT + (project.sha1_text() if is_long else project)
