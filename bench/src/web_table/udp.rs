//! What the web port costs players on UDP: when it is idle, and when strangers crowd it.

use anyhow::Result;

use super::strangers::{Kinds, Strangers};
use super::{Options, Rig};
use crate::agent::bots;
use crate::plan::{Backend, Protocol};
use crate::testbed::round::{Contender, Round, WARM_UP, caveat, cpu_ratio, delivers, spread, take_turns};
use crate::testbed::{Finding, Server, Spread};
use crate::words;

const OFF: Contender = Contender::new("off", Backend::LINK);
const IDLE: Contender = Contender::new("idle", Backend::LINK);
const CROWDED: Contender = Contender::new("crowded", Backend::LINK);

/// So that the members who say nothing stay for the whole round. All three servers have these.
const FLAGS: &str = "--link-timeout=1h --relay-bandwidth=off";

pub fn measure(rig: &Rig, players: u32, options: &Options) -> Result<[Finding; 2]> {
    let kinds = Kinds::in_proportion_to(options.idle_sockets);
    let seats = players + kinds.seats();
    let play = |server: &mut Server, contender| {
        let swarm = bots::start(Protocol::Link, server.bots(players))?;
        Round::play_on(server, contender, players, swarm, WARM_UP)
    };
    let mut connected = Vec::new();
    let mut held = Vec::new();
    let mut dropped = Vec::new();
    let [off, idle, crowded] = take_turns(options.repetitions, |server| {
        Ok(Some(match server {
            0 => play(&mut rig.testbed.serve_with(Backend::LINK, seats, FLAGS)?, OFF)?,
            1 => play(&mut rig.serve(seats, FLAGS)?.0, IDLE)?,
            _ => {
                let (mut server, port) = rig.serve(seats, FLAGS)?;
                let strangers = Strangers::gather(&server, &port, kinds)?;
                let round = play(&mut server, CROWDED)?;
                let [open, closed] =
                    server.metrics(["nodestrike_web_sockets", "nodestrike_web_sockets_dropped_total"])?;
                held.push(open);
                dropped.push(closed);
                connected.push(strangers.disperse()?);
                round
            }
        }))
    })?;

    let round_trip = |rounds: &[Round]| spread(rounds, Round::round_trip_p50).median;
    let is_as_quick = |rounds: &[Round]| delivers(rounds) && round_trip(rounds) <= round_trip(&off) + 0.2;
    let compare = |contender: Contender, rounds: &[Round]| {
        let trips = rounds.iter().zip(&off).map(|(on, off)| on.round_trip_p50() / off.round_trip_p50());
        let ratios = format!(
            "CPU {}, round trip {}",
            cpu_ratio(rounds, &off).show(2, " ×"),
            Spread::of(trips).show(2, " ×")
        );
        vec![(OFF.name, describe(&off)), (contender.name, describe(rounds)), ("ratio", ratios)]
    };
    let [connected, held, dropped] =
        [connected, held, dropped].map(|counts| words::count(Spread::of(counts).median as u64));
    let mut crowded_figures = compare(CROWDED, &crowded);
    crowded_figures.push((
        "sockets",
        format!("{connected} of the first two kinds were connected at a time; by the end the server held {held}, and had closed {dropped}"),
    ));
    let players = words::count(players);
    Ok([
        Finding {
            title: format!("{players} UDP players, with the web port on and idle"),
            figures: compare(IDLE, &idle),
            target: "at most 1.05 × the CPU, a round trip at most 0.2 ms longer, and 99.9% delivered",
            is_met: is_as_quick(&idle) && cpu_ratio(&idle, &off).median <= 1.05,
        },
        Finding {
            title: format!("{players} UDP players, beside {kinds}"),
            figures: crowded_figures,
            target: "a round trip at most 0.2 ms longer, and 99.9% delivered",
            is_met: is_as_quick(&crowded),
        },
    ])
}

fn describe(rounds: &[Round]) -> String {
    let p99 = spread(rounds, Round::round_trip_p99);
    format!(
        "{:.2}% delivered, round trip p50 {}, p99 {:.2} ms{}\nCPU {} for a player and a tick, peak memory {}",
        spread(rounds, Round::delivered_percent).median,
        spread(rounds, Round::round_trip_p50).show(2, " ms"),
        p99.median,
        caveat(rounds),
        spread(rounds, Round::cpu_micros).show(2, " µs"),
        spread(rounds, Round::peak_megabytes).show(1, " MB"),
    )
}
