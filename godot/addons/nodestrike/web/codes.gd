extends RefCounted
## Why a connection was refused or has ended, and which limit throttles a sender.

## A call was refused on the spot, and returned an error.
const REASON_BAD_CALL := -1
## Nothing has failed, or this end left.
const REASON_LEFT := 0
## The addon and the server are of releases that cannot talk. Update the older one.
const REASON_WRONG_VERSION := 1
## The room or the server is full.
const REASON_FULL := 2
## The server needs a valid token.
const REASON_BAD_TOKEN := 3
## The server does not serve this game.
const REASON_WRONG_GAME := 4
## The server does not serve this version of the game.
const REASON_WRONG_GAME_VERSION := 5
## The host or the room removed this player.
const REASON_KICKED := 6
## One end did not keep up with its reliable messages.
const REASON_TOO_SLOW := 7
## One end sent faster than the other allows.
const REASON_TOO_FAST := 8
## The server has been silent for longer than the seat is held.
const REASON_TIMED_OUT := 9
## The server is stopping.
const REASON_SHUTTING_DOWN := 10
## The server has restarted, and its rooms are gone.
const REASON_SERVER_RESTARTED := 11
## This game has no room with that name or join code.
const REASON_NO_SUCH_ROOM := 12
## A room of that name is open already.
const REASON_ROOM_EXISTS := 13
## The room has another password.
const REASON_WRONG_PASSWORD := 14
## The host is refusing new connections.
const REASON_LOCKED := 15
## The room refused, and the reason has its words.
const REASON_REFUSED := 16
## The host has left, or the room has closed itself.
const REASON_ROOM_CLOSED := 17
## The room's code failed on the server.
const REASON_ROOM_FAILED := 18
## The same player has connected again with a token or a ticket.
const REASON_REPLACED := 19
## Another player drew the same id. Try again.
const REASON_ID_TAKEN := 20
## Too many connections, rooms or wrong guesses came from this address.
const REASON_RATE_LIMITED := 21
## One end broke the protocol.
const REASON_PROTOCOL_VIOLATION := 22
## The server did not answer within connect_timeout.
const REASON_NO_ANSWER := 23
## The server's key is not server_key.
const REASON_WRONG_KEY := 24
## No server has that name.
const REASON_UNKNOWN_HOST := 25
## The network path drops datagrams of the size that NodeStrike needs.
const REASON_PATH_MTU := 26
## The room or this address took more than its share of the server.
const REASON_OVER_SHARE := 27
## The name server did not answer, so the server's name could not be looked up.
const REASON_LOOKUP_FAILED := 28
## The seat was no longer held when this player came back to it.
const REASON_SEAT_LOST := 29
## The host, the room or the server's operator has banned this player.
const REASON_BANNED := 30
## The server cannot reach its fleet's directory just now. Try again.
const REASON_UNAVAILABLE := 31
## Servers sent this player on 12 times, and none let it in. Try again.
const REASON_SENT_ON := 32

## This player's own bandwidth, counting each recipient.
const LIMIT_SENDER := 0
## The bandwidth of all the players at this address.
const LIMIT_ADDRESS := 1
## The room's share of the server's time.
const LIMIT_ROOM := 2
## The server's memory for hosts' states. It keeps the last state that fitted.
const LIMIT_STATE := 3
