//! `nodestrike load`.

mod link;
mod progress;
mod report;

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use tracing::Level;

use self::link::LinkArgs;
use self::progress::Progress;
use self::report::Report;
use super::logging::{self, LogFormat};
use super::serve::built_in_games;
use super::{Failure, Interrupts, say};
use crate::link::{Reason, SecretKey};
use crate::load::{LinkSettings, MetricsListen, Monitor, Sample, Settings, SocketMode, Swarm};
use crate::parse::{self, ParseError};
use crate::server::{self, Cores, Server};

const DURATION: RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_secs(30 * 24 * 3600);

/// Joining is over when no bot has got in for this long.
const JOIN_PATIENCE: Duration = Duration::from_secs(3);

/// Time for the last bots to confirm their seats and appear in a TICK, beyond three ticks.
const SETTLING: Duration = Duration::from_millis(350);

#[derive(clap::Args)]
#[command(args_override_self = true, allow_negative_numbers = true)]
pub struct Args {
    /// The server, such as example.com:7777. Without one, a server is started on loopback
    #[arg(value_parser = |text: &str| parse::server_address(text, server::Settings::DEFAULT_PORT))]
    address: Option<SocketAddr>,

    /// What the bots speak [default: classic]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    protocol: Option<Protocol>,

    /// How many bots play
    #[arg(long, short, value_name = "N", default_value = "100")]
    #[arg(value_parser = |text: &str| parse::count(text, Settings::CLIENTS, "1000"))]
    clients: u32,

    /// How long to measure, once the bots have joined
    #[arg(long, short, default_value = "10s", value_parser = |text: &str| parse::seconds(text, DURATION, "10s or 5m"))]
    duration: Duration,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    /// Fixes the objectives and the starting cells
    #[arg(long, value_name = "N", default_value = "1")]
    #[arg(value_parser = |text: &str| parse::count(text, 0..=u32::MAX, "1"))]
    seed: u32,

    /// The server's tick rate: how often bots send, and how many TICKs they expect
    #[arg(long, value_name = "HZ", default_value = "20")]
    #[arg(value_parser = |text: &str| parse::hertz(text, Settings::TICK_HZ))]
    tick_hz: u32,

    /// How many threads share the bots [default: one for each 250 bots, up to one a core]
    #[arg(long, value_name = "N", value_parser = |text: &str| parse::count(text, 1..=1024, "4"))]
    threads: Option<u32>,

    /// How bots get addresses of their own
    #[arg(long, value_name = "MODE", default_value = "auto", ignore_case = true)]
    sockets: Sockets,

    /// Where /metrics is served while the bots play, such as :9778. A bare port stays on loopback
    #[arg(long, value_name = "ADDRESS", default_value = "off")]
    metrics_listen: MetricsListen,

    /// What those metrics call the server under test, in their `backend` label [default: the protocol]
    #[arg(long, value_name = "NAME", value_parser = backend_name)]
    metrics_backend: Option<String>,

