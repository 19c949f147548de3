//! `nodestrike-bench speed`: the server beside the floor and its rivals, on loopback and on a veth pair.
//! `docs/experiment-reference.md` has the method.

mod loopback;
mod round_trip;
mod xdp;

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::agent::messages::GodotOptions;
use crate::testbed::round::{Round, ages, invalid_messages, spread};
use crate::testbed::{Finding, Testbed, chosen};

/// The rows on the veth rig come last, since the testbed stays there.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Row {
    /// Classic on io_uring beside the floor, at 1,000 and 6,000 clients
    Floor,
    /// What 6,000 Link bots cost on one core, beside what their seats cost the server
    Bots,
    /// The median round trip beside Godot's, from 1 to 2,000 clients. Needs Godot
    RoundTrip,
    /// Classic on AF_XDP beside the floor, at 4,000 clients. Needs root
    XdpClassic,
    /// Link on AF_XDP beside plain ENet, at 4,000 clients. Needs root
    XdpLink,
    /// Peak memory on AF_XDP, at 6,000 classic clients. Needs root
    XdpMemory,
}

pub struct Options {
    pub clients: Option<Vec<u32>>,
    pub duration: Duration,
    pub repetitions: u32,
    pub godot: GodotOptions,
}

/// Measures a row at one count of clients, so many times.
type MeasureRow = fn(&Testbed, u32, u32) -> Result<Finding>;

/// Prints each finding as soon as it has it. With no rows, it measures all. A row that cannot run stops no other.
pub fn run(rows: &[Row], options: &Options, print: impl Fn(&str)) -> Result<()> {
    let mut testbed = Testbed::new(options.duration)?;
    let mut is_complete = true;
    for row in chosen(rows) {
        if let Err(cause) = run_row(row, &mut testbed, options, &print) {
            say!("error: {cause:#}");
            is_complete = false;
        }
    }
    ensure!(is_complete, "not every row could run, for the causes above");
    Ok(())
}

fn run_row(row: Row, testbed: &mut Testbed, options: &Options, print: impl Fn(&str)) -> Result<()> {
    let (usual_counts, measure): (&[u32], MeasureRow) = match row {
        Row::Floor => (&[1000, 6000], loopback::floor),
        Row::Bots => (&[6000], loopback::bots),
        Row::RoundTrip => (&[1, 50, 250, 1000, 2000], round_trip::measure),
        Row::XdpClassic => (&[4000], xdp::classic),
        Row::XdpLink => (&[4000], xdp::link),
        Row::XdpMemory => (&[6000], xdp::memory),
    };
    match row {
        Row::Floor | Row::Bots => {}
        Row::RoundTrip => testbed.add_godot(&options.godot)?,
        Row::XdpClassic | Row::XdpLink | Row::XdpMemory => testbed.move_to_veth()?,
    }
    for &clients in options.clients.as_deref().unwrap_or(usual_counts) {
        print(&measure(testbed, clients, options.repetitions)?.to_string());
    }
    Ok(())
}

/// What a server cost and what it delivered for that, on two lines.
fn describe(rounds: &[Round]) -> String {
    format!(
        "{} a client a tick, peak memory {:.1} MB, state age {}\n{} of TICKs delivered, {} wrong",
        spread(rounds, Round::cpu_micros).show(2, " µs"),
        spread(rounds, Round::peak_megabytes).median,
        ages(rounds),
        spread(rounds, Round::delivered_percent).show(2, "%"),
        invalid_messages(rounds),
    )
}
