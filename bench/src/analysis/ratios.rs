//! The headline: capacity, CPU, memory and round trip as ratios to the main rival's.

use serde::Serialize;

use super::{Cell, Findings};
use crate::plan::Backend;
use crate::plan::capacity::keeps_up;
use crate::results::Measure;

#[derive(Debug, Serialize)]
pub struct Ratio {
    /// Absent for capacity.
    pub measure: Option<Measure>,
    /// Absent for capacity.
    pub clients: Option<u32>,
    pub subject: Side,
    pub rival: Side,
    /// The subject's value over the rival's.
    pub ratio: f64,
}

#[derive(Debug, Serialize)]
pub struct Side {
    pub backend: Backend,
    pub value: f64,
    /// True for a capacity that is only a lower bound.
    pub at_least: bool,
    /// False if it did not keep up in most repetitions at this count.
    pub passed: bool,
    /// True if the generator saturated in any of them, which understates the server.
    pub generator_saturated: bool,
}

impl Ratio {
    fn new(at: Option<(Measure, u32)>, subject: Side, rival: Side) -> Option<Self> {
        let ratio = subject.value / rival.value;
        let (measure, clients) = at.unzip();
        ratio.is_finite().then_some(Self { measure, clients, subject, rival, ratio })
    }
}

/// Ratios at the largest of `counts` that both sides ran.
pub fn against_main_rival(findings: &Findings, counts: &[u32]) -> Vec<Ratio> {
    let Some((&subject, rival)) = findings.backends.first().zip(findings.main_rival()) else {
        return Vec::new();
    };
    let capacity = |backend| {
        let found = findings.capacities.iter().find(|found| found.backend == backend)?;
        Some(Side {
            backend,
            value: found.clients.into(),
            at_least: found.at_least,
            passed: true,
            generator_saturated: false,
        })
    };
    let mut ratios =
        Vec::from_iter(capacity(subject).zip(capacity(rival)).and_then(|(a, b)| Ratio::new(None, a, b)));

    let both = |&clients: &u32| findings.cell(subject, clients).zip(findings.cell(rival, clients));
    let Some((ours, theirs)) = counts.iter().rev().find_map(both) else { return ratios };
    // Godot gets the benefit of every frame rate: for each measure, the lowest figure among those that
    // served this count well.
    let alternatives = findings.cells.iter().chain(&findings.frame_rate_trials).filter(|cell| {
        let is_measured_winner = cell.backend == rival;
        rival.is_godot() && cell.backend.is_godot() && cell.clients == ours.clients && !is_measured_winner
    });
    let contenders: Vec<&Cell> = alternatives.filter(|cell| mostly_passed(cell)).chain([theirs]).collect();
    for measure in [Measure::Cpu, Measure::Memory, Measure::RttP50] {
        let sides = contenders.iter().filter_map(|cell| side(cell, measure));
        let best = sides.min_by(|a, b| b.passed.cmp(&a.passed).then(a.value.total_cmp(&b.value)));
        let at = Some((measure, ours.clients));
        ratios.extend(side(ours, measure).zip(best).and_then(|(ours, best)| Ratio::new(at, ours, best)));
    }
    ratios
}

fn side(cell: &Cell, measure: Measure) -> Option<Side> {
    Some(Side {
        backend: cell.backend,
        value: cell.mean(measure)?,
        at_least: false,
        passed: mostly_passed(cell),
        generator_saturated: cell.generator_saturated,
    })
}

fn mostly_passed(cell: &Cell) -> bool {
    2 * cell.rounds.iter().filter(|round| keeps_up(round)).count() > cell.rounds.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Plan;
    use crate::results::{RoundId, RoundResult};

    #[test]
    fn godot_is_compared_at_its_cheapest_frame_rate_that_did_the_job() {
        let godot = |rate| Backend::Godot { frame_rate: Some(rate) };
        let rounds = [
            RoundResult::healthy(Backend::URING, 1000, 1).with(Measure::Cpu, 10.0),
            RoundResult::healthy(Backend::URING, 8000, RoundId::CONFIRMATION),
            RoundResult::healthy(godot(60), 1000, 1).with(Measure::Cpu, 20.0).with(Measure::TickRate, 12.0),
            RoundResult::healthy(godot(250), 1000, 1).with(Measure::Cpu, 50.0),
            RoundResult::healthy(godot(500), 1000, 1).with(Measure::Cpu, 70.0),
            RoundResult::healthy(godot(500), 2000, RoundId::CONFIRMATION),
        ];
        let ratios = Findings::new(&Plan::Capacity.settings(), &rounds).ratios;
        let found: Vec<_> =
            ratios.iter().map(|ratio| (ratio.measure, ratio.rival.backend, ratio.ratio)).collect();
        assert_eq!(found[..2], [(None, godot(500), 4.0), (Some(Measure::Cpu), godot(250), 0.2)]);
    }
}
