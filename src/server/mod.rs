//! The server: shards, the coordinator, and HTTP.
//!
//! It logs through [`tracing`], and leaves signals to its caller.
//!
//! ```
//! use nodestrike::games::relay::{self, Relay};
//! use nodestrike::link::Games;
//! use nodestrike::server::{Server, Settings};
//!
//! let mut settings = Settings::default();
//! settings.link.games = Games::new().with_any_version(relay::NAME, Relay::open);
//! settings.classic = false;
//! settings.listen = "127.0.0.1:0".parse()?;
//! settings.metrics_listen = None;
//! let server = Server::start(settings)?;
//! println!("play on {}", server.address());
//! server.stopper().stop();
//! server.wait()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod advice;
mod agones;
mod bind;
mod census;
mod classic;
mod coordinator;
mod drain;
mod error;
#[cfg_attr(not(feature = "fleet"), path = "no_fleet.rs")]
mod fleet;
#[cfg_attr(not(target_os = "linux"), path = "no_hand_over.rs")]
mod hand_over;
mod idle_ticks;
mod keys;
mod launch;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod lineage;
mod memory;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod metrics;
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) mod operator;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod parts;
mod placement;
mod platform;
mod protocols;
mod refusal_log;
mod routes;
mod settings;
mod shard;
#[cfg(target_os = "linux")]
mod systemd;
mod threads;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod vitals;
#[cfg_attr(not(feature = "web"), path = "no_web.rs")]
mod web;

use std::fmt;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tracing::info;

pub use self::error::Error;
#[cfg(feature = "fleet")]
pub use self::fleet::FleetSettings;
pub use self::keys::Keys;
pub(crate) use self::placement::usable_cores;
pub use self::settings::{AdminSocket, Cores, Io, Settings, TakeOver};
pub use self::threads::Stopper;
#[cfg(feature = "web")]
pub use crate::web::{AcmeSettings, WebSecurity, WebSettings};

use self::agones::Agones;
use self::census::Census;
use self::fleet::Membership;
use self::hand_over::Start;
use self::launch::ReadyThreads;
use self::memory::MemoryGauge;
use self::metrics::Metrics;
use self::operator::{Listener, Operator};
use self::parts::Parts;
use self::placement::Placement;
use self::platform::Machine;
use self::protocols::Protocols;
use self::refusal_log::RefusalLog;
use self::shard::Shard;
use self::threads::Threads;
use self::vitals::{Role, Vitals};
use self::web::Web;
use crate::datagram::Outbox;
use crate::link::PublicKey;
use crate::link::endpoint::Endpoint;
use crate::net::{NapTimer, Socket, Waker};
use crate::primitives::random::Random;
use crate::tally::ShardTally;

/// A running server. Dropping it stops it, and waits as [`Stopper::stop`] says.
pub struct Server {
    threads: Threads,
    vitals: Arc<Vitals>,
    census: Census,
    operator: Arc<Operator>,
    agones_hold: Duration,
    /// Kept until every shard has stopped, since closing one socket moves clients among the rest.
    _sockets: Vec<Socket>,
    address: SocketAddr,
    metrics_address: Option<SocketAddr>,
    web_address: Option<SocketAddr>,
    io: Io,
    keys: Keys,
}

impl Server {
    /// Binds the addresses and starts the threads. Clients can join as soon as it returns.
    ///
    /// On Linux, another server of the same user can later [take over](Settings::take_over). This one then stops by
    /// itself, once its matches are over.
    pub fn start(settings: Settings) -> Result<Self, Error> {
        Self::start_with_hook(settings, || {})
    }

