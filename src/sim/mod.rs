//! A real server and real clients on a seeded network and clock.
//!
//! It runs as fast as the code allows, and the same seed does the same things. A test that panics with a
//! [`Sim`] alive prints that seed. A room that panics does not fail the test: as on a server, its members are
//! closed as [`RoomFailed`](crate::link::Reason::RoomFailed).
//!
//! ```
//! use std::time::Duration;
//! use nodestrike::link::{Context, Event, Games, Join, MemberId, Message, Room, Settings};
//! use nodestrike::sim::{Conditions, Sim};
//!
//! struct Lobby;
//! impl Room for Lobby {
//!     fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}
//! }
//!
//! let mut sim = Sim::new(7, Settings::new(Games::new().with("demo", "1", |_| Lobby)));
//! let wifi = Conditions::round_trip(Duration::from_millis(150)).loss(0.1);
//! let ada = sim.connect(Join::or_create("demo", "1", "lobby"), wifi)?;
//! sim.advance(Duration::from_secs(5));
//! assert!(matches!(sim.client(ada).next_event(), Some(Event::Joined { .. })));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod network;
pub(crate) mod server;

#[cfg(test)]
mod probes;

use std::fmt;
use std::net::SocketAddr;
use std::time::{Duration, Instant, SystemTime};

pub use crate::impairment::Conditions;

use self::network::{Clock, Network, SimClient};
use self::server::Server;
use crate::impairment::Line;
use crate::link::{ClientEnd, Join, JoinError, PublicKey, Settings};
use crate::primitives::random::Random;
use crate::rooms::Limits;

/// More than one, so that steering is part of every test.
const SHARDS: usize = 3;

/// One of a [`Sim`]'s clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(usize);

/// One server and its clients. Nothing happens except in [`advance`](Self::advance) and [`run_until`](Self::run_until).
pub struct Sim {
    seed: u64,
    random: Random,
    settings: Settings,
    start: Instant,
    now: Instant,
    server: Server,
    network: Network,
}

impl Sim {
    /// A server with these settings, and no clients yet.
    pub fn new(seed: u64, settings: Settings) -> Self {
        let (now, mut random) = (Instant::now(), Random::seeded(seed));
        let server = Server::new(now, now, settings.clone(), Limits::new(u32::MAX), SHARDS, &mut random);
        Self { seed, random, settings, start: now, now, server, network: Network::default() }
    }

    /// Adds a client at an address of its own, with these conditions both ways.
    pub fn connect(&mut self, join: Join, conditions: Conditions) -> Result<ClientId, JoinError> {
        let end = ClientEnd::with_random(self.now, join, &mut self.random)?;
        let (index, address) = (self.network.clients.len(), self.network.issue_address());
        let (up, down) =
            (Line::new(self.random.number(), conditions), Line::new(self.random.number(), conditions));
        let clock = Clock { since: (self.now, self.now), speed: 1.0 };
        self.network.clients.push(SimClient {
            end,
            address,
            up,
            down,
            clock,
            due: None,
            is_stopped: false,
            socket: Vec::new(),
        });
        self.network.by_address.insert(address, index);
        self.network.wake_by(index, self.now);
        Ok(ClientId(index))
    }

    /// A client, to send with and to take events from.
    pub fn client(&mut self, id: ClientId) -> &mut ClientEnd {
        self.network.wake_by(id.0, self.now);
        &mut self.network.clients[id.0].end
    }

    /// Changes what the network does to a client's datagrams, on their way up to the server and down from it.
    pub fn set_conditions(&mut self, id: ClientId, up: Conditions, down: Conditions) {
        let client = &mut self.network.clients[id.0];
        (client.up.conditions, client.down.conditions) = (up, down);
    }

    /// Freezes a client, as a debugger or a phone's background does, or lets it go on. What arrives meanwhile waits in
    /// its socket. One that is never let go is a game that was killed.
    pub fn set_stopped(&mut self, id: ClientId, is_stopped: bool) {
        self.network.clients[id.0].is_stopped = is_stopped;
        self.network.wake_by(id.0, self.now);
    }

