//! The engine's threads, played in turn on a fake clock.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nodestrike::fuzzing::{Config, Count, Engine, Outbox, Path, Protocol, ShardTally};
use nodestrike_fuzz::{MS, SECOND, SpinWatch, crowd, pick};
use serde::{Deserialize, Serialize};

use crate::witness::Witness;

const MERGE: u8 = 0x80;

#[derive(Debug, Serialize, Deserialize)]
pub struct Setup {
    pub shards: u8,
    pub room_size: u8,
    pub seats: u8,
    pub rate: u8,
    pub has_allow_list: bool,
    pub shuts_down: bool,
}

pub struct Server {
    pub now: Instant,
    /// A bit for each shard, and one for the merge.
    pub stalled: u8,
    pub witness: Witness,
    config: Config,
    engine: Engine,
    tallies: Vec<Arc<ShardTally>>,
    out: Outbox,
}

impl Server {
    pub fn new(setup: &Setup) -> Self {
        let (tick_hz, timeout_ms) = pick(&[(20, 200), (1, 3000), (7, 1200), (60, 100)], setup.rate);
        let config = Config {
            room_size: pick(&[1, 2, 3, 128, 255], setup.room_size),
            max_clients: pick(&[1, 3, 6, 40, 400], setup.seats),
            tick_hz,
            timeout: timeout_ms * MS,
            allow: setup.has_allow_list.then(|| "10.0.0.0/29".parse().unwrap()).into_iter().collect(),
            handover: MS,
        };
        let now = Instant::now();
        let tallies: Vec<_> = (0..pick(&[1, 2, 4], setup.shards)).map(|_| Arc::default()).collect();
        let engine = Engine::new(now, config.clone(), &tallies, Instant::now);
        Self {
            now,
            stalled: 0,
            witness: Witness::new(now, config.clone()),
            config,
            engine,
            tallies,
            out: Outbox::new(),
        }
    }

    pub fn receive(&mut self, from: SocketAddr, bytes: &[u8]) {
        let shard = usize::from(from.port()) % self.engine.slices.len();
        let path = Path { remote: from, local: None };
        let outcome = self.engine.slices[shard].handle(self.now, path, bytes, &mut self.out);
        let mut replies = self.out.iter().inspect(|(to, _)| assert_eq!(**to, path, "a reply went elsewhere"));
        self.witness.exchanged(self.now, from, bytes, outcome, replies.next().map(|(_, reply)| reply));
        assert!(replies.next().is_none(), "one datagram got two replies");
        drop(replies);
        self.out.clear();
    }

    /// `crowding` is how much of the outbox is taken before each poll.
    pub fn run(&mut self, time: Duration, most_turns: usize, crowding: u8) {
        let end = self.now + time;
        let mut watch = SpinWatch::default();
        for _ in 0..most_turns {
            watch.turn(self.now);
            let mut next = end;
            for (shard, slice) in self.engine.slices.iter_mut().enumerate() {
                if self.stalled >> shard & 1 == 0 {
                    let taken = crowd(&mut self.out, crowding);
                    slice.poll(self.now, &mut self.out);
                    self.out
                        .iter()
                        .skip(taken)
                        .for_each(|(to, bytes)| self.witness.sent(self.now, to.remote, bytes));
                    self.out.clear();
                    next = next.min(slice.next_deadline().unwrap_or(end));
                }
            }
            if let Some(merge) = self.engine.merge.as_mut().filter(|_| self.stalled & MERGE == 0) {
                merge.poll(self.now);
                next = next.min(merge.next_deadline().unwrap_or(end));
            }
            self.now = self.now.max(next);
            if self.now == end {
                break;
            }
        }
        self.check_counts();
    }

    pub fn drain(&mut self) {
        self.engine.slices.iter_mut().for_each(Protocol::stop_admitting);
    }

    pub fn shut_down(mut self) {
        self.witness.is_shutting_down = true;
        for slice in &mut self.engine.slices {
            loop {
                slice.close(&mut self.out);
                self.out.iter().for_each(|(to, bytes)| self.witness.sent(self.now, to.remote, bytes));
                let is_done = !self.out.is_full();
                self.out.clear();
                if is_done {
                    break;
                }
            }
        }
        self.witness.check_all_were_told();
    }

    pub fn outlast_everyone(mut self) {
        self.stalled = 0;
        self.run(self.config.timeout + 3 * SECOND / self.config.tick_hz, usize::MAX, 0);
        self.witness.check_all_were_told();
        assert_eq!([self.total(|it| &it.clients), self.total(|it| &it.unconfirmed)], [0, 0]);
        assert_eq!(self.engine.shared.open_rooms(), 0);
        assert!(self.engine.slices.iter().all(|slice| slice.next_deadline().is_none()));
        assert!(self.engine.merge.is_none_or(|merge| merge.next_deadline().is_none()));
    }

    fn check_counts(&self) {
        let gone = self.total(|it| &it.disconnects)
            + self.total(|it| &it.evictions)
            + self.total(|it| &it.takeovers);
        assert_eq!(self.total(|it| &it.joins), self.total(|it| &it.clients) + gone);
        let confirmed = self.total(|it| &it.clients) - self.total(|it| &it.unconfirmed);
        assert!(confirmed <= self.config.max_clients.into(), "{confirmed} have seats");
    }

    fn total(&self, count: fn(&ShardTally) -> &Count) -> u64 {
        self.tallies.iter().map(|tally| count(tally).get()).sum()
    }
}
