//! A whole classic server in memory, on a fake clock, for tests and benchmarks.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Config, Engine};
use crate::datagram::{DropReason, Outbox, Path, Protocol};
use crate::tally::ShardTally;

/// Slices and their merge, each polled exactly at its deadline as its thread would.
pub struct Rig {
    pub(super) engine: Engine,
    #[cfg(test)]
    pub(super) tallies: Vec<Arc<ShardTally>>,
    pub(super) now: Instant,
    /// Slices that are not polled, as if their threads had stalled.
    pub(super) stalled: Vec<usize>,
    pub(super) out: Outbox,
}

impl Rig {
    /// A server with the default room size, rate and timeout.
    pub fn new(shards: usize, max_clients: u32) -> Self {
        Self::configured(shards, |config| config.max_clients = max_clients)
    }

    pub(super) fn configured(shards: usize, change: impl FnOnce(&mut Config)) -> Self {
        let mut config = Config {
            room_size: 128,
            max_clients: 50_000,
            tick_hz: 20,
            timeout: Duration::from_secs(5),
            allow: Vec::new(),
            handover: Duration::from_millis(1),
        };
        change(&mut config);
        let now = Instant::now();
        let tallies: Vec<Arc<ShardTally>> = (0..shards).map(|_| Arc::default()).collect();
        Self {
            engine: Engine::new(now, config, &tallies, Instant::now),
            #[cfg(test)]
            tallies,
            now,
            stalled: Vec::new(),
            out: Outbox::new(),
        }
    }

    /// Delivers a datagram to the shard that its port picks, and returns the reply.
    pub fn send(&mut self, from: SocketAddr, bytes: &[u8]) -> Option<Vec<u8>> {
        self.exchange(from, bytes).1
    }

    pub(super) fn exchange(
        &mut self,
        from: SocketAddr,
        bytes: &[u8],
    ) -> (Result<(), DropReason>, Option<Vec<u8>>) {
        let shard = usize::from(from.port()) % self.engine.slices.len();
        let outcome = self.engine.slices[shard].handle(
            self.now,
            Path { remote: from, local: None },
            bytes,
            &mut self.out,
        );
        assert!(self.out.iter().len() <= 1 && self.out.iter().all(|(to, _)| to.remote == from));
        let reply = self.out.iter().next().map(|(_, bytes)| bytes.to_vec());
        self.out.clear();
        (outcome, reply)
    }

    /// Lets time pass, and shows `observe` each datagram that the server sends.
    pub fn run(&mut self, duration: Duration, mut observe: impl FnMut(Instant, SocketAddr, &[u8])) {
        let end = self.now + duration;
        loop {
            let mut next = end;
            for (shard, slice) in self.engine.slices.iter_mut().enumerate() {
                if !self.stalled.contains(&shard) {
                    slice.poll(self.now, &mut self.out);
                    self.out.iter().for_each(|(to, bytes)| observe(self.now, to.remote, bytes));
                    self.out.clear();
                    next = next.min(slice.next_deadline().unwrap_or(end));
                }
            }
            if let Some(merge) = &mut self.engine.merge {
                merge.poll(self.now);
                next = next.min(merge.next_deadline().unwrap_or(end));
            }
            self.now = self.now.max(next);
            if self.now == end {
                return;
            }
        }
    }

    /// The real time that the merge has taken so far.
    pub fn merge_time(&self) -> Duration {
        self.engine.shared.merge_tally.duration.sum()
    }
}
