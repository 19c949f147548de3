//! What one shard's endpoint has done.

use std::sync::Arc;

use super::{Reason, Stats};
use crate::tally::{Count, ShardTally, Timings};

#[derive(Debug, Default)]
#[repr(align(128))]
pub struct LinkTally {
    /// What both protocols add to.
    pub shard: Arc<ShardTally>,
    pub members: Count,
    pub web_members: Count,
    pub web_resumes: Count,
    pub connections: Count,
    pub rooms: Count,
    pub away_members: Count,
    pub empty_rooms: Count,
    pub absences: Count,
    pub unbroken_returns: Count,
    pub fresh_returns: Count,
    pub yields: Count,
    pub names_reclaimed: Count,
    pub names_lost: Count,
    pub host_migrations: Count,
    pub buffered_bytes: Count,
    pub memory_limit: Count,
    pub handshakes: Count,
    pub migrations: Count,
    refusals: ByReason,
    leaves: ByReason,
    pub messages_received: Count,
    pub messages_sent: Count,
    pub messages_refused: Count,
    pub messages_stale: Count,
    pub messages_shed: Count,
    pub datagrams_sent: Count,
    pub datagrams_lost: Count,
    pub resent: Count,
    pub room_ticks: Count,
    pub room_ticks_missed: Count,
    pub room_overruns: Count,
    pub room_panics: Count,
    pub room_throttles: Count,
    pub relay_throttles: Count,
    pub room_tick_time: Timings,
    pub round_trip: Timings,
}

impl LinkTally {
    pub fn new(shard: Arc<ShardTally>) -> Self {
        Self { shard, ..Self::default() }
    }

    pub fn refusals(&self, reason: &Reason) -> &Count {
        self.refusals.of(reason)
    }

    pub fn leaves(&self, reason: &Reason) -> &Count {
        self.leaves.of(reason)
    }

    pub fn count_join(&self) {
        self.members.add(1);
        self.shard.clients.add(1);
        self.shard.joins.add(1);
    }

    pub fn count_leave(&self, reason: &Reason) {
        self.members.sub(1);
        self.shard.clients.sub(1);
        self.leaves(reason).add(1);
        match reason {
            Reason::Left => self.shard.disconnects.add(1),
            Reason::TimedOut => self.shard.evictions.add(1),
            _ => {}
        }
    }

    /// Adds what a connection has done since its `last` report.
    pub fn count_traffic(&self, stats: Stats, last: &mut Stats) {
        self.datagrams_sent.add(stats.datagrams_sent - last.datagrams_sent);
        self.datagrams_lost.add(stats.datagrams_lost - last.datagrams_lost);
        self.resent.add(stats.resent - last.resent);
        self.messages_stale.add(stats.stale - last.stale);
        *last = stats;
    }
}

#[derive(Debug)]
struct ByReason([Count; Reason::KINDS]);

impl ByReason {
    fn of(&self, reason: &Reason) -> &Count {
        &self.0[usize::from(reason.code()).min(Reason::KINDS - 1)]
    }
}

impl Default for ByReason {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Count::default()))
    }
}
