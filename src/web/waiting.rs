//! The sockets that have yet to say where they are going. Anyone can open one, so they are capped.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tokio::task::AbortHandle;

use crate::transport::shares::{Holdings, Owner};

const MOST_WAITING: usize = 4096;

/// At the cap, a newcomer displaces the oldest, once that has had this long. Until then newcomers wait in the kernel.
const LEAST_STAY: Duration = Duration::from_secs(1);

struct Waiter {
    since: Instant,
    owner: Owner,
    task: AbortHandle,
}

#[derive(Default)]
pub struct Waiting {
    /// Numbers only rise, so the first is the oldest.
    waiters: BTreeMap<u64, Waiter>,
    last_number: u64,
    holdings: Holdings,
}

impl Waiting {
    pub fn len(&self) -> usize {
        self.waiters.len()
    }

    pub fn is_full(&self) -> bool {
        self.len() >= MOST_WAITING
    }

    pub fn has_overstayer(&self, now: Instant) -> bool {
        self.waiters.first_key_value().is_some_and(|(_, oldest)| oldest.since + LEAST_STAY <= now)
    }

    /// Closes the oldest socket.
    pub fn make_room(&mut self) {
        if let Some((&number, oldest)) = self.waiters.first_key_value() {
            oldest.task.abort();
            self.remove(number);
        }
    }

    pub fn is_within_share(&self, owner: Owner) -> bool {
        self.holdings.may_take(owner, MOST_WAITING - self.len())
    }

    /// `start` is given the number by which to [`remove`](Self::remove) it.
    pub fn add(&mut self, now: Instant, owner: Owner, start: impl FnOnce(u64) -> AbortHandle) {
        self.last_number += 1;
        self.holdings.take(owner);
        self.waiters.insert(self.last_number, Waiter { since: now, owner, task: start(self.last_number) });
    }

    pub fn remove(&mut self, number: u64) {
        if let Some(waiter) = self.waiters.remove(&number) {
            self.holdings.give_back(waiter.owner);
        }
    }
}
