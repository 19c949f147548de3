//! A rate limit on the commands that one player's messages lead to.
//!
//! Many games turn a message into a command. The server keeps each for a window, takes it again in every rollback,
//! and in action mode sends it to everyone. So one client that floods could use up the room's memory, or have all
//! the others closed as too slow. Past the limit its messages wait in Link, so none is lost, and its acts still flow.

use std::time::{Duration, Instant};

use crate::primitives::rate_limit::TokenBucket;

/// These allow 1,000 commands a second, or 100 kB of the messages that lead to them.
const COST_OF_COMMAND: Duration = Duration::from_millis(1);
const COST_OF_BYTE: Duration = Duration::from_micros(10);
const BURST: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct CommandLimit {
    bucket: TokenBucket,
    total_cost: Duration,
}

impl CommandLimit {
    pub fn new(now: Instant) -> Self {
        Self { bucket: TokenBucket::new(now), total_cost: Duration::ZERO }
    }

    /// Counts a message of so many bytes that led to so many commands.
    pub fn charge(&mut self, now: Instant, commands: usize, bytes: usize) {
        let cost = COST_OF_COMMAND * commands as u32 + COST_OF_BYTE * bytes as u32;
        self.bucket.spend(now, cost);
        self.total_cost += cost;
    }

    pub fn is_exceeded(&self, now: Instant) -> bool {
        !self.bucket.allows(now, BURST)
    }

    /// Whether all its messages so far come to more than it may send at once.
    pub fn has_spent_a_burst(&self) -> bool {
        self.total_cost > BURST
    }
}
