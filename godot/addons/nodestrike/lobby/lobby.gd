class_name NodeStrikeLobby
extends CanvasLayer
## Menus that get a player into a room: host, join by code, a room browser and quick play.
##
## Add [code]lobby.tscn[/code] to your main scene, start your game at [signal entered], and clear it
## away at [signal left]. The lobby assigns [member peer] to [member Node.multiplayer]. In a room it
## steps aside, but for a button with the join code and a notice while a connection is lost.

## The player is in a room. It comes once, however often the player reconnects or the host changes.
signal entered(room: String)
## The player is back at the menu. [param reason] is what the menu says, or empty if it chose to go.
signal left(reason: String)

enum State { OUTSIDE, SEARCHING_LAN, CONNECTING, INSIDE }

const Factory := preload("../nodestrike.gd")
const Lan := preload("lan.gd")
const LastRoom := preload("last_room.gd")
const Screens := preload("screens.gd")
const Wording := preload("wording.gd")

## After these the room may well be there still, so the menu offers to rejoin it.
const _LOST_CONNECTION: Array[int] = [
	Factory.REASON_NO_ANSWER,
	Factory.REASON_TIMED_OUT,
	Factory.REASON_TOO_SLOW,
	Factory.REASON_SEAT_LOST,
	Factory.REASON_PATH_MTU,
	Factory.REASON_UNKNOWN_HOST,
	Factory.REASON_LOOKUP_FAILED,
]

# The two kinds of peer share no class that has their members.
@warning_ignore_start("unsafe_method_access", "unsafe_property_access")

## The menu's heading. Empty means the project's name.
@export var title := ""
## Empty means the project's theme.
@export var theme: Theme:
	set = set_theme
## How many players a room takes, counting its host.
@export_range(2, 1024) var max_players := 8
## Rooms that this lobby opens have these, and its browser and quick play find no others.
@export var room_properties := {}
## Whether a room has a button, and Esc or Start a menu, for the join code and for leaving.
@export var has_room_menu := true
## Empty means the project setting [code]nodestrike/server/address[/code]. With no server at all,
## a host runs one inside the game, and the browser lists those on the local network.
@export var server_address := ""
## The UDP port of games on the local network.
@export_range(1, 65535) var lan_port := 7777
## Gives each of the players who share a machine a room of its own to rejoin.
@export var profile := ""

## Set its other options, such as [code]host_migration[/code], before the player enters a room. The
## lobby sets its password, ticket, size and listing.
var peer := Factory.create_peer()
## Read it only.
var state := State.OUTSIDE

## The room that the player last asked to join, and its server, for another try with a password.
var _wanted_room := ""
var _address := ""
var _is_rejoining := false
var _has_searched_again := false
var _failure_code := 0
var _failure_reason := ""
var _last_room := LastRoom.new()

@onready var _screens: Screens = $Screens


func _ready() -> void:
	peer.room_opened.connect(_on_entered.unbind(1))
	# A host that rejoins after a crash may be its own successor.
	peer.host_changed.connect(_on_entered.unbind(3))
	peer.ticket_issued.connect(_on_ticket_issued, CONNECT_DEFERRED)
	peer.failed.connect(_on_failed)
	multiplayer.connected_to_server.connect(_on_entered)
	_screens.theme = theme
	_screens.host_requested.connect(host)
	_screens.join_requested.connect(join)
	_screens.password_given.connect(_join_again)
	_screens.quick_play_requested.connect(quick_play)
	_screens.rejoin_requested.connect(rejoin)
	_screens.leave_requested.connect(leave)
	_screens.room_list.room_chosen.connect(_join_listed)
	_screens.room_list.page_requested.connect(_find_rooms)
	peer.rooms_listed.connect(_on_rooms_listed)
	peer.listing_failed.connect(_on_listing_failed)
	# By then the parent's `_ready` has set the options.
	_show_first_menu.call_deferred()


