//! Shows a round's seconds on `/metrics` as they come in. It only observes what the agents report.

use std::collections::VecDeque;

use nodestrike::internal::{Metered, Monitor};
use nodestrike::load::Sample;

use super::readings::SATURATED_PROGRAMS_CPU_PERCENT;
use crate::agent::messages::{Reply, Usage};
use crate::plan::{Backend, ClientKind, Settings, TICK_HZ};
use crate::results::RoundId;

/// Puts every back end on the page at zero, so that Prometheus sees all of its first round.
pub fn declare(monitor: &Monitor, settings: &Settings) {
    for &backend in &settings.backends {
        if backend == Backend::GodotBest {
            settings.godot_candidates().for_each(|candidate| rest(monitor, candidate));
        } else {
            rest(monitor, backend);
        }
    }
}

fn rest(monitor: &Monitor, backend: Backend) {
    monitor.record(&backend.to_string(), &Sample::default(), Some(Metered::default()));
}

/// One agent's seconds that still wait for those of another.
#[derive(Default)]
struct Feed {
    cores: usize,
    usage: VecDeque<Usage>,
    samples: VecDeque<Sample>,
    /// Previews that no final sample has repeated yet.
    previews: usize,
}

impl Feed {
    fn add(&mut self, reply: &Reply) {
        match reply {
            Reply::Usage(usage) => self.usage.push_back(*usage),
            Reply::Preview(sample) => {
                self.previews += 1;
                self.samples.push_back(Sample::clone(sample));
            }
            Reply::Sample(_) if self.previews > 0 => self.previews -= 1,
            Reply::Sample(sample) => self.samples.push_back(Sample::clone(sample)),
            _ => {}
        }
    }
}

/// Dropping it ends the round on the page.
pub struct Live<'a> {
    monitor: &'a Monitor,
    id: RoundId,
    has_bots: bool,
    /// The server's first.
    feeds: Vec<Feed>,
}

impl<'a> Live<'a> {
    /// `cores` has each agent's number of them.
    pub fn new(
        monitor: &'a Monitor,
        id: RoundId,
        kind: ClientKind,
        cores: impl Iterator<Item = usize>,
    ) -> Self {
        let feeds = cores.map(|cores| Feed { cores, ..Feed::default() }).collect();
        Self { monitor, id, has_bots: kind == ClientKind::Bots, feeds }
    }

    pub fn observe(&mut self, agent: usize, reply: &Reply) {
        self.feeds[agent].add(reply);
        while let Some((sample, metered)) = self.next_second() {
            self.monitor.record(&self.id.backend.to_string(), &sample, Some(metered));
        }
    }

    /// The oldest second, once every agent has reported it. It is reckoned as the round's figures are.
    fn next_second(&mut self) -> Option<(Sample, Metered)> {
        let (server, generators) = self.feeds.split_first_mut()?;
        if generators.iter().any(|feed| feed.usage.is_empty() || feed.samples.is_empty()) {
            return None;
        }
        let server = server.usage.pop_front()?;
        let mut second = Sample::default();
        let mut busiest = 0.0_f64;
        for feed in generators {
            second.merge(&feed.samples.pop_front()?);
            busiest = busiest.max(feed.usage.pop_front()?.busy_cores / feed.cores as f64);
        }
        second.ticks_due = f64::from(self.id.clients * TICK_HZ);
        second.busy_seconds = busiest;
        let metered = Metered {
            server_cpu_seconds: server.busy_cores,
            server_resident_bytes: server.resident_bytes,
            is_generator_full: !self.has_bots && 100.0 * busiest >= SATURATED_PROGRAMS_CPU_PERCENT,
        };
        Some((second, metered))
    }
}

impl Drop for Live<'_> {
    fn drop(&mut self) {
        rest(self.monitor, self.id.backend);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn final_samples_supply_only_the_seconds_that_were_not_previewed() {
        let second = |ticks| {
            let mut sample = Sample::default();
            sample.ticks = ticks;
            Box::new(sample)
        };
        let mut feed = Feed::default();
        [1, 2].into_iter().for_each(|ticks| feed.add(&Reply::Preview(second(ticks))));
        [1, 2, 3].into_iter().for_each(|ticks| feed.add(&Reply::Sample(second(ticks))));
        assert_eq!(feed.samples.iter().map(|sample| sample.ticks).collect::<Vec<_>>(), [1, 2, 3]);
    }
}
