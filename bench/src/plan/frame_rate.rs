//! Finds Godot's best frame rate by measurement. Godot polls ENet once a frame, so the rate decides
//! its latency, its CPU and its capacity.

use super::capacity::{Search, keeps_up};
use super::{Backend, Plan, Settings};
use crate::results::{Measure, RoundResult};

/// Losses that differ by less than this many percentage points count as equal.
const LOSS_TOLERANCE: f64 = 1.0;

/// The rule of [`best`] in words.
pub fn rule(plan: Plan) -> &'static str {
    match plan {
        Plan::Capacity => "Each frame rate had its own search. The best has the largest capacity.",
        _ => {
            "Each frame rate had one trial at the largest count. The best loses the fewest TICKs, within \
             one percentage point, and among those has the lowest median round trip."
        }
    }
}

/// The Godot server that `godot-best` stands for, if the run asks for it and has measured any.
pub fn best(settings: &Settings, rounds: &[RoundResult]) -> Option<Backend> {
    if !settings.backends.contains(&Backend::GodotBest) {
        return None;
    }
    if settings.plan == Plan::Capacity {
        let capacities =
            settings.godot_candidates().map(|godot| Search::new(settings, godot, rounds).capacity());
        // Of equals, the first.
        let largest =
            capacities.filter(|found| found.clients > 0).min_by_key(|found| u32::MAX - found.clients);
        return largest.map(|found| found.backend);
    }

    let mut trials: Vec<&RoundResult> =
        rounds.iter().filter(|round| round.id.is_trial() && round.failure.is_none()).collect();
    if trials.iter().any(|round| keeps_up(round)) {
        trials.retain(|round| keeps_up(round));
    }
    let figure = |round: &RoundResult, measure| round.figure(measure).unwrap_or(f64::INFINITY);
    let least_loss = trials.iter().map(|round| figure(round, Measure::Loss)).reduce(f64::min)?;
    trials.retain(|round| figure(round, Measure::Loss) <= least_loss + LOSS_TOLERANCE);
    trials.sort_by_key(|round| round.id);
    let fastest =
        trials.iter().min_by(|a, b| figure(a, Measure::RttP50).total_cmp(&figure(b, Measure::RttP50)));
    fastest.map(|round| round.id.backend)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::RoundId;

    fn at(rate: u32) -> Backend {
        Backend::Godot { frame_rate: Some(rate) }
    }

    #[test]
    fn the_best_trial_is_the_fastest_of_those_that_deliver() {
        let trials = [(60, 0.0, 20.0), (250, 0.4, 6.0), (1000, 3.0, 2.0)].map(|(rate, loss, rtt)| {
            RoundResult::healthy(at(rate), 1000, RoundId::TRIAL)
                .with(Measure::Loss, loss)
                .with(Measure::RttP50, rtt)
        });
        assert_eq!(best(&Plan::Quick.settings(), &trials), Some(at(250)));
    }

    #[test]
    fn in_a_capacity_run_the_best_holds_the_most_clients() {
        let rounds = [(60, 500), (500, 1500), (1000, 1250)]
            .map(|(rate, count)| RoundResult::healthy(at(rate), count, RoundId::CONFIRMATION));
        assert_eq!(best(&Plan::Capacity.settings(), &rounds), Some(at(500)));
    }
}
