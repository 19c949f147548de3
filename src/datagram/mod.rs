//! What protocols and sockets share. It does no I/O.

mod detour;
mod drop_reason;
mod local;
mod outbox;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod train;

use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

pub use detour::Detour;
pub use drop_reason::DropReason;
#[cfg(feature = "server")]
pub use local::LOCAL_NETWORKS;
pub use local::is_local;
pub use outbox::{Egress, Outbox};
pub use train::Train;

/// The largest payload that the server reads. It crosses any IPv6 link unfragmented.
pub const MAX_PAYLOAD: usize = 1200;

/// Both ends of a datagram's journey. IPv4 addresses are never in their IPv6-mapped form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path {
    pub remote: SocketAddr,
    /// The address that was dialled, when the socket is bound to more than one.
    pub local: Option<IpAddr>,
}

/// The seam between the shard loop and whatever it serves.
pub trait Protocol {
    /// Applies one datagram. `out` has room for one reply. The caller counts a refusal.
    fn handle(&mut self, now: Instant, from: Path, bytes: &[u8], out: &mut Outbox) -> Result<(), DropReason>;

    /// Shows the datagram that will follow the one that is about to be handled, so that its sender's state can be
    /// fetched into the cache meanwhile.
    fn expect(&mut self, _bytes: &[u8]) {}

    /// Says that no datagram was left waiting in the socket, just now.
    fn has_read_everything(&mut self) {}

    /// Does what is due. If `out` fills or a [`TURN`](crate::primitives::TURN) goes by, the rest stays due and the next call resumes.
    fn poll(&mut self, now: Instant, out: &mut Outbox);

    /// When `poll` next has work, unless a datagram comes first.
    fn next_deadline(&self) -> Option<Instant>;

    /// Whether arrivals are being passed on to other clients, who wait for as long as a batch gathers.
    fn is_forwarding(&self) -> bool {
        false
    }

    /// `now`, or when the oldest tick that has not gone out was due. Health is judged by this.
    fn ticked_until(&self, now: Instant) -> Instant;

    /// Refuses newcomers from now on, and serves the rest as before. It may be called many times.
    fn stop_admitting(&mut self);

    /// Called on each pass, with the time by which this process must end if a new build has taken over.
    fn set_linger_end(&mut self, _now: Instant, _end: Option<Instant>) {}

    /// Whether a stop may have anything to wait for.
    fn has_unfinished_work(&self) -> bool {
        false
    }

    /// Takes a stop a step further, and returns whether it is time to `close`, as it is at the deadline. Until
    /// then it is called every few milliseconds, while datagrams are handled and polled as usual.
    fn finish_work(&mut self, _now: Instant, _deadline: Instant) -> bool {
        true
    }

    /// Tells clients that the server is leaving. Called again for as long as it fills `out`.
    fn close(&mut self, out: &mut Outbox);
}
