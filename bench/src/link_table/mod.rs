//! `nodestrike-bench link`: each of Link's targets, measured beside its rivals. `docs/performance.md` has the method.

mod connections;
mod growth;
mod matches;
mod pair;
mod play;
mod simulated;

use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use self::play::Rounds;
use crate::testbed::{Finding, Testbed, chosen};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Row {
    /// Server CPU for a client and a tick, at 1,000, 4,000 and 6,000 clients
    Cpu,
    /// CPU and memory for a client, from 500 to 5,000 clients
    Growth,
    /// TICKs delivered to 4,000 clients
    Delivery,
    /// State age at 1,000 and 4,000 clients
    StateAge,
    /// The relay's forwarding delay at 1,000 clients
    Relay,
    /// CPU, memory and egress for 250 relayed matches of 4, with a Godot game's traffic
    Matches,
    /// 1,000 clients connecting at once
    Connect,
    /// Simulated: a 1 MiB message at 100 ms and 2% loss
    Bulk,
    /// Simulated: what gets through at 150 ms and 10% loss
    Lossy,
    /// Simulated: what a bulk message behind 1 Mbit/s adds to another channel
    Throttle,
    /// Server memory for an idle connection
    Memory,
}

pub struct Options {
    pub clients: Option<Vec<u32>>,
    pub duration: Duration,
    pub repetitions: u32,
    pub seeds: u32,
}

impl Options {
    fn counts(&self, usual: &[u32]) -> Vec<u32> {
        self.clients.clone().unwrap_or(usual.into())
    }
}

/// Prints each finding as soon as it has it. With no rows, it measures all.
pub fn run(rows: &[Row], options: Options, print: impl Fn(&str)) -> Result<()> {
    let testbed = Testbed::new(options.duration)?;
    let repetitions = options.repetitions;
    let mut rounds = Rounds::new(&testbed, repetitions);
    let show = |finding: Finding| print(&finding.to_string());
    for row in chosen(rows) {
        let mut at = |usual: &[u32], measure: &dyn Fn(&mut Rounds, u32) -> Result<Finding>| {
            options.counts(usual).into_iter().try_for_each(|clients| measure(&mut rounds, clients).map(show))
        };
        match row {
            Row::Cpu => at(&[1000, 4000, 6000], &|rounds, clients| rounds.cpu(clients))?,
            Row::Growth => show(growth::measure(&mut rounds, &options.counts(&[500, 1000, 5000]))?),
            Row::Delivery => at(&[4000], &|rounds, clients| rounds.delivery(clients))?,
            Row::StateAge => at(&[1000, 4000], &|rounds, clients| rounds.state_age(clients))?,
            Row::Relay => at(&[1000], &|_, clients| play::relay(&testbed, clients, repetitions))?,
            Row::Matches => at(&[1000], &|_, clients| matches::measure(&testbed, clients, repetitions))?,
            Row::Connect => at(&[1000], &|_, clients| connections::storm(&testbed, clients, repetitions))?,
            Row::Bulk => show(simulated::bulk(options.seeds)?),
            Row::Lossy => simulated::lossy(options.seeds)?.into_iter().for_each(show),
            Row::Throttle => show(simulated::throttle()?),
            Row::Memory => show(connections::memory(&testbed, &options.counts(&[1000, 4000]))?),
        }
    }
    Ok(())
}
