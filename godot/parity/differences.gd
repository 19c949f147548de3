extends RefCounted
## Every way in which NodeStrike's peers are meant to differ from ENetMultiplayerPeer, with the
## reason.

const LAST_WORDS := (
	"A reliable RPC sent just before a close or a disconnect_peer arrives. "
	+ "ENet discards what comes in the same poll as the disconnection."
)
const LONG_STOP := (
	"A thread keeps the connection alive while the main thread is stopped. "
	+ "ENet times out within 30 s."
)
const REFUSAL := (
	"A refused guest gets connection_failed at once. "
	+ "ENet lets it connect, forgets it, and leaves it to time out."
)
const LONGEST_MESSAGE := (
	"A packet over 16 MiB is refused with an error. "
	+ "ENet states the same maximum, but does not enforce it."
)
const LONG_UNRELIABLE := (
	"An unreliable message longer than a datagram earns no warning, where ENet prints one. "
	+ "Over 16 KiB, which is Link's limit, it is sent reliably."
)
const SENDING_TO_A_LEAVER := (
	"A message for a guest that is leaving is dropped in silence. "
	+ "ENet prints an error, for which the game is not to blame."
)