    #[command(flatten)]
    link: LinkArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Protocol {
    Classic,
    Link,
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

/// What the bots saw, and for Link, why they were turned away.
struct Outcome {
    total: Sample,
    refusals: Vec<(Reason, u64)>,
    closes: Vec<(Reason, u64)>,
}

/// Prometheus takes an empty label for none, and the dashboard would then show nothing.
fn backend_name(text: &str) -> Result<String, ParseError> {
    match text.trim() {
        "" => Err(ParseError::new("the name is blank", "uring")),
        name => Ok(name.into()),
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    logging::start(LogFormat::Text, Level::WARN)?;
    let mut link = args.link_settings()?;
    let game = link.as_ref().map(|_| args.link.game());
    let backend = args.metrics_backend.as_deref().unwrap_or(report::protocol_name(game));
    let interrupts = Interrupts::catch()?;
    let monitor = args.metrics_listen.0.map(Monitor::start).transpose()?;
    let publish = |sample: &Sample| {
        if let Some(monitor) = &monitor {
            monitor.record(backend, sample, None);
        }
    };
    publish(&Sample { clients: args.clients.into(), ..Sample::default() });
    if let Some(monitor) = &monitor {
        say(format_args!("Metrics are at http://{}/metrics", monitor.address()));
    }
    let (settings, own_server) = match args.address {
        Some(address) => (args.settings(address), None),
        None => {
            let (server, spare_cores) = start_own_server(&args, link.as_mut())?;
            (Settings { cores: spare_cores, ..args.settings(server.address()) }, Some(server))
        }
    };
    let address = settings.server;
    let outcome = play(&args, settings, link, interrupts, publish)?;
    if let Some(server) = own_server {
        server.stopper().stop();
        server.wait()?;
    }

    let (report, total) = (Report::new(address, game, &outcome), &outcome.total);
    let text = if args.json { serde_json::to_string(&report)? } else { report.to_string() };
    writeln!(std::io::stdout(), "{text}").map_err(|cause| format!("cannot print the report: {cause}"))?;
    for note in report.notes() {
        say(note);
    }
    for (what, reasons) in [("Refused", &outcome.refusals), ("Closed", &outcome.closes)] {
        reasons.iter().for_each(|(reason, count)| say(format_args!("{what} ({count} in all): {reason}.")));
    }
    if total.responding == 0 && total.ticks_due >= 2.0 * total.joined as f64 {
        let fault = if total.ticks == 0 { "sent them no valid TICK" } else { "then stopped sending TICKs" };
        return Err(format!("the server at {address} seated bots but {fault}").into());
    }
    Ok(())
}

impl Args {
    /// `None` for the classic protocol.
    fn link_settings(&self) -> Result<Option<LinkSettings>, Failure> {
        match (self.protocol, self.link.is_used()) {
            (Some(Protocol::Classic), true) => {
                Err("--protocol classic takes none of Link's options; drop them, or pass --protocol link"
                    .into())
            }
            (Some(Protocol::Classic) | None, false) => Ok(None),
            _ => self.link.settings(self.address.is_none()).map(Some),
        }
    }

    fn settings(&self, server: SocketAddr) -> Settings {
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

/// Starts a server on half of the cores, and returns the other half for the bots.
fn start_own_server(args: &Args, bots: Option<&mut LinkSettings>) -> Result<(Server, Vec<usize>), Failure> {
    let link = bots.map_or_else(crate::link::Settings::default, |bots| {
        let key = SecretKey::generate();
        bots.server_key = Some(key.public());
        let (key, token_key) = (Some(key), bots.token_key.clone());
        crate::link::Settings {
            key,
            token_key,
            ..crate::link::Settings::new(built_in_games(None, Default::default()))
        }
    });
    let mut cores = server::usable_cores();
    let spare_cores = cores.split_off(cores.len().div_ceil(2));
    let server = Server::start(server::Settings {
        listen: (Ipv4Addr::LOCALHOST, 0).into(),
        metrics_listen: None,
        cores: if cores.is_empty() { Cores::Unpinned } else { Cores::Only(cores) },
        tick_hz: args.tick_hz,
        max_clients: args.clients,
        link,
        ..server::Settings::default()
    })?;
    let (address, io) = (server.address(), server.io());
    say(format_args!("No address was given, so load started its own server on {address} (io: {io})."));
    Ok((server, spare_cores))
}

fn play(
    args: &Args,
    settings: Settings,
    link: Option<LinkSettings>,
    interrupts: Interrupts,
    publish: impl Fn(&Sample),
) -> Result<Outcome, Failure> {
    // Joining takes three round trips, and so does a bot's first message being shown.
    let (duration, travel) = (args.duration, 3 * args.link.added_round_trip());
    let settling = SETTLING + travel + Duration::from_secs(3) / settings.tick_hz;
    let mut total = Sample { clients: settings.clients.into(), ..Sample::default() };
    say(format_args!("Joining {} bots to {}.", settings.clients, settings.server));
    let swarm = match link {
        Some(link) => args.link.game().start(settings, link)?,
        None => Swarm::start_classic(settings)?,
    };
    let stopper = swarm.stopper();
    interrupts.forward(move || stopper.stop())?;
    total.joined = swarm.wait_for_joins(JOIN_PATIENCE + travel)?.into();
    if swarm.was_refused() && total.joined < total.clients {
        say(format_args!("The server is full: it seated {} bots and refused the rest.", total.joined));
    }
    swarm.measure(Instant::now() + settling, duration);
    let progress = Progress::start(duration);
    while let Some(second) = swarm.next_sample() {
        total.append(&second);
        publish(&second);
        progress.show(total.seconds, &second);
    }
    let outcome = Outcome { total, refusals: swarm.refusals(), closes: swarm.closes() };
    swarm.finish()?;
    Ok(outcome)
}
