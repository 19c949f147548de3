//! From saved rounds to findings: means, tests, verdicts, capacities and ratios. No I/O.

pub mod comparison;
pub mod ratios;
pub mod stats;
pub mod verdict;

use std::collections::BTreeMap;

use serde::Serialize;

use self::comparison::Comparison;
use self::ratios::Ratio;
use crate::plan::capacity::{Capacity, Search};
use crate::plan::{Backend, Plan, Settings, frame_rate};
use crate::results::{Figures, Measure, RoundResult};

/// The repetitions of one back end at one count.
#[derive(Debug, Serialize)]
pub struct Cell<'a> {
    pub backend: Backend,
    pub clients: u32,
    pub repetitions: usize,
    /// True if it did in any repetition.
    pub generator_saturated: bool,
    pub means: Figures,
    #[serde(skip)]
    pub rounds: Vec<&'a RoundResult>,
}

impl<'a> Cell<'a> {
    /// Groups rounds by back end and count, leaving out those that failed.
    fn group(rounds: impl Iterator<Item = &'a RoundResult>) -> Vec<Self> {
        let mut groups = BTreeMap::<_, Vec<&RoundResult>>::new();
        for round in rounds.filter(|round| round.failure.is_none()) {
            groups.entry((round.id.backend, round.id.clients)).or_default().push(round);
        }
        groups.into_iter().map(|((backend, clients), rounds)| Self::new(backend, clients, rounds)).collect()
    }

    fn new(backend: Backend, clients: u32, rounds: Vec<&'a RoundResult>) -> Self {
        let generator_saturated = rounds.iter().any(|round| round.generator_saturated);
        let mut cell = Self {
            backend,
            clients,
            repetitions: rounds.len(),
            generator_saturated,
            means: Figures::new(),
            rounds,
        };
        for measure in Measure::all() {
            let values = cell.values(measure);
            if !values.is_empty() {
                cell.means.insert(measure, stats::mean(&values));
            }
        }
        cell
    }

    /// One value for each repetition.
    pub fn values(&self, measure: Measure) -> Vec<f64> {
        self.rounds.iter().filter_map(|round| round.figure(measure)).collect()
    }

    pub fn mean(&self, measure: Measure) -> Option<f64> {
        self.means.get(&measure).copied()
    }
}

#[derive(Debug, Serialize)]
pub struct Findings<'a> {
    /// The back ends that have figures. The first is compared with each of the others.
    pub backends: Vec<Backend>,
    pub godot_best: Option<Backend>,
    pub ratios: Vec<Ratio>,
    pub capacities: Vec<Capacity>,
    pub cells: Vec<Cell<'a>>,
    pub frame_rate_trials: Vec<Cell<'a>>,
    /// The long rounds of a capacity search, whether or not they passed.
    pub confirmations: Vec<Cell<'a>>,
    pub comparisons: Vec<Comparison>,
}

impl<'a> Findings<'a> {
    pub fn new(settings: &Settings, rounds: &'a [RoundResult]) -> Self {
        let cells =
            Cell::group(rounds.iter().filter(|round| !round.id.is_trial() && !round.id.is_confirmation()));
        let mut backends: Vec<Backend> = cells.iter().map(|cell| cell.backend).collect();
        backends.dedup();
        let searched = backends.iter().filter(|_| settings.plan == Plan::Capacity);
        let mut findings = Self {
            godot_best: frame_rate::best(settings, rounds),
            ratios: Vec::new(),
            capacities: searched.map(|&backend| Search::new(settings, backend, rounds).capacity()).collect(),
            frame_rate_trials: Cell::group(rounds.iter().filter(|round| round.id.is_trial())),
            confirmations: Cell::group(rounds.iter().filter(|round| round.id.is_confirmation())),
            comparisons: Vec::new(),
            backends,
            cells,
        };
        if let Some((&subject, rivals)) = findings.backends.split_first() {
            let compare = |&rival| Comparison::new(subject, rival, &findings.cells, &settings.clients);
            findings.comparisons = rivals.iter().map(compare).collect();
        }
        findings.ratios = ratios::against_main_rival(&findings, &settings.clients);
        findings
    }

    /// The back end that the headline is about: Godot at its best, or else the nearest thing to it.
    pub fn main_rival(&self) -> Option<Backend> {
        let rivals = self.backends.get(1..)?;
        self.godot_best.filter(|best| rivals.contains(best)).or(rivals.last().copied())
    }

    pub fn cell(&self, backend: Backend, clients: u32) -> Option<&Cell<'a>> {
        self.cells.iter().find(|cell| (cell.backend, cell.clients) == (backend, clients))
    }

    pub fn title(&self, backend: Backend) -> String {
        backend.title() + if self.godot_best == Some(backend) { " (its best)" } else { "" }
    }
}
