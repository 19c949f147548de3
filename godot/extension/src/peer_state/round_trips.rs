//! Each guest's round trip to the server, for a host.
//!
//! The relay tells them only when asked. So nothing is sent until the game first reads one, and from then on they are
//! kept fresh.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use nodestrike::link::MemberId;

const ASK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct RoundTrips {
    is_wanted: bool,
    last_asked: Option<Instant>,
    latest: BTreeMap<MemberId, Duration>,
}

impl RoundTrips {
    pub fn read(&mut self, guest: MemberId) -> Option<Duration> {
        self.is_wanted = true;
        self.latest.get(&guest).copied()
    }

    /// Returns whether to ask the relay now.
    pub fn take_turn_to_ask(&mut self, now: Instant) -> bool {
        let is_due = self.is_wanted && self.last_asked.is_none_or(|then| then + ASK_INTERVAL <= now);
        if is_due {
            self.last_asked = Some(now);
        }
        is_due
    }

    pub fn set(&mut self, answer: Vec<(MemberId, Duration)>) {
        self.latest = answer.into_iter().collect();
    }
}
