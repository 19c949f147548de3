//! Every test between two back ends: one for each count and measure.

use serde::Serialize;

use super::Cell;
use super::stats::{self, ALPHA, Welch};
use super::verdict::{self, Gap, Verdict};
use crate::plan::Backend;
use crate::results::Measure;

#[derive(Debug, Serialize)]
pub struct Test {
    pub clients: u32,
    pub measure: Measure,
    pub subject_mean: f64,
    pub rival_mean: f64,
    /// The smaller of the two samples.
    pub repetitions: usize,
    pub generator_saturated: bool,
    #[serde(flatten)]
    pub welch: Welch,
    pub holm_p: Option<f64>,
}

impl Test {
    fn new(subject: &Cell, rival: &Cell, measure: Measure) -> Option<Self> {
        Some(Self {
            clients: subject.clients,
            measure,
            subject_mean: subject.mean(measure)?,
            rival_mean: rival.mean(measure)?,
            repetitions: subject.values(measure).len().min(rival.values(measure).len()),
            generator_saturated: subject.generator_saturated || rival.generator_saturated,
            welch: stats::welch(&subject.values(measure), &rival.values(measure)),
            holm_p: None,
        })
    }

    pub fn has_enough_repetitions(&self) -> bool {
        self.repetitions >= 2
    }

    pub fn is_significant(&self) -> bool {
        self.welch.p.is_some_and(|p| p < ALPHA)
    }

    pub fn survives_holm(&self) -> bool {
        self.holm_p.is_some_and(|p| p < ALPHA)
    }

    /// How the subject's mean stands to the rival's, in words.
    pub fn finding(&self) -> &'static str {
        match (self.has_enough_repetitions(), self.is_significant()) {
            (false, _) => "not tested",
            (true, false) => "no difference found",
            (true, true) if self.welch.difference < 0.0 => "lower",
            (true, true) => "higher",
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub subject: Backend,
    pub rival: Backend,
    pub h0: Verdict,
    pub h1: Verdict,
    pub gaps: Vec<Gap>,
    pub tests: Vec<Test>,
}

impl Comparison {
    /// Tests only the planned `counts`: those that a search picks depend on the results.
    pub fn new(subject: Backend, rival: Backend, cells: &[Cell], counts: &[u32]) -> Self {
        let mut tests = Vec::new();
        for &clients in counts {
            let cell = |backend| cells.iter().find(|cell| (cell.backend, cell.clients) == (backend, clients));
            if let Some((ours, theirs)) = cell(subject).zip(cell(rival)) {
                let of_servers = Measure::all().filter(|&measure| measure != Measure::GeneratorCpu);
                tests.extend(of_servers.filter_map(|measure| Test::new(ours, theirs, measure)));
            }
        }
        // The tests of H0 are one family, so that its verdict does not hang on what else was measured.
        let (of_h0, others) = tests.iter_mut().partition(|test| verdict::bears_on_h0(test));
        correct(of_h0);
        correct(others);
        Self {
            subject,
            rival,
            h0: verdict::h0(&tests),
            h1: verdict::h1(&tests),
            gaps: verdict::gaps(&tests),
            tests,
        }
    }
}

fn correct(mut family: Vec<&mut Test>) {
    family.retain(|test| test.has_enough_repetitions());
    // Equal constants have no p, but they were a test, and count towards the family's size.
    let p_values: Vec<f64> = family.iter().map(|test| test.welch.p.unwrap_or(1.0)).collect();
    for (test, corrected) in family.into_iter().zip(stats::holm(&p_values)) {
        test.holm_p = test.welch.p.and(Some(corrected));
    }
}
