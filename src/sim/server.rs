//! A simulated server: real endpoints, with the kernel's steering, the date and threads simulated.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use crate::datagram::{Outbox, Path, Protocol};
use crate::link::Settings;
use crate::link::endpoint::{Endpoint, Shared};
use crate::primitives::random::Random;
use crate::rooms::Job;
use crate::rooms::{Limits, Platform};
use crate::transport::wire::packet::REQUEST;

/// Every simulation starts on 1 January 2030.
pub fn date(start: Instant, now: Instant) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_893_456_000) + (now - start)
}

/// Time stands still while code runs, and slow work is done on the spot.
pub struct SimulatedPlatform {
    pub start: Instant,
}

impl Platform for SimulatedPlatform {
    fn date(&self, now: Instant) -> SystemTime {
        date(self.start, now)
    }

    fn stopwatch(&self, then: Instant) -> Instant {
        then
    }

    fn run(&self, job: Job) {
        job();
    }
}

pub struct Server {
    pub shared: Arc<Shared>,
    shards: Vec<Endpoint>,
    out: Outbox,
}

impl Server {
    pub fn new(
        start: Instant,
        now: Instant,
        settings: Settings,
        limits: Limits,
        shards: usize,
        random: &mut Random,
    ) -> Self {
        let tallies: Vec<_> = (0..shards).map(|_| Arc::default()).collect();
        let (shared, shards) =
            Endpoint::group(now, settings, limits, Box::new(SimulatedPlatform { start }), &tallies, random);
        Self { shared, shards, out: Outbox::new() }
    }

    pub fn receive(
        &mut self,
        now: Instant,
        from: SocketAddr,
        datagram: &[u8],
        send: impl FnMut(SocketAddr, &[u8]),
    ) {
        let shard = match *datagram {
            [kind, shard, ..] if kind > REQUEST && usize::from(shard) < self.shards.len() => shard.into(),
            _ => {
                let mut hasher = DefaultHasher::new();
                from.hash(&mut hasher);
                hasher.finish() as usize % self.shards.len()
            }
        };
        if let Err(reason) =
            self.shards[shard].handle(now, Path { remote: from, local: None }, datagram, &mut self.out)
        {
            self.shared.tallies()[shard].shard.dropped(reason).add(1);
        }
        flush(&mut self.out, send);
    }

    pub fn poll(&mut self, now: Instant, mut send: impl FnMut(SocketAddr, &[u8])) {
        for shard in &mut self.shards {
            while shard.next_deadline().is_some_and(|due| due <= now) {
                shard.poll(now, &mut self.out);
                flush(&mut self.out, &mut send);
            }
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.shards.iter().filter_map(Endpoint::next_deadline).min()
    }

    #[cfg(test)]
    pub fn assert_empty(&self) {
        self.shards.iter().for_each(|shard| shard.assert_empty(&self.shared));
    }

    #[cfg(test)]
    pub fn has_unfinished_work(&self) -> bool {
        self.shards.iter().any(Endpoint::has_unfinished_work)
    }

    pub fn drain(&mut self) {
        self.shards.iter_mut().for_each(Endpoint::stop_admitting);
    }

    pub fn shut_down(&mut self, mut send: impl FnMut(SocketAddr, &[u8])) {
        for shard in &mut self.shards {
            loop {
                shard.close(&mut self.out);
                if self.out.is_empty() {
                    break;
                }
                flush(&mut self.out, &mut send);
            }
        }
    }
}

fn flush(out: &mut Outbox, mut send: impl FnMut(SocketAddr, &[u8])) {
    out.iter().for_each(|(to, datagram)| send(to.remote, datagram));
    out.clear();
}
