//! Pacing the opening of rooms.
//!
//! A new room has no past to be judged by, so opening costly ones would be a way around the fair shares. Each game's
//! openings are therefore spaced by what they have cost lately, and a client that comes too soon is given a time.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::primitives::rate_limit::TokenBucket;
use crate::transport::Reason;
use crate::transport::shares::Owner;
use crate::transport::swept::SweptTable;

/// One game's openings take at most a quarter of the shard's time.
const SPACING: u32 = 4;
const BURST: Duration = Duration::from_millis(10);

/// Half of the time for which a client waits by default.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// One owner may use half of a game's openings in the long run, and so keeps others waiting for at most half of this.
const OWNERS_BURST: Duration = Duration::from_millis(1500);

struct GameLimit {
    bucket: TokenBucket,
    /// Of the last two rooms that opened. The lesser counts, since either may have been preempted.
    costs: [Duration; 2],
}

pub struct OpeningLimits {
    by_game: BTreeMap<String, GameLimit>,
    owners: SweptTable<Owner, TokenBucket>,
}

impl OpeningLimits {
    pub fn new() -> Self {
        Self { by_game: BTreeMap::new(), owners: SweptTable::new() }
    }

    /// When a room of this game may open.
    pub fn reserve(&mut self, now: Instant, game: &str, owner: Owner) -> Result<Instant, Reason> {
        let Some(limit) = self.by_game.get_mut(game) else { return Ok(now) };
        let (time, owners_bucket) =
            (limit.bucket.allows_at(now, BURST), self.owners.entry(now, owner.widest()));
        if !owners_bucket.allows(now, OWNERS_BURST) {
            return Err(Reason::OverShare("this address is opening rooms too fast; try again".into()));
        }
        if time > now + LONGEST_WAIT {
            return Err(Reason::Full);
        }
        let gap = SPACING * limit.costs[0].min(limit.costs[1]);
        limit.bucket.spend(now, gap);
        owners_bucket.spend(now, 2 * gap);
        Ok(time)
    }

    /// A room that refused its creator may not have been built, so its cost counts only if it is no lower.
    pub fn record(&mut self, now: Instant, game: &str, cost: Duration, has_opened: bool) {
        let new = GameLimit { bucket: TokenBucket::new(now), costs: [Duration::ZERO; 2] };
        let limit = self.by_game.entry(game.into()).or_insert(new);
        if has_opened || cost >= limit.costs[0] {
            limit.costs = [cost, limit.costs[0]];
        }
    }
}
