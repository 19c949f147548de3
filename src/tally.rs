//! Counts that one thread writes at no cost and any thread reads.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::datagram::{Detour, DropReason};

/// A number with a single writer, which therefore needs no atomic read-modify-write.
#[derive(Debug, Default)]
pub struct Count(AtomicU64);

impl Count {
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    pub fn sub(&self, amount: u64) {
        self.set(self.get() - amount);
    }

    pub fn add_time(&self, time: Duration) {
        self.add(time.as_nanos() as u64);
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.get())
    }
}

/// A histogram of durations with fixed buckets, so that recording allocates nothing.
#[derive(Debug, Default)]
pub struct Timings {
    /// One for each bound, and a last one for all that is longer.
    buckets: [Count; Self::BOUNDS_MICROS.len() + 1],
    sum: Count,
}

impl Timings {
    /// From a room's tick up to a player's round trip.
    const BOUNDS_MICROS: [u64; 19] = [
        5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 75_000, 100_000, 150_000,
        250_000, 500_000, 1_000_000,
    ];

    pub fn record(&self, time: Duration) {
        let bucket = Self::BOUNDS_MICROS.partition_point(|&bound| Duration::from_micros(bound) < time);
        self.buckets[bucket].add(1);
        self.sum.add_time(time);
    }

    /// Each upper bound, with how many durations did not exceed it. The last has no bound.
    pub fn cumulative(&self) -> impl Iterator<Item = (Option<Duration>, u64)> {
        self.buckets.iter().enumerate().scan(0, |total, (index, bucket)| {
            *total += bucket.get();
            Some((Self::BOUNDS_MICROS.get(index).copied().map(Duration::from_micros), *total))
        })
    }

    pub fn sum(&self) -> Duration {
        self.sum.time()
    }
}

/// What one shard's worlds have done.
#[derive(Debug, Default)]
pub struct WorldTally {
    pub step_time: Timings,
    pub rewinds: Count,
    pub replayed_steps: Count,
    pub resyncs: Count,
    pub actions_moved: Count,
    pub actions_refused: Count,
    pub recordings_failed: Count,
    pub bytes_sent: Count,
    /// In microseconds, since thousands of clients would overflow nanoseconds within weeks.
    pub client_micros: Count,
}

/// What one shard has done. Aligned so that no two shards write to one cache line.
#[derive(Debug, Default)]
#[repr(align(128))]
pub struct ShardTally {
    pub world: WorldTally,
    pub packets_received: Count,
    pub bytes_received: Count,
    pub packets_sent: Count,
    pub bytes_sent: Count,
    drops: [Count; DropReason::ALL.len()],
    pub xdp_sent: Count,
    detours: [Count; Detour::ALL.len()],
    pub busy: Count,
    pub clients: Count,
    pub unconfirmed: Count,
    pub joins: Count,
    pub disconnects: Count,
    pub evictions: Count,
    pub takeovers: Count,
    pub ticks: Count,
    pub missed_ticks: Count,
    pub tick_lateness: Timings,
}

impl ShardTally {
    pub fn dropped(&self, reason: DropReason) -> &Count {
        &self.drops[reason as usize]
    }

    pub fn detoured(&self, cause: Detour) -> &Count {
        &self.detours[cause as usize]
    }
}

/// What the classic protocol's merge, which joins the shards' slices of each room into one TICK, has done.
#[derive(Debug, Default)]
#[repr(align(128))]
pub struct MergeTally {
    pub duration: Timings,
    pub late_slices: Count,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_includes_its_own_value_and_the_last_bucket_includes_all() {
        let timings = Timings::default();
        for micros in [5, 6, 10, 9_000_000] {
            timings.record(Duration::from_micros(micros));
        }
        let counts: Vec<_> = timings.cumulative().map(|(_, count)| count).collect();
        assert_eq!(counts, [&[1][..], &[3; 18], &[4]].concat());
        assert_eq!(timings.sum(), Duration::from_micros(9_000_021));
    }
}
