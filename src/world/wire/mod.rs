//! What the server and its clients say, as `docs/worlds-protocol.md` sets it out.

pub mod bits;
pub mod inputs;
pub mod limits;
mod metered;
pub mod update;
mod values;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::values::{decode, decode_message, encode, encode_checked, encode_message, put, take};

use super::level::Digest;
use super::{ObjectId, Refusal, Settings, Step};

/// The first byte of a welcome. It changes with any change to these formats, or to integration.
pub const FORMAT: u8 = 1;

/// No room gets this far. A later step is refused, so that sums of steps cannot overflow.
pub const LAST_STEP: Step = 1 << 48;

/// A longer [`Down`] goes in pieces.
pub const PIECE: usize = 256 << 10;
/// A server queues all the pieces at once, and Link queues no more than this.
pub const LONGEST_DOWN: usize = 4 << 20;

/// The most bytes of a level.
pub const LARGEST_LEVEL: usize = 16 << 20;

/// An event such as `()` takes no bytes, so a message's length does not bound their number.
pub const MOST_EVENTS: usize = 4096;

/// The most bytes of one object in state mode. It leaves room for the rest of the longest unreliable message.
pub const LARGEST_OBJECT: usize = 16_000;

/// The most objects that a client in state mode holds. Tests reach a lower one quickly.
pub const MOST_HELD: usize = if cfg!(test) { 1 << 11 } else { 1 << 16 };

/// Reliable and ordered: [`Down`] and [`Up`].
pub const CONTROL: u8 = 0;
/// Unreliable: updates down, and acts up.
pub const STREAM: u8 = 1;
/// Reliable and ordered: the game's own messages.
pub const MESSAGES: u8 = 2;

/// What the server says on the control channel. Some are followed by more, to the message's end.
#[derive(Serialize, Deserialize)]
pub enum Down {
    /// Followed by a [`Welcome`], if the format is this one.
    Welcome { format: u8 },
    /// The server stalled, so step 0 is now reckoned from this time.
    Clock { origin: Duration },
    /// Followed by a final world, and the inputs since.
    Snapshot,
    /// Followed by the inputs that have been stamped since the last one, if there are any.
    Tick { step: Step, checksum: Option<u64> },
    /// The client's first `through` acts have been judged, and all but these were taken as they came.
    Judged { through: u64, outcomes: Vec<(u64, ObjectId, ActOutcome)> },
    /// Followed by so many final events.
    Events { count: u32 },
    /// Followed by part of one of the others.
    Piece { is_last: bool },
    /// The client was away, so what its first `through` acts set has been put to rest. Only one that can reconnect
    /// knows this message.
    Released { through: u64 },
    /// The room has this level. The welcome waits until the client has all of it.
    Level { length: u32, digest: Digest },
    /// Followed by the level's next bytes.
    LevelPiece,
}

#[derive(Serialize, Deserialize)]
pub struct Welcome {
    pub settings: Settings,
    /// When step 0 was, on the server's clock.
    pub origin: Duration,
}

/// What became of an act that was not taken as it came.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ActOutcome {
    Moved { from: Step, to: Step },
    Refused(Refusal),
}

/// What a client says on the control channel.
#[derive(Serialize, Deserialize)]
pub enum Up {
    /// It has the settings, so it can read updates.
    Ready,
    /// Its checksum differs, so it wants a snapshot.
    Diverged,
    /// It has so many of the level's first bytes.
    HasLevel { bytes: u32 },
}
