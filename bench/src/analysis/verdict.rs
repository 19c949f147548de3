//! The hypotheses, judged and put into words.
//!
//! A test that is not significant has found no difference. It has not shown that there is none, so
//! no sentence here calls two back ends the same.

use std::ops::RangeInclusive;

use serde::Serialize;

use super::comparison::Test;
use crate::results::Measure;
use crate::words;

pub const H0: &str = "No difference in median round trip, throughput or loss, from 1 to 50 clients.";
pub const H1: &str =
    "Alike at 1 to 5 clients; lower latency and higher throughput for the custom server at 20 to 50.";

const MEASURES: [Measure; 3] = [Measure::RttP50, Measure::Throughput, Measure::Loss];
const H0_COUNTS: RangeInclusive<u32> = 1..=50;
const FEW: RangeInclusive<u32> = 1..=5;
const MANY: RangeInclusive<u32> = 20..=50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Rejected,
    NotRejected,
    Holds,
    DoesNotHold,
    NotTested,
}

impl Outcome {
    /// What follows the name of the hypothesis in a sentence.
    pub fn predicate(self) -> &'static str {
        match self {
            Self::Rejected => "is rejected",
            Self::NotRejected => "is not rejected",
            Self::Holds => "holds",
            Self::DoesNotHold => "does not hold",
            Self::NotTested => "was not tested",
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Verdict {
    pub outcome: Outcome,
    /// Sentences about the subject, measured against the rival.
    pub reasons: Vec<String>,
}

/// Where one measure's difference is significant.
#[derive(Debug, Serialize)]
pub struct Gap {
    pub measure: Measure,
    /// The count from which every test is significant in one direction.
    pub from_clients: Option<u32>,
    /// The same under Holm's correction.
    pub from_clients_holm: Option<u32>,
    pub summary: String,
}

pub fn bears_on_h0(test: &Test) -> bool {
    MEASURES.contains(&test.measure) && H0_COUNTS.contains(&test.clients)
}

fn select<'a>(tests: &'a [Test], measures: &[Measure], counts: RangeInclusive<u32>) -> Vec<&'a Test> {
    let wanted = |test: &&Test| measures.contains(&test.measure) && counts.contains(&test.clients);
    tests.iter().filter(wanted).filter(|test| test.has_enough_repetitions()).collect()
}

/// For one measure: `lower at 1 and 5 clients; no difference found at 10 clients`.
fn findings(tests: &[&Test]) -> String {
    let clauses = ["lower", "higher", "no difference found"].into_iter().filter_map(|finding| {
        let counts: Vec<u32> =
            tests.iter().filter(|test| test.finding() == finding).map(|test| test.clients).collect();
        (!counts.is_empty()).then(|| format!("{finding} at {}", words::client_counts(&counts)))
    });
    clauses.collect::<Vec<_>>().join("; ")
}

fn sentences(tests: &[&Test]) -> Vec<String> {
    let sentence = |measure: Measure| {
        let tests: Vec<&Test> = tests.iter().copied().filter(|test| test.measure == measure).collect();
        (!tests.is_empty()).then(|| format!("{}: {}.", measure.title(), findings(&tests)))
    };
    MEASURES.into_iter().filter_map(sentence).collect()
}

fn not_tested(counts: &str) -> Verdict {
    Verdict {
        outcome: Outcome::NotTested,
        reasons: vec![format!("A verdict needs two or more repetitions at {counts}.")],
    }
}

pub fn h0(tests: &[Test]) -> Verdict {
    let tests = select(tests, &MEASURES, H0_COUNTS);
    if tests.is_empty() {
        return not_tested("a count from 1 to 50");
    }
    let significant = tests.iter().filter(|test| test.is_significant()).count();
    let mut reasons = sentences(&tests);
    if significant > 0 {
        let corrected = match tests.iter().filter(|test| test.survives_holm()).count() {
            0 => "none after Holm's correction, so this may be chance".into(),
            surviving => format!("{surviving} after Holm's correction"),
        };
        reasons.push(format!("Significant: {significant} of {} tests, and {corrected}.", tests.len()));
    }
    if tests.iter().any(|test| test.generator_saturated) {
        reasons.push(
            "The generator saturated in some of these rounds, so they also measure the clients.".into(),
        );
    }
    Verdict { outcome: if significant > 0 { Outcome::Rejected } else { Outcome::NotRejected }, reasons }
}

pub fn h1(tests: &[Test]) -> Verdict {
    let parts = [
        ("Alike at 1 to 5", select(tests, &MEASURES, FEW), "no difference found"),
        ("Lower latency at 20 to 50", select(tests, &[Measure::RttP50], MANY), "lower"),
        ("Higher throughput at 20 to 50", select(tests, &[Measure::Throughput], MANY), "higher"),
    ];
    if parts.iter().any(|(_, tests, _)| tests.is_empty()) {
        return not_tested("a count from 1 to 5 and at one from 20 to 50");
    }
    let mut verdict = Verdict { outcome: Outcome::Holds, reasons: Vec::new() };
    for (claim, tests, expected) in parts {
        let against: Vec<&Test> = tests.iter().copied().filter(|test| test.finding() != expected).collect();
        // Finding no difference neither proves "alike" nor disproves a gap.
        let (answer, evidence) = match (against.is_empty(), against.iter().any(|test| test.is_significant()))
        {
            (true, _) if tests[0].is_significant() => ("yes", &tests),
            (true, _) => ("not contradicted", &tests),
            (false, true) => ("no", &against),
            (false, false) => ("not shown", &against),
        };
        verdict.reasons.push(format!("{claim}: {answer}. {}", sentences(evidence).join(" ")));
        if !against.is_empty() {
            verdict.outcome = Outcome::DoesNotHold;
        }
    }
    verdict
}

