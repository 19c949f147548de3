//! What the targets in `fuzz/` need to run an endpoint, and to play either end by hand.

use std::time::Instant;

pub use super::endpoint::{Endpoint, Shared};
use super::{ClientEnd, Join};
pub use crate::primitives::random::Random;
pub use crate::rooms::{Limits, Platform};
pub use crate::transport::cipher::{Cipher, TAG_LEN};
pub use crate::transport::name::{RoomHash, RoomKey};
pub use crate::transport::noise::{Ephemeral, Initiator, respond};
pub use crate::transport::server::routing::{Destination, route_socket};
pub use crate::transport::server::sockets::{Batch, SocketEvent, SocketOrder};
pub use crate::transport::tally::LinkTally;
pub use crate::transport::ticks::Ticks;
pub use crate::transport::wire::control::{Control, SeatTerms};
pub use crate::transport::wire::enter::{Enter, Intent, Search};
pub use crate::transport::wire::frame::{Frame, MAX_FRAMES, Piece, piece_count};
pub use crate::transport::wire::packet::{ConnectionId, Cookie, HandshakeTerms, Header, Packet, Request};
pub use crate::transport::wire::web::{SessionKey, WebHeader, WebPacket};
pub use crate::transport::wire::{Cursor, Reader, VERSION};

/// A client that does the same again for the same seed.
pub fn seeded_client(now: Instant, join: Join, seed: u64) -> ClientEnd {
    ClientEnd::with_random(now, join, &mut Random::seeded(seed)).expect("the join is valid")
}

pub fn seeded_web_client(now: Instant, join: Join, seed: u64) -> ClientEnd {
    ClientEnd::on_web_with_random(now, join, &mut Random::seeded(seed)).expect("the join is valid")
}

/// The join of a client of release 0.1, which knows nothing of held seats.
pub fn without_features(join: Join) -> Join {
    join.without_features()
}
