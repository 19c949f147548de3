//! Limiting what a client can learn of an old process's join codes.
//!
//! Being sent on to that process shows that a code is in use, before any room has seen the request and counted it as a
//! guess. So each Hello that is not sent on counts against its address, until its request shows that it was no wrong
//! guess. An address that is past its limit is no longer sent on, and so learns nothing.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use ipnet::IpNet;

use crate::primitives::rate_limit::{Rate, TokenBucket};
use crate::transport::name::RoomHash;
use crate::transport::shares::{Owner, subscriber};
use crate::transport::swept::SweptTable;

/// The burst is for a campus whose players all arrive at once, since each counts for a round trip.
const FOR_AN_ADDRESS: Rate = Rate::per_second(2, 200);

/// A local address may be a proxy for everyone. Past that rate it is shut out of only 1 hash in 256, for this long.
const FOR_HASHES_ALIKE: Rate = Rate { gap: Duration::from_secs(5), burst: 1 };

/// One that has been counted, by what it was counted against.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GuessKey {
    Address(IpNet),
    HashesAlike(IpNet, u8),
}

impl GuessKey {
    fn rate(self) -> Rate {
        match self {
            Self::Address(_) => FOR_AN_ADDRESS,
            Self::HashesAlike(..) => FOR_HASHES_ALIKE,
        }
    }

    /// It counts against the first of these that has any to spare.
    fn choices(client: Owner, hash: RoomHash) -> Vec<Self> {
        match client.widest() {
            Owner::Remote(network) => vec![Self::Address(network)],
            Owner::Local(socket) => {
                let address = subscriber(socket.ip());
                vec![Self::Address(address), Self::HashesAlike(address, hash.0[6])]
            }
        }
    }
}

pub struct CodeGuesses(Mutex<SweptTable<GuessKey, TokenBucket>>);

impl CodeGuesses {
    pub fn new() -> Self {
        Self(Mutex::new(SweptTable::new()))
    }

    pub fn allows(&self, now: Instant, client: Owner, hash: RoomHash) -> bool {
        let table = self.table();
        let has_spare =
            |it: &GuessKey| table.get(it).is_none_or(|bucket| bucket.allows(now, it.rate().slack()));
        GuessKey::choices(client, hash).iter().any(has_spare)
    }

    /// Gives `None` for a client that is past its limit.
    pub fn count(&self, now: Instant, client: Owner, hash: RoomHash) -> Option<GuessKey> {
        let mut table = self.table();
        GuessKey::choices(client, hash).into_iter().find(|&it| table.entry(now, it).take(now, it.rate()))
    }

    pub fn refund(&self, counted_guess: GuessKey) {
        if let Some(bucket) = self.table().get_mut(&counted_guess) {
            bucket.refund(counted_guess.rate().gap);
        }
    }

    fn table(&self) -> MutexGuard<'_, SweptTable<GuessKey, TokenBucket>> {
        self.0.lock().expect("nothing panics with this lock")
    }
}
