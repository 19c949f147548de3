//! What the shards' transports have in common.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use arc_swap::{ArcSwap, Guard};
use ipnet::IpNet;

use super::cookie::Cookies;
use super::names::RoomNames;
use crate::primitives::random::Random;
use crate::transport::shares::{Owner, subscriber};
use crate::transport::{PublicKey, SecretKey};

/// No client may ask for a shorter timeout.
pub const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);

pub struct TransportConfig {
    pub shards: usize,
    /// If not, every request is refused as being for the wrong game.
    pub is_serving: bool,
    /// Whether datagrams can leave by a way that passes by the host's NAT, and so may not arrive.
    pub has_bypass: bool,
    pub timeout: Duration,
    pub connections_per_address: Option<NonZeroU32>,
    pub uncapped: Vec<IpNet>,
    /// A connection that is in no room when its shard has done this many later handshakes is forgotten.
    pub most_newcomers: usize,
}

pub struct SharedTransport {
    config: TransportConfig,
    key: ArcSwap<SecretKey>,
    /// Kept, since working it out takes as long as a third of a handshake.
    public_key: ArcSwap<PublicKey>,
    epoch: Instant,
    run: u32,
    cookies: ArcSwap<Cookies>,
    names: Arc<RoomNames>,
    /// For each capped address. The lock is held for one look-up as a client arrives or leaves.
    connections: Mutex<BTreeMap<IpNet, u32>>,
}

impl SharedTransport {
    /// With no key, it draws one.
    pub fn new(now: Instant, config: TransportConfig, key: Option<SecretKey>, random: &mut Random) -> Self {
        let (run, cookie_secret) = (random.number() as u32, random.bytes());
        let key = key.unwrap_or_else(|| SecretKey::draw(random));
        Self {
            names: RoomNames::new(config.shards),
            config,
            epoch: now,
            run,
            cookies: ArcSwap::from_pointee(Cookies::new(now, cookie_secret)),
            public_key: ArcSwap::from_pointee(key.public()),
            key: ArcSwap::from_pointee(key),
            connections: Mutex::default(),
        }
    }

    pub fn config(&self) -> &TransportConfig {
        &self.config
    }

    /// For a client that wishes for this one, or with zero, for none in particular.
    pub fn agree_on_timeout(&self, first_packet: Duration) -> Duration {
        if first_packet.is_zero() {
            self.config.timeout
        } else {
            first_packet.max(SHORTEST_TIMEOUT).min(self.config.timeout)
        }
    }

    pub fn key(&self) -> Arc<SecretKey> {
        self.key.load_full()
    }

    pub fn public_key(&self) -> PublicKey {
        **self.public_key.load()
    }

    /// Handshakes use this key from now on. Connections have keys of their own, and live on.
    #[cfg(feature = "server")]
    pub fn set_key(&self, key: SecretKey) {
        self.public_key.store(Arc::new(key.public()));
        self.key.store(Arc::new(key));
    }

    /// The zero of the server's clock.
    pub fn epoch(&self) -> Instant {
        self.epoch
    }

    /// Tells this run of the server from the last.
    pub fn run(&self) -> u32 {
        self.run
    }

    pub fn cookies(&self) -> Guard<Arc<Cookies>> {
        self.cookies.load()
    }

    /// For a process that takes over, with what the old one's [`Cookies::recipe`] gave.
    pub fn adopt_cookies(&self, epoch: Instant, secret: [u8; 32]) {
        self.cookies.store(Arc::new(Cookies::new(epoch, secret)));
    }

    pub fn names(&self) -> &Arc<RoomNames> {
        &self.names
    }

    pub fn owner(&self, client: SocketAddr) -> Owner {
        Owner::of(client, &self.config.uncapped)
    }

    /// Counts a connection, unless its address has its fill.
    pub fn count_connection(&self, client: SocketAddr) -> bool {
        let Some(most) = self.cap_for(client) else { return true };
        let mut connections = self.connections();
        let count = connections.entry(subscriber(client.ip())).or_default();
        let is_allowed = *count < most.get();
        *count += u32::from(is_allowed);
        is_allowed
    }

    pub fn count_disconnection(&self, client: SocketAddr) {
        if self.cap_for(client).is_some() {
            let (mut connections, address) = (self.connections(), subscriber(client.ip()));
            match connections[&address] {
                1 => connections.remove(&address),
                count => connections.insert(address, count - 1),
            };
        }
    }

    #[cfg(any(test, fuzzing))]
    pub fn counts_no_connection(&self) -> bool {
        self.connections().is_empty() && self.names.holds_none()
    }

    fn cap_for(&self, client: SocketAddr) -> Option<NonZeroU32> {
        let is_uncapped = || self.config.uncapped.iter().any(|network| network.contains(&client.ip()));
        self.config.connections_per_address.filter(|_| !is_uncapped())
    }

    fn connections(&self) -> MutexGuard<'_, BTreeMap<IpNet, u32>> {
        self.connections.lock().expect("nothing panics with this lock")
    }
}