    /// From now on a client's lines draw as new [`Line`]s with these seeds would, so that another protocol
    /// can be given the same luck.
    #[doc(hidden)]
    pub fn set_seeds(&mut self, id: ClientId, up: u64, down: u64) {
        let client = &mut self.network.clients[id.0];
        client.up.reseed(up);
        client.down.reseed(down);
    }

    /// Makes a client's clock run fast, or slow if negative, by so many parts in a million.
    pub fn set_drift(&mut self, id: ClientId, parts_per_million: i32) {
        let speed = (1.0 + f64::from(parts_per_million) / 1e6).max(0.001);
        self.network.clients[id.0].clock = Clock { since: (self.now, self.client_now(id)), speed };
    }

    /// Gives a client another address, as a NAT or a change of network does. Nothing reaches its old one.
    pub fn move_client(&mut self, id: ClientId) {
        let address = self.network.issue_address();
        self.set_address(id, address);
    }

    /// As [`move_client`](Self::move_client), to an address of your choosing.
    pub fn set_address(&mut self, id: ClientId, address: SocketAddr) {
        let old = std::mem::replace(&mut self.network.clients[id.0].address, address);
        self.network.by_address.remove(&old);
        self.network.by_address.insert(address, id.0);
    }

    /// Makes the server refuse newcomers, as it does while it drains.
    pub fn drain_server(&mut self) {
        self.server.drain();
    }

    /// Whether a drain would go on waiting.
    #[cfg(test)]
    pub(crate) fn has_unfinished_work(&self) -> bool {
        self.server.has_unfinished_work()
    }

    /// Stops the server in good order, and starts another with the same settings.
    pub fn restart_server(&mut self) {
        self.server.shut_down(|to, datagram| self.network.send_down(self.now, to, datagram));
        self.crash_server();
    }

    /// As [`restart_server`](Self::restart_server), but the first goes without a word.
    pub fn crash_server(&mut self) {
        let (settings, limits) = (self.settings.clone(), Limits::new(u32::MAX));
        self.server = Server::new(self.start, self.now, settings, limits, SHARDS, &mut self.random);
    }

    /// The key for clients to pin.
    pub fn server_key(&self) -> PublicKey {
        self.server.shared.transport().key().public()
    }

    /// The time, as the server has it.
    pub fn now(&self) -> Instant {
        self.now
    }

    /// The time, as a client has it.
    pub fn client_now(&self, id: ClientId) -> Instant {
        self.network.clients[id.0].clock.local(self.now)
    }

    /// What the server's clock truly reads.
    pub fn server_time(&self) -> Duration {
        self.now - self.server.shared.transport().epoch()
    }

    /// The date that the server checks tokens against.
    pub fn date(&self) -> SystemTime {
        server::date(self.start, self.now)
    }

    /// Lets time pass.
    pub fn advance(&mut self, time: Duration) {
        let end = self.now + time;
        loop {
            self.run_what_is_due();
            let next = self.network.next_due().into_iter().chain(self.server.deadline()).min();
            match next.filter(|&next| next <= end) {
                Some(next) => self.now = next.max(self.now),
                None => return self.now = end,
            }
        }
    }

    /// Lets time pass a millisecond at a time until `is_done`, and says whether that came within `patience`.
    #[must_use]
    pub fn run_until(&mut self, patience: Duration, mut is_done: impl FnMut(&mut Self) -> bool) -> bool {
        let end = self.now + patience;
        while !is_done(self) {
            if self.now >= end {
                return false;
            }
            self.advance(Duration::from_millis(1));
        }
        true
    }

    fn run_what_is_due(&mut self) {
        let Self { now, server, network, .. } = self;
        while let Some(index) = network.pop_due(*now) {
            network.run_client(*now, index);
            while let Some((from, datagram)) = network.clients[index].up.receive(*now) {
                server.receive(*now, from, &datagram, |to, reply| network.send_down(*now, to, reply));
            }
            network.reschedule(index);
        }
        server.poll(*now, |to, datagram| network.send_down(*now, to, datagram));
    }
}

impl fmt::Debug for Sim {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Sim")
            .field("seed", &self.seed)
            .field("server_time", &self.server_time())
            .finish_non_exhaustive()
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the simulation had seed {}, and had run for {:?}", self.seed, self.now - self.start);
        }
    }
}
