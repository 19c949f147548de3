//! The search for the largest count that a back end serves well: double, then bisect.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Backend, Settings};
use crate::results::{Measure, Step, StepId};
use crate::words;

const MIN_RESPONDING_PERCENT: f64 = 99.0;
const MIN_TICK_RATE: f64 = 18.0;
const MAX_RTT_P95_MS: f64 = 150.0;

/// The criteria in words.
pub const CRITERIA: &str =
    "99% of clients respond, each gets 18 TICKs/s, and round trip p95 is at most 150 ms";

/// The search ends when its bounds are within one part in this many.
const RESOLUTION: u32 = 16;

/// Noise only ever hurts, so a count that fails gets a second try before it bounds the search.
const TRIES: u32 = 2;

/// A step this far from passing was not unlucky, and gets no second try.
const HOPELESS_TICK_RATE: f64 = 10.0;

/// Why a step does not pass, or `None` if it does.
pub fn shortfall(step: &Step) -> Option<String> {
    let responding = step.figure(Measure::Responding).unwrap_or(0.0);
    let tick_rate = step.figure(Measure::TickRate).unwrap_or(0.0);
    if step.failure.is_some() {
        Some("the step failed".into())
    } else if responding < MIN_RESPONDING_PERCENT {
        Some(format!("{responding:.1}% of clients responded"))
    } else if tick_rate < MIN_TICK_RATE {
        Some(format!("{tick_rate:.1} TICKs/s each"))
    } else {
        let rtt = step.figure(Measure::RttP95).filter(|&rtt| rtt > MAX_RTT_P95_MS)?;
        Some(format!("round trip p95 of {rtt:.0} ms"))
    }
}

pub fn passes(step: &Step) -> bool {
    shortfall(step).is_none()
}

/// What the search found for one back end.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Capacity {
    pub backend: Backend,
    /// The largest count that passed, or 0.
    pub clients: u32,
    /// True when something other than the server ended the search.
    pub at_least: bool,
    /// What ended the search, in words.
    pub limit: String,
}

/// One back end's search, as far as its steps have taken it.
pub struct Search<'a> {
    settings: &'a Settings,
    backend: Backend,
    by_count: BTreeMap<u32, Vec<&'a Step>>,
}

impl<'a> Search<'a> {
    pub fn new(settings: &'a Settings, backend: Backend, steps: &'a [Step]) -> Self {
        let mut by_count = BTreeMap::<_, Vec<_>>::new();
        for step in steps.iter().filter(|step| step.id.backend == backend) {
            by_count.entry(step.id.clients).or_default().push(step);
        }
        Self { settings, backend, by_count }
    }

    fn largest_passed(&self) -> u32 {
        let passed = self.by_count.iter().filter(|(_, tries)| tries.iter().any(|step| passes(step)));
        passed.map(|(&clients, _)| clients).max().unwrap_or(0)
    }

