extends RefCounted
## The numbers of Link over WebSocket, as `docs/web-protocol.md` specifies them.

enum Packet { HELLO = 0x90, ACCEPT, DATA, RESUME, RESUMED, UNKNOWN, REFUSAL }
enum Frame {PING = 0x01, WINDOW = 0x03, CLOCK = 0x04, CLOSE = 0x07, LEAVING = 0x08, MESSAGE = 0x10}
## The low two bits of a MESSAGE's type.
enum Delivery { UNRELIABLE, NEWEST_ONLY, RELIABLE_UNORDERED, RELIABLE_ORDERED }

const VERSION := 1

## More bits of a MESSAGE's type.
const RELIABLE_BIT := 2
const SPLIT_BIT := 4

const DATA_HEADER := 11
const MOST_FRAME_BYTES := 1168
const LONGEST_UNSPLIT := 1160
const PIECE := 1152
const LONGEST_RELIABLE := 1 << 20
const LONGEST_UNRELIABLE := 16 << 10

const LAST_CHANNEL := 254
const CONTROL_CHANNEL := 255

## A reliable message costs its length and this much of the receiver's window.
const MESSAGE_COST := 64
const WINDOW := 2 << 20
const WINDOW_STEP := 64 << 10

## An acknowledgement's delay is in these units of microseconds.
const DELAY_UNIT := 16
const UNKNOWN_DELAY := 0xffff

## The id of a room's creator, which in the relay is the host.
const HOST := 1


## The number with these low 32 bits that is nearest to `near`.
static func widen(low_bits: int, near: int) -> int:
	return near + ((low_bits - near + (1 << 31)) & 0xffff_ffff) - (1 << 31)
