//! What a server is asked to do, and the limits of each setting.

use std::fmt::{self, Debug};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use ipnet::IpNet;

use super::{Error, keys};
use crate::classic::Downstream;
use crate::datagram::{LOCAL_NETWORKS, MAX_PAYLOAD};
use crate::link;
use crate::os::IS_LINUX;

/// How shards move datagrams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Io {
    /// io_uring, or where that is refused, a warning and mmsg. Off Linux, portable.
    #[default]
    Auto,
    /// io_uring, or an error.
    Uring,
    /// recvmmsg and sendmmsg.
    Mmsg,
    /// One shard on a plain socket, which every system has.
    Portable,
    /// io_uring to receive, and AF_XDP to send, or an error. It needs `CAP_NET_RAW`, which [`Server::start`](super::Server::start) then
    /// takes from its calling thread. What it sends passes by the host's firewall, NAT and `tc`.
    Xdp,
}

impl fmt::Display for Io {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Auto => "auto",
            Self::Uring => "uring",
            Self::Xdp => "xdp",
            Self::Mmsg => "mmsg",
            Self::Portable => "portable",
        })
    }
}

/// Which cores the shards are pinned to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cores {
    /// Those that the process may use, in order.
    #[default]
    All,
    /// These, in order.
    Only(Vec<usize>),
    /// None: the kernel moves the shards. For servers that share a host's cores under CPU quotas.
    Unpinned,
}

/// Whether a server replaces one that already has its address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TakeOver {
    /// No: that is an error.
    #[default]
    No,
    /// New rooms open here at once, and the other finishes its matches and stops. With no other, it just starts.
    Yes,
    /// The same, even if that means ending the matches of a server that the other has replaced.
    Forced,
}

/// Where a server takes the operator's commands, such as `status` and `ban`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AdminSocket {
    /// Nowhere, and it makes no file.
    #[default]
    Off,
    /// In a runtime folder where the commands look by themselves. If it has none, it warns and goes on.
    Auto,
    /// At this path, or in this folder.
    At(PathBuf),
}

/// The settings of a [`Server`](super::Server). `docs/settings.md` describes them as flags.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The game's UDP address. `[::]` serves IPv4 too, and only IPv4 on a host without IPv6.
    pub listen: SocketAddr,
    /// The TCP address of `/metrics`, `/healthz` and `/readyz`, if any.
    pub metrics_listen: Option<SocketAddr>,
    /// How shards move datagrams.
    pub io: Io,
    /// How many shards run. By default, one for each core that the process may use, quota included,
    /// or one in all for [`Io::Portable`].
    pub shards: Option<u32>,
    /// Which cores the shards are pinned to. Only Linux pins them.
    pub cores: Cores,
    /// The longest that a datagram waits to be read, under heavy traffic.
    pub batch_wait: Duration,
    /// Classic TICKs a second. A Link room sets its own rate.
    pub tick_hz: u32,
    /// The silence after which a classic client is evicted. Link has its own, in `link`.
    pub timeout: Duration,
    /// How long [`Stopper::drain`](super::Stopper::drain) lets clients play on.
    pub drain: Duration,
    /// How long [`Stopper::stop`](super::Stopper::stop) waits for spawned work and reliable messages.
    pub stop_timeout: Duration,
    /// Whether it replaces a running server with the same `listen`, which only Linux can.
    pub take_over: TakeOver,
    /// The longest that the server which it replaces may go on with its matches.
    pub linger: Duration,
    /// Under Agones, how long an empty server stays allocated, for players who are on their way.
    pub agones_hold: Duration,
    /// Seats in a classic room.
    pub room_size: u32,
    /// Seats in all, for each protocol.
    pub max_clients: u32,
    /// The networks that may use the classic protocol. By default they are the local ones: loopback, private,
    /// shared (100.64/10) and link-local. Empty means all.
    pub classic_allow: Vec<IpNet>,
    /// Whether the classic protocol is served, as it is by default. Tokens do not guard it.
    pub classic: bool,
    /// The Unix socket for the operator's commands. By default there is none.
    pub admin_socket: AdminSocket,
    /// The folder in which bans, and a certificate from ACME, outlast a restart. By default there is none.
    pub state_dir: Option<PathBuf>,
    /// Link's games and keys. With no games, as by default, Link is off.
    pub link: link::Settings,
    /// Makes it one of a fleet, whose servers share their rooms' names, lists and quick play.
    #[cfg(feature = "fleet")]
    pub fleet: Option<super::FleetSettings>,
    /// Lets players in over WebSocket too. By default they cannot.
    #[cfg(feature = "web")]
    pub web: Option<super::WebSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: (Ipv6Addr::UNSPECIFIED, Self::DEFAULT_PORT).into(),
            metrics_listen: Some((Ipv4Addr::LOCALHOST, Self::DEFAULT_METRICS_PORT).into()),
            io: Io::Auto,
            shards: None,
            cores: Cores::All,
            batch_wait: Duration::from_millis(4),
            tick_hz: 20,
            timeout: Duration::from_secs(5),
            drain: Duration::ZERO,
            stop_timeout: Duration::from_secs(8),
            take_over: TakeOver::No,
            linger: Duration::from_secs(3600),
            agones_hold: Duration::from_secs(30),
            room_size: 128,
            max_clients: 50_000,
            classic_allow: LOCAL_NETWORKS.into(),
            classic: true,
            admin_socket: AdminSocket::Off,
            state_dir: None,
            link: link::Settings::default(),
            #[cfg(feature = "fleet")]
            fleet: None,
            #[cfg(feature = "web")]
            web: None,
        }
    }
}