    /// The smallest count above the largest that passed, and its tries, which all failed.
    fn bound(&self) -> Option<(u32, &[&'a Step])> {
        self.by_count.range(self.largest_passed() + 1..).next().map(|(&clients, tries)| (clients, &tries[..]))
    }

    pub fn steps_taken(&self) -> usize {
        self.by_count.values().map(Vec::len).sum()
    }

    pub fn next_step(&self) -> Option<StepId> {
        let step = |clients, repetition| StepId { backend: self.backend, clients, repetition };
        let passed = self.largest_passed();
        let Some((failed, tries)) = self.bound() else {
            let doubled = (passed * 2).clamp(1, self.settings.max_clients);
            return (doubled > passed).then(|| step(doubled, 1));
        };
        let allowed = TRIES.min(self.settings.repetitions);
        let is_hopeless =
            |step: &&Step| step.figure(Measure::TickRate).is_some_and(|rate| rate < HOPELESS_TICK_RATE);
        if tries.len() < allowed as usize && !tries.iter().any(is_hopeless) {
            let untried = |&repetition: &u32| tries.iter().all(|step| step.id.repetition != repetition);
            return (1..).find(untried).map(|repetition| step(failed, repetition));
        }
        (failed - passed > (passed / RESOLUTION).max(1)).then(|| step(passed.midpoint(failed), 1))
    }

    /// A guess at the steps still to come, for the time left.
    pub fn steps_left(&self) -> usize {
        let passed = self.largest_passed().max(1);
        match (self.next_step(), self.bound()) {
            (None, _) => 0,
            (Some(_), None) => 8,
            (Some(_), Some((failed, _))) => {
                let halvings = ((failed - passed) * RESOLUTION / passed).max(1).ilog2() as usize;
                (halvings * 3 / 2).max(1)
            }
        }
    }

    pub fn capacity(&self) -> Capacity {
        let (at_least, limit) = match self.bound() {
            _ if self.next_step().is_some() => (true, "the search is unfinished".into()),
            None => (true, "the search stopped at --max-clients".into()),
            Some((failed, tries)) => {
                // A step can fail by no fault of the server's, such as a dropped connection.
                let is_fair = |step: &&&Step| step.failure.is_none() && !step.generator_saturated;
                let (at_least, cause) = match tries.iter().find(is_fair) {
                    Some(step) => (false, shortfall(step).unwrap_or_default()),
                    None if tries.iter().any(|step| step.generator_saturated) => {
                        (true, "the generator saturated".into())
                    }
                    None => (true, "the step failed".into()),
                };
                (at_least, format!("at {}: {cause}", words::clients(failed)))
            }
        };
        Capacity { backend: self.backend, clients: self.largest_passed(), at_least, limit }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Plan;

    /// Runs a whole search against a model of a server.
    fn search(mut model: impl FnMut(Step) -> Step) -> Capacity {
        let settings = Plan::Capacity.settings();
        let mut steps = vec![model(Step::healthy(Backend::Select, 1000, 1))];
        while let Some(id) = Search::new(&settings, Backend::Select, &steps).next_step() {
            assert!(steps.iter().all(|step| step.id != id), "{id:?} ran twice");
            steps.push(model(Step::healthy(id.backend, id.clients, id.repetition)));
        }
        Search::new(&settings, Backend::Select, &steps).capacity()
    }

    fn starved_above(limit: u32, step: Step) -> Step {
        if step.id.clients > limit { step.with(Measure::TickRate, 12.0) } else { step }
    }

    #[test]
    fn the_search_ends_just_under_the_true_limit() {
        for limit in [0, 1, 7, 999, 1000, 1234, 7777, 49_000] {
            let found = search(|step| starved_above(limit, step));
            assert!((limit - limit / RESOLUTION..=limit).contains(&found.clients), "{found:?} for {limit}");
            assert!(!found.at_least && found.limit.contains("12.0 TICKs/s"), "{found:?}");
        }
    }

    #[test]
    fn one_noisy_step_does_not_end_the_climb() {
        let noisy = |step: &Step| step.id.clients == 2000 && step.id.repetition == 1;
        assert_eq!(search(|step| starved_above(if noisy(&step) { 0 } else { 8000 }, step)).clients, 8000);
    }

    #[test]
    fn a_saturated_generator_or_the_ceiling_gives_at_least() {
        let found =
            search(|step| Step { generator_saturated: step.id.clients > 4000, ..starved_above(4000, step) });
        assert_eq!((found.clients, found.at_least), (4000, true));
        let found = search(|step| step);
        assert_eq!((found.clients, found.at_least), (50_000, true));
    }

    #[test]
    fn a_step_that_failed_shows_no_limit_of_the_servers() {
        let found = search(|step| Step { failure: (step.id.clients > 4000).then(String::new), ..step });
        assert_eq!((found.clients, found.at_least), (4000, true));
        assert!(found.limit.ends_with("the step failed"), "{found:?}");
    }

    #[test]
    fn each_criterion_holds_at_its_edge_and_fails_past_it() {
        let edges = [
            (Measure::Responding, 99.0, 98.9),
            (Measure::TickRate, 18.0, 17.9),
            (Measure::RttP95, 150.0, 150.1),
        ];
        for (measure, edge, past) in edges {
            assert!(passes(&Step::healthy(Backend::Select, 1, 1).with(measure, edge)));
            assert!(!passes(&Step::healthy(Backend::Select, 1, 1).with(measure, past)));
        }
    }
}
