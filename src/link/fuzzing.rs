//! What the targets in `fuzz/` need to run an endpoint, and to play either end by hand.

use std::time::Instant;

pub use super::cipher::Cipher;
pub use super::endpoint::tally::LinkTally;
pub use super::endpoint::{Commons, Endpoint, Host, Limits};
pub use super::name::{RoomHash, RoomKey};
pub use super::noise::{Ephemeral, Initiator, respond};
pub use super::random::Random;
pub use super::ticks::Ticks;
pub use super::wire::control::{Control, Enter, Intent};
pub use super::wire::frame::{Frame, MAX_FRAMES, Piece, piece_count};
pub use super::wire::packet::{ConnectionId, Cookie, Header, Packet, Request, Terms};
pub use super::wire::{Cursor, Reader, VERSION};
use super::{ClientEnd, Join};

/// A client that does the same again for the same seed.
pub fn seeded_client(now: Instant, join: Join, seed: u64) -> ClientEnd {
    ClientEnd::with_random(now, join, &mut Random::seeded(seed)).expect("the join is valid")
}
