extends "peer_common.gd"
## The peer's own options. Each takes effect when it is set, or is refused and keeps its value.

const Command := preload("../relay/command.gd")
const Failure := preload("../failure.gd")
const Properties := preload("../wire/properties.gd")
const RoomSettings := preload("../relay/room_settings.gd")

## Only peers that name the same game meet. Empty means the project's name.
var game: String:
	get = get_game,
	set = set_game
## The room's password for a host, or a guest's try at it. A host may change it for newcomers.
var password: String:
	get = get_password,
	set = set_password
## The most guests that a host's room takes, from 1 to 1,023. It may change while hosting.
var max_clients: int:
	get = get_max_clients,
	set = set_max_clients
## Whether lists show the host's room, and quick play may choose it. It may change while hosting.
var public: bool:
	get = get_public,
	set = set_public
## What lists say of the host's room, in up to 500 bytes. It may change while hosting.
var label: String:
	get = get_label,
	set = set_label
## What the host's public room is found by: up to 8 values under names of up to 32 bytes, each a
## bool, a number, or a String of up to 64 bytes. It is read-only, so assign a new Dictionary.
var room_properties: Dictionary:
	get = get_room_properties,
	set = set_room_properties
## For a host: how many seconds its room holds the seat of a player who is away, its own included.
var seat_hold: float:
	get = get_seat_hold,
	set = set_seat_hold
## For a host: whether a guest succeeds it when it leaves or stays away.
var host_migration: bool:
	get = get_host_migration,
	set = set_host_migration
## With [member host_migration]: for how many seconds the host may be away.
var host_grace: float:
	get = get_host_grace,
	set = set_host_grace
## When the server has stopped or restarted: for how many seconds a host tries to reopen its room,
## and a guest to rejoin it. INF is for ever. With 0 the peer fails at once.
var restart_timeout: float:
	get = get_restart_timeout,
	set = set_restart_timeout

var _game := ""
var _restart_timeout := 0.0
var _settings := RoomSettings.new()
## The game's own settings, while quick play has changed them. A peer that stayed public would open
## its next private room to every quick player.
var _before_quick_play: RoomSettings


func get_game() -> String:
	return _game


func set_game(value: String) -> void:
	_dialer.set_while_closed("game", self, &"_game", value)


func get_password() -> String:
	return _settings.password


func set_password(value: String) -> void:
	# Outside a room it keeps any value for `host_room` to refuse. If the value were refused here,
	# the room would then open with no password.
	if not _is_host():
		_dialer.set_while_closed("password", _settings, &"password", value)
	elif value != password:
		var failure := RoomSettings.check_password(value)
		_change_room("password", &"password", value, failure, Command.password(value))


func get_max_clients() -> int:
	return _settings.max_clients


func set_max_clients(value: int) -> void:
	if not _membership:
		_settings.max_clients = value
	elif value != max_clients:
		var failure := RoomSettings.check_max_clients(value)
		_change_room("max_clients", &"max_clients", value, failure, Command.size(value))


func get_public() -> bool:
	return _settings.is_public


func set_public(value: bool) -> void:
	if value != public:
		_change_room("public", &"is_public", value, null, Command.list(value, label))


func get_label() -> String:
	return _settings.label


func set_label(value: String) -> void:
	if value != label:
		var failure := RoomSettings.check_label(value)
		_change_room("label", &"label", value, failure, Command.list(public, value))


func get_room_properties() -> Dictionary:
	return Properties.read_only(_settings.properties)


func set_room_properties(value: Dictionary) -> void:
	if _dialer.report("set room_properties", Properties.check(value)) != OK:
		return
	var tidied := Properties.tidy(value)
	if tidied != _settings.properties:
		_change_room("room_properties", &"properties", tidied, null, Command.properties(tidied))


func get_seat_hold() -> float:
	return _settings.hold


func set_seat_hold(value: float) -> void:
	_dialer.set_while_closed("seat_hold", _settings, &"hold", value)


func get_host_migration() -> bool:
	return _settings.migrates


func set_host_migration(value: bool) -> void:
	_dialer.set_while_closed("host_migration", _settings, &"migrates", value)


func get_host_grace() -> float:
	return _settings.grace


func set_host_grace(value: float) -> void:
	_dialer.set_while_closed("host_grace", _settings, &"grace", value)


func get_restart_timeout() -> float:
	return _restart_timeout


func set_restart_timeout(value: float) -> void:
	_dialer.set_while_closed("restart_timeout", self, &"_restart_timeout", value)


func _is_host() -> bool:
	return _membership != null and _membership.peer_state.id == Membership.HOST


func _check_host() -> Failure:
	if not _membership:
		return Failure.not_connected()
	return null if _is_host() else Failure.not_host()


## Sends what a call has queued, and gives its outcome to the script.
func _finish(attempt: String, failure: Failure) -> Error:
	if _membership:
		_membership.flush()
	return _dialer.report(attempt, failure)


## Sets a field of the settings, and tells the room if there is one.
func _change_room(
	property: String, field: StringName, value: Variant, failure: Failure, command: Command
) -> void:
	if _membership and not failure:
		failure = _check_host()
	if not failure:
		_settings.set(field, value)
		if _membership:
			_membership.settings.set(field, value)
			_membership.peer_state.commands.append(command)
	_finish("set " + property, failure)


## Takes a room's settings as the peer's own options, as a new host does.
func _adopt(settings: RoomSettings) -> void:
	var own_grace := _settings.grace
	_settings = settings.copy()
	if not settings.migrates:
		_settings.grace = own_grace


func _end_quick_play() -> void:
	if _before_quick_play:
		_settings.is_public = _before_quick_play.is_public
		_settings.max_clients = _before_quick_play.max_clients
		_settings.properties = _before_quick_play.properties
		_before_quick_play = null
