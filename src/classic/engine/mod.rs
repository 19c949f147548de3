//! The server's side of the classic protocol. It does no I/O.
//!
//! Each shard drives a [`Slice`], which owns that shard's clients. A room spans shards, so shortly
//! before a room is due each slice publishes a snapshot of its part, the [`Merge`] encodes the room's
//! TICK once, and each slice sends that to its own clients. None of them ever waits for another.

mod merge;
mod rig;
mod roster;
mod schedule;
mod seating;
mod slice;
mod unconfirmed_budget;

#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use ipnet::IpNet;

pub use merge::Merge;
pub use rig::Rig;
pub use slice::Slice;

use self::merge::Ticks;
use self::roster::Roster;
use self::schedule::{PerPhase, Schedule};
use self::seating::Seating;
use crate::tally::{MergeTally, ShardTally};

#[derive(Clone, Debug)]
pub struct Config {
    pub room_size: u8,
    pub max_clients: u32,
    pub tick_hz: u32,
    pub timeout: Duration,
    /// Who may use the protocol. Empty means everyone.
    pub allow: Vec<IpNet>,
    /// The time allowed for each hand-over: from the slices to the merge, and back.
    pub handover: Duration,
}

/// What the slices and the merge share.
pub struct SharedEngine {
    config: Config,
    schedule: Schedule,
    roster: Roster,
    /// Shards take this lock only to seat or unseat a client, and never wait for it.
    seating: Mutex<Seating>,
    /// Each phase's newest TICKs.
    ticks: PerPhase<ArcSwap<Ticks>>,
    coordinator: OnceLock<Waker>,
    pub merge_tally: MergeTally,
}

impl SharedEngine {
    pub fn open_rooms(&self) -> u32 {
        self.roster.open_rooms()
    }

    /// The waker is called when a room opens, since the merge's deadline may then come sooner.
    pub fn set_coordinator(&self, waker: Waker) {
        self.coordinator.get_or_init(|| waker);
    }
}

/// The parts of one server, each for a thread to take.
pub struct Engine {
    pub shared: Arc<SharedEngine>,
    pub slices: Vec<Slice>,
    /// `None` with a single slice, which runs the merge itself.
    pub merge: Option<Merge>,
}

impl Engine {
    /// It has a slice for each of `tallies`, which counts there. `clock` only times the merge for its histogram.
    pub fn new(now: Instant, config: Config, tallies: &[Arc<ShardTally>], clock: fn() -> Instant) -> Self {
        let shards = tallies.len();
        let handover = (shards > 1).then_some(config.handover);
        let shared = Arc::new(SharedEngine {
            schedule: Schedule::new(now, config.tick_hz, handover),
            roster: Roster::new(config.room_size, config.max_clients),
            seating: Mutex::new(Seating::new(config.room_size, config.max_clients)),
            ticks: PerPhase::default(),
            coordinator: OnceLock::new(),
            merge_tally: MergeTally::default(),
            config,
        });
        let (merge, publishers) = Merge::new(shared.clone(), shards, clock);
        let (mut inline, merge) = if shards == 1 { (Some(merge), None) } else { (None, Some(merge)) };
        let slice = |(shard, publisher): (usize, _)| {
            Slice::new(now, shared.clone(), shard, tallies[shard].clone(), publisher, inline.take())
        };
        let slices = publishers.into_iter().enumerate().map(slice).collect();
        Self { shared, slices, merge }
    }
}
