extends RefCounted
## Which peers are away, and who has been told so.
##
## The relay tells a guest only of its host. So the host passes on what it hears of each guest to
## the others, as far as the engine has introduced them. A game hears of a peer only while the
## engine lists it. On the news channel, an empty message is the host's offer of news and a guest's
## acceptance. The news is a `u8` Presence and a `u32` id.

## GONE is for one that was away, and has lost its seat or started afresh.
enum Presence { AWAY, BACK, GONE }

const Command := preload("../relay/command.gd")
const Event := preload("../event.gd")
const Notices := preload("notices.gd")
const Protocol := preload("../wire/protocol.gd")
const Writer := preload("../wire/writer.gd")

const NEWS_CHANNEL := 254
## More than a room holds. A host that names more as away is no copy of this addon.
const MOST_AWAY := 2048

## To be sent.
var news: Array[Command] = []

var _away: Dictionary[int, bool] = {}
## Those that the game has been told are away.
var _announced: Dictionary[int, bool] = {}
## On the host: the guests that have been offered news.
var _offered: Dictionary[int, bool] = {}
## Each guest that has accepted, with those that it has been told are away.
var _listeners: Dictionary[int, Dictionary] = {}
var _peers_at_review: Array[int] = []
var _has_changed := false


func is_announced(peer: int) -> bool:
	return peer in _announced


func needs_review() -> bool:
	return not (_away.is_empty() and _announced.is_empty())


## Takes a message on the news channel. Returns whether it is one that this addon could have sent.
func receive(message: Event) -> bool:
	if message.member != Protocol.HOST:
		_listeners.get_or_add(message.member, {})
		_has_changed = true
	elif message.bytes.is_empty():
		news.append(Command.message(Protocol.HOST, NEWS_CHANNEL))
	elif message.bytes.size() >= 5 and message.bytes[0] <= Presence.GONE:
		set_presence(message.bytes.decode_u32(1), message.bytes[0] as Presence)
	return _away.size() <= MOST_AWAY


func set_presence(peer: int, presence: Presence) -> void:
	_has_changed = true
	if presence == Presence.AWAY:
		_away[peer] = true
		return
	_away.erase(peer)
	if presence == Presence.GONE:
		_announced.erase(peer)
		_offered.erase(peer)
		_listeners.erase(peer)
		for listener in _listeners:
			if _listeners[listener].erase(peer):
				_tell(listener, peer, Presence.GONE)


## `peers` are those that the engine lists, in order.
func review(peers: Array[int], tells_guests: bool, notices: Notices) -> void:
	if not _has_changed and peers == _peers_at_review:
		return
	_has_changed = false
	_peers_at_review = peers
	if tells_guests:
		for guest in peers:
			_inform(guest, peers)
	var changes := _update(_announced, peers, 0)
	for peer in changes:
		if changes[peer] != Presence.GONE:
			var is_away := changes[peer] == Presence.AWAY
			notices.push_signal(&"peer_away" if is_away else &"peer_back", [peer])


func _inform(guest: int, peers: Array[int]) -> void:
	if guest not in _offered:
		_offered[guest] = true
		news.append(Command.message(guest, NEWS_CHANNEL))
	if guest in _listeners:
		var changes := _update(_listeners[guest], peers, guest)
		for peer in changes:
			_tell(guest, peer, changes[peer] as Presence)


## Makes `told` the listed peers that are away, but for the listener, and gives the differences.
func _update(told: Dictionary, peers: Array[int], listener: int) -> Dictionary[int, int]:
	var changes: Dictionary[int, int] = {}
	for peer: int in told.keys():
		if peer not in peers or peer not in _away:
			changes[peer] = Presence.BACK if peer in peers else Presence.GONE
			told.erase(peer)
	for peer in _away:
		if peer != listener and peer not in told and peer in peers:
			changes[peer] = Presence.AWAY
			told[peer] = true
	changes.sort()
	return changes


func _tell(listener: int, peer: int, presence: Presence) -> void:
	news.append(Command.message(listener, NEWS_CHANNEL, Writer.new().u8(presence).u32(peer).out))
