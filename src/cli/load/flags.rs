//! The flags of `load`.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use super::address::Address;
use super::bots::Bots;
use super::link::LinkArgs;
use crate::cli::Failure;
use crate::load::{LinkSettings, MetricsListen, Settings, SocketMode};
use crate::parse::{self, ParseError};

const DURATION: RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_secs(30 * 24 * 3600);

#[derive(clap::Args)]
#[command(args_override_self = true, allow_negative_numbers = true)]
pub struct Args {
    /// The server, such as example.com:7777 or wss://example.com. Without one, a server is started on loopback
    #[arg(value_parser = Address::parse)]
    pub(super) address: Option<Address>,

    /// The game's flags, as for `serve`, for the server that is started on loopback
    #[arg(last = true, value_name = "GAME_FLAGS", conflicts_with = "address", hide = true)]
    pub(super) games_flags: Vec<OsString>,

    /// What the bots speak [default: classic, or websocket for a ws:// or wss:// address]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    protocol: Option<Protocol>,

    /// How many bots play
    #[arg(long, short, value_name = "N", default_value = "100")]
    #[arg(value_parser = |text: &str| parse::count(text, Settings::CLIENTS, "1000"))]
    pub(super) clients: u32,

    /// How long to measure, once the bots have joined
    #[arg(long, short, default_value = "10s", value_parser = |text: &str| parse::seconds(text, DURATION, "10s or 5m"))]
    pub(super) duration: Duration,

    /// Print the report as JSON
    #[arg(long)]
    pub(super) json: bool,

    /// Fixes the objectives and the starting cells
    #[arg(long, value_name = "N", default_value = "1")]
    #[arg(value_parser = |text: &str| parse::count(text, 0..=u32::MAX, "1"))]
    seed: u32,

    /// The server's tick rate: how often bots send, and how many TICKs they expect
    #[arg(long, value_name = "HZ", default_value = "20")]
    #[arg(value_parser = |text: &str| parse::hertz(text, Settings::TICK_HZ))]
    pub(super) tick_hz: u32,

    /// How many threads share the bots [default: one for each 250 bots, up to one a core]
    #[arg(long, value_name = "N", value_parser = |text: &str| parse::count(text, 1..=1024, "4"))]
    threads: Option<u32>,

    /// How bots get addresses of their own
    #[arg(long, value_name = "MODE", default_value = "auto", ignore_case = true)]
    sockets: Sockets,

    /// For a wss:// address, the certificate authorities to believe, in PEM [default: the system's]
    #[arg(long, value_name = "FILE")]
    pub(super) tls_ca: Option<PathBuf>,

    /// Where /metrics is served while the bots play, such as :9778. A bare port stays on loopback
    #[arg(long, value_name = "ADDRESS", default_value = "off")]
    pub(super) metrics_listen: MetricsListen,

    /// What those metrics call the server under test, in their `backend` label [default: the protocol]
    #[arg(long, value_name = "NAME", value_parser = backend_name)]
    pub(super) metrics_backend: Option<String>,

    #[command(flatten)]
    pub(super) link: LinkArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Protocol {
    Classic,
    Link,
    #[value(alias = "ws")]
    Websocket,
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Link => "link",
            Self::Websocket => "websocket",
        }
    }
}

/// [`SocketMode`] as a flag spells it, which keeps clap out of the public API.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Sockets {
    /// Shared for more than 2,000 bots on Linux's IPv4 loopback, and otherwise per client.
    Auto,
    /// A socket for each bot, as real clients have.
    PerClient,
    /// A socket for each thread, and a 127.x.y.z address for each bot. Linux's IPv4 loopback only.
    Shared,
}

impl From<Sockets> for SocketMode {
    fn from(sockets: Sockets) -> Self {
        match sockets {
            Sockets::Auto => Self::Auto,
            Sockets::PerClient => Self::PerClient,
            Sockets::Shared => Self::Shared,
        }
    }
}

/// Prometheus takes an empty label for none, and the dashboard would then show nothing.
fn backend_name(text: &str) -> Result<String, ParseError> {
    match text.trim() {
        "" => Err(ParseError::new("the name is blank", "uring")),
        name => Ok(name.into()),
    }
}

impl Args {
    /// The protocol that is named or implied, if the other flags suit it.
    pub(super) fn protocol(&self, has_own_bots: bool) -> Result<Protocol, Failure> {
        let web_address = self.address.as_ref().and_then(|address| address.web.as_ref());
        let protocol = match self.protocol {
            Some(named) => named,
            None if web_address.is_some() => Protocol::Websocket,
            None if has_own_bots || self.link.is_used() => Protocol::Link,
            None => Protocol::Classic,
        };
        let problem = match protocol {
            _ if !has_own_bots && (self.link.has_join_payload() || !self.games_flags.is_empty()) => {
                "the built-in games take no join payload, and no flags after --; drop that"
            }
            Protocol::Classic | Protocol::Link if web_address.is_some() => {
                "a ws:// or wss:// address takes only --protocol websocket; drop --protocol, or give the UDP address"
            }
            Protocol::Classic if self.link.is_used() => {
                "--protocol classic takes none of Link's options; drop them, or pass --protocol link"
            }
            Protocol::Websocket if !cfg!(feature = "web") => {
                "this build has no WebSocket; build it with the feature `web`"
            }
            Protocol::Websocket if self.address.is_some() && web_address.is_none() => {
                "--protocol websocket needs a web address, such as wss://example.com or ws://localhost:8080"
            }
            Protocol::Websocket if matches!(self.sockets, Sockets::Shared) => {
                "bots on WebSocket cannot share sockets; drop --sockets"
            }
            _ if self.tls_ca.is_some() && !web_address.is_some_and(|address| address.is_secure) => {
                "--tls-ca applies only to a wss:// address; give one, or drop the flag"
            }
            _ => return Ok(protocol),
        };
        Err(problem.into())
    }

    /// `None` for the classic protocol.
    pub(super) fn link_settings(
        &self,
        protocol: Protocol,
        bots: &Bots,
    ) -> Result<Option<LinkSettings>, Failure> {
        match protocol {
            Protocol::Classic => return Ok(None),
            Protocol::Link => self.link.check_for_udp(self.address.is_none())?,
            Protocol::Websocket => self.link.check_for_web()?,
        }
        self.link.settings(bots).map(Some)
    }

    pub(super) fn settings(&self, server: SocketAddr) -> Settings {
        Settings {
            seed: self.seed,
            tick_hz: self.tick_hz,
            // A few bots ping more often, to have enough round trips for a percentile.
            ping_interval: Duration::from_millis(u64::from(self.clients.clamp(10, 100)) * 10 + 13),
            threads: self.threads.map(|threads| threads as usize),
            sockets: self.sockets.into(),
            ..Settings::new(server, self.clients)
        }
    }
}
