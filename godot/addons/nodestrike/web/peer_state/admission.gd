extends RefCounted
## Which of the guests that the relay has seated a host takes.
##
## The relay enforces the lock, but hears of it late, so the host turns away newcomers that came in
## between. A room that is reopened after a restart must let its guests back in, whom the new server
## does not know. So it stays unlocked there for a while, and the host alone turns strangers away.

enum RelayLock { UNKNOWN, OPEN, LOCKED }

const Command := preload("../relay/command.gd")

## For how many seconds a locked room that was reopened waits for its guests.
const REJOIN_WINDOW := 30.0
## More than a room holds. Past it, one is forgotten.
const MOST_SENT_AWAY := 2048

var is_refusing: bool

## What the relay was last told, unless that may have been lost.
var _relay_lock: RelayLock
## Those whose removal the relay has yet to confirm, each with its kick or its ban.
var _sent_away: Dictionary[int, Command] = {}
## The guests from before a restart, each with its player.
var _expected: Dictionary[int, String] = {}
var _expected_until := INF


func _init(is_locked: bool) -> void:
	is_refusing = is_locked
	_relay_lock = RelayLock.LOCKED if is_locked else RelayLock.OPEN


func admits(guest: int, player: String, is_return: bool) -> bool:
	var is_expected := guest in _expected and _expected[guest] == player
	if is_expected:
		_expected.erase(guest)
	return guest not in _sent_away and (not is_refusing or is_return or is_expected)


## Gives the command to send. A ban that was lost in a fresh start is thus repeated as a ban.
func send_away(guest: int, removal: Command) -> Command:
	if _sent_away.size() == MOST_SENT_AWAY:
		_sent_away.erase(_sent_away.keys()[0])
	return _sent_away.get_or_add(guest, removal)


func seat_freed(guest: int) -> void:
	_sent_away.erase(guest)


## What was on its way to the relay is lost.
func start_afresh() -> void:
	_relay_lock = RelayLock.UNKNOWN


func reopen(guests: Dictionary[int, String]) -> void:
	_expected.merge(guests, true)
	_expected_until = INF
	_sent_away.clear()
	_relay_lock = RelayLock.OPEN


func advance(now: float) -> void:
	if _expected:
		_expected_until = minf(_expected_until, now + REJOIN_WINDOW)
		if now >= _expected_until:
			_expected.clear()


## The command that brings the relay's lock up to date, or null if it is.
func take_lock_change() -> Command:
	var wanted := RelayLock.LOCKED if is_refusing and _expected.is_empty() else RelayLock.OPEN
	if wanted == _relay_lock:
		return null
	_relay_lock = wanted
	return Command.lock(wanted == RelayLock.LOCKED)
