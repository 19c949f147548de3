//! The rows on a simulated network. Its time is exact, so they are the same on every machine.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use nodestrike::sim::Conditions;

use super::pair::{self, Kind, Pair, STEP};
use crate::testbed::{Finding, Spread};

const KIB: f64 = 1024.0;
const MIB: usize = 1 << 20;
const BULK: u8 = 0;
const OTHER: u8 = 1;

/// A transfer that takes this many steps has failed.
const PATIENCE: u32 = 120_000;

/// It fits one datagram of either protocol.
const MESSAGE: [u8; 1100] = [0; 1100];

/// Link's figures, and ENet's with its throttle as it comes or held open, whichever has the better median.
fn contest(
    runs: impl Iterator<Item = (u64, Conditions)> + Clone,
    is_more_better: bool,
    measure: impl Fn(&mut dyn Pair, usize) -> f64,
) -> Result<(Spread, Spread)> {
    let spread = |kind| {
        let run =
            |(index, (seed, conditions))| Ok(measure(&mut *pair::connect(kind, seed, conditions)?, index));
        runs.clone().enumerate().map(run).collect::<Result<Vec<_>>>().map(Spread::of)
    };
    let usual = spread(Kind::Enet { is_throttle_open: false })?;
    let open = spread(Kind::Enet { is_throttle_open: true })?;
    Ok((spread(Kind::Link)?, if (usual.median > open.median) == is_more_better { usual } else { open }))
}

fn seeded(seeds: u32, conditions: Conditions) -> impl Iterator<Item = (u64, Conditions)> + Clone {
    (0..seeds.into()).map(move |seed| (seed, conditions))
}

fn figures((link, enet): (Spread, Spread), decimals: usize, unit: &str) -> Vec<(&'static str, String)> {
    vec![("Link", link.show(decimals, unit)), ("ENet", enet.show(decimals, unit))]
}

pub fn bulk(seeds: u32) -> Result<Finding> {
    let (link, enet) =
        contest(seeded(seeds, Conditions::round_trip(100 * STEP).loss(0.02)), false, |pair, _| {
            pair.send(BULK, true, &vec![0; MIB]);
            let steps = (1..PATIENCE).find(|_| pair.step() == [(BULK, MIB)]);
            steps.map_or(f64::INFINITY, |steps| (steps * STEP).as_secs_f64())
        })?;
    Ok(Finding {
        title: "Simulated: a 1 MiB message at 100 ms round trip and 2% loss".into(),
        figures: figures((link, enet), 2, " s"),
        target: "no slower than ENet",
        is_met: link.median <= enet.median,
    })
}

pub fn lossy(seeds: u32) -> Result<[Finding; 2]> {
    let finding = |what: &str, measure: fn(&mut dyn Pair, usize) -> f64| {
        let (link, enet) =
            contest(seeded(seeds, Conditions::round_trip(150 * STEP).loss(0.1)), true, measure)?;
        anyhow::Ok(Finding {
            title: format!("Simulated: what arrives at 150 ms round trip and 10% loss, {what}"),
            figures: figures((link, enet), 0, " KiB/s"),
            target: "110 KiB/s with every seed",
            is_met: link.least >= 110.0,
        })
    };
    Ok([
        finding("of 129 KiB/s sent unreliably", stream_unreliably)?,
        finding("reliably and in order", stream_reliably)?,
    ])
}

/// The KiB that arrive in a second, over ten seconds that follow two of warming up.
/// `offer` is given the step, and the bytes that have arrived.
fn rate(pair: &mut dyn Pair, mut offer: impl FnMut(&mut dyn Pair, u32, usize)) -> f64 {
    let (warm_up, measured) = (2000, 10_000);
    let (mut arrived, mut during_warm_up) = (0, 0);
    for step in 0..warm_up + measured {
        if step == warm_up {
            during_warm_up = arrived;
        }
        offer(pair, step, arrived);
        arrived += pair.step().iter().map(|&(_, len)| len).sum::<usize>();
    }
    (arrived - during_warm_up) as f64 / KIB / (measured * STEP).as_secs_f64()
}

/// A game's state at 10 Hz, enough that nine tenths of it meet the target.
fn stream_unreliably(pair: &mut dyn Pair, _: usize) -> f64 {
    rate(pair, |pair, step, _| {
        if step % 100 == 0 {
            (0..12).for_each(|_| _ = pair.send(BULK, false, &MESSAGE));
        }
    })
}

/// The sender stays 256 KiB ahead of what has arrived.
fn stream_reliably(pair: &mut dyn Pair, _: usize) -> f64 {
    let mut sent = 0;
    rate(pair, |pair, _, arrived| {
        while sent < arrived + MIB / 4 && pair.send(BULK, true, &MESSAGE) {
            sent += MESSAGE.len();
        }
    })
}

pub fn throttle() -> Result<Finding> {
    let round_trips = [20, 50, 100, 200].map(|steps| steps * STEP);
    let path = |&time| (0, Conditions::round_trip(time).throttle(1_000_000, Duration::from_secs(2)));
    let (link, enet) = contest(round_trips.iter().map(path), false, |pair, index| {
        worst_delay_beside_bulk(pair)
            .map_or(f64::INFINITY, |worst| 1e3 * (worst - round_trips[index] / 2).as_secs_f64())
    })?;
    Ok(Finding {
        title: "Simulated: the most that 1 MiB behind 1 Mbit/s adds to another channel, at 20 to 200 ms round trip".into(),
        figures: figures((link, enet), 0, " ms"),
        target: "under 100 ms at every round trip",
        is_met: link.most < 100.0,
    })
}

/// A small reliable message goes every 20 ms until the bulk has arrived, and each of them is waited for.
fn worst_delay_beside_bulk(pair: &mut dyn Pair) -> Option<Duration> {
    let mut under_way = VecDeque::new();
    let mut worst = 0;
    let mut has_bulk_arrived = false;
    pair.send(BULK, true, &vec![0; MIB]).then_some(())?;
    for step in 0..PATIENCE {
        if step % 20 == 0 && !has_bulk_arrived {
            pair.send(OTHER, true, &[0; 20]).then(|| under_way.push_back(step))?;
        }
        for (channel, _) in pair.step() {
            match channel {
                BULK => has_bulk_arrived = true,
                _ => worst = worst.max(step + 1 - under_way.pop_front()?),
            }
        }
        if has_bulk_arrived && under_way.is_empty() {
            return Some(worst * STEP);
        }
    }
    None
}
