//! The search for the largest count that a back end serves well. Short rounds double the count and then bisect,
//! and a long one confirms what they found. If that fails, the count falls until one is confirmed.

mod criteria;

use std::collections::BTreeMap;

use serde::Serialize;

use self::criteria::shortfall;
pub use self::criteria::{criteria, keeps_up};
use super::{Backend, ENET_PEERS, Settings};
use crate::results::{Measure, RoundId, RoundResult};
use crate::words;

/// How long a count must hold to be a capacity.
pub const CONFIRM_S: u32 = 30;

/// The search ends when its bounds are within one part in this many.
const RESOLUTION: u32 = 16;

/// Noise only ever hurts, so a count that fails gets a second try before it bounds the search.
const TRIES: u32 = 2;

/// A round this far from passing was not unlucky, and gets no second try.
const HOPELESS_TICK_RATE: f64 = 15.0;

/// What the search found for one back end.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Capacity {
    pub backend: Backend,
    /// The largest count that was confirmed, or 0.
    pub clients: u32,
    /// True when something other than the server ended the search.
    pub at_least: bool,
    /// What ended the search, in words.
    pub limit: String,
}

/// One back end's search, as far as its rounds have taken it.
pub struct Search<'a> {
    settings: &'a Settings,
    backend: Backend,
    /// The short rounds.
    by_count: BTreeMap<u32, Vec<&'a RoundResult>>,
    confirmations: BTreeMap<u32, &'a RoundResult>,
}

impl<'a> Search<'a> {
    pub fn new(settings: &'a Settings, backend: Backend, rounds: &'a [RoundResult]) -> Self {
        let mut search =
            Self { settings, backend, by_count: BTreeMap::new(), confirmations: BTreeMap::new() };
        for round in rounds.iter().filter(|round| round.id.backend == backend) {
            if round.id.is_confirmation() {
                search.confirmations.insert(round.id.clients, round);
            } else {
                search.by_count.entry(round.id.clients).or_default().push(round);
            }
        }
        search
    }

    fn passes(&self, round: &RoundResult) -> bool {
        shortfall(self.settings, round).is_none()
    }

    fn largest_passed(&self) -> u32 {
        let passed = self.by_count.iter().filter(|(_, tries)| tries.iter().any(|round| self.passes(round)));
        passed.map(|(&clients, _)| clients).max().unwrap_or(0)
    }

    fn largest_confirmed(&self) -> Option<u32> {
        self.confirmations.iter().rfind(|(_, round)| self.passes(round)).map(|(&clients, _)| clients)
    }