## The game can close the peer too, and no one signal covers every end.
func _process(_delta: float) -> void:
	if state == State.OUTSIDE or state == State.SEARCHING_LAN:
		return
	if peer.get_connection_status() == MultiplayerPeer.CONNECTION_DISCONNECTED:
		_on_ended(_failure_code, _failure_reason)
	elif state == State.INSIDE:
		var players := multiplayer.get_peers().size() + 1
		_screens.update_room(players, Wording.of_connection(peer), has_room_menu)


func _exit_tree() -> void:
	if state == State.INSIDE:
		_last_room.forget()


func set_theme(value: Theme) -> void:
	theme = value
	if _screens:
		_screens.theme = value


## Opens a room with a join code. The browser shows a public one by its [param label].
## With no server, a public room is open to the local network, and any other to this machine alone.
func host(label := "", password := "", is_public := true) -> void:
	_prepare(server_address, password, tr("Opening a room…"))
	peer.label = label
	if _is_on_lan():
		_start(peer.host_local(lan_port, 0, is_public))
	else:
		peer.public = is_public
		_start(peer.host_room(_address))


## Joins a room by its join code or name. If it needs another password, the player is asked.
func join(room: String, password := "") -> void:
	_join(server_address, room, password)


## Joins the room of this name, or opens it, unlisted, if there is none. It needs a server.
func join_or_host(room: String) -> void:
	_prepare_to_join(server_address, room, "")
	_start(peer.join_or_host_room(_address, room))


## Joins the fullest open public room, or opens one.
func quick_play() -> void:
	_prepare(server_address, "", tr("Looking for a match…"))
	if _is_on_lan():
		_has_searched_again = false
		_search_lan()
	else:
		_start(peer.quick_play(_address, {"properties": room_properties}))


## Goes back to the room that a crash or a lost connection ended, and to the same seat if that is
## still held. Returns whether there was such a room.
func rejoin() -> bool:
	if state != State.OUTSIDE:
		return false
	_read_last_room()
	if _last_room.room.is_empty():
		_show_menu("")
		return false
	_join(_last_room.address, _last_room.room, "")
	_is_rejoining = true
	return true


## Leaves the room, or stops connecting, and shows the menu.
func leave() -> void:
	if state == State.INSIDE:
		_last_room.forget()
	if state != State.OUTSIDE:
		_return_to_menu("")


func _join(address: String, room: String, password: String) -> void:
	_prepare_to_join(address, room, password)
	_start(peer.join_room(_address, room))


func _join_listed(room: Dictionary) -> void:
	_join(room.get("address", server_address), room.name, "")


func _search_lan() -> void:
	if peer.list_lan_rooms(lan_port) == OK:
		state = State.SEARCHING_LAN
	else:
		_show_refused_call()


func _quick_play_among(lan_rooms: Array[Dictionary]) -> void:
	var room := Lan.fullest_open(lan_rooms)
	if room:
		_join_listed(room)
	elif _has_searched_again or Lan.is_port_free(lan_port):
		_start(peer.host_local(lan_port, 0, true))
	else:
		# Another copy on this machine may have opened a room that suits during the search.
		_has_searched_again = true
		_search_lan()


func _join_again(password: String) -> void:
	_join(_address, _wanted_room, password)


## One peer serves every try, so nothing of the last may stay: least of all a public listing.
func _prepare(address: String, password: String, status: String) -> void:
	leave()
	_close_other_peer()
	_read_last_room()
	_address = address
	_wanted_room = ""
	_is_rejoining = false
	_failure_reason = ""
	peer.password = password
	peer.public = false
	peer.label = ""
	peer.max_clients = max_players - 1
	peer.room_properties = room_properties
	peer.ticket = ""
	_screens.show_waiting(status)


