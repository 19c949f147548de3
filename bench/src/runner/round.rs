//! Runs one round: a fresh server, its clients, the warm-up, and the measured seconds.

use std::net::SocketAddr;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nodestrike::internal::Monitor;

use super::agents::Agents;
use super::live::Live;
use super::readings::Readings;
use super::sites::{Site, Sites};
use crate::agent::godot::Export;
use crate::agent::messages::{GeneratorJob, Order, Players, Reply, ServerJob};
use crate::plan::{Backend, ClientKind, ENET_PEERS, Protocol, Settings, TICK_HZ, ping_interval};
use crate::results::{RoundId, RoundResult};

/// The server's place among the agents. The generators follow.
const SERVER: usize = 0;

/// Agents give up sooner by themselves. These catch a connection that has gone silent.
const START_PATIENCE: Duration = Duration::from_secs(15 * 60);
const FINISH_PATIENCE: Duration = Duration::from_secs(60);

pub fn measure(
    id: RoundId,
    settings: &Settings,
    sites: &Sites,
    monitor: Option<&Monitor>,
    interrupted: &AtomicBool,
) -> Result<RoundResult> {
    let placement = &sites.placement;
    let generators = sites.generators.len().min(id.clients as usize);
    let mut agents = Agents::start(&placement.agent, &placement.prefixes()[..=generators], interrupted)?;
    let deadline = Instant::now() + START_PATIENCE;

    let address = placement.server_address;
    let cores = sites.server.location.cores.clone();
    let (command, export) = server_command(id, settings, sites)?;
    let is_built_in = settings.command_of(id.backend).is_none();
    let job = ServerJob { command, export, is_built_in, address, port: placement.port, cores };
    agents.order(SERVER, &Order::Serve(job));
    let (_, Reply::Listening { port }) = agents.reply(deadline, "the server to start")? else {
        bail!("the server's agent spoke out of turn");
    };

    // Otherwise start-up times would fix how a lone client's sends fall between the server's ticks, and
    // with that its state age.
    thread::sleep((Duration::from_secs(1) / TICK_HZ).mul_f64(fastrand::f64()));

    let first_player = |generator: usize| (id.clients as usize * generator / generators) as u32;
    for (index, site) in sites.generators.iter().take(generators).enumerate() {
        let job = GeneratorJob {
            server: SocketAddr::new(address, port),
            protocol: id.backend.protocol(),
            clients: first_player(index + 1) - first_player(index),
            first_player: first_player(index),
            seed: settings.seed,
            players: players(id, settings, site)?,
            is_watched: monitor.is_some(),
            cores: site.location.cores.clone(),
        };
        agents.order(SERVER + 1 + index, &Order::Generate(job));
    }
    for _ in 0..generators {
        agents.reply(deadline, "the clients to join")?;
    }

    let after = Duration::from_millis(settings.warm_up_ms);
    let seconds = settings.seconds_of(id);
    (0..=generators).for_each(|agent| agents.order(agent, &Order::Measure { after, seconds }));
    let deadline = Instant::now() + after + Duration::from_secs(seconds.into()) + FINISH_PATIENCE;
    let in_use = || sites.all().take(1 + generators);
    let mut readings = Readings::new(settings.client_kind, seconds, in_use());
    let cores = in_use().map(|site| site.location.cores.len());
    let mut live = monitor.map(|monitor| Live::new(monitor, id, settings.client_kind, cores));
    while !readings.is_complete() {
        let (agent, reply) = agents.reply(deadline, "the measurements")?;
        if let Some(live) = &mut live {
            live.observe(agent, &reply);
        }
        readings.add(agent, reply);
    }
    Ok(readings.into_round(id))
}

fn server_command(id: RoundId, settings: &Settings, sites: &Sites) -> Result<(Vec<String>, Option<Export>)> {
    // ENet visits every place that it has on every pass, so spare ones would slow it.
    let max_clients = match id.backend.protocol() {
        Protocol::PlainEnet | Protocol::GodotEnet => id.clients.min(ENET_PEERS),
        Protocol::Classic | Protocol::Link => settings.max_clients.max(id.clients),
    };
    if let Some(arguments) = id.backend.built_in_arguments(max_clients) {
        return Ok((joined(vec![sites.placement.agent.clone()], &arguments), None));
    }
    match id.backend {
        Backend::Godot { frame_rate } => Ok(sites.server.godot_server()?.command(max_clients, frame_rate)),
        _ => Ok((settings.command_of(id.backend).context("it has no command")?.words().to_vec(), None)),
    }
}

fn players(id: RoundId, settings: &Settings, site: &Site) -> Result<Players> {
    Ok(match (&settings.client_command, settings.client_kind) {
        (Some(command), _) => Players::Programs(command.words().to_vec()),
        (None, ClientKind::Godot) => Players::Programs(joined(
            site.godot()?,
            "-- --transport {transport} --server {server} --seed {seed} --player {player} \
             --measurements {measurements}",
        )),
        (None, _) => Players::Bots { sockets: settings.sockets, ping_interval: ping_interval(id.clients) },
    })
}

fn joined(mut program: Vec<String>, arguments: &str) -> Vec<String> {
    program.extend(arguments.split_whitespace().map(String::from));
    program
}
