extends RefCounted
## What the lobby tells a player about failures and the connection, in the player's language.

const Codes := preload("../web/codes.gd")
const Names := preload("../web/wire/names.gd")

## The peer's own words for these are meant for the game's author. Any other keeps those words.
const FAILURES: Dictionary[int, String] = {
	Codes.REASON_NO_ANSWER: "The server did not answer. Check your connection, and try again.",
	Codes.REASON_NO_SUCH_ROOM: "No room has that code.",
	Codes.REASON_FULL: "The room or the server is full.",
	Codes.REASON_LOCKED: "The room is not taking new players.",
	Codes.REASON_ROOM_CLOSED: "The room has closed.",
	Codes.REASON_TIMED_OUT: "The connection was lost.",
	Codes.REASON_SEAT_LOST: "The connection was lost.",
	Codes.REASON_REPLACED: "Another copy of the game has taken your seat.",
}

## Control characters, line breaks, and the marks that would reverse the text that follows.
static var _unprintable := RegEx.create_from_string(
	r"[\p{Cc}\p{Zl}\p{Zp}\x{202a}-\x{202e}\x{2066}-\x{2069}]+"
)


## Empty if there is no `reason`, as when the game has closed the peer.
static func of_failure(code: int, reason: String) -> String:
	if reason.is_empty():
		return ""
	if code in FAILURES:
		return TranslationServer.translate(FAILURES[code])
	return one_line(reason.left(1).to_upper() + reason.substr(1)).trim_suffix(".") + "."


## Empty while all is well.
static func of_connection(peer: MultiplayerPeer) -> String:
	if peer.call(&"is_interrupted"):
		return TranslationServer.translate("Connection lost. Reconnecting…")
	if peer.call(&"is_peer_away", 1):
		return TranslationServer.translate("The host is away. Waiting…")
	return ""


## For the browser: "3/8", and what stands in a newcomer's way.
static func of_room(room: Dictionary) -> String:
	var obstacle := ""
	if room.is_full:
		obstacle = "Full"
	elif room.is_locked:
		obstacle = "Locked"
	elif room.has_password:
		obstacle = "Password"
	return (
		("%d/%d\n%s" % [room.players, room.size, TranslationServer.translate(obstacle)])
		. strip_edges()
	)


## Makes another player's text fit to show.
static func one_line(text: String) -> String:
	return Names.trim(_unprintable.sub(text, " ", true))