    /// The smallest count above the largest that passed a short round, and its tries, which all failed.
    fn bound(&self) -> Option<(u32, &[&'a RoundResult])> {
        self.by_count.range(self.largest_passed() + 1..).next().map(|(&clients, tries)| (clients, &tries[..]))
    }

    fn ceiling(&self) -> u32 {
        self.settings.max_clients.min(if self.backend.protocol().is_enet() { ENET_PEERS } else { u32::MAX })
    }

    pub fn rounds_taken(&self) -> usize {
        self.by_count.values().map(Vec::len).sum::<usize>() + self.confirmations.len()
    }

    pub fn next_round(&self) -> Option<RoundId> {
        let (clients, repetition) =
            self.next_short_round().or_else(|| Some((self.count_to_confirm()?, RoundId::CONFIRMATION)))?;
        Some(RoundId { backend: self.backend, clients, repetition })
    }

    /// Its count and its repetition.
    fn next_short_round(&self) -> Option<(u32, u32)> {
        let passed = self.largest_passed();
        let Some((failed, tries)) = self.bound() else {
            let doubled = (passed * 2).clamp(1, self.ceiling());
            return (doubled > passed).then_some((doubled, 1));
        };
        let allowed = TRIES.min(self.settings.repetitions);
        let is_hopeless = |round: &&RoundResult| {
            round.figure(Measure::TickRate).is_some_and(|rate| rate < HOPELESS_TICK_RATE)
        };
        if tries.len() < allowed as usize && !tries.iter().any(is_hopeless) {
            let untried = |&repetition: &u32| tries.iter().all(|round| round.id.repetition != repetition);
            return (1..).find(untried).map(|repetition| (failed, repetition));
        }
        (failed - passed > (passed / RESOLUTION).max(1)).then(|| (passed.midpoint(failed), 1))
    }

    /// Long rounds take time, so each failure lowers the count further: by a tenth, then two tenths, up to a half.
    fn count_to_confirm(&self) -> Option<u32> {
        if self.settings.confirm_s.is_none() || self.largest_confirmed().is_some() {
            return None;
        }
        let tenths = self.confirmations.len().min(5) as u32;
        let lowest_failed = self.confirmations.keys().next();
        let clients = lowest_failed.map_or(self.largest_passed(), |failed| failed * (10 - tenths) / 10);
        (clients > 0).then_some(clients)
    }

    pub fn awaits_confirmation(&self) -> bool {
        self.settings.confirm_s.is_some() && self.next_round().is_some()
    }

    /// A guess at the short rounds still to come, for the time left.
    pub fn rounds_left(&self) -> usize {
        let passed = self.largest_passed().max(1);
        match (self.next_short_round(), self.bound()) {
            (None, _) => 0,
            (Some(_), None) => 8,
            (Some(_), Some((failed, _))) => {
                let halvings = ((failed - passed) * RESOLUTION / passed).max(1).ilog2() as usize;
                (halvings * 3 / 2).max(1)
            }
        }
    }

    pub fn capacity(&self) -> Capacity {
        let clients = match self.settings.confirm_s {
            Some(_) => self.largest_confirmed().unwrap_or(0),
            None => self.largest_passed(),
        };
        let unconfirmed = self.confirmations.range(clients + 1..).next();
        let unconfirmed = unconfirmed.map(|(&failed, round)| (failed, std::slice::from_ref(round)));
        let (at_least, limit) = match unconfirmed.or(self.bound()) {
            _ if self.next_round().is_some() => (true, "the search is unfinished".into()),
            Some((failed, tries)) => {
                let (at_least, cause) = self.cause(tries);
                (at_least, format!("at {}: {cause}", words::clients(failed)))
            }
            None if clients >= self.settings.max_clients => {
                (true, "the search stopped at --max-clients".into())
            }
            None => (false, "ENet can address no more".into()),
        };
        Capacity { backend: self.backend, clients, at_least, limit }
    }

    /// Whether these tries failed by no fault of the server's, such as a dropped connection, and why they did.
    fn cause(&self, tries: &[&RoundResult]) -> (bool, String) {
        match tries.iter().find(|round| round.failure.is_none() && !round.generator_saturated) {
            Some(round) => (false, shortfall(self.settings, round).unwrap_or_default()),
            None if tries.iter().any(|round| round.generator_saturated) => {
                (true, "the generator saturated".into())
            }
            None => (true, "the round failed".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Plan;

    /// Runs a whole search against a model of a server.
    fn search(model: impl FnMut(RoundResult) -> RoundResult) -> Capacity {
        search_with(&Plan::Capacity.settings(), Backend::Select, model)
    }

    fn search_with(
        settings: &Settings,
        backend: Backend,
        mut model: impl FnMut(RoundResult) -> RoundResult,
    ) -> Capacity {
        let mut rounds = vec![model(RoundResult::healthy(backend, 1000, 1))];
        while let Some(id) = Search::new(settings, backend, &rounds).next_round() {
            assert!(rounds.iter().all(|round| round.id != id), "{id:?} ran twice");
            rounds.push(model(RoundResult::healthy(id.backend, id.clients, id.repetition)));
        }
        Search::new(settings, backend, &rounds).capacity()
    }

    fn starved_above(limit: u32, round: RoundResult) -> RoundResult {
        if round.id.clients > limit { round.with(Measure::TickRate, 17.0) } else { round }
    }

    #[test]
    fn the_search_ends_just_under_the_true_limit() {
        for limit in [0, 1, 7, 999, 1000, 1234, 7777, 49_000] {
            let found = search(|round| starved_above(limit, round));
            assert!((limit - limit / RESOLUTION..=limit).contains(&found.clients), "{found:?} for {limit}");
            assert!(!found.at_least && found.limit.contains("17.0 TICKs/s"), "{found:?}");
        }
    }

    #[test]
    fn one_noisy_round_does_not_end_the_climb() {
        let noisy = |round: &RoundResult| round.id.clients == 2000 && round.id.repetition == 1;
        assert_eq!(search(|round| starved_above(if noisy(&round) { 0 } else { 8000 }, round)).clients, 8000);
    }

    #[test]
    fn a_saturated_generator_or_the_ceiling_gives_at_least() {
        let found = search(|round| RoundResult {
            generator_saturated: round.id.clients > 4000,
            ..starved_above(4000, round)
        });
        assert_eq!((found.clients, found.at_least), (4000, true));
        let found = search(|round| round);
        assert_eq!((found.clients, found.at_least), (50_000, true));
    }

    #[test]
    fn a_count_that_holds_only_for_a_short_round_is_stepped_down_from() {
        let found = search(|round| {
            let loss = if round.id.is_confirmation() && round.id.clients > 3000 { 0.2 } else { 0.0 };
            starved_above(4000, round.with(Measure::Loss, loss))
        });
        assert_eq!((found.clients, found.at_least), (2880, false));
        assert_eq!(found.limit, "at 3,600 clients: 0.20% of TICKs were lost");
        let never =
            search(|round| if round.id.is_confirmation() { round.with(Measure::Loss, 1.0) } else { round });
        assert_eq!(never.clients, 0);
    }

    #[test]
    fn a_count_is_not_confirmed_by_a_generator_that_fell_behind() {
        let found = search(|round| RoundResult {
            generator_saturated: round.id.is_confirmation() && round.id.clients > 3900,
            ..starved_above(4000, round)
        });
        assert_eq!((found.clients, found.at_least), (3600, true));
    }

    #[test]
    fn enet_stops_at_the_most_peers_that_it_can_address() {
        let found = search_with(&Plan::Capacity.settings(), Backend::Enet, |round| round);
        assert_eq!((found.clients, found.at_least), (ENET_PEERS, false));
    }

    #[test]
    fn a_stored_search_without_confirmations_keeps_its_own_criteria() {
        let stored = Settings { confirm_s: None, ..Plan::Capacity.settings() };
        let found = search_with(&stored, Backend::Select, |round| {
            assert!(!round.id.is_confirmation());
            starved_above(4000, RoundResult { generator_saturated: true, ..round.with(Measure::Loss, 7.0) })
        });
        assert_eq!(found.clients, 4000);
    }

    #[test]
    fn a_round_that_failed_shows_no_limit_of_the_servers() {
        let found =
            search(|round| RoundResult { failure: (round.id.clients > 4000).then(String::new), ..round });
        assert_eq!((found.clients, found.at_least), (4000, true));
        assert!(found.limit.ends_with("the round failed"), "{found:?}");
    }
}
