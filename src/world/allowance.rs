//! How often a player may change its actions.

use std::time::Instant;

use super::Settings;
use crate::primitives::rate_limit::{Rate, TokenBucket};

pub struct Allowance {
    rate: Rate,
    pace: Option<TokenBucket>,
}

impl Allowance {
    /// What the server holds a player to.
    pub fn enforced(settings: &Settings) -> Self {
        Self { rate: Rate::per_second(settings.actions_per_second, settings.actions_per_second), pace: None }
    }

    /// What a client keeps to. It is less, since the network bunches what was sent evenly.
    pub fn paced(settings: &Settings) -> Self {
        let Rate { gap, burst } = Self::enforced(settings).rate;
        Self { rate: Rate { gap: gap * 10 / 9, burst: (burst / 4).max(1) }, pace: None }
    }

    /// Takes one, if there is one.
    pub fn take(&mut self, now: Instant) -> bool {
        self.pace.get_or_insert(TokenBucket::new(now)).take(now, self.rate)
    }
}
