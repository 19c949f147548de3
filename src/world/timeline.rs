//! The worlds from the last final step to the present, and the inputs that lead from each to the next.

use std::collections::{BTreeMap, VecDeque};

use super::input::{Act, Input};
use super::{Game, MemberId, Step, World};

/// The most spare worlds, which is more than a tick's steps at the usual rates.
const MOST_SPARES: usize = 16;

pub struct Timeline<G: Game> {
    /// One for each step, and never none. The first is final.
    worlds: VecDeque<World<G>>,
    /// Worlds whose memory the next steps can use. A client makes several final at once.
    spares: Vec<World<G>>,
    inputs: BTreeMap<Step, Vec<Input<G>>>,
    /// A client's own acts, which the server has yet to confirm.
    predicted_acts: Vec<(Step, Act<G::Action>)>,
    /// The first step that was taken with other inputs than it now has.
    stale_from: Option<Step>,
}

impl<G: Game> Timeline<G> {
    pub fn new(world: World<G>) -> Self {
        Self {
            worlds: [world].into(),
            spares: Vec::new(),
            inputs: BTreeMap::new(),
            predicted_acts: Vec::new(),
            stale_from: None,
        }
    }

    pub fn last_final(&self) -> &World<G> {
        &self.worlds[0]
    }

    pub fn present(&self) -> &World<G> {
        &self.worlds[self.worlds.len() - 1]
    }

    /// The world at a step, or at the nearest one that is kept.
    pub fn nearest(&self, step: Step) -> &World<G> {
        let index = step.saturating_sub(self.last_final().step_number()).min(self.worlds.len() as Step - 1);
        &self.worlds[index as usize]
    }

    pub fn provisional(&self) -> impl Iterator<Item = &World<G>> {
        self.worlds.iter().skip(1)
    }

    /// Those for steps that are not final.
    pub fn inputs(&self) -> impl Iterator<Item = (Step, &Input<G>)> {
        self.inputs.iter().flat_map(|(&step, inputs)| inputs.iter().map(move |input| (step, input)))
    }

    /// Whether this player has left in a step that is not final.
    pub fn is_leaving(&self, player: MemberId) -> bool {
        self.inputs().any(|(_, input)| matches!(input, Input::Leave(leaver) if *leaver == player))
    }

    /// Acts are kept in id order, so the order in which they arrived makes no difference.
    pub fn insert(&mut self, step: Step, input: Input<G>) {
        debug_assert!(step > self.last_final().step_number());
        if !input.act().is_some_and(|act| self.predicted_acts.contains(&(step, *act))) {
            self.mark_stale(step);
        }
        let order = |input: &Input<G>| input.act().map(|act| act.object);
        let inputs = self.inputs.entry(step).or_default();
        inputs.insert(inputs.partition_point(|other| order(other) <= order(&input)), input);
    }

    pub fn set_predicted_acts(&mut self, predicted_acts: Vec<(Step, Act<G::Action>)>) {
        let is_confirmed = |(step, act): &(Step, _)| {
            self.inputs.get(step).is_some_and(|inputs| inputs.iter().any(|input| input.act() == Some(act)))
        };
        let dropped =
            self.predicted_acts.iter().filter(|old| !predicted_acts.contains(old) && !is_confirmed(old));
        let added = predicted_acts.iter().filter(|new| !self.predicted_acts.contains(new));
        if let Some(first) = dropped.chain(added).map(|&(step, _)| step).min() {
            self.mark_stale(first);
        }
        self.predicted_acts = predicted_acts;
    }

    fn mark_stale(&mut self, step: Step) {
        let step = step.max(self.last_final().step_number() + 1);
        if step <= self.present().step_number() {
            self.stale_from = Some(self.stale_from.map_or(step, |earlier| earlier.min(step)));
        }
    }

    pub fn is_stale(&self) -> bool {
        self.stale_from.is_some()
    }

    /// Rolls back once for all the inputs that came late, and gives the number of steps that it took again.
    pub fn roll_back(&mut self) -> Step {
        let Some(first) = self.stale_from.take() else { return 0 };
        let start = (first - self.last_final().step_number()) as usize;
        let worlds = self.worlds.make_contiguous();
        for index in start..worlds.len() {
            let (earlier, later) = worlds.split_at_mut(index);
            follow(&mut later[0], &earlier[index - 1], &self.inputs, &self.predicted_acts);
        }
        (worlds.len() - start) as Step
    }

    pub fn step(&mut self) {
        debug_assert!(!self.is_stale());
        let mut next = self.spares.pop().unwrap_or_else(|| self.present().clone());
        follow(&mut next, self.present(), &self.inputs, &self.predicted_acts);
        self.worlds.push_back(next);
    }

    /// Forgets the provisional worlds after a step, and keeps their inputs.
    pub fn truncate(&mut self, step: Step) {
        debug_assert!(!self.is_stale());
        self.worlds.truncate(step.saturating_sub(self.last_final().step_number()) as usize + 1);
    }

    /// Makes one more step final, unless that would pass `limit` or the present. Gives it with its inputs.
    pub fn finalise(&mut self, limit: Step) -> Option<(&World<G>, Vec<Input<G>>)> {
        debug_assert!(!self.is_stale());
        if self.last_final().step_number() >= limit.min(self.present().step_number()) {
            return None;
        }
        self.spares.extend(self.worlds.pop_front().filter(|_| self.spares.len() < MOST_SPARES));
        let inputs = self.inputs.remove(&self.worlds[0].step_number()).unwrap_or_default();
        Some((self.last_final(), inputs))
    }

    /// Takes every provisional step again from another world, and gives the result.
    pub fn rerun(&self, mut world: World<G>) -> World<G> {
        while world.step_number() < self.present().step_number() {
            let inputs = self.inputs.get(&(world.step_number() + 1));
            world.advance(inputs.map_or(&[], Vec::as_slice), std::iter::empty());
        }
        world
    }

    #[cfg(test)]
    pub fn corrupt(&mut self, damage: impl Fn(&mut World<G>)) {
        self.worlds.iter_mut().for_each(damage);
    }
}

/// Makes `next` the world one step after `previous`.
fn follow<G: Game>(
    next: &mut World<G>,
    previous: &World<G>,
    inputs: &BTreeMap<Step, Vec<Input<G>>>,
    predicted_acts: &[(Step, Act<G::Action>)],
) {
    let step = previous.step_number() + 1;
    next.copy(previous);
    let predicted_acts = predicted_acts.iter().filter(|&&(at, _)| at == step).map(|(_, act)| act);
    next.advance(inputs.get(&step).map_or(&[], Vec::as_slice), predicted_acts);
}
