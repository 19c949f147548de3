//! Limiting how often one player asks for quick play.
//!
//! Each search keeps a seat for a while, and counts against no share. So one client that asked again and again, and
//! never came, could make every room look full. With these limits it blocks far fewer seats than it could by joining.

use std::sync::Mutex;
use std::time::Instant;

use sha2::{Digest, Sha256};

use crate::primitives::rate_limit::{Rate, TokenBucket};
use crate::transport::shares::Owner;
use crate::transport::swept::SweptTable;

const FOR_A_PLAYER: Rate = Rate::per_second(1, 16);

/// The burst is for a campus whose players all start at once.
const FOR_AN_ADDRESS: Rate = Rate::per_second(20, 1000);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RateLimitKey {
    /// By a digest of its name.
    Player([u8; 32]),
    Address(Owner),
}

pub struct QuickPlayers(Mutex<SweptTable<RateLimitKey, TokenBucket>>);

impl QuickPlayers {
    pub fn new() -> Self {
        Self(Mutex::new(SweptTable::new()))
    }

    /// Returns whether the search may go ahead. A local address may be a proxy for everyone, so it has no limit.
    pub fn count_search(&self, now: Instant, address: Owner, player: Option<&str>) -> bool {
        let (seeker, rate) = match player {
            Some(player) => (RateLimitKey::Player(Sha256::digest(player).into()), FOR_A_PLAYER),
            None if address.is_remote() => (RateLimitKey::Address(address.widest()), FOR_AN_ADDRESS),
            None => return true,
        };
        self.0.lock().expect("nothing panics with this lock").entry(now, seeker).take(now, rate)
    }
}
