//! A server's place in a fleet.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use tracing::info;

use super::threads::Threads;
use super::vitals::Vitals;
use super::web::Web;
use super::{Error, Settings};
use crate::expose::page::{Labels, Page};
use crate::fleet::{Fleet, JoinError, LocalServer, Location, ServerStatus};
use crate::link::endpoint::Shared;
use crate::parse::{self, HostAndPort};
use crate::rooms::Notice;
use crate::transport::name;
use crate::transport::wire::redirect::MAX_SERVER_ADDRESS;

/// About what a core serves well. `--max-clients` is often far above what the cores can, and would make a poor measure.
const PLAYERS_PER_SHARD: u32 = 4000;

/// What makes a [`Server`](super::Server) one of a fleet. `docs/fleet.md` describes that.
#[derive(Clone)]
#[non_exhaustive]
pub struct FleetSettings {
    /// The directory, as `redis://HOST:PORT`, or `rediss://` for TLS.
    pub directory: String,
    /// The directory's password, in the place of any in the URL.
    pub password: Option<String>,
    /// The `HOST:PORT` at which players reach this very server. The port is by default the one that it listens on.
    pub advertise: String,
    /// The `ws://` or `wss://` URL at which web clients reach this very server. By default it is that of a
    /// domain whose certificate comes by ACME. Without one, no web client is sent here.
    pub advertise_web: Option<String>,
}

impl FleetSettings {
    /// With no password but the URL's, and no web address.
    pub fn new(directory: &str, advertise: &str) -> Self {
        Self { directory: directory.into(), password: None, advertise: advertise.into(), advertise_web: None }
    }

    fn location(&self) -> Result<Location, Error> {
        Location::new(name::trim(&self.directory), self.password.as_deref())
            .map_err(|problem| Error::Setting { flag: "--directory", problem })
    }

    /// In one spelling, since servers are told apart by it.
    fn address(&self, listening_port: u16) -> Result<String, Error> {
        let fail = |problem: String| Error::Setting { flag: "--advertise", problem };
        let address =
            match parse::place(&self.advertise, listening_port).map_err(|it| fail(it.to_string()))? {
                HostAndPort::Ip(address) if !address.ip().is_unspecified() && address.port() != 0 => {
                    address.to_string()
                }
                HostAndPort::Name(host, port) if port != 0 => format!("{}:{port}", host.to_lowercase()),
                _ => {
                    return Err(fail(
                        "give the host and port that players reach, such as eu1.example.com:7777".into(),
                    ));
                }
            };
        if address.len() > MAX_SERVER_ADDRESS
            || address.contains(|it: char| it.is_control() || it.is_whitespace())
        {
            return Err(fail(format!("an address has at most {MAX_SERVER_ADDRESS} bytes, and no space")));
        }
        Ok(address)
    }

    fn web_address(&self, settings: &Settings) -> Result<Option<String>, Error> {
        let url = self.advertise_web.clone().or_else(|| Web::public_url(settings));
        let url = url.as_deref().map(web_url).transpose();
        url.map_err(|problem| Error::Setting { flag: "--advertise-web", problem })
    }

    pub(super) fn check(&self, settings: &Settings) -> Result<(), Error> {
        self.location()?;
        self.address(Settings::DEFAULT_PORT)?;
        self.web_address(settings)?;
        let problem = match &settings.link {
            link if link.games.is_empty() => "a fleet shares Link's rooms, and this server has no games",
            link if link.key.is_none() => {
                "a fleet's servers share one key; make it with `keygen`, and pass --key-file"
            }
            _ => return Ok(()),
        };
        Err(Error::Setting { flag: "--directory", problem: problem.into() })
    }
}