impl Settings {
    /// The game's port, unless another is given.
    pub const DEFAULT_PORT: u16 = 7777;
    /// The metrics port, unless another is given.
    pub const DEFAULT_METRICS_PORT: u16 = 9777;

    pub(crate) const SHARDS: RangeInclusive<u32> = 1..=256;
    pub(crate) const BATCH_WAIT: RangeInclusive<Duration> = Duration::ZERO..=Duration::from_millis(100);
    pub(crate) const TICK_HZ: RangeInclusive<u32> = 1..=1000;
    pub(crate) const TIMEOUT: RangeInclusive<Duration> =
        Duration::from_millis(100)..=Duration::from_secs(3600);
    pub(crate) const LINK_TIMEOUT: RangeInclusive<Duration> =
        crate::transport::server::SHORTEST_TIMEOUT..=Duration::from_secs(3600);
    pub(crate) const MAX_HOLD: RangeInclusive<Duration> =
        Duration::ZERO..=crate::transport::connection::LONGEST_HOLD;
    pub(crate) const DRAIN: RangeInclusive<Duration> = Duration::ZERO..=Duration::from_secs(24 * 3600);
    pub(crate) const STOP_TIMEOUT: RangeInclusive<Duration> = Duration::ZERO..=Duration::from_secs(3600);
    pub(crate) const LINGER: RangeInclusive<Duration> = Duration::ZERO..=Duration::from_secs(7 * 24 * 3600);
    pub(crate) const AGONES_HOLD: RangeInclusive<Duration> =
        Duration::from_secs(1)..=Duration::from_secs(24 * 3600);
    pub(crate) const ROOM_SIZE: RangeInclusive<u32> = 1..=255;
    pub(crate) const MAX_CLIENTS: RangeInclusive<u32> = 1..=1_000_000;

    pub(super) fn longest_tick(&self) -> usize {
        Downstream::tick_len(self.room_size as u8)
    }

    pub(super) fn risks_fragmentation(&self) -> bool {
        self.classic && self.longest_tick() > MAX_PAYLOAD
    }

    pub(super) fn is_classic_open_to_all(&self) -> bool {
        let allow = &self.classic_allow;
        self.classic && (allow.is_empty() || allow.iter().any(|network| network.prefix_len() == 0))
    }

    pub(super) fn is_portable(&self) -> bool {
        self.io == Io::Portable || !IS_LINUX
    }

