//! The cap on a game's rooms, on all shards together. A world is costly, and any client can open one.
//!
//! Each owner gets [a fair share](crate::transport::shares) of the permits. When none is free, an idle world
//! gives up its own. A vacant one goes first, and then the longest idle of the owner that has most.
//! The table has a lock, which is taken as a world opens or closes, or its [`Activity`] changes.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use crate::link::Reason;
use crate::transport::shares::{Holdings, Owner};
use crate::world::Level;

/// What is going on in a world, from the last to give up its permit to the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    /// It never gives it up.
    Played,
    /// One player is there, and does nothing.
    Idle,
    /// It has no players, or they are all away.
    Vacant,
}

struct IdleWorld {
    owner: Owner,
    activity: Activity,
    is_revoked: Arc<AtomicBool>,
}

#[derive(Clone)]
pub struct WorldQuota(Arc<Mutex<Table>>);

struct Table {
    most: usize,
    /// What the largest world so far took at its start.
    bytes_each: usize,
    /// The levels in use, each with its memory. One that rooms share is here once.
    levels: Vec<(Weak<dyn Any + Send + Sync>, usize)>,
    taken: usize,
    holdings: Holdings,
    /// In the order that they became idle.
    idle: BTreeMap<u64, IdleWorld>,
    next_idle: u64,
}

impl Table {
    fn give_back(&mut self, owner: Owner) {
        self.taken -= 1;
        self.holdings.give_back(owner);
    }
}

/// One world's share of the quota. It is given back when its room is dropped, however that ends.
pub struct Permit {
    quota: WorldQuota,
    owner: Owner,
    activity: Activity,
    idle_key: Option<u64>,
    is_revoked: Arc<AtomicBool>,
}

impl WorldQuota {
    pub fn new(most: Option<u32>) -> Self {
        Self(Arc::new(Mutex::new(Table {
            most: most.map_or(usize::MAX, |most| most as usize),
            bytes_each: 1,
            levels: Vec::new(),
            taken: 0,
            holdings: Holdings::default(),
            idle: BTreeMap::new(),
            next_idle: 0,
        })))
    }

    /// `memory` is what all the game's worlds may take.
    pub fn take(&self, owner: Owner, memory: usize) -> Result<Permit, Reason> {
        let mut table = self.table();
        table.levels.retain(|(level, _)| level.strong_count() > 0);
        let memory = memory.saturating_sub(table.levels.iter().map(|(_, bytes)| bytes).sum());
        let free = table.most.min((memory / table.bytes_each).max(1)).saturating_sub(table.taken);
        let others_idle = || table.idle.iter().filter(|(_, idle)| idle.owner.widest() != owner.widest());
        let within_reach = free.saturating_add(others_idle().count());
        let first_to_go = others_idle().max_by_key(|&(&key, idle)| {
            (idle.activity, table.holdings.of(idle.owner.widest()), Reverse(key))
        });
        if within_reach == 0 {
            return Err(Reason::Full);
        }
        if !table.holdings.may_take(owner, within_reach) {
            return Err(Reason::OverShare("this address has opened as many worlds as remain free".into()));
        }
        if let Some((&key, _)) = first_to_go.filter(|_| free == 0) {
            let loser = table.idle.remove(&key).expect("it was just found");
            loser.is_revoked.store(true, Relaxed);
            table.give_back(loser.owner);
        }
        table.taken += 1;
        table.holdings.take(owner);
        Ok(Permit {
            quota: self.clone(),
            owner,
            activity: Activity::Played,
            idle_key: None,
            is_revoked: Arc::default(),
        })
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().expect("nothing panics with this lock")
    }
}

impl Permit {
    pub fn report_size(&self, bytes: usize, level: Option<&Level>) {
        let mut table = self.quota.table();
        table.bytes_each = table.bytes_each.max(bytes);
        if let Some(level) = level
            && !table.levels.iter().any(|(other, _)| other.ptr_eq(&level.watch()))
        {
            // It is there encoded and decoded, and the second is about twice as large.
            table.levels.push((level.watch(), 3 * level.bytes().len()));
        }
    }

    pub fn set_activity(&mut self, activity: Activity) {
        if std::mem::replace(&mut self.activity, activity) == activity {
            return;
        }
        let mut table = self.quota.table();
        if let Some(key) = self.idle_key.take() {
            table.idle.remove(&key);
        }
        if activity != Activity::Played && !self.is_revoked() {
            table.next_idle += 1;
            let key = *self.idle_key.insert(table.next_idle);
            table
                .idle
                .insert(key, IdleWorld { owner: self.owner, activity, is_revoked: self.is_revoked.clone() });
        }
    }

    /// Whether another world has it now, so that this one must close.
    pub fn is_revoked(&self) -> bool {
        self.is_revoked.load(Relaxed)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.set_activity(Activity::Played);
        if !self.is_revoked() {
            self.quota.table().give_back(self.owner);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_is_charged_for_each_room_that_has_its_own_and_once_if_they_share_it() {
        let new_level = || Level::new(&"x".repeat(996)).unwrap();
        let rooms_that_fit = |level: &dyn Fn() -> Level| {
            let quota = WorldQuota::new(None);
            let open = |port| {
                let (permit, level) =
                    (quota.take(Owner::Local(([127, 0, 0, 1], port).into()), 20_000).ok()?, level());
                permit.report_size(1000, Some(&level));
                Some((permit, level))
            };
            Vec::from_iter((0..).map_while(open)).len()
        };
        let shared = new_level();
        assert_eq!([rooms_that_fit(&|| shared.clone()), rooms_that_fit(&new_level)], [17, 5]);
    }
}
