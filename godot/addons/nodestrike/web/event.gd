extends RefCounted
## Something that a connection has to tell. The relay's kinds come only through `relay/dialect.gd`.

enum Kind {
	## `member`, `text` for the room, and `is_return`.
	JOINED,
	## `channel`, `is_reliable`, `bytes`, and in the relay the `member` that sent it.
	MESSAGE,
	AWAY,
	## No reliable message was lost.
	BACK,
	## It has its seat again, and what was on its way is lost.
	FRESH_START,
	## `text`. It comes just before JOINED and FRESH_START.
	TICKET,
	## `detail` is a `LIMIT_` constant.
	THROTTLED,
	## `detail` is the seconds that are left, or INF.
	RETIRING,
	## `detail` is the listing.
	ROOMS,
	## `detail` is a failure. Nothing follows.
	CLOSED,
	## `member`, `text` for its player, and `is_return` unless it has just passed the lock.
	MEMBER_JOINED,
	## `member`, and `is_return` if it is starting afresh.
	MEMBER_LEFT,
	MEMBER_AWAY,
	MEMBER_BACK,
	## `detail` is a `relay/host_change.gd`.
	HOST_CHANGED,
	## `detail` has milliseconds by member.
	ROUND_TRIPS,
}

var kind: Kind
var member := 0
var text := ""
var is_return := false
var channel := 0
var is_reliable := false
var bytes: PackedByteArray
var detail: Variant


func _init(event_kind: Kind, event_detail: Variant = null) -> void:
	kind = event_kind
	detail = event_detail
