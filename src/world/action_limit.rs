//! The rate limit on a player's acts.

use std::time::Instant;

use super::Settings;
use crate::primitives::rate_limit::{Rate, TokenBucket};

pub struct ActionLimit {
    rate: Rate,
    bucket: Option<TokenBucket>,
}

impl ActionLimit {
    /// What the server holds a player to.
    pub fn enforced(settings: &Settings) -> Self {
        Self {
            rate: Rate::per_second(settings.actions_per_second, settings.actions_per_second),
            bucket: None,
        }
    }

    /// What a client keeps to. It is less, since the network bunches what was sent evenly.
    pub fn paced(settings: &Settings) -> Self {
        let Rate { gap, burst } = Self::enforced(settings).rate;
        Self { rate: Rate { gap: gap * 10 / 9, burst: (burst / 4).max(1) }, bucket: None }
    }

    /// Takes one, if there is one.
    pub fn take(&mut self, now: Instant) -> bool {
        self.bucket.get_or_insert(TokenBucket::new(now)).take(now, self.rate)
    }
}