    /// Calls `once_bound` when the ports are bound, and before any thread is started.
    pub(crate) fn start_with_hook(mut settings: Settings, once_bound: fn()) -> Result<Self, Error> {
        settings.check()?;
        #[cfg(target_os = "linux")]
        crate::os::conserve_address_space();
        let mut placement = Placement::on_this_host(&settings)?;
        let (start, ports) = Start::open_ports(&mut settings, &mut placement)?;
        once_bound();
        let (address, metrics_address, sockets) =
            (ports.address, ports.http_address, ports.own_sockets().to_vec());
        let web_address = ports.web.as_ref().map(|port| port.address);

        let vitals = Arc::new(Vitals::new(settings.stop_timeout));
        vitals.set_role(if start.is_take_over() { Role::Starting } else { Role::Live });
        let mut threads = Threads::new(vitals.clone(), settings.drain);
        let pad = ReadyThreads::prepare(&mut threads, settings.io, &placement, &sockets)?;
        let (io, now) = (pad.io, Instant::now());
        let tallies: Vec<Arc<ShardTally>> = sockets.iter().map(|_| Arc::default()).collect();
        let wakers = (0..sockets.len()).map(new_waker).collect::<Result<Vec<_>, _>>()?;
        let (classic, slices) = classic::start(now, &settings, &placement, &tallies, &mut threads, &vitals)?;
        let memory = MemoryGauge::start();
        let limits = memory.limits(&settings, sockets.len());
        let machine = Machine::start(memory, wakers.clone(), io)
            .map_err(|cause| Error::Thread { name: "worker".into(), cause })?;
        let random = &mut Random::from_system();
        let (link, endpoints) =
            Endpoint::group(now, settings.link.clone(), limits, Box::new(machine), &tallies, random);
        let key = link.transport().key().public();
        let keys = Keys::new(link.clone(), vitals.clone(), settings.link.token_key.clone());
        let refusals = RefusalLog::new(now);
        let (web, web_ends) = Web::start(&settings, &ports, (&link, &vitals), &wakers, &mut threads)?;
        let protocols = (slices.into_iter().zip(endpoints).zip(web_ends))
            .map(|((classic, link), web)| Protocols::new(classic, refusals.clone(), link, web));

        let fleet = Membership::start(&settings, address, start.is_take_over(), &link, &mut threads)?;
        let census = Census::new(&settings, tallies.clone(), classic, link, fleet);
        let operator = Operator::start(&settings, (address, io), &census, &vitals, &mut threads)?;
        let admin_socket = Listener::prepare(&settings.admin_socket, address, start.is_take_over())?;
        // Even with no drain of its own, it may be asked for one by a server that takes over.
        threads.spawn("drain", {
            let (vitals, census) = (vitals.clone(), census.clone());
            move || {
                drain::run(&vitals, &census);
                Ok(())
            }
        })?;
        let mut metrics = None;
        if let Some(http) = ports.http_server()? {
            let page = metrics.insert(Arc::new(Mutex::new(Metrics::new(
                &settings,
                io,
                census.clone(),
                web.clone(),
                &sockets,
            ))));
            let (page, vitals, lineage) = (page.clone(), vitals.clone(), census.lineage.clone());
            threads.spawn("http", move || routes::serve(http, &page, vitals, &lineage))?;
        }
        let pulses: Vec<_> =
            (0..sockets.len()).map(|index| vitals.watch(now, &launch::thread_name(index))).collect();
        let shards = protocols.zip(&sockets).enumerate().map(|(index, (protocol, socket))| Shard {
            protocol,
            socket: socket.clone(),
            nap_timer: NapTimer::new(now, settings.batch_wait, socket.queue_capacity()),
            waker: wakers[index].clone(),
            out: Outbox::new(),
            tally: tallies[index].clone(),
            pulse: pulses[index].clone(),
            vitals: vitals.clone(),
        });
        let cores = if pad.cores.is_empty() { "none".into() } else { placement::list(&pad.cores) };
        pad.launch(shards.collect());
        let parts = Parts {
            ports,
            vitals: vitals.clone(),
            stopper: threads.stopper().clone(),
            census: census.clone(),
            keys: keys.clone(),
            metrics,
            operator: operator.clone(),
            wakers,
            pulses,
        };
        start.finish(&settings, parts, &mut threads)?;
        if let Some(socket) = admin_socket {
            socket.serve(operator.clone(), &mut threads)?;
        }

        advice::log(&settings, &placement, &sockets[0]);
        let metrics = metrics_address.map_or("off".into(), |address| address.to_string());
        let games = Some(settings.link.games.names().join(","))
            .filter(|names| !names.is_empty())
            .unwrap_or("none".into());
        let version = env!("CARGO_PKG_VERSION");
        info!(listen = %address, web = %web.url(), %metrics, %io, shards = sockets.len(), %cores, %version, classic = settings.classic, %games, %key, "listening");
        let agones_hold = settings.agones_hold;
        Ok(Self {
            threads,
            vitals,
            census,
            operator,
            agones_hold,
            _sockets: sockets,
            address,
            metrics_address,
            web_address,
            io,
            keys,
        })
    }

    /// Reports from now on to systemd if `NOTIFY_SOCKET` is set, and to Agones if `AGONES_SDK_HTTP_PORT`
    /// is. Agones may then drain the server. Call it once, for the server that the process exists to run.
    pub fn report_to_supervisors(&mut self) -> Result<(), Error> {
        if let Some(agones) = Agones::from_environment(self.agones_hold, &self.census)? {
            let (vitals, census, stopper) = (self.vitals.clone(), self.census.clone(), self.stopper());
            self.threads.spawn("agones", move || {
                agones.run(&vitals, &census, &stopper);
                Ok(())
            })?;
        }
        #[cfg(target_os = "linux")]
        if let Some(systemd) = systemd::Systemd::from_environment(&self.census.lineage) {
            let (vitals, census) = (self.vitals.clone(), self.census.clone());
            let place = format!("{} on {}", self.address, self.io);
            // The package's reload waits for a thread of this name, by when the unit is this process's.
            self.threads.spawn("systemd", move || {
                systemd.run(&vitals, &census, &place);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The game's address, with the port that was picked if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The HTTP address, likewise.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics_address
    }

    /// The WebSocket address, likewise.
    pub fn web_address(&self) -> Option<SocketAddr> {
        self.web_address
    }

    /// The back end in use, which is never [`Io::Auto`].
    pub fn io(&self) -> Io {
        self.io
    }

    /// The key for Link clients to pin.
    pub fn public_key(&self) -> PublicKey {
        self.keys.public_key()
    }

    /// A handle that replaces the server's keys while it runs.
    pub fn keys(&self) -> Keys {
        self.keys.clone()
    }

    /// A handle that drains or stops the server.
    pub fn stopper(&self) -> Stopper {
        self.threads.stopper().clone()
    }

    /// Blocks until the server has been stopped or has failed. Its ports are then free.
    pub fn wait(mut self) -> Result<(), Error> {
        let outcome = self.threads.wait();
        self.operator.finish();
        outcome
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Server").field("address", &self.address).field("io", &self.io).finish_non_exhaustive()
    }
}

fn new_waker(shard: usize) -> Result<Arc<Waker>, Error> {
    Waker::new().map(Arc::new).map_err(|cause| Error::Thread { name: launch::thread_name(shard), cause })
}
