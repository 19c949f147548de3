//! Sending a scan to every shard, and gathering what they find.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::protocol::{Reply, RoomFilter};
use crate::link::endpoint::Shared;
use crate::rooms::oversight::scans::{Action, Findings, Order, RoomScan};
use crate::server::launch::thread_name;
use crate::server::vitals::Vitals;

/// They pile up only at a shard that has stalled, which is then sent no more.
const MOST_SCANS: usize = 32;

/// For the next slice from any shard.
const PATIENCE: Duration = Duration::from_secs(5);

/// Findings gather for this long. A thread that waited for each would be woken by every slice, often on the shard's core.
const GATHERING: Duration = Duration::from_millis(2);

pub struct Shards {
    link: Arc<Shared>,
    vitals: Arc<Vitals>,
    /// For each shard. Each of its scans holds a clone.
    permits: Vec<Arc<()>>,
}

impl Shards {
    pub fn new(link: Arc<Shared>, vitals: Arc<Vitals>) -> Self {
        Self { permits: link.tallies().iter().map(|_| Arc::new(())).collect(), link, vitals }
    }

    /// Does not wait.
    pub fn start(&self, rooms: RoomFilter, action: Action) -> Receiver<Findings> {
        let (order, (sender, findings)) = (Order::new(rooms, action), mpsc::channel());
        for (shard, permit) in self.permits.iter().enumerate() {
            if Arc::strong_count(permit) <= MOST_SCANS {
                RoomScan::send(self.link.rooms(), shard as u8, order.clone(), sender.clone(), permit.clone());
            }
        }
        findings
    }

    /// The reply has the rooms that were found, and an error for each shard that has not finished.
    pub fn run(&self, rooms: RoomFilter, action: Action) -> Reply {
        let (findings, mut last_heard) = (self.start(rooms, action), Instant::now());
        let (mut rooms, mut unfinished) = (Vec::new(), (0..self.permits.len()).collect::<Vec<_>>());
        while !unfinished.is_empty() && last_heard.elapsed() < PATIENCE {
            match findings.recv_timeout(self.vitals.longest_sleep()) {
                Ok(found) => {
                    for found in std::iter::once(found).chain(findings.try_iter()) {
                        rooms.extend(found.rooms);
                        unfinished.retain(|&shard| !found.is_last || shard != usize::from(found.shard));
                    }
                    last_heard = Instant::now();
                    if !unfinished.is_empty() {
                        std::thread::sleep(GATHERING);
                    }
                }
                // The shards have ended, and their rooms with them.
                Err(_) if self.vitals.is_stopping() && self.link.open_rooms() == 0 => unfinished.clear(),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        let silent = |shard| {
            let (thread, pid) = (thread_name(shard), std::process::id());
            format!("{thread} of process {pid} does not answer, so its rooms are left out")
        };
        Reply {
            total: rooms.len(),
            rooms,
            errors: unfinished.into_iter().map(silent).collect(),
            ..Reply::default()
        }
    }
}
