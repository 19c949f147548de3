//! The median round trip beside Godot's, which reads its socket once a frame.

use anyhow::{Context, Result};

use crate::plan::Backend;
use crate::testbed::round::{Contender, Round, delivers, figures, play_classic, spread};
use crate::testbed::{Finding, Testbed};
use crate::words;

const fn godot(name: &'static str, frame_rate: u32) -> Contender {
    Contender::new(name, Backend::Godot { frame_rate: Some(frame_rate) })
}

/// A lower frame rate waits longer, but leaves more of a busy core for the clients.
const SERVERS: [Contender; 4] = [
    Contender::new("classic", Backend::URING),
    godot("1000 fps", 1000),
    godot("500 fps", 500),
    godot("250 fps", 250),
];

pub fn measure(testbed: &Testbed, clients: u32, repetitions: u32) -> Result<Finding> {
    let build = testbed.godot_build().context("this row needs Godot")?;
    let rounds = play_classic(testbed, SERVERS, clients, repetitions)?;
    let mut figures = figures(&SERVERS, &rounds, |rounds| {
        let cpu = spread(rounds, Round::cpu_percent).median;
        let delivered = spread(rounds, Round::delivered_percent).median;
        let round_trip = spread(rounds, Round::round_trip_p50).show(2, " ms");
        format!("{round_trip}, {cpu:.0}% of a core, {delivered:.2}% of TICKs delivered")
    });
    let [ours, godots @ ..] = rounds.each_ref().map(|rounds| spread(rounds, Round::round_trip_p50).median);
    let gap = ours - godots.into_iter().fold(f64::INFINITY, f64::min);
    figures.extend(gap.is_finite().then(|| ("gap", format!("{gap:+.2} ms from Godot's lowest"))));
    Ok(Finding {
        title: format!("Median round trip at {}, beside Godot's {}", words::clients(clients), build.title()),
        figures,
        target: "at most 0.2 ms above Godot at the best of these frame rates, with 99.9% of TICKs",
        is_met: gap.is_finite() && gap <= 0.2 && delivers(&rounds[0]),
    })
}
