//! Members in rooms of four, each sending to the rest, on NodeStrike and on Colyseus.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use nodestrike::internal::RelayBot;
use nodestrike::load::{LinkSettings, SocketMode, Swarm};

use super::{Options, Rig, colyseus};
use crate::plan::Backend;
use crate::testbed::round::{Contender, Round, ages, caveat, invalid_messages, spread, take_turns};
use crate::testbed::{Finding, Spread};
use crate::words;

pub const ROOM_SIZE: u32 = 4;

/// Long enough for Node to have compiled its hot code.
const WARM_UP: Duration = Duration::from_secs(5);

const OURS: Contender = Contender::new("ours", Backend::LINK);
const RIVAL: &str = "Colyseus";

pub fn measure(rig: &Rig, members: u32, options: &Options) -> Result<Finding> {
    let members = members.next_multiple_of(ROOM_SIZE);
    let warm_up = WARM_UP.min(options.duration);
    let [ours, rivals] = take_turns(options.repetitions, |server| match (server, &options.colyseus) {
        (0, _) => play_ours(rig, members, warm_up).map(Some),
        (_, Some(program)) => play_rival(rig, program, members, warm_up, options.duration).map(Some),
        (_, None) => Ok(None),
    })?;

    // As in the other tables, the rival is credited with every message that was due.
    let ratio = |figure: fn(&Round) -> f64| {
        Spread::of(ours.iter().zip(&rivals).map(|(ours, rival)| figure(ours) / figure(rival)))
    };
    let mut figures = vec![(OURS.name, describe(&ours))];
    let is_cheap = if rivals.is_empty() {
        figures.push((RIVAL, "not measured; pass --colyseus \"$(bench/colyseus/install)\"".into()));
        false
    } else {
        let cpu = ratio(|round| round.busy_cores);
        let memory = ratio(Round::megabytes);
        let ratios = format!(
            "CPU {}, memory {}\nCPU for a message that arrived {}",
            cpu.show(2, " ×"),
            memory.show(2, " ×"),
            ratio(Round::cpu_micros).show(2, " ×")
        );
        figures.extend([(RIVAL, describe(&rivals)), ("ratio", ratios)]);
        cpu.median <= 0.5 && memory.median <= 0.5
    };
    Ok(Finding {
        title: format!("{} WebSocket members under TLS, relayed in fours at 20 Hz", words::count(members)),
        figures,
        target: "99.9% delivered, p50 at most 3 ms, and at most half of Colyseus' CPU and memory",
        is_met: is_cheap
            && spread(&ours, delivered_percent).median >= 99.9
            && spread(&ours, Round::age_p50).median <= 3.0
            && invalid_messages(&ours) == 0,
    })
}

fn play_ours(rig: &Rig, members: u32, warm_up: Duration) -> Result<Round> {
    let (mut server, port) = rig.serve(members, "")?;
    let mut settings = server.bots(members);
    settings.server = port.address;
    settings.web = Some(port.target());
    settings.sockets = SocketMode::PerClient;
    settings.threads = Some(1);
    let swarm =
        Swarm::start_link(settings, LinkSettings::new(ROOM_SIZE), |_| RelayBot::new(ROOM_SIZE as u16))?;
    Round::play_on(&mut server, OURS, members, swarm, warm_up)
}

fn play_rival(
    rig: &Rig,
    program: &Path,
    members: u32,
    warm_up: Duration,
    duration: Duration,
) -> Result<Round> {
    let (mut server, port) = rig.serve_colyseus(program)?;
    let mut bots = colyseus::Bots::join(&port, members)?;
    let start = Instant::now() + warm_up;
    let (usage, total) = thread::scope(|scope| {
        let playing = scope.spawn(|| bots.play(start, duration));
        (server.measure_from(start, |_| {}), playing.join().expect("the bots do not panic"))
    });
    let (usage, total) = (usage?, total?);
    let round = Round {
        total,
        busy_cores: usage.busy_cores,
        resident_bytes: usage.resident_bytes,
        ..Round::default()
    };
    round.announce(RIVAL);
    Ok(round)
}

/// Every member is owed a message from each of the others in every tick, even if it never got in.
fn delivered_percent(round: &Round) -> f64 {
    round.delivered_percent() / f64::from(ROOM_SIZE - 1)
}

fn describe(rounds: &[Round]) -> String {
    let cpu = spread(rounds, Round::cpu_percent);
    let invalid = invalid_messages(rounds);
    format!(
        "{} delivered, {invalid} invalid{}\nforwarding {}\nCPU {}{}, memory {}",
        spread(rounds, delivered_percent).show(2, "%"),
        caveat(rounds),
        ages(rounds),
        cpu.show(1, "% of a core"),
        if cpu.median > 95.0 { ", which is all that it has" } else { "" },
        spread(rounds, Round::megabytes).show(1, " MB"),
    )
}