/// Refuses what a browser would not dial. The path is the operator's own, as behind a proxy.
fn web_url(typed: &str) -> Result<String, String> {
    const EXAMPLE: &str = "such as wss://eu1.example.com";
    let (scheme, rest) = name::trim(typed).split_once("://").unwrap_or_default();
    let scheme = scheme.to_ascii_lowercase();
    if scheme != "ws" && scheme != "wss" {
        return Err(format!("give a URL that starts with ws:// or wss://, {EXAMPLE}"));
    }
    let url = format!("{scheme}://{rest}");
    if url.len() > MAX_SERVER_ADDRESS {
        return Err(format!("a URL has at most {MAX_SERVER_ADDRESS} bytes, and this one has {}", url.len()));
    }
    if url.contains(|it: char| it.is_control() || it.is_whitespace() || it == '#') {
        return Err("a WebSocket's URL has no space and no #".into());
    }
    let host = rest.split(['/', '?']).next().unwrap_or_default();
    let can_be_dialled = match parse::place(host, 443) {
        Ok(HostAndPort::Ip(address)) => !address.ip().is_unspecified() && address.port() != 0,
        Ok(HostAndPort::Name(_, port)) => port != 0,
        _ => false,
    };
    let is_bare_ipv6 = !host.starts_with('[') && host.matches(':').count() > 1;
    if !can_be_dialled || is_bare_ipv6 || host.contains('@') {
        return Err(format!("give the host that players reach, {EXAMPLE} or ws://[2001:db8::1]:8080"));
    }
    Ok(url)
}

/// Leaves out the directory, whose URL may hold a password.
impl fmt::Debug for FleetSettings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("FleetSettings")
            .field("advertise", &self.advertise)
            .field("advertise_web", &self.advertise_web)
            .finish_non_exhaustive()
    }
}

struct ThisServer {
    link: Arc<Shared>,
    vitals: Arc<Vitals>,
    offers: Vec<String>,
    web_address: Option<String>,
}

impl LocalServer for ThisServer {
    fn status(&self) -> ServerStatus {
        let (rooms, is_draining) =
            (self.link.rooms(), self.vitals.is_draining() || self.vitals.is_stopping());
        let seats = rooms.seats_taken() + rooms.other_process().seats();
        let capacity = rooms.limits().max_clients.min(PLAYERS_PER_SHARD * rooms.config().shards as u32);
        let is_full = rooms.free_seats() == 0 || rooms.is_memory_short();
        let takes_rooms = !is_draining && !is_full && self.vitals.linger_end().is_none();
        ServerStatus {
            key: self.link.transport().key(),
            token_key: rooms.token_key(),
            load: f64::from(seats) / f64::from(capacity),
            offers: if takes_rooms { self.offers.clone() } else { Vec::new() },
            web_address: self.web_address.clone(),
            is_draining,
            is_full,
        }
    }

    fn has_stopped(&self) -> bool {
        self.vitals.has_stopped()
    }

    fn post(&self, shard: u8, notice: Notice) {
        self.link.rooms().post(shard, notice);
    }
}

/// Empty for a server that is alone.
#[derive(Clone, Default)]
pub struct Membership(Option<Arc<Fleet>>);

impl Membership {
    /// For before the shards run.
    pub fn start(
        settings: &Settings,
        listening: SocketAddr,
        is_take_over: bool,
        link: &Arc<Shared>,
        threads: &mut Threads,
    ) -> Result<Self, Error> {
        let Some(asked) = &settings.fleet else { return Ok(Self(None)) };
        let (location, address) = (asked.location()?, asked.address(listening.port())?);
        let server = ThisServer {
            link: link.clone(),
            vitals: threads.vitals().clone(),
            offers: settings.link.games.offers(),
            web_address: asked.web_address(settings)?,
        };
        let failure =
            |cause: JoinError| Error::Fleet { directory: location.to_string(), problem: cause.to_string() };
        let (fleet, work) =
            Fleet::join(location.clone(), address, Box::new(server), is_take_over).map_err(failure)?;
        link.rooms().join_fleet(fleet.directory.clone());
        for (name, work) in work {
            threads.spawn(name, || {
                work();
                Ok(())
            })?;
        }
        info!(directory = %location, advertise = fleet.address, servers = fleet.tally.servers.get(), "joined the fleet");
        Ok(Self(Some(fleet)))
    }

    pub fn get(&self) -> Option<&Arc<Fleet>> {
        self.0.as_ref()
    }

    /// The directory and the advertised address of a server with these settings.
    #[cfg(target_os = "linux")]
    pub fn place_for(settings: &Settings) -> Option<[String; 2]> {
        let fleet = settings.fleet.as_ref()?;
        Some([fleet.location().ok()?.to_string(), fleet.address(settings.listen.port()).ok()?])
    }