## The peer shows the ticket only if it is for this room.
func _prepare_to_join(address: String, room: String, password: String) -> void:
	var progress := tr("Joining…") if _is_on_lan() else tr("Joining %s…") % Wording.one_line(room)
	_prepare(address, password, progress)
	_wanted_room = room
	if _last_room.address == address:
		peer.ticket = _last_room.ticket


func _start(error: Error) -> void:
	if error == OK:
		state = State.CONNECTING
		multiplayer.multiplayer_peer = peer
	else:
		_show_refused_call()


func _show_refused_call() -> void:
	_return_to_menu(Wording.of_failure(peer.get_failure_code(), peer.get_failure_reason()))


func _find_rooms(after: String) -> void:
	var error: Error
	if _is_on_lan():
		error = peer.list_lan_rooms(lan_port)
	else:
		error = peer.find_rooms(server_address, {"properties": room_properties}, after)
	if error != OK:
		_on_listing_failed(peer.get_failure_code(), peer.get_failure_reason())


func _on_rooms_listed(rooms: Array[Dictionary]) -> void:
	if _is_on_lan():
		rooms = Lan.matching(rooms, room_properties)
	_screens.room_list.show_page(rooms)
	if state == State.SEARCHING_LAN:
		_quick_play_among(rooms)


func _on_listing_failed(code: int, reason: String) -> void:
	_screens.room_list.show_failure(code, reason)
	if state == State.SEARCHING_LAN:
		_return_to_menu(Wording.of_failure(code, reason))


func _on_failed(code: int, reason: String) -> void:
	_failure_code = code
	_failure_reason = reason


func _on_entered() -> void:
	if state == State.CONNECTING:
		state = State.INSIDE
		_screens.show_game("" if _is_on_lan() else peer.get_room_name())
		entered.emit(peer.get_room_name())


func _on_ticket_issued(ticket: String) -> void:
	# A server inside the game would not outlive a crash.
	if state != State.OUTSIDE and peer.get_local_port() == 0:
		_last_room.save(_address, peer.get_room_name(), ticket)


func _on_ended(code: int, reason: String) -> void:
	var was_inside := state == State.INSIDE
	if code == Factory.REASON_WRONG_PASSWORD and not was_inside:
		_disconnect()
		_screens.ask_for_password(peer.password != "")
		return
	if (was_inside or _is_rejoining) and not (reason and code in _LOST_CONNECTION):
		_last_room.forget()
	if _is_rejoining and code == Factory.REASON_NO_SUCH_ROOM:
		code = Factory.REASON_ROOM_CLOSED
	if not reason and not was_inside:
		_return_to_menu(tr("Could not enter the room."))
	else:
		_return_to_menu(Wording.of_failure(code, reason))


func _return_to_menu(reason: String) -> void:
	var was_inside := state == State.INSIDE
	_disconnect()
	_show_menu(reason)
	if was_inside:
		left.emit(reason)


## Godot prints errors for as long as it has a closed peer, and forgets the room with it.
func _disconnect() -> void:
	state = State.OUTSIDE
	peer.close()
	if multiplayer.multiplayer_peer == peer:
		multiplayer.multiplayer_peer = OfflineMultiplayerPeer.new()


## A lobby that a change of scene freed has left its peer in a room, perhaps with the LAN's port.
func _close_other_peer() -> void:
	var other := multiplayer.multiplayer_peer
	if other and other is not OfflineMultiplayerPeer:
		other.close()
		multiplayer.multiplayer_peer = OfflineMultiplayerPeer.new()


func _show_first_menu() -> void:
	if state == State.OUTSIDE and not _screens.has_page():
		_show_menu("")


func _show_menu(message: String) -> void:
	var heading: String = title if title else ProjectSettings.get_setting("application/config/name")
	_read_last_room()
	_screens.set_on_lan(_is_on_lan())
	_screens.show_menu(heading, message, _last_room.room)


func _is_on_lan() -> bool:
	return Lan.is_in_use(peer, server_address)


func _read_last_room() -> void:
	_last_room.read([server_address, peer.game, profile])
