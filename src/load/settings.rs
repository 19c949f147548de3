//! What a swarm is asked to do.

use std::net::{Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Error, WebTarget};
use crate::os::IS_LINUX;

/// Beyond this many bots on loopback, a socket for each costs more than the server that they measure.
#[cfg(target_os = "linux")]
const MOST_OWN_SOCKETS_ON_LOOPBACK: u32 = 2000;

/// How bots get addresses of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SocketMode {
    /// Shared for more than 2,000 bots on Linux's IPv4 loopback, and otherwise per client.
    #[default]
    Auto,
    /// A socket for each bot, as real clients have.
    PerClient,
    /// A socket for each thread, and an IPv4 address for each bot. Linux only, and loopback only unless
    /// [`Settings::first_source`] is set.
    Shared,
}

/// The settings of a [`Swarm`](super::Swarm).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The server to play on.
    pub server: SocketAddr,
    /// How many bots play.
    pub clients: u32,
    /// Fixes the objectives and the starting cells.
    pub seed: u32,
    /// The first bot's player number, so that several swarms can play different players.
    pub first_player: u32,
    /// How often bots send, and how many TICKs a second they expect.
    pub tick_hz: u32,
    /// How often each bot times a round trip. It should not be a multiple of the tick.
    pub ping_interval: Duration,
    /// How many threads share the bots. By default there is one for each 250, up to one a core.
    pub threads: Option<usize>,
    /// Cores to pin the threads to, in turn. With none they are not pinned.
    pub cores: Vec<usize>,
    /// How bots get addresses of their own.
    pub sockets: SocketMode,
    /// With shared sockets, the first bot's source address, from which the others count up. The default is
    /// 127.1.0.1. The range must be `local` on this host, and the server must have a route to it.
    pub first_source: Option<Ipv4Addr>,
    /// With this, Link's bots play over WebSocket, and `server` is a TCP address.
    #[doc(hidden)]
    pub web: Option<WebTarget>,
}

impl Settings {
    pub(crate) const CLIENTS: RangeInclusive<u32> = 1..=1_000_000;
    pub(crate) const TICK_HZ: RangeInclusive<u32> = 1..=1000;

    /// So many bots against that server, at 20 Hz.
    pub fn new(server: SocketAddr, clients: u32) -> Self {
        Self {
            server,
            clients,
            seed: 1,
            first_player: 0,
            tick_hz: 20,
            ping_interval: Duration::from_millis(1013),
            threads: None,
            cores: Vec::new(),
            sockets: SocketMode::Auto,
            first_source: None,
            web: None,
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let problem = match self {
            _ if !Self::CLIENTS.contains(&self.clients) => {
                "the number of clients must be from 1 to 1,000,000"
            }
            _ if !Self::TICK_HZ.contains(&self.tick_hz) => "the tick rate must be from 1 to 1,000",
            _ if self.ping_interval.is_zero() => "the ping interval must be more than zero",
            _ if self.sockets == SocketMode::Shared && self.web.is_some() => {
                "bots on WebSocket cannot share sockets; use per-client sockets"
            }
            _ if self.sockets == SocketMode::Shared && !IS_LINUX => {
                "shared sockets need Linux; use per-client sockets"
            }
            _ if self.sockets == SocketMode::Shared && !self.shared_sockets_reach_server() => {
                "shared sockets reach only IPv4 loopback; use per-client sockets"
            }
            _ => return Ok(()),
        };
        Err(Error::Settings(problem.into()))
    }

    pub(super) fn tick(&self) -> Duration {
        Duration::from_secs(1) / self.tick_hz
    }

    fn is_on_ipv4_loopback(&self) -> bool {
        self.server.is_ipv4() && self.server.ip().is_loopback()
    }

    fn shared_sockets_reach_server(&self) -> bool {
        self.is_on_ipv4_loopback() || (self.server.is_ipv4() && self.first_source.is_some())
    }

    #[cfg(target_os = "linux")]
    pub(super) fn shares_sockets(&self) -> bool {
        match self.sockets {
            SocketMode::Auto => self.is_on_ipv4_loopback() && self.clients > MOST_OWN_SOCKETS_ON_LOOPBACK,
            mode => mode == SocketMode::Shared,
        }
    }

    pub(super) fn thread_count(&self) -> u32 {
        let cores = match self.cores.len() {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            pinned => pinned,
        };
        let threads = self.threads.unwrap_or(cores.min(self.clients.div_ceil(250) as usize));
        threads.clamp(1, self.clients as usize) as u32
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn shared_sockets_leave_loopback_only_with_source_addresses_of_their_own() {
        let is_allowed = |server: &str, first_source| {
            let settings = Settings::new(server.parse().unwrap(), 1);
            Settings { sockets: SocketMode::Shared, first_source, ..settings }.check().is_ok()
        };
        let source = Some(Ipv4Addr::new(198, 19, 0, 1));
        assert!(is_allowed("127.0.0.1:7777", None) && is_allowed("198.18.0.1:7777", source));
        assert!(!is_allowed("198.18.0.1:7777", None) && !is_allowed("[::1]:7777", source));
    }
}
