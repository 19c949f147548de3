//! What one address may hold and do, across all shards: its share of the seats, and the optional cap on new rooms.
//!
//! The table has a lock, which is held for one look-up as a client arrives or leaves, and never for a message.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use ipnet::IpNet;

use crate::primitives::rate_limit::{Rate, SharedTokenBucket, TokenBucket};
use crate::transport::shares::{Holdings, Owner, subscriber};
use crate::transport::swept::{Record, SweptTable};

/// An address may always have so many seats, so that one household can fill a server that holds one small match.
const HOUSEHOLD: usize = 8;

impl Record for Arc<SharedTokenBucket> {
    fn new(now: Instant) -> Self {
        Self::new(SharedTokenBucket::new(now))
    }

    fn is_spent(&self, now: Instant) -> bool {
        Arc::strong_count(self) == 1 && self.allows(now, Duration::ZERO)
    }
}

pub struct Quotas {
    new_rooms: Option<Rate>,
    uncapped: Vec<IpNet>,
    table: Mutex<Table>,
}

struct Table {
    new_rooms: SweptTable<IpNet, TokenBucket>,
    relayed: SweptTable<IpNet, Arc<SharedTokenBucket>>,
    seats: Holdings,
}

impl Quotas {
    pub fn new(new_rooms_a_minute: Option<NonZeroU32>, uncapped: Vec<IpNet>) -> Self {
        let rate = |rooms| Rate { gap: Duration::from_secs(60) / rooms, burst: rooms };
        let table =
            Table { new_rooms: SweptTable::new(), relayed: SweptTable::new(), seats: Holdings::default() };
        Self { new_rooms: new_rooms_a_minute.map(u32::from).map(rate), uncapped, table: Mutex::new(table) }
    }

    /// Counts a new room, unless the address has opened too many lately.
    pub fn open_room(&self, now: Instant, address: IpAddr) -> bool {
        let is_capped = || !self.uncapped.iter().any(|network| network.contains(&address));
        let Some(rate) = self.new_rooms.filter(|_| is_capped()) else { return true };
        self.table().new_rooms.entry(now, subscriber(address)).take(now, rate)
    }

    pub fn may_take_seat(&self, owner: Owner, free: usize) -> bool {
        !owner.is_remote() || {
            let seats = &self.table().seats;
            seats.of(owner.widest()) < HOUSEHOLD || seats.may_take(owner, free)
        }
    }

    pub fn take_seat(&self, owner: Owner) {
        if owner.is_remote() {
            self.table().seats.take(owner);
        }
    }

    pub fn give_back_seat(&self, owner: Owner) {
        if owner.is_remote() {
            self.table().seats.give_back(owner);
        }
    }

    /// What all of a remote address's members are charged to, for what is relayed on their behalf.
    pub fn relayed(&self, now: Instant, owner: Owner) -> Option<Arc<SharedTokenBucket>> {
        let Owner::Remote(network) = owner.widest() else { return None };
        Some(self.table().relayed.entry(now, network).clone())
    }

    #[cfg(any(test, fuzzing))]
    pub fn counts_no_seat(&self) -> bool {
        self.table().seats.is_empty()
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().expect("nothing panics with this lock")
    }
}
