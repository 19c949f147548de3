//! `nodestrike load`.

mod address;
mod bots;
mod flags;
mod joining;
mod link;
pub mod own_flags;
mod progress;
mod report;
#[cfg_attr(not(feature = "web"), path = "no_web.rs")]
mod web;

use std::io::Write;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use tracing::Level;

pub use self::bots::{BotSetup, Bots};
pub use self::flags::Args;

use self::address::Address;
use self::flags::Protocol;
use self::joining::join_first_to_answer;
use self::progress::Progress;
use self::report::Report;
use super::logging::{self, LogFormat};
use super::serve::built_in_games;
use super::{Failure, Offer, Signals, say};
use crate::link::{Games, Reason, SecretKey};
use crate::load::{LinkSettings, Monitor, Sample, Settings, Swarm};
use crate::server::{self, Cores, Server};

/// Joining is over when no bot has got in for this long.
const JOIN_PATIENCE: Duration = Duration::from_secs(3);

/// Time for the last bots to confirm their seats and appear in a TICK, beyond three ticks.
const SETTLING: Duration = Duration::from_millis(350);

/// What the bots saw, and for Link, why they were turned away.
struct Outcome {
    total: Sample,
    refusals: Vec<(Reason, u64)>,
    closes: Vec<(Reason, u64)>,
    socket_failures: Option<(u64, String)>,
}

pub fn run(args: Args, offer: Offer) -> Result<(), Failure> {
    let (kinds, program) = match offer {
        Offer::Own(mut program) if !program.bots.is_empty() => {
            (std::mem::take(&mut program.bots), Some(program))
        }
        // The figures of a built-in server would pass for those of the program's own games.
        Offer::Own(_) if args.address.is_none() => {
            return Err("this program has no bots; give it some with nodestrike::cli::Program::bots".into());
        }
        _ => (bots::built_in(), None),
    };
    logging::start(LogFormat::Text, Level::WARN)?;
    let (protocol, bots) = (args.protocol(program.is_some())?, args.link.pick(&kinds));
    let mut link = args.link_settings(protocol, bots)?;
    let game = link.as_ref().map(|_| bots.name);
    let own_games = match program {
        Some(program) if args.address.is_none() => {
            let flags = own_flags::parse_games_flags(&program, &args.games_flags);
            Some(program.start(&flags)?)
        }
        _ => None,
    };
    let backend = args.metrics_backend.as_deref().unwrap_or(protocol.name());
    let interrupts = Signals::interrupts()?;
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
    let (Address { web, places }, cores, own_server) = match &args.address {
        Some(address) => (address.clone(), Vec::new(), None),
        None => {
            let games = own_games.unwrap_or_else(|| built_in_games(None, Default::default()));
            let (server, spare_cores) = start_own_server(&args, protocol, games, link.as_mut())?;
            (own_address(&server), spare_cores, Some(server))
        }
    };
    let web = web.map(|address| web::target(address, args.tls_ca.as_deref())).transpose()?;
    let start = |address| {
        say(format_args!("Joining {} bots to {address}.", args.clients));
        let settings = Settings { cores: cores.clone(), web: web.clone(), ..args.settings(address) };
        match &link {
            Some(link) => bots.start(settings, link.clone()),
            None => Swarm::start_classic(settings),
        }
    };
    // Joining takes three round trips, and so does a bot's first message being shown.
    let travel = 3 * args.link.added_round_trip();
    let (swarm, address) = join_first_to_answer(&places, JOIN_PATIENCE + travel, interrupts, start)?;
    let outcome = play(&args, swarm, travel, publish)?;
    if let Some(server) = own_server {
        // Its only clients were the bots, which have gone.
        server.stopper().stop_now();
        server.wait()?;
    }

    let (report, total) = (Report::new(address, protocol, game, &outcome), &outcome.total);
    let text = if args.json { serde_json::to_string(&report)? } else { report.to_string() };
    writeln!(std::io::stdout(), "{text}").map_err(|cause| format!("cannot print the report: {cause}"))?;
    for note in report.notes() {
        say(note);
    }
    for (what, reasons) in [("Refused", &outcome.refusals), ("Closed", &outcome.closes)] {
        reasons.iter().for_each(|(reason, count)| say(format_args!("{what} ({count} in all): {reason}.")));
    }
    if let Some((count, cause)) = &outcome.socket_failures {
        say(format_args!("Sockets that broke or would not open ({count} in all), most recently: {cause}."));
    }
    if total.responding == 0 && total.ticks_due >= 2.0 * total.joined as f64 {
        let fault = if total.ticks == 0 { "sent them no valid TICK" } else { "then stopped sending TICKs" };
        return Err(format!("the server at {address} seated bots but {fault}").into());
    }
    Ok(())
}

/// Starts a server on half of the cores, and returns the other half for the bots.
fn start_own_server(
    args: &Args,
    protocol: Protocol,
    games: Games,
    bots: Option<&mut LinkSettings>,
) -> Result<(Server, Vec<usize>), Failure> {
    let link = bots.map_or_else(crate::link::Settings::default, |bots| {
        let key = SecretKey::generate();
        bots.server_key = (protocol == Protocol::Link).then(|| key.public());
        let (key, token_key) = (Some(key), bots.token_key.clone());
        crate::link::Settings { key, token_key, ..crate::link::Settings::new(games) }
    });
    let mut cores = server::usable_cores();
    let spare_cores = cores.split_off(cores.len().div_ceil(2));
    let mut settings = server::Settings {
        listen: (Ipv4Addr::LOCALHOST, 0).into(),
        metrics_listen: None,
        cores: if cores.is_empty() { Cores::Unpinned } else { Cores::Only(cores) },
        tick_hz: args.tick_hz,
        max_clients: args.clients,
        link,
        ..server::Settings::default()
    };
    if protocol == Protocol::Websocket {
        web::add_port(&mut settings);
    }
    let server = Server::start(settings)?;
    let (address, io) = (own_address(&server).places[0], server.io());
    say(format_args!("No address was given, so load started its own server on {address} (io: {io})."));
    Ok((server, spare_cores))
}

fn own_address(server: &Server) -> Address {
    web::address_of(server).unwrap_or_else(|| Address { web: None, places: vec![server.address()] })
}

fn play(args: &Args, swarm: Swarm, travel: Duration, publish: impl Fn(&Sample)) -> Result<Outcome, Failure> {
    let (duration, settling) = (args.duration, SETTLING + travel + Duration::from_secs(3) / args.tick_hz);
    let mut total =
        Sample { clients: args.clients.into(), joined: swarm.joined().into(), ..Sample::default() };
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
    let outcome = Outcome {
        total,
        refusals: swarm.refusals(),
        closes: swarm.closes(),
        socket_failures: swarm.socket_failures(),
    };
    swarm.finish()?;
    Ok(outcome)
}
