# gdlint: disable=max-public-methods
extends MultiplayerPeerExtension
## The members that the peer and the client both have. One is a node, so they can share no base
## class, and `client_common.gd` has the same.

const Codes := preload("../codes.gd")
const Dialer := preload("dialer.gd")
const ListRequests := preload("list_requests.gd")
const Membership := preload("../peer_state/membership.gd")

const REASON_BAD_CALL := Codes.REASON_BAD_CALL
const REASON_LEFT := Codes.REASON_LEFT
const REASON_WRONG_VERSION := Codes.REASON_WRONG_VERSION
const REASON_FULL := Codes.REASON_FULL
const REASON_BAD_TOKEN := Codes.REASON_BAD_TOKEN
const REASON_WRONG_GAME := Codes.REASON_WRONG_GAME
const REASON_WRONG_GAME_VERSION := Codes.REASON_WRONG_GAME_VERSION
const REASON_KICKED := Codes.REASON_KICKED
const REASON_TOO_SLOW := Codes.REASON_TOO_SLOW
const REASON_TOO_FAST := Codes.REASON_TOO_FAST
const REASON_TIMED_OUT := Codes.REASON_TIMED_OUT
const REASON_SHUTTING_DOWN := Codes.REASON_SHUTTING_DOWN
const REASON_SERVER_RESTARTED := Codes.REASON_SERVER_RESTARTED
const REASON_NO_SUCH_ROOM := Codes.REASON_NO_SUCH_ROOM
const REASON_ROOM_EXISTS := Codes.REASON_ROOM_EXISTS
const REASON_WRONG_PASSWORD := Codes.REASON_WRONG_PASSWORD
const REASON_LOCKED := Codes.REASON_LOCKED
const REASON_REFUSED := Codes.REASON_REFUSED
const REASON_ROOM_CLOSED := Codes.REASON_ROOM_CLOSED
const REASON_ROOM_FAILED := Codes.REASON_ROOM_FAILED
const REASON_REPLACED := Codes.REASON_REPLACED
const REASON_ID_TAKEN := Codes.REASON_ID_TAKEN
const REASON_RATE_LIMITED := Codes.REASON_RATE_LIMITED
const REASON_PROTOCOL_VIOLATION := Codes.REASON_PROTOCOL_VIOLATION
const REASON_NO_ANSWER := Codes.REASON_NO_ANSWER
const REASON_WRONG_KEY := Codes.REASON_WRONG_KEY
const REASON_UNKNOWN_HOST := Codes.REASON_UNKNOWN_HOST
const REASON_PATH_MTU := Codes.REASON_PATH_MTU
const REASON_OVER_SHARE := Codes.REASON_OVER_SHARE
const REASON_LOOKUP_FAILED := Codes.REASON_LOOKUP_FAILED
const REASON_SEAT_LOST := Codes.REASON_SEAT_LOST
const REASON_BANNED := Codes.REASON_BANNED
const REASON_UNAVAILABLE := Codes.REASON_UNAVAILABLE
const REASON_SENT_ON := Codes.REASON_SENT_ON

## A join token, for a server that asks for one. It is sent only to a [code]wss://[/code] address
## or to this machine, unless [member trust_any_key] is set.
var token: String:
	get = get_token,
	set = set_token
## The server's public key, for exports that use UDP. Here a certificate takes its place, so with it
## set, the address must be as for [member token].
var server_key: String:
	get = get_server_key,
	set = set_server_key
## Allows a [code]ws://[/code] address despite a token or a key. An impostor could then use the
## token.
var trust_any_key: bool:
	get = get_trust_any_key,
	set = set_trust_any_key
## How many seconds to wait for the server's answer.
var connect_timeout: float:
	get = get_connect_timeout,
	set = set_connect_timeout
## For how many seconds to go on asking for a room that is not open yet. A join code in capitals
## fails at once.
var wait_for_room: float:
	get = get_wait_for_room,
	set = set_wait_for_room
## A ticket from [signal ticket_issued]. If its seat is still held, joining takes that seat back.
var ticket: String:
	get = get_ticket,
	set = set_ticket
## The server's [code]wss://[/code] or [code]ws://[/code] address. It is dialled in place of a
## call's address that is no such URL. Empty means the project setting of this name.
var web_address: String:
	get = get_web_address,
	set = set_web_address
## Which certificates to trust, if not the system's. A browser ignores it.
var tls_options: TLSOptions:
	get = get_tls_options,
	set = set_tls_options

var _dialer := Dialer.new()
@warning_ignore("unused_private_class_variable")
var _list_requests := ListRequests.new(self)
## Null while the peer is disconnected.
var _membership: Membership


## Whether [signal interrupted] has been emitted, and [signal resumed] has not yet followed.
func is_interrupted() -> bool:
	return _dialer.is_interrupted


## Whether this connection took back a seat that was held, by its ticket or its token.
func has_returned() -> bool:
	return _dialer.has_returned


## Whether it is connected or connecting over WebSocket, which is the only way that this class has.
func is_on_websocket() -> bool:
	return _dialer.connection != null


## The round trip to the NodeStrike server in milliseconds, or 0 without a connection.
func get_round_trip() -> float:
	return _dialer.stats()["round_trip"]


## Always 0, since TCP hides its losses.
func get_loss() -> float:
	return _dialer.stats()["loss"]


## For testing: adds delay and jitter each way, to this connection and later ones. A loss, from 0 to
## 1, delays that share of packets as TCP would. With 1, nothing passes.
func simulate_network(delay_ms: float, jitter_ms: float, loss: float) -> Error:
	return _dialer.simulate_network(delay_ms, jitter_ms, loss)


## The [code]REASON_[/code] constant for the last failure. Connecting again resets it.
func get_failure_code() -> int:
	return _dialer.failure_code


## The last failure in words, or an empty string.
func get_failure_reason() -> String:
	return _dialer.failure_reason


func get_token() -> String:
	return _dialer.access.token


func set_token(value: String) -> void:
	if _membership and _membership.restart_timeout > 0:
		_membership.access.token = value
		_dialer.access.token = value
	else:
		_dialer.set_access("token", value)


func get_server_key() -> String:
	return _dialer.access.server_key


func set_server_key(value: String) -> void:
	_dialer.set_access("server_key", value)


func get_trust_any_key() -> bool:
	return _dialer.access.trust_any_key


func set_trust_any_key(value: bool) -> void:
	_dialer.set_access("trust_any_key", value)


func get_connect_timeout() -> float:
	return _dialer.access.connect_timeout


func set_connect_timeout(value: float) -> void:
	_dialer.set_access("connect_timeout", value)


func get_wait_for_room() -> float:
	return _dialer.access.wait_for_room


func set_wait_for_room(value: float) -> void:
	_dialer.set_access("wait_for_room", value)


func get_ticket() -> String:
	return _dialer.access.ticket


func set_ticket(value: String) -> void:
	_dialer.set_access("ticket", value)


func get_web_address() -> String:
	return _dialer.access.web_address


func set_web_address(value: String) -> void:
	_dialer.set_access("web_address", value)


func get_tls_options() -> TLSOptions:
	return _dialer.access.tls_options


func set_tls_options(value: TLSOptions) -> void:
	_dialer.set_access("tls_options", value)


func _emit(signal_name: StringName, arguments: Array) -> void:
	callv(&"emit_signal", [signal_name] + arguments)
