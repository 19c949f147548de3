//! Bots playing on a fresh server, and servers taking turns at that.

use std::time::Duration;

use anyhow::Result;
use nodestrike::load::{Latencies, Sample, Settings, Swarm};

use super::{Server, Spread, Testbed};
use crate::agent::bots;
use crate::plan::{Backend, ENET_PEERS, TICK_HZ};
use crate::words;

/// Long enough for a Link connection to have moved to AF_XDP, which it tries once a second.
pub const WARM_UP: Duration = Duration::from_secs(2);

/// A server in a comparison.
#[derive(Clone, Copy)]
pub struct Contender {
    pub name: &'static str,
    pub backend: Backend,
    pub uses_xdp: bool,
}

impl Contender {
    pub const fn new(name: &'static str, backend: Backend) -> Self {
        Self { name, backend, uses_xdp: false }
    }

    pub const fn on_xdp(name: &'static str, backend: Backend) -> Self {
        Self { name, backend, uses_xdp: true }
    }

    fn holds(self, clients: u32) -> bool {
        clients <= ENET_PEERS || !self.backend.protocol().is_enet()
    }
}

/// One fresh server, played on once.
#[derive(Default)]
pub struct Round {
    pub total: Sample,
    pub busy_cores: f64,
    pub resident_bytes: u64,
    pub peak_resident_bytes: u64,
    /// The share of the server's datagrams that went through AF_XDP, by its own metrics.
    pub xdp_percent: f64,
}

impl Round {
    pub fn play(
        testbed: &Testbed,
        contender: Contender,
        clients: u32,
        start: impl FnOnce(Settings) -> Result<Swarm>,
    ) -> Result<Self> {
        let mut server = testbed.serve_with(
            contender.backend,
            clients,
            if contender.uses_xdp { "--io xdp" } else { "" },
        )?;
        let swarm = start(server.bots(clients))?;
        Self::play_on(&mut server, contender, clients, swarm, WARM_UP)
    }

    /// For a server and bots that have just been started.
    pub fn play_on(
        server: &mut Server,
        contender: Contender,
        clients: u32,
        swarm: Swarm,
        warm_up: Duration,
    ) -> Result<Self> {
        let Contender { name, uses_xdp, .. } = contender;
        server.await_joins(clients, || swarm.joined())?;
        let mut sent_before = None;
        let usage = server.measure(std::slice::from_ref(&swarm), warm_up, |server| {
            sent_before = uses_xdp.then(|| datagrams_sent(server));
        })?;
        let xdp_percent = match sent_before.transpose()? {
            Some([all_before, xdp_before]) => {
                let [all, xdp] = datagrams_sent(server)?;
                100.0 * (xdp - xdp_before) / (all - all_before).max(1.0)
            }
            None => 0.0,
        };
        let round = Self {
            busy_cores: usage.busy_cores,
            resident_bytes: usage.resident_bytes,
            peak_resident_bytes: server.peak_resident_bytes()?,
            xdp_percent,
            total: swarm.total(),
        };
        swarm.finish()?;
        round.announce(name);
        Ok(round)
    }

    pub fn announce(&self, name: &str) {
        let server = self.cpu_percent();
        let bots = 100.0 * self.bots_busy_cores();
        let joined = self.total.joined;
        let sent = self.total.packets_sent as f64 / self.total.seconds;
        say!(
            "{name}: {joined} joined and sent {sent:.0} packets/s; CPU of server {server:.0}%, of bots {bots:.0}%"
        );
    }

    /// For each TICK that arrived, so that a server gains nothing by dropping them.
    pub fn cpu_micros(&self) -> f64 {
        1e6 * self.busy_cores * self.total.seconds / self.total.ticks as f64
    }

    /// Of one core.
    pub fn cpu_percent(&self) -> f64 {
        100.0 * self.busy_cores
    }

    /// Of the busiest thread of bots.
    pub fn bots_busy_cores(&self) -> f64 {
        self.total.busy_seconds / self.total.seconds
    }

    /// A client that never got in is owed its TICKs too.
    pub fn delivered_percent(&self) -> f64 {
        100.0 * self.total.ticks as f64
            / (self.total.clients as f64 * self.total.seconds * f64::from(TICK_HZ))
    }

    pub fn age_p50(&self) -> f64 {
        median(&self.total.state_age)
    }

    pub fn age_p99(&self) -> f64 {
        p99(&self.total.state_age)
    }

    pub fn round_trip_p50(&self) -> f64 {
        median(&self.total.round_trip)
    }

    pub fn round_trip_p99(&self) -> f64 {
        p99(&self.total.round_trip)
    }

    pub fn megabytes(&self) -> f64 {
        self.resident_bytes as f64 / 1e6
    }

