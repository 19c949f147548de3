//! What one end knows of its connection.

use std::time::Duration;

use crate::primitives::time::Moment;

/// A connection's figures, as one end sees them. Bytes are UDP payload.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The smoothed round trip, without the time that the other end held its acknowledgement.
    pub round_trip: Duration,
    /// The mean change in round trip from one sample to the next.
    pub jitter: Duration,
    /// The share that was lost, from 0 to 1, of about the last 64 datagrams that asked for an acknowledgement.
    /// An end that only listens sends one a second, so its figure is slow to move.
    pub loss: f32,
    /// Bytes a second sent, over the last second.
    pub send_rate: f64,
    /// Bytes a second received, over the last second.
    pub receive_rate: f64,
    /// Bytes a second that the path has been shown to carry. It grows only while it is used.
    pub bandwidth: f64,
    /// Datagrams sent in all.
    pub datagrams_sent: u64,
    /// Datagrams taken for lost in all.
    pub datagrams_lost: u64,
    /// Bytes sent in all.
    pub bytes_sent: u64,
    /// Bytes received in all.
    pub bytes_received: u64,
    /// Pieces of reliable messages that went again.
    pub resent: u64,
    /// Unreliable messages dropped unsent, because the path had no room for them in time.
    pub stale: u64,
}

/// Bytes one way.
pub struct Meter {
    pub total: u64,
    pub rate: f64,
    last_reading: (Moment, u64),
}

impl Meter {
    pub fn new(now: Moment) -> Self {
        Self { total: 0, rate: 0.0, last_reading: (now, 0) }
    }

    pub fn read(&mut self, now: Moment) {
        let (then, total) = std::mem::replace(&mut self.last_reading, (now, self.total));
        self.rate = (self.total - total) as f64 / (now - then).as_secs_f64();
    }
}
