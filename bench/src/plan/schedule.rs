//! The order of rounds. Back ends take turns in a seeded random order, so that a machine that warms up
//! or gets busy favours none of them.

use std::collections::BTreeSet;

use super::capacity::Search;
use super::{Backend, Plan, Settings, frame_rate};
use crate::results::{RoundId, RoundResult};

/// The next round, and about how many remain with it.
#[derive(Debug, PartialEq)]
pub struct Next {
    pub round: RoundId,
    pub remaining: usize,
    /// Those of them that are long, because they confirm a capacity.
    pub confirmations: usize,
}

/// What follows the rounds that are `done`, leaving out the back ends that cannot run.
pub fn next(settings: &Settings, done: &[RoundResult], can_run: impl Fn(Backend) -> bool) -> Option<Next> {
    let backends = backends(settings, done);
    let mut fixed = trials(settings);
    for repetition in 1..=settings.repetitions {
        for &clients in &settings.clients {
            let order = shuffled(backends.clone(), [settings.seed, repetition, clients]);
            fixed.extend(order.into_iter().map(|backend| RoundId { backend, clients, repetition }));
        }
    }
    fixed.retain(|id| can_run(id.backend) && done.iter().all(|round| round.id != *id));

    let searched = backends.iter().filter(|&&backend| settings.plan == Plan::Capacity && can_run(backend));
    let searches: Vec<Search> = searched.map(|&backend| Search::new(settings, backend, done)).collect();
    let confirmations = searches.iter().filter(|search| search.awaits_confirmation()).count();
    let remaining = fixed.len() + confirmations + searches.iter().map(Search::rounds_left).sum::<usize>();

    let round = fixed.into_iter().find(|id| id.backend != Backend::GodotBest).or_else(|| {
        let open = shuffled(searches, [settings.seed, 0, done.len() as u32]).into_iter();
        open.filter(|search| search.next_round().is_some()).min_by_key(Search::rounds_taken)?.next_round()
    })?;
    Some(Next { round, remaining, confirmations })
}

/// The servers to measure. `GodotBest` holds its place among them until a trial has finished.
pub fn backends(settings: &Settings, done: &[RoundResult]) -> Vec<Backend> {
    let mut backends: BTreeSet<Backend> = settings.backends.iter().copied().collect();
    if backends.remove(&Backend::GodotBest) {
        match settings.plan {
            Plan::Capacity => backends.extend(settings.godot_candidates()),
            _ => backends.extend([frame_rate::best(settings, done).unwrap_or(Backend::GodotBest)]),
        }
    }
    backends.into_iter().collect()
}

fn trials(settings: &Settings) -> Vec<RoundId> {
    let needed = settings.plan != Plan::Capacity && settings.backends.contains(&Backend::GodotBest);
    let Some(&clients) = settings.clients.last().filter(|_| needed) else { return Vec::new() };
    let trials =
        settings.godot_candidates().map(|backend| RoundId { backend, clients, repetition: RoundId::TRIAL });
    shuffled(trials.collect(), [settings.seed, 0, 0])
}

fn shuffled<T>(mut items: Vec<T>, seeds: [u32; 3]) -> Vec<T> {
    let seed =
        seeds.into_iter().fold(0, |mixed, seed| fastrand::Rng::with_seed(mixed ^ u64::from(seed)).u64(..));
    fastrand::Rng::with_seed(seed).shuffle(&mut items);
    items
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Measure;

    /// Plays a plan to its end against servers that hold 3,000 clients and gain from a higher frame rate.
    fn play(settings: &Settings, can_run: impl Fn(Backend) -> bool) -> Vec<RoundId> {
        let mut done = Vec::new();
        while let Some(Next { round: id, remaining, .. }) = next(settings, &done, &can_run) {
            assert!(remaining > 0);
            let rate = if let Backend::Godot { frame_rate: Some(rate) } = id.backend { rate } else { 145 };
            let round = RoundResult::healthy(id.backend, id.clients, id.repetition);
            let round = round.with(Measure::RttP50, 1000.0 / f64::from(rate));
            done.push(round.with(Measure::TickRate, if id.clients > 3000 { 9.0 } else { 20.0 }));
        }
        done.into_iter().map(|round| round.id).collect()
    }

    #[test]
    fn paper_runs_each_pair_of_back_ends_side_by_side_in_a_seeded_order() {
        let settings = Plan::Paper.settings();
        let order = play(&settings, |_| true);
        assert_eq!(order.len(), 2 * 5 * 3);
        assert!(order.chunks(2).all(|pair| pair[0].clients == pair[1].clients && pair[0] != pair[1]));
        let leaders: BTreeSet<Backend> = order.chunks(2).map(|pair| pair[0].backend).collect();
        assert_eq!(leaders.len(), 2, "one back end always went first");
        assert_eq!(order, play(&settings, |_| true));
        assert_ne!(order, play(&Settings { seed: 2, ..settings }, |_| true));
    }

    #[test]
    fn quick_tries_every_frame_rate_and_goes_on_with_the_best() {
        let order = play(&Plan::Quick.settings(), |_| true);
        let (trials, measured) = order.split_at(5);
        assert!(trials.iter().all(|id| id.is_trial() && id.clients == 1000));
        let names: BTreeSet<String> = measured.iter().map(|id| id.backend.to_string()).collect();
        assert_eq!(Vec::from_iter(names), ["godot", "godot-1000fps", "mmsg", "select", "uring"]);
        assert_eq!(measured.len(), 5 * 5 * 3);
    }

    #[test]
    fn capacity_searches_every_frame_rate_in_turns() {
        let order = play(&Plan::Capacity.settings(), |_| true);
        let first_round = &order[8 * 3..8 * 4];
        assert!(first_round.iter().all(|id| id.clients == 2000));
        assert_eq!(order.iter().filter(|id| id.clients == 3000 && id.is_confirmation()).count(), 8);
    }

    #[test]
    fn a_back_end_that_cannot_run_is_left_out() {
        let order = play(&Plan::Quick.settings(), |backend| !backend.is_godot());
        assert_eq!(order.len(), 3 * 5 * 3);
    }
}