    pub fn peak_megabytes(&self) -> f64 {
        self.peak_resident_bytes as f64 / 1e6
    }
}

fn median(delays: &Latencies) -> f64 {
    delays.percentiles().map_or(f64::INFINITY, |at| at.p50)
}

fn p99(delays: &Latencies) -> f64 {
    delays.percentiles().map_or(f64::INFINITY, |at| at.p99)
}

/// All of them, and those that went through AF_XDP.
fn datagrams_sent(server: &Server) -> Result<[f64; 2]> {
    server.metrics(["nodestrike_packets_sent_total", "nodestrike_xdp_packets_sent_total"])
}

/// Gives each of `N` servers its rounds, with a different one first in each repetition. `play` is given the server's index.
pub fn take_turns<const N: usize>(
    repetitions: u32,
    mut play: impl FnMut(usize) -> Result<Option<Round>>,
) -> Result<[Vec<Round>; N]> {
    let mut rounds = std::array::from_fn(|_| Vec::new());
    for repetition in 0..repetitions as usize {
        for index in (0..N).map(|turn| (repetition + turn) % N) {
            rounds[index].extend(play(index)?);
        }
    }
    Ok(rounds)
}

/// Plays the classic game on each server in turn. A server that cannot hold so many clients gets no rounds.
pub fn play_classic<const N: usize>(
    testbed: &Testbed,
    contenders: [Contender; N],
    clients: u32,
    repetitions: u32,
) -> Result<[Vec<Round>; N]> {
    take_turns(repetitions, |index| {
        let contender = contenders[index];
        if !contender.holds(clients) {
            return Ok(None);
        }
        let start = |settings| bots::start(contender.backend.protocol(), settings);
        Round::play(testbed, contender, clients, start).map(Some)
    })
}

pub fn spread(rounds: &[Round], figure: impl Fn(&Round) -> f64) -> Spread {
    Spread::of(rounds.iter().map(figure))
}

/// A server is not cheap if it left work undone.
pub fn delivers(rounds: &[Round]) -> bool {
    spread(rounds, Round::delivered_percent).median >= 99.9 && invalid_messages(rounds) == 0
}

pub fn invalid_messages(rounds: &[Round]) -> u64 {
    rounds.iter().map(|round| round.total.invalid).sum()
}

/// Each round is set against the rival's of the same repetition, so that a machine that drifts favours neither.
/// The rival is credited with every TICK that was due, since the rig or the bots may have been what lost some.
pub fn cpu_ratio(ours: &[Round], rivals: &[Round]) -> Spread {
    let rivals_micros = |rival: &Round| rival.cpu_micros() * rival.delivered_percent() / 100.0;
    Spread::of(ours.iter().zip(rivals).map(|(ours, rival)| ours.cpu_micros() / rivals_micros(rival)))
}

pub fn ages(rounds: &[Round]) -> String {
    let p99 = spread(rounds, Round::age_p99);
    format!("p50 {}, p99 {:.2} ms", spread(rounds, Round::age_p50).show(2, " ms"), p99.median)
}

pub fn caveat(rounds: &[Round]) -> String {
    let note = |trouble: &str, has_it: fn(&Sample) -> bool| {
        let count = rounds.iter().filter(|round| has_it(&round.total)).count();
        if count == 0 { String::new() } else { format!("; {trouble} in {count} of {} rounds", rounds.len()) }
    };
    note("some could not join", |total| total.joined < total.clients)
        + &note("the generator was saturated", Sample::generator_saturated)
}

/// A line for each server: its name, and what `show` says of its rounds.
pub fn figures(
    contenders: &[Contender],
    all: &[Vec<Round>],
    show: impl Fn(&[Round]) -> String,
) -> Vec<(&'static str, String)> {
    let figure = |rounds: &[Round]| match rounds {
        [] => format!("holds at most {}", words::clients(ENET_PEERS)),
        _ => show(rounds) + &caveat(rounds),
    };
    contenders.iter().zip(all).map(|(contender, rounds)| (contender.name, figure(rounds))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_did_not_hold_everyone_is_not_shown_as_if_it_had() {
        let round = |joined| {
            let mut round = Round::default();
            round.total.clients = 10;
            round.total.joined = joined;
            round
        };
        let rounds = [vec![round(10)], vec![round(10), round(9)], Vec::new()];
        let shown = figures(&[Contender::new("ENet", Backend::Enet); 3], &rounds, |_| "5".into());
        let expected = ["5", "5; some could not join in 1 of 2 rounds", "holds at most 4,095 clients"];
        assert_eq!(Vec::from_iter(shown.iter().map(|(_, figure)| figure)), expected);
    }
}