pub fn gaps(tests: &[Test]) -> Vec<Gap> {
    let gap = |measure| {
        let tests = select(tests, &[measure], 1..=u32::MAX);
        let last = tests.last()?;
        let from = |significant: fn(&Test) -> bool| {
            let lasting =
                tests.iter().rev().take_while(|test| significant(test) && test.finding() == last.finding());
            lasting.last().map(|test| test.clients)
        };
        let from_clients = from(Test::is_significant);
        let summary = match from_clients {
            Some(clients) => {
                let earlier: Vec<&Test> = tests
                    .iter()
                    .copied()
                    .filter(|test| test.clients < clients && test.is_significant())
                    .collect();
                let also =
                    if earlier.is_empty() { String::new() } else { format!("; {}", findings(&earlier)) };
                format!("{} from {}{also}", last.finding(), words::clients(clients))
            }
            None if tests.iter().any(|test| test.is_significant()) => findings(&tests),
            None => last.finding().into(),
        };
        Some(Gap { measure, from_clients, from_clients_holm: from(Test::survives_holm), summary })
    };
    Measure::all().filter_map(gap).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Findings;
    use crate::analysis::comparison::Comparison;
    use crate::plan::{Backend, Plan};
    use crate::results::RoundResult;

    /// The `paper` plan, with a rival that is slower and delivers less at the counts where `worse`.
    fn paper(repetitions: u32, worse: impl Fn(u32) -> bool) -> Comparison {
        let settings = Plan::Paper.settings();
        let mut rounds = Vec::new();
        for &clients in &settings.clients {
            for repetition in 1..=repetitions {
                for backend in [Backend::URING, Backend::GODOT] {
                    let handicap = if backend == Backend::GODOT && worse(clients) { 5.0 } else { 0.0 };
                    let noise = f64::from(repetition) / 100.0;
                    let round = RoundResult::healthy(backend, clients, repetition)
                        .with(Measure::RttP50, handicap + noise);
                    rounds.push(round.with(Measure::Throughput, 100.0 - handicap + noise));
                }
            }
        }
        Findings::new(&settings, &rounds).comparisons.remove(0)
    }

    #[test]
    fn a_gap_from_20_clients_rejects_h0_and_upholds_h1() {
        let Comparison { h0, h1, gaps, .. } = paper(3, |clients| clients >= 20);
        assert_eq!((h0.outcome, h1.outcome), (Outcome::Rejected, Outcome::Holds));
        assert_eq!(
            h0.reasons[0],
            "Median round trip: lower at 20 and 50 clients; no difference found at 1, 5 and 10 clients."
        );
        assert_eq!(h0.reasons[3], "Significant: 4 of 15 tests, and 4 after Holm's correction.");
        assert_eq!((gaps[0].from_clients, gaps[0].from_clients_holm), (Some(20), Some(20)));
        assert_eq!(gaps[1].summary, "higher from 20 clients");
        assert!(h1.reasons[1].starts_with("Lower latency at 20 to 50: yes."), "{h1:?}");
    }

    #[test]
    fn a_gap_at_every_count_refutes_h1() {
        let Comparison { h0, h1, .. } = paper(3, |_| true);
        assert_eq!((h0.outcome, h1.outcome), (Outcome::Rejected, Outcome::DoesNotHold));
        assert!(h1.reasons[0].starts_with("Alike at 1 to 5: no."), "{h1:?}");
    }

    #[test]
    fn without_a_gap_no_difference_is_found() {
        let Comparison { h0, h1, gaps, .. } = paper(3, |_| false);
        assert_eq!((h0.outcome, h1.outcome), (Outcome::NotRejected, Outcome::DoesNotHold));
        assert!(gaps.iter().all(|gap| gap.summary == "no difference found"));
        assert!(h1.reasons[0].starts_with("Alike at 1 to 5: not contradicted."), "{h1:?}");
        assert!(h1.reasons[1].starts_with("Lower latency at 20 to 50: not shown."), "{h1:?}");
    }

    #[test]
    fn a_gap_that_closes_again_has_no_starting_count() {
        let gap = &paper(3, |clients| clients == 5).gaps[0];
        assert_eq!(gap.from_clients, None);
        assert!(gap.summary.starts_with("lower at 5 clients; no difference found"), "{gap:?}");
    }

    #[test]
    fn a_lasting_gap_does_not_hide_an_earlier_one() {
        let gap = &paper(3, |clients| clients == 1 || clients == 50).gaps[0];
        assert_eq!(gap.summary, "lower from 50 clients; lower at 1 client");
    }

    #[test]
    fn a_single_repetition_tests_nothing() {
        let Comparison { h0, h1, gaps, .. } = paper(1, |_| true);
        assert_eq!((h0.outcome, h1.outcome, gaps.len()), (Outcome::NotTested, Outcome::NotTested, 0));
    }
}
