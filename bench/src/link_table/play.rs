//! The rows in which bots play on a real server.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use anyhow::Result;
use nodestrike::internal::RelayBot;
use nodestrike::load::{LinkSettings, Percentiles, Sample, Settings, Swarm};

use super::{Finding, Spread};
use crate::agent::bots;
use crate::agent::messages::Usage;
use crate::plan::{Backend, ENET_PEERS, TICK_HZ};
use crate::stage::Stage;
use crate::words;

const SERVERS: [(&str, Backend); 3] =
    [("Link", Backend::LINK), ("classic", Backend::URING), ("ENet", Backend::Enet)];
const WARM_UP: Duration = Duration::from_secs(1);
pub const MATCH_SIZE: u16 = 4;

/// One fresh server, played on once.
pub struct Round {
    pub total: Sample,
    pub busy_cores: f64,
    pub resident_bytes: u64,
}

impl Round {
    pub fn play(
        stage: &Stage,
        backend: Backend,
        clients: u32,
        start: impl FnOnce(Settings) -> Result<Swarm>,
    ) -> Result<Self> {
        let mut server = stage.serve(backend, clients)?;
        let swarm = start(server.bots(clients))?;
        server.await_joins(clients, || swarm.joined())?;
        let Usage { busy_cores, resident_bytes, .. } =
            server.measure(std::slice::from_ref(&swarm), WARM_UP, |_| {})?;
        let total = swarm.total();
        swarm.finish()?;
        let (server, bots) = (100.0 * busy_cores, 100.0 * total.busy_seconds / total.seconds);
        let (joined, sent) = (total.joined, total.packets_sent as f64 / total.seconds);
        say!(
            "{backend}: {joined} joined and sent {sent:.0} packets/s; CPU of server {server:.0}%, of bots {bots:.0}%"
        );
        Ok(Self { total, busy_cores, resident_bytes })
    }

    /// For each TICK that arrived, so that a server gains nothing by dropping them.
    pub fn cpu_micros(&self) -> f64 {
        1e6 * self.busy_cores * self.total.seconds / self.total.ticks as f64
    }

    /// A client that never got in is owed its TICKs too.
    fn delivered_percent(&self) -> f64 {
        100.0 * self.total.ticks as f64
            / (self.total.clients as f64 * self.total.seconds * f64::from(TICK_HZ))
    }

    fn age(&self, percentile: fn(Percentiles) -> f64) -> f64 {
        self.total.state_age.percentiles().map_or(f64::INFINITY, percentile)
    }
}

pub fn spread(rounds: &[Round], figure: impl Fn(&Round) -> f64) -> Spread {
    Spread::of(rounds.iter().map(figure))
}

fn ages(rounds: &[Round]) -> String {
    let [p50, p99] =
        [|at: Percentiles| at.p50, |at: Percentiles| at.p99].map(|at| spread(rounds, |round| round.age(at)));
    format!("p50 {}, p99 {:.2} ms", p50.show(2, " ms"), p99.median)
}

pub fn caveat(rounds: &[Round]) -> String {
    let note = |trouble: &str, has_it: fn(&Sample) -> bool| match rounds
        .iter()
        .filter(|round| has_it(&round.total))
        .count()
    {
        0 => String::new(),
        count => format!("; {trouble} in {count} of {} rounds", rounds.len()),
    };
    note("some could not join", |total| total.joined < total.clients)
        + &note("the generator was saturated", Sample::generator_saturated)
}

/// The classic game on each server, played once for all the rows that ask.
pub struct Rounds<'a> {
    stage: &'a Stage,
    repetitions: u32,
    by_count: BTreeMap<u32, [Vec<Round>; 3]>,
}

impl<'a> Rounds<'a> {
    pub fn new(stage: &'a Stage, repetitions: u32) -> Self {
        Self { stage, repetitions, by_count: BTreeMap::new() }
    }

    /// The servers take turns, and a different one goes first each time. ENet plays only if it can hold all.
    pub fn at(&mut self, clients: u32) -> Result<&[Vec<Round>; 3]> {
        let place = match self.by_count.entry(clients) {
            Entry::Occupied(played) => return Ok(played.into_mut()),
            Entry::Vacant(place) => place,
        };
        let mut rounds = <[Vec<Round>; 3]>::default();
        for repetition in 0..self.repetitions as usize {
            for index in (0..SERVERS.len()).map(|turn| (repetition + turn) % SERVERS.len()) {
                let backend = SERVERS[index].1;
                if backend == Backend::Enet && clients > ENET_PEERS {
                    continue;
                }
                let start = |settings| bots::start(backend.protocol(), settings);
                rounds[index].push(Round::play(self.stage, backend, clients, start)?);
            }
        }
        Ok(place.insert(rounds))
    }