    fn check_system(&self, is_linux: bool) -> Result<(), Error> {
        let is_sharded = self.shards.is_some_and(|shards| shards > 1);
        let (flag, problem) = match (self.io, &self.cores) {
            (Io::Uring | Io::Mmsg | Io::Xdp, _) if !is_linux => {
                ("--io", "that needs Linux; try auto or portable")
            }
            (_, Cores::Only(_)) if !is_linux => ("--cores", "pinning needs Linux; leave it out"),
            _ if is_sharded && !is_linux => ("--shards", "more than one needs Linux; leave it out"),
            (Io::Portable, _) if is_sharded => ("--shards", "--io portable runs one; leave either flag out"),
            _ if self.take_over == TakeOver::No => return Ok(()),
            _ if !is_linux => ("--take-over", "that needs Linux; stop the other server first"),
            (Io::Portable, _) => ("--take-over", "--io portable cannot take over; leave either flag out"),
            _ => return Ok(()),
        };
        Err(Error::Setting { flag, problem: problem.into() })
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        self.check_system(IS_LINUX)?;
        within("--shards", self.shards.unwrap_or(1), Self::SHARDS)?;
        within("--batch-wait", self.batch_wait, Self::BATCH_WAIT)?;
        within("--tick-hz", self.tick_hz, Self::TICK_HZ)?;
        within("--timeout", self.timeout, Self::TIMEOUT)?;
        within("--link-timeout", self.link.timeout, Self::LINK_TIMEOUT)?;
        within("--max-hold", self.link.max_hold, Self::MAX_HOLD)?;
        if !self.classic && self.link.games.is_empty() {
            let problem = "with no games and the classic protocol off, there is nothing to serve".into();
            return Err(Error::Setting { flag: "--games", problem });
        }
        if let Some((token_key, key)) = self.link.token_key.as_ref().zip(self.link.key.as_ref()) {
            keys::check_is_secret(token_key, key.public())?;
        }
        #[cfg(feature = "fleet")]
        self.fleet.iter().try_for_each(|fleet| fleet.check(self))?;
        #[cfg(feature = "web")]
        if let Some(web) = &self.web {
            web.check().map_err(|(flag, problem)| Error::Setting { flag, problem })?;
            if self.link.games.is_empty() {
                let problem = "WebSocket carries only Link, and with no games that is off".into();
                return Err(Error::Setting { flag: "--web-listen", problem });
            }
        }
        within("--stop-timeout", self.stop_timeout, Self::STOP_TIMEOUT)?;
        within("--drain", self.drain, Self::DRAIN)?;
        within("--linger", self.linger, Self::LINGER)?;
        within("--agones-hold", self.agones_hold, Self::AGONES_HOLD)?;
        within("--room-size", self.room_size, Self::ROOM_SIZE)?;
        within("--max-clients", self.max_clients, Self::MAX_CLIENTS)
    }
}

fn within<T: PartialOrd + Debug>(
    flag: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Error> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::Setting {
        flag,
        problem: format!("{value:?} is not from {:?} to {:?}", range.start(), range.end()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_system_cannot_do_is_refused_under_its_flag() {
        let pinned = Cores::Only(vec![0]);
        for (io, shards, cores, on_linux, elsewhere) in [
            (Io::Auto, None, Cores::All, None, None),
            (Io::Portable, Some(1), Cores::Unpinned, None, None),
            (Io::Uring, None, Cores::All, None, Some("--io")),
            (Io::Mmsg, None, Cores::All, None, Some("--io")),
            (Io::Auto, Some(2), Cores::All, None, Some("--shards")),
            (Io::Portable, Some(2), Cores::All, Some("--shards"), Some("--shards")),
            (Io::Portable, None, pinned, None, Some("--cores")),
        ] {
            let settings = Settings { io, shards, cores, ..Settings::default() };
            let blamed = |is_linux| match settings.check_system(is_linux) {
                Err(Error::Setting { flag, .. }) => Some(flag),
                _ => None,
            };
            assert_eq!((blamed(true), blamed(false)), (on_linux, elsewhere), "{settings:?}");
        }
    }
}
