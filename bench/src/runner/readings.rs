//! Turns what the agents report into a round's figures. Histograms are merged before any percentile
//! is taken.

use std::collections::HashSet;
use std::ops::Range;

use nodestrike::load::{Latencies, Sample};
use statrs::statistics::Statistics;

use super::sites::Site;
use crate::agent::messages::{Reply, Usage};
use crate::plan::{ClientKind, TICK_HZ};
use crate::results::{Figures, Measure, RoundId, RoundResult};

/// Client programs that fill their cores wait for each other, which a round trip would include.
pub const SATURATED_PROGRAMS_CPU_PERCENT: f64 = 95.0;

/// One agent's reports, second by second.
#[derive(Default)]
struct AgentReadings {
    cores: usize,
    /// False if an earlier agent already reads the same kernel counters.
    counts_datagrams: bool,
    usage: Vec<Usage>,
    samples_received: usize,
}

pub struct Readings {
    has_bots: bool,
    /// The server's first.
    agents: Vec<AgentReadings>,
    /// All generators together.
    seconds: Vec<Sample>,
}

impl Readings {
    pub fn new<'a>(client_kind: ClientKind, seconds: u32, sites: impl Iterator<Item = &'a Site>) -> Self {
        let mut namespaces = HashSet::new();
        let agents = sites.map(|Site { location, description }| AgentReadings {
            cores: location.cores.len(),
            counts_datagrams: namespaces.insert((&description.boot_id, &description.network_namespace)),
            ..AgentReadings::default()
        });
        Self {
            has_bots: client_kind == ClientKind::Bots,
            agents: agents.collect(),
            seconds: vec![Sample::default(); seconds as usize],
        }
    }

    pub fn add(&mut self, agent: usize, reply: Reply) {
        let reported = &mut self.agents[agent];
        match reply {
            Reply::Usage(usage) => reported.usage.push(usage),
            Reply::Sample(sample) => {
                self.seconds[reported.samples_received].merge(&sample);
                reported.samples_received += 1;
            }
            _ => {}
        }
    }

    pub fn is_complete(&self) -> bool {
        let seconds = self.seconds.len();
        self.agents.iter().all(|reported| reported.usage.len() == seconds)
            && self.agents[1..].iter().all(|generator| generator.samples_received == seconds)
    }

    pub fn into_round(self, id: RoundId) -> RoundResult {
        let all = 0..self.seconds.len();
        let figures = self.figures(id.clients, all.clone());
        let programs_fill_their_cores =
            !self.has_bots && figures[&Measure::GeneratorCpu] >= SATURATED_PROGRAMS_CPU_PERCENT;
        RoundResult {
            generator_saturated: programs_fill_their_cores || self.total(all.clone()).generator_saturated(),
            seconds: all.map(|second| self.figures(id.clients, second..second + 1)).collect(),
            figures,
            ..RoundResult::new(id)
        }
    }

    fn total(&self, span: Range<usize>) -> Sample {
        let mut total = Sample::default();
        self.seconds[span].iter().for_each(|second| total.append(second));
        total
    }

    fn figures(&self, clients: u32, span: Range<usize>) -> Figures {
        let total = self.total(span.clone());
        let per_second = |count: u64| count as f64 / span.len() as f64;
        let usage = |reported: &AgentReadings, read: fn(&Usage) -> f64| -> Vec<f64> {
            reported.usage[span.clone()].iter().map(read).collect()
        };
        let cpu_percent = |reported: &AgentReadings| 100.0 * usage(reported, |usage| usage.busy_cores).mean();
        let largest = |values: Vec<f64>| values.into_iter().fold(0.0, f64::max);
        let server = &self.agents[0];
        let generators = &self.agents[1..];

        // A client that never got in is owed its TICKs too.
        let tick_rate = per_second(total.ticks) / f64::from(clients);
        let responding = per_second(self.seconds[span.clone()].iter().map(|second| second.responding).sum());
        let wire_packets = if self.has_bots {
            per_second(total.packets_sent + total.packets_received)
        } else {
            let counting = self.agents.iter().filter(|reported| reported.counts_datagrams);
            counting.map(|reported| usage(reported, |usage| usage.udp_datagrams_sent as f64).mean()).sum()
        };
        let generator_cpu = generators.iter().map(|reported| cpu_percent(reported) / reported.cores as f64);
        let figures = [
            (Measure::Throughput, per_second(total.ticks)),
            (Measure::Loss, (100.0 * (1.0 - tick_rate / f64::from(TICK_HZ))).max(0.0)),
            (Measure::TickRate, tick_rate),
            (Measure::Responding, 100.0 * responding / f64::from(clients)),
            (Measure::WirePackets, wire_packets),
            (Measure::Megabytes, per_second(total.bytes_sent + total.bytes_received) / 1e6),
            (Measure::Cpu, cpu_percent(server)),
            (Measure::Memory, largest(usage(server, |usage| usage.resident_bytes as f64)) / 1e6),
            (Measure::Invalid, per_second(total.invalid)),
            (Measure::GeneratorCpu, largest(generator_cpu.collect())),
        ];
        let rtt = percentiles(&total.round_trip, [Measure::RttP50, Measure::RttP95, Measure::RttP99]);
        let age =
            percentiles(&total.state_age, [Measure::StateAgeP50, Measure::StateAgeP95, Measure::StateAgeP99]);
        figures.into_iter().chain(rtt).chain(age).map(|(measure, value)| (measure, rounded(value))).collect()
    }
}

fn percentiles(delays: &Latencies, measures: [Measure; 3]) -> impl Iterator<Item = (Measure, f64)> {
    delays.percentiles().into_iter().flat_map(move |at| measures.into_iter().zip([at.p50, at.p95, at.p99]))
}

/// To six decimals, which keeps files readable and reads back exactly.
fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::plan::Backend;

    #[test]
    fn generators_are_merged_before_percentiles_and_absent_clients_count_as_loss() {
        let agents = (0..3).map(|_| AgentReadings { cores: 2, ..AgentReadings::default() }).collect();
        let mut readings = Readings { has_bots: true, agents, seconds: vec![Sample::default()] };
        for (generator, pings, rtt_us) in [(1, 90, 100), (2, 10, 900)] {
            let mut sample = Sample::default();
            (sample.ticks, sample.responding) = (80, 4);
            (0..pings).for_each(|_| sample.round_trip.record(Duration::from_micros(rtt_us)));
            readings.add(generator, Reply::Sample(sample.into()));
        }
        for (agent, busy_cores) in [(0, 0.25), (1, 1.0), (2, 0.5)] {
            assert!(!readings.is_complete());
            readings.add(agent, Reply::Usage(Usage { busy_cores, ..Usage::default() }));
        }
        assert!(readings.is_complete());

        let round = readings.into_round(RoundId { backend: Backend::Select, clients: 10, repetition: 1 });
        use Measure::*;
        let figures =
            [RttP50, RttP95, Throughput, Loss, Responding, Cpu, GeneratorCpu].map(|m| round.figures[&m]);
        assert_eq!(figures, [0.1, 0.9, 160.0, 20.0, 80.0, 25.0, 50.0]);
        assert_eq!(round.figure(StateAgeP50), None);
    }
}
