//! The job of generating load with the bots of `nodestrike load`.

use std::time::Duration;

use anyhow::{Context, Result};
use nix::unistd::Pid;
use nodestrike::internal::PositionsBot;
use nodestrike::load::{LinkSettings, Settings, SocketMode, Swarm};

use super::machine::pin_to_cores;
use super::messages::{GeneratorJob, Reply};
use super::meter::Meter;
use super::{Runner, reply};
use crate::enet::{EnetBot, Godot, Plain};
use crate::plan::{Protocol, ROOM_SIZE, Sockets, TICK_HZ};

/// Long enough for ENet to repeat a lost connection request three times.
const JOIN_TIME: Duration = Duration::from_secs(5);
const JOIN_TIME_PER_CLIENT: Duration = Duration::from_millis(1);

const ENET_CONNECT_SPACING: Duration = Duration::from_micros(500);

/// The same bots, over any protocol.
pub fn start(protocol: Protocol, settings: Settings) -> Result<Swarm> {
    let seed = settings.seed;
    let spread = ENET_CONNECT_SPACING * settings.clients;
    Ok(match protocol {
        Protocol::Classic => Swarm::start_classic(settings),
        Protocol::Link => {
            // Every generator gives the same names, so that together they fill each room.
            let mut link = LinkSettings::new(ROOM_SIZE.into());
            link.room_prefix = "bench".into();
            Swarm::start_link(settings, link, move |player| PositionsBot::new(seed, player))
        }
        Protocol::PlainEnet => Swarm::start_with(settings, move |_| EnetBot::new(Plain, spread)),
        Protocol::GodotEnet => {
            Swarm::start_with(settings, move |player| EnetBot::new(Godot { player }, spread))
        }
    }?)
}

pub fn play(runner: &Runner, job: &GeneratorJob, sockets: Sockets, ping_interval: Duration) -> Result<()> {
    pin_to_cores(&[Pid::this()], &job.cores)?;
    let mut settings = Settings::new(job.server, job.clients);
    settings.seed = job.seed;
    settings.first_player = job.first_player;
    settings.tick_hz = TICK_HZ;
    settings.ping_interval = ping_interval;
    settings.sockets = match sockets {
        Sockets::PerClient => SocketMode::PerClient,
        Sockets::Shared => SocketMode::Shared,
    };
    let swarm = start(job.protocol, settings)?;
    runner.await_joins(job, JOIN_TIME + JOIN_TIME_PER_CLIENT * job.clients, || Ok(swarm.joined()))?;
    reply(Reply::Joined)?;

    let window = runner.await_window(|| Ok(()))?;
    swarm.measure(window.start, Duration::from_secs(window.seconds.into()));
    let reported = runner.report_usage(window, Meter::new(vec![Pid::this()]), || {
        reply(Reply::Sample(swarm.next_sample().context("the bots stopped early")?.into()))
    });
    // If the bots stopped early, their own error says why.
    swarm.finish()?;
    reported
}
