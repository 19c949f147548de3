//! The states that the server has sent, kept for as long as other players may be drawn between them.

use std::collections::VecDeque;

use super::interpolation::interpolate;
use crate::world::revision::Revision;
use crate::world::{Game, Object, ObjectId, Settings, Step, World};

/// Oldest first: one for each tick that arrived in state mode, and for each final step in action mode.
pub struct InterpolationBuffer<G: Game> {
    worlds: VecDeque<World<G>>,
    /// No time before this will be asked for. It is in steps.
    horizon: f64,
}

impl<G: Game> InterpolationBuffer<G> {
    pub fn new() -> Self {
        Self { worlds: VecDeque::new(), horizon: 0.0 }
    }

    pub fn forget_before(&mut self, horizon: f64) {
        self.horizon = horizon;
        while self.worlds.get(1).is_some_and(|next| next.step_number() as f64 <= horizon) {
            self.worlds.pop_front();
        }
    }

    /// Keeps a copy, unless `next`, the step of the state that will follow it, is too old as well.
    pub fn record(&mut self, world: &World<G>, next: Step) {
        if next as f64 > self.horizon {
            let longest = 2 * world.settings().steps_in(super::view_delay::LONGEST);
            let kept = world.step_number().saturating_sub(longest)..world.step_number();
            self.worlds.retain(|earlier| kept.contains(&earlier.step_number()));
            self.worlds.push_back(world.clone());
        }
    }

    /// Takes in news that has come late, in place of what was extrapolated for want of it.
    pub fn amend(&mut self, revision: &mut Revision<G>, settings: &Settings) {
        for world in &mut self.worlds {
            let step = world.step_number();
            let outdated = world.get_mut(revision.id()).filter(|object| object.reported < revision.step);
            if let Some(object) = outdated.filter(|_| revision.step <= step) {
                *object = revision.at(step, settings).clone();
            }
        }
    }

    /// The objects at a time in steps, in id order. Before the oldest state they stand still, and from the
    /// newest on there is no answer.
    pub fn at(&self, time: f64) -> Option<Vec<Object<G>>> {
        let index = self.worlds.partition_point(|world| world.step_number() as f64 <= time);
        let to = self.worlds.get(index)?;
        let Some(from) = self.worlds.get(index.wrapping_sub(1)) else { return Some(to.objects.clone()) };
        let seconds_since = |world: &World<G>| (time - world.step_number() as f64) * world.step_seconds();
        let (elapsed, length) = (seconds_since(from), seconds_since(from) - seconds_since(to));

        let is_newborn = |object: &Object<G>| object.born > from.step_number() && object.born as f64 <= time;
        let older = from.objects().filter_map(|object| match to.get(object.id) {
            Some(later) if is_newborn(later) => None,
            Some(later) => Some(interpolate(object, later, elapsed, length, to.settings())),
            None => Some(object.moved_on(elapsed)),
        });
        let newborn = to.objects().filter(|it| is_newborn(it)).map(|it| it.moved_on(seconds_since(to)));
        let mut objects = Vec::from_iter(older.chain(newborn));
        objects.sort_by_key(Object::id);
        Some(objects)
    }

    /// Whether an object is at rest in all the states that have it.
    pub fn is_always_still(&self, id: ObjectId) -> bool {
        self.worlds.iter().filter_map(|world| world.get(id)).all(Object::is_still)
    }
}
