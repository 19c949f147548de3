extends RefCounted
## One of the engine's packets, and the header that carries it between a host and a guest.
##
## The header's first `u32` has the packet's number in its high 30 bits, and in the low 2 its
## transfer mode, or MORE for a piece with more to come. A reliable message that is not on channel 0
## has a second: the number of the last reliable packet on channel 0.
## The native peer's `peer_state/wire.rs` has the same format.

## Goes before the game's name in the relay's version, so that other formats never meet this one.
const FORMAT := "gd1 "
const LONGEST_GAME := 60

const MORE := 3
## As ENet's.
const LAST_CHANNEL := 253
const LONGEST := 1 << 24
## Link's limit, less the relay's header and this one.
const LONGEST_UNRELIABLE := (16 << 10) - 8
## The relay forwards only whole messages, so short pieces cross its two legs at once.
const PIECE := 32 << 10

var sender: int
## Counted from 1 for each sender and recipient.
var number: int
## The packet on channel 0 that must be delivered first.
var after := 0
var channel: int
var mode: MultiplayerPeer.TransferMode
var bytes: PackedByteArray


## Its memory, roughly.
func cost() -> int:
	return bytes.size() + 96
