//! The rows that are measured over loopback.

use anyhow::Result;
use nodestrike::load::Settings;

use super::describe;
use crate::agent;
use crate::plan::{Backend, Protocol};
use crate::testbed::round::{Contender, Round, caveat, cpu_ratio, delivers, figures, play_classic, spread};
use crate::testbed::{Finding, Testbed};
use crate::words;

pub fn floor(testbed: &Testbed, clients: u32, repetitions: u32) -> Result<Finding> {
    let servers = [Contender::new("classic", Backend::URING), Contender::new("floor", Backend::Floor)];
    let rounds = play_classic(testbed, servers, clients, repetitions)?;
    let [classic, floor] = &rounds;
    let ratio = cpu_ratio(classic, floor);
    let mut figures = figures(&servers, &rounds, describe);
    figures.push(("ratio", ratio.show(2, " × the floor")));
    let (most, target) = match clients {
        ..6000 => (1.15, "at most 1.15 × the floor, with 99.9% of TICKs and none wrong"),
        _ => (1.05, "at most 1.05 × the floor, with 99.9% of TICKs and none wrong"),
    };
    Ok(Finding {
        title: format!("Classic on io_uring over loopback, at {}", words::clients(clients)),
        figures,
        target,
        is_met: ratio.median <= most && delivers(classic),
    })
}

pub fn bots(testbed: &Testbed, clients: u32, repetitions: u32) -> Result<Finding> {
    let on_one_thread = |mut settings: Settings| {
        settings.threads = Some(1);
        agent::bots::start(Protocol::Link, settings)
    };
    let link = Contender::new("Link", Backend::LINK);
    let rounds = (0..repetitions).map(|_| Round::play(testbed, link, clients, on_one_thread));
    let rounds = rounds.collect::<Result<Vec<_>>>()?;

    let cost = |busy_cores: fn(&Round) -> f64| {
        let share = spread(&rounds, |round| 100.0 * busy_cores(round));
        let micros =
            spread(&rounds, |round| 1e6 * busy_cores(round) * round.total.seconds / round.total.ticks as f64);
        format!("{} each a tick, {}", micros.show(2, " µs"), share.show(0, "% of a core"))
    };
    let ratio = spread(&rounds, |round| round.bots_busy_cores() / round.busy_cores);
    let on_time =
        spread(&rounds, |round| 100.0 * (1.0 - round.total.late_turns as f64 / round.total.turns as f64));
    let delivered = spread(&rounds, Round::delivered_percent);
    Ok(Finding {
        title: format!("Link bots on one core, at {}", words::clients(clients)),
        figures: vec![
            ("bots", cost(Round::bots_busy_cores)),
            ("seats", cost(|round| round.busy_cores)),
            ("ratio", ratio.show(2, " × its seat")),
            ("sends", on_time.show(2, "% on time") + &caveat(&rounds)),
            ("TICKs", delivered.show(2, "% delivered")),
        ],
        target: "no dearer than a seat, with 99.9% of sends within 25 ms of their time, and 99.9% of TICKs",
        is_met: on_time.median >= 99.9 && ratio.median <= 1.0 && delivers(&rounds),
    })
}