    pub fn cpu(&mut self, clients: u32) -> Result<Finding> {
        let rounds = self.at(clients)?;
        let [link, classic, enet] = rounds.each_ref().map(|rounds| spread(rounds, Round::cpu_micros).median);
        let mut figures = figures(rounds, |rounds| spread(rounds, Round::cpu_micros).show(2, " µs"));
        let to_enet = if enet.is_nan() { String::new() } else { format!(", {:.2} × ENet", link / enet) };
        figures.push(("ratio", format!("{:.2} × classic{to_enet}", link / classic)));
        let (most, target) = match clients {
            ..=ENET_PEERS => (1.5, "at most 1.5 × classic, and below ENet"),
            _ => (1.35, "at most 1.35 × classic"),
        };
        Ok(Finding {
            title: format!("CPU for a client and a tick, at {}", words::clients(clients)),
            figures,
            target,
            is_met: link <= most * classic && (clients > ENET_PEERS || link < enet),
        })
    }

    pub fn delivery(&mut self, clients: u32) -> Result<Finding> {
        let rounds = self.at(clients)?;
        Ok(Finding {
            title: format!("TICKs delivered to {}", words::clients(clients)),
            figures: figures(rounds, |rounds| spread(rounds, Round::delivered_percent).show(2, "%")),
            target: "99.9%",
            is_met: spread(&rounds[0], Round::delivered_percent).median >= 99.9,
        })
    }

    pub fn state_age(&mut self, clients: u32) -> Result<Finding> {
        let rounds = self.at(clients)?;
        Ok(Finding {
            title: format!("State age at {}", words::clients(clients)),
            figures: figures(rounds, ages),
            target: "p50 at most 8 ms",
            is_met: spread(&rounds[0], |round| round.age(|at| at.p50)).median <= 8.0,
        })
    }
}

fn figures(all: &[Vec<Round>; 3], show: impl Fn(&[Round]) -> String) -> Vec<(&'static str, String)> {
    let figure = |rounds: &[Round]| match rounds {
        [] => format!("holds at most {}", words::clients(ENET_PEERS)),
        _ => show(rounds) + &caveat(rounds),
    };
    SERVERS.iter().zip(all).map(|((name, _), rounds)| (*name, figure(rounds))).collect()
}

pub fn relay(stage: &Stage, clients: u32, repetitions: u32) -> Result<Finding> {
    let start = |settings| {
        Ok(Swarm::start_link(settings, LinkSettings::new(MATCH_SIZE.into()), |_| RelayBot::new(MATCH_SIZE))?)
    };
    let rounds = (0..repetitions).map(|_| Round::play(stage, Backend::LINK, clients, start));
    let rounds = rounds.collect::<Result<Vec<_>>>()?;
    let delivered = spread(&rounds, |round| 100.0 * round.total.delivered()).median;
    let cpu = spread(&rounds, |round| 100.0 * round.busy_cores).median;
    let figure =
        format!("{}, {delivered:.2}% delivered, {cpu:.0}% of a core{}", ages(&rounds), caveat(&rounds));
    Ok(Finding {
        title: format!("Relay forwarding delay at {}, in matches of {MATCH_SIZE}", words::clients(clients)),
        figures: vec![("Link", figure)],
        target: "p50 at most 2 ms, with 99% delivered",
        is_met: spread(&rounds, |round| round.age(|at| at.p50)).median <= 2.0 && delivered >= 99.0,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_did_not_hold_everyone_is_not_shown_as_if_it_had() {
        let round = |joined| {
            let mut total = Sample::default();
            (total.clients, total.joined) = (10, joined);
            Round { total, busy_cores: 0.5, resident_bytes: 1 }
        };
        let shown = figures(&[vec![round(10)], vec![round(10), round(9)], Vec::new()], |_| "5".into());
        let expected = ["5", "5; some could not join in 1 of 2 rounds", "holds at most 4,095 clients"];
        assert_eq!(Vec::from_iter(shown.iter().map(|(_, figure)| figure)), expected);
    }
}