    #[cfg(target_os = "linux")]
    pub fn place(&self) -> Option<[String; 2]> {
        self.0.as_ref().map(|fleet| [fleet.location.to_string(), fleet.address.clone()])
    }

    pub fn write_metrics(&self, page: &mut Page, link: &Shared) {
        let Some(Fleet { directory, tally, .. }) = self.0.as_deref() else { return };
        let (is_up, servers) = (f64::from(u8::from(directory.is_reachable())), tally.servers.get() as f64);
        for (name, help, value) in [
            (
                "nodestrike_directory_up",
                "1 while the fleet's directory can be reached, and otherwise 0.",
                is_up,
            ),
            ("nodestrike_fleet_servers", "The processes that the directory last had as alive.", servers),
        ] {
            page.gauge(name, help, [(Labels::new(), value)]);
        }
        for (name, help, count) in [
            (
                "nodestrike_directory_failures_total",
                "Failed tries to talk to the directory.",
                tally.failures.get(),
            ),
            (
                "nodestrike_directory_names_lost_total",
                "Rooms whose names another server claimed.",
                link.tallies().iter().map(|shard| shard.names_lost.get()).sum(),
            ),
        ] {
            page.counter(name, help, [(Labels::new(), count)]);
        }
        let help = "How long the directory took to answer a batch.";
        page.histogram(
            "nodestrike_directory_round_trip_seconds",
            help,
            [(Labels::new(), &tally.round_trips)],
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_advertised_address_gets_one_spelling_and_one_that_nobody_could_dial_is_refused() {
        let address = |typed: &str| FleetSettings::new("db", typed).address(9000).ok();
        assert_eq!(address(" EU1.example.com\r").as_deref(), Some("eu1.example.com:9000"));
        assert_eq!(address("udp://192.0.2.1:7777").as_deref(), Some("192.0.2.1:7777"));
        assert_eq!(address("2001:DB8::1").as_deref(), Some("[2001:db8::1]:9000"));
        for typed in ["", "7777", ":7777", "0.0.0.0:7777", "[::]:7777", "a:0", "a\tb", &"x".repeat(120)] {
            assert_eq!(address(typed), None, "{typed:?}");
        }
    }

    #[test]
    #[cfg(feature = "web")]
    fn a_server_with_a_domain_advertises_it_unless_it_is_given_a_web_address() {
        use crate::server::{AcmeSettings, WebSecurity, WebSettings};

        for (port, given, expected) in [
            (443, None, "wss://eu1.example.com"),
            (8443, None, "wss://eu1.example.com:8443"),
            (8443, Some("wss://eu1.example.com"), "wss://eu1.example.com"),
        ] {
            let security = WebSecurity::Acme(AcmeSettings::new("eu1.example.com"));
            let web = WebSettings { security, ..WebSettings::new(([0; 4], port).into()) };
            let settings = Settings { web: Some(web), ..Settings::default() };
            let mut fleet = FleetSettings::new("redis://10.0.0.5", "eu1.example.com");
            fleet.advertise_web = given.map(String::from);
            assert_eq!(fleet.web_address(&settings).unwrap().as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_web_address_is_a_websocket_url_that_fits_in_a_redirect() {
        let longest = format!("wss://eu1.example.com/{}", "x".repeat(98));
        for url in ["ws://127.0.0.1:8080", "wss://[2001:db8::1]", "wss://example.com/Eu1?a=b", &longest] {
            assert_eq!(web_url(url).as_deref(), Ok(url));
        }
        assert_eq!(web_url(" WSS://eu1.example.com\r").as_deref(), Ok("wss://eu1.example.com"));
        for (typed, cause) in [
            ("eu1.example.com:443", "starts with ws://"),
            ("https://eu1.example.com", "starts with ws://"),
            (&format!("{longest}x"), "this one has 121"),
            ("wss://eu1.example.com/a\nb", "no space"),
            ("wss://eu1.example.com/#a", "no #"),
        ] {
            assert!(web_url(typed).is_err_and(|it| it.contains(cause)), "{typed:?}");
        }
        for host in ["", "/path", ":443", "0.0.0.0", "a:0", "a:port", "2001:db8::1", "me@a"] {
            assert!(web_url(&format!("ws://{host}")).is_err_and(|it| it.contains("the host")), "{host:?}");
        }
    }
}
