//! The rows in which bots play on a real server.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;
use nodestrike::internal::RelayBot;
use nodestrike::load::{LinkSettings, Swarm};

use crate::plan::{Backend, ENET_PEERS};
use crate::testbed::round::{
    Contender, Round, ages, caveat, cpu_ratio, delivers, figures, play_classic, spread,
};
use crate::testbed::{Finding, Testbed};
use crate::words;

pub const LINK: Contender = Contender::new("Link", Backend::LINK);
const SERVERS: [Contender; 3] =
    [LINK, Contender::new("classic", Backend::URING), Contender::new("ENet", Backend::Enet)];
pub const MATCH_SIZE: u16 = 4;

/// The classic game on each server, played once for all the rows that ask.
pub struct Rounds<'a> {
    testbed: &'a Testbed,
    repetitions: u32,
    by_count: BTreeMap<u32, [Vec<Round>; 3]>,
}

impl<'a> Rounds<'a> {
    pub fn new(testbed: &'a Testbed, repetitions: u32) -> Self {
        Self { testbed, repetitions, by_count: BTreeMap::new() }
    }

    pub fn at(&mut self, clients: u32) -> Result<&[Vec<Round>; 3]> {
        Ok(match self.by_count.entry(clients) {
            Entry::Occupied(played) => played.into_mut(),
            Entry::Vacant(place) => {
                place.insert(play_classic(self.testbed, SERVERS, clients, self.repetitions)?)
            }
        })
    }

    /// A server can save CPU by making datagrams wait, so the round trip stands beside it.
    pub fn cpu(&mut self, clients: u32) -> Result<Finding> {
        let rounds = self.at(clients)?;
        let mut figures = figures(&SERVERS, rounds, |rounds| {
            let round_trip = spread(rounds, Round::round_trip_p50).median;
            let delivered = spread(rounds, Round::delivered_percent).median;
            let cpu = spread(rounds, Round::cpu_micros).show(2, " µs");
            format!("{cpu}, round trip p50 {round_trip:.2} ms, {delivered:.2}% of TICKs delivered")
        });
        let [link, classic, enet] = rounds;
        let to_classic = cpu_ratio(link, classic);
        let to_enet = cpu_ratio(link, enet);
        let mut ratios = to_classic.show(2, " × classic");
        if !enet.is_empty() {
            ratios += &format!(", {}", to_enet.show(2, " × ENet"));
        }
        figures.push(("ratio", ratios));
        let round_trip = |rounds: &[Round]| spread(rounds, Round::round_trip_p50).median;
        let (is_cheap, target) = match clients {
            ..=ENET_PEERS => (
                to_classic.median <= 1.5
                    && to_enet.median <= 1.0
                    && round_trip(link) <= round_trip(enet) + 0.2,
                "at most 1.5 × classic, and no more than ENet, with a round trip at most 0.2 ms longer",
            ),
            _ => (to_classic.median <= 1.35, "at most 1.35 × classic"),
        };
        Ok(Finding {
            title: format!("CPU for a client and a tick, at {}", words::clients(clients)),
            figures,
            target,
            is_met: is_cheap && delivers(link),
        })
    }

    pub fn delivery(&mut self, clients: u32) -> Result<Finding> {
        let rounds = self.at(clients)?;
        Ok(Finding {
            title: format!("TICKs delivered to {}", words::clients(clients)),
            figures: figures(&SERVERS, rounds, |rounds| {
                spread(rounds, Round::delivered_percent).show(2, "%")
            }),
            target: "99.9%",
            is_met: spread(&rounds[0], Round::delivered_percent).median >= 99.9,
        })
    }

    pub fn state_age(&mut self, clients: u32) -> Result<Finding> {
        let rounds = self.at(clients)?;
        Ok(Finding {
            title: format!("State age at {}", words::clients(clients)),
            figures: figures(&SERVERS, rounds, ages),
            target: "p50 at most 8 ms",
            is_met: spread(&rounds[0], Round::age_p50).median <= 8.0,
        })
    }
}

pub fn relay(testbed: &Testbed, clients: u32, repetitions: u32) -> Result<Finding> {
    let start = |settings| {
        Ok(Swarm::start_link(settings, LinkSettings::new(MATCH_SIZE.into()), |_| RelayBot::new(MATCH_SIZE))?)
    };
    let rounds = (0..repetitions).map(|_| Round::play(testbed, LINK, clients, start));
    let rounds = rounds.collect::<Result<Vec<_>>>()?;
    let delivered = spread(&rounds, |round| 100.0 * round.total.delivered()).median;
    let cpu = spread(&rounds, Round::cpu_percent).median;
    let figure =
        format!("{}, {delivered:.2}% delivered, {cpu:.0}% of a core{}", ages(&rounds), caveat(&rounds));
    Ok(Finding {
        title: format!("Relay forwarding delay at {}, in matches of {MATCH_SIZE}", words::clients(clients)),
        figures: vec![("Link", figure)],
        target: "p50 at most 2 ms, with 99% delivered",
        is_met: spread(&rounds, Round::age_p50).median <= 2.0 && delivered >= 99.0,
    })
}
