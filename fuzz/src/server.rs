//! Link's endpoints on a fake clock, held to what they promise whatever arrives.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use nodestrike::fuzzing::{
    Batch, Count, Endpoint, Limits, LinkTally, Outbox, Packet, Path, Platform, Protocol, Random, Shared,
    SocketEvent, SocketOrder,
};
use nodestrike::link::{Reason, Settings};

use crate::{MS, SECOND, SpinWatch, crowd, wire};

const SHARDS: usize = 2;

/// The date at the start, in Unix seconds.
pub const FIRST_DATE: Duration = Duration::from_secs(1000);

struct FakePlatform(Instant);

impl Platform for FakePlatform {
    fn date(&self, now: Instant) -> SystemTime {
        SystemTime::UNIX_EPOCH + FIRST_DATE + (now - self.0)
    }

    fn stopwatch(&self, then: Instant) -> Instant {
        then
    }

    fn run(&self, job: Box<dyn FnOnce() + Send>) {
        job();
    }
}

pub struct Server {
    pub now: Instant,
    /// What it has sent, for the caller to take.
    pub sent: Vec<(SocketAddr, Vec<u8>)>,
    /// The addresses at which somebody reads. No other can have proved itself.
    pub listeners: BTreeSet<SocketAddr>,
    /// How much of the outbox is taken before each poll.
    pub crowding: u8,
    pub shared: Arc<Shared>,
    shards: Vec<Endpoint>,
    out: Outbox,
    most_members: u32,
}

impl Server {
    pub fn new(now: Instant, seed: u64, settings: Settings, limits: Limits) -> Self {
        let tallies = [(); SHARDS].map(|()| Arc::default());
        let most_members = limits.max_clients;
        let platform = Box::new(FakePlatform(now));
        let mut random = Random::seeded(seed);
        let (shared, shards) = Endpoint::group(now, settings, limits, platform, &tallies, &mut random);
        Self {
            now,
            sent: Vec::new(),
            listeners: BTreeSet::new(),
            crowding: 0,
            shared,
            shards,
            out: Outbox::new(),
            most_members,
        }
    }

    pub fn receive(&mut self, from: SocketAddr, datagram: &[u8]) {
        let shard = match (Packet::decode(datagram), datagram) {
            (Ok(Packet::Hello { .. } | Packet::Data { .. }), &[_, shard, ..]) => shard.into(),
            _ => usize::from(from.port()),
        };
        let path = Path { remote: from, local: None };
        let _ = self.shards[shard % SHARDS].handle(self.now, path, datagram, &mut self.out);
        assert!(self.out.iter().all(|(to, _)| *to == path), "a reply went elsewhere");
        let replied: usize = self.out.iter().map(|(_, reply)| reply.len()).sum();
        assert!(replied <= datagram.len(), "{} bytes got {replied} back", datagram.len());
        self.flush(0);
    }

    /// Gives a socket's news to the shard that has it.
    pub fn tell_of_socket(&mut self, (shard, socket): (usize, usize), event: SocketEvent, packet: &[u8]) {
        let mut events = Batch::default();
        events.push(socket, event, packet);
        self.shards[shard].handle_sockets(self.now, &mut events);
    }

    pub fn take_socket_orders(&mut self, mut obey: impl FnMut(usize, SocketOrder, &[u8])) {
        self.shards.iter_mut().for_each(|shard| shard.socket_orders().drain(&mut obey));
    }

    /// Does all that is due.
    pub fn poll(&mut self) {
        for shard in 0..SHARDS {
            let mut watch = SpinWatch::default();
            while self.shards[shard].next_deadline().is_some_and(|due| due <= self.now) {
                watch.turn(self.now);
                let taken = crowd(&mut self.out, self.crowding);
                self.shards[shard].poll(self.now, &mut self.out);
                let is_proven = |to: &Path| self.listeners.contains(&to.remote);
                assert!(
                    self.out.iter().skip(taken).all(|(to, _)| is_proven(to)),
                    "it sends to an unproven address"
                );
                self.flush(taken);
            }
        }
        assert!(self.count(|it| &it.members) <= self.most_members.into());
        assert!(self.count(|it| &it.away_members) <= self.count(|it| &it.members));
        // A room's panic has ended the run already. This is a world that broke its own rules.
        assert_eq!(self.count(|it| it.leaves(&Reason::RoomFailed)), 0, "a room failed");
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.shards.iter().filter_map(Endpoint::next_deadline).min()
    }

    /// Lets time pass, with nothing arriving.
    pub fn run(&mut self, time: Duration) {
        let end = self.now + time;
        while let Some(due) = self.deadline().filter(|&due| due <= end) {
            self.now = self.now.max(due);
            self.poll();
        }
        self.now = end;
    }

    pub fn drain(&mut self) {
        self.shards.iter_mut().for_each(Endpoint::stop_admitting);
    }

    pub fn shut_down(&mut self) {
        for shard in 0..SHARDS {
            let mut watch = SpinWatch::default();
            loop {
                watch.turn(self.now);
                self.shards[shard].close(&mut self.out);
                if self.out.is_empty() {
                    break;
                }
                self.flush(0);
            }
        }
        assert_eq!([self.count(|it| &it.members), self.count(|it| &it.rooms)], [0, 0]);
    }

    /// Lets every timeout pass, in strides that grow, and checks that nothing is left.
    pub fn outlast_everyone(mut self) {
        for doublings in 0..14 {
            self.now += (250 * MS * (1 << doublings)).min(200 * SECOND);
            self.poll();
        }
        assert_eq!(self.deadline(), None);
        let gauges: [fn(&LinkTally) -> &Count; _] = [
            |it| &it.members,
            |it| &it.away_members,
            |it| &it.web_members,
            |it| &it.connections,
            |it| &it.rooms,
            |it| &it.empty_rooms,
            |it| &it.shard.clients,
        ];
        assert_eq!(gauges.map(|gauge| self.count(gauge)), [0; _]);
        self.shards.iter().for_each(|shard| shard.assert_empty(&self.shared));
    }

    pub fn count(&self, count: impl Fn(&LinkTally) -> &Count) -> u64 {
        self.shared.tallies().iter().map(|tally| count(tally).get()).sum()
    }

    fn flush(&mut self, taken: usize) {
        for (to, datagram) in self.out.iter().skip(taken) {
            assert!(wire::check_packet(datagram), "it sent {datagram:?}");
            self.sent.push((to.remote, datagram.into()));
        }
        self.out.clear();
    }
}
