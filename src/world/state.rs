//! A world at one step.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;

use glam::DVec3;
use serde::de::DeserializeOwned;

use super::input::{Act, Input};
use super::random::mix;
use super::wire::{LAST_STEP, decode, put, take};
use super::{Components, Fault, Game, Level, MemberId, Object, ObjectId, Random, Settings, Step};

/// Each step of the window keeps its events, so rules that run away must end in an error before they use up memory.
const MOST_EVENTS_IN_STEP: usize = 100_000;

/// Who is told of an event.
#[derive(Clone, Copy)]
pub(super) enum Audience {
    All,
    Near(DVec3),
    Only(MemberId),
    /// The server's code alone, since it was for an earlier holder of an id.
    Server,
}

type Positions = Arc<[(ObjectId, DVec3)]>;

/// Everything that the rules can see and change.
pub struct World<G: Game> {
    settings: Arc<Settings>,
    step: Step,
    random: Random,
    is_partial: bool,
    /// Every object's position in each step of the window, for lag compensation. The newest is first.
    position_history: VecDeque<Positions>,
    /// What `admit` passed on, during its player's `join`.
    admitted: Option<Arc<[u8]>>,
    /// In id order.
    pub(super) objects: Vec<Object<G>>,
    /// Those of the latest step.
    pub(super) events: Vec<(Audience, G::Event)>,
    /// The players' acts of the latest step that were for objects not their own.
    pub(super) ignored: Vec<(MemberId, ObjectId)>,
    pub(super) fault: Option<Fault>,
}

impl<G: Game> World<G> {
    pub(super) fn new(settings: Arc<Settings>, seed: u64) -> Self {
        Self {
            settings,
            step: 0,
            random: Random::new(seed),
            is_partial: false,
            position_history: VecDeque::new(),
            admitted: None,
            objects: Vec::new(),
            events: Vec::new(),
            ignored: Vec::new(),
            fault: None,
        }
    }

    pub(super) fn partial(settings: Arc<Settings>, step: Step, mut objects: Vec<Object<G>>) -> Self {
        objects.sort_by_cached_key(|object| (object.id, std::cmp::Reverse(object.born)));
        objects.dedup_by_key(|object| object.id);
        Self { step, is_partial: true, objects, ..Self::new(settings, step) }
    }

    /// The step under way, or else the last one taken.
    pub fn step_number(&self) -> Step {
        self.step
    }

    /// The length of a step.
    pub fn step_seconds(&self) -> f64 {
        self.settings.step_seconds()
    }

    /// The game's settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The room's [`Settings::level`], if it has one. For several kinds of level, use an enum.
    ///
    /// # Panics
    ///
    /// If `T` is not the type that it was made from, as [`Level::get`] does.
    #[track_caller]
    pub fn level<T: DeserializeOwned + Send + Sync + 'static>(&self) -> Option<&T> {
        self.settings.level.as_ref()?.get()
    }

    /// In [`Game::join`], what [`Game::admit`] gave to [`Host::pass_to_join`](super::Host::pass_to_join) for this
    /// player. Ask for the type that it gave.
    pub fn admitted<T: DeserializeOwned>(&self) -> Option<T> {
        decode(self.admitted.as_ref()?)
    }

    /// Whether this is a client's prediction in state mode, with objects missing, values quantised, and other
    /// random numbers than the server's.
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// The only source of chance that the rules may use.
    pub fn random(&mut self) -> &mut Random {
        &mut self.random
    }

    /// In id order.
    pub fn objects(&self) -> std::slice::Iter<'_, Object<G>> {
        self.objects.iter()
    }

    /// In id order.
    pub fn objects_mut(&mut self) -> std::slice::IterMut<'_, Object<G>> {
        self.objects.iter_mut()
    }

    /// One object, if it exists.
    pub fn get(&self, id: ObjectId) -> Option<&Object<G>> {
        self.index_of(id).ok().map(|index| &self.objects[index])
    }

    /// One object, if it exists.
    pub fn get_mut(&mut self, id: ObjectId) -> Option<&mut Object<G>> {
        self.index_of(id).ok().map(|index| &mut self.objects[index])
    }

    /// Adds an object, in place of any that has this id.
    pub fn spawn(&mut self, id: ObjectId, owner: Option<MemberId>, components: G::Components) {
        self.insert(Object::new(id, self.step, owner, components));
    }

    /// As [`spawn`](Self::spawn) for each in turn, but quicker in a large world.
    pub fn spawn_all(
        &mut self,
        objects: impl IntoIterator<Item = (ObjectId, Option<MemberId>, G::Components)>,
    ) {
        let mut new = BTreeMap::new();
        for (id, owner, components) in objects {
            let object = Object::new(id, self.step, owner, components);
            match self.index_of(id) {
                Ok(index) => self.objects[index] = object,
                Err(index) => _ = new.insert(id, (index, object)),
            }
        }
        let (indices, new): (Vec<_>, Vec<_>) = new.into_values().unzip();
        self.objects.extend(new);
        // A merge from the back: the block of new objects is rotated down to where its last one belongs, and leaves
        // that one there. So each old object moves once.
        let mut end = self.objects.len();
        for (earlier, &index) in indices.iter().enumerate().rev() {
            self.objects[index..end].rotate_right(earlier + 1);
            end = index + earlier;
        }
    }

    /// Takes an object out, if it exists.
    pub fn remove(&mut self, id: ObjectId) -> Option<Object<G>> {
        self.index_of(id).ok().map(|index| self.objects.remove(index))
    }

    /// Removes the objects that do not pass.
    pub fn retain(&mut self, keep: impl FnMut(&Object<G>) -> bool) {
        self.objects.retain(keep);
    }

    /// Reports an event to the server's code and to every client.
    pub fn emit(&mut self, event: G::Event) {
        self.emit_for(Audience::All, event);
    }

    /// As [`emit`](Self::emit), but in state mode only clients that can see this point are told.
    pub fn emit_near(&mut self, point: DVec3, event: G::Event) {
        self.emit_for(Audience::Near(point), event);
    }

    /// As [`emit`](Self::emit), but only this client is told.
    pub fn emit_to(&mut self, player: MemberId, event: G::Event) {
        self.emit_for(Audience::Only(player), event);
    }

    fn emit_for(&mut self, audience: Audience, event: G::Event) {
        if self.events.len() < MOST_EVENTS_IN_STEP {
            self.events.push((audience, event));
        } else {
            self.fault.get_or_insert(Fault::TooManyEvents { step: self.step });
        }
    }

    /// Where `shooter`'s owner saw `target` when it last acted, to the nearest step and at most a window
    /// ago. Without [`Settings::lag_compensation`], that is where it is now. So it is for the player's own objects,
    /// which it sees without delay.
    pub fn seen_by(&self, shooter: ObjectId, target: ObjectId) -> Option<DVec3> {
        let (shooter, target_now) = (self.get(shooter)?, self.get(target));
        let is_own = shooter.owner.is_some() && target_now.is_some_and(|it| it.owner == shooter.owner);
        let lag = usize::from(shooter.lag).min(self.position_history.len());
        if lag == 0 || is_own {
            return target_now?.position();
        }
        let then = &self.position_history[lag - 1];
        then.binary_search_by_key(&target, |&(id, _)| id).ok().map(|index| then[index].1)
    }

    /// A digest of every bit of it. It finds accidents, not forgeries.
    pub fn checksum(&self) -> u64 {
        let mut bytes = Vec::new();
        self.save(&mut bytes);
        let length = bytes.len();
        bytes.resize(length.next_multiple_of(8), 0);
        bytes.as_chunks().0.iter().fold(length as u64, |sum, word| mix(sum ^ u64::from_le_bytes(*word)))
    }

    /// The seconds from this world to a time in steps. More than a step away, everything stands still.
    pub(super) fn seconds_until(&self, time: f64) -> f64 {
        (time - self.step as f64).clamp(-1.0, 1.0) * self.step_seconds()
    }

    /// The objects at a time within the step that led here.
    pub(super) fn objects_at(&self, time: f64) -> impl Iterator<Item = Object<G>> {
        self.objects().map(move |object| object.moved_on(self.seconds_until(time)))
    }

    pub(super) fn has_unreadable_level(&self) -> bool {
        self.settings.level.as_ref().is_some_and(Level::is_unreadable)
    }

    /// Gives a partial world the earlier positions that `seen_by` needs, from the objects at each earlier step.
    pub(super) fn restore_position_history(&mut self, objects_at: impl Fn(Step) -> Option<Vec<Object<G>>>) {
        let steps = (0..self.step).rev().take(self.settings.window_steps() as usize);
        self.position_history = steps.map_while(objects_at).map(|objects| positions(&objects)).collect();
    }

    fn index_of(&self, id: ObjectId) -> Result<usize, usize> {
        self.objects.binary_search_by_key(&id, |object| object.id)
    }

    pub(super) fn insert(&mut self, object: Object<G>) {
        match self.index_of(object.id) {
            Ok(index) => self.objects[index] = object,
            Err(index) => self.objects.insert(index, object),
        }
    }

    pub(super) fn advance<'a>(
        &mut self,
        inputs: &[Input<G>],
        predicted_acts: impl Iterator<Item = &'a Act<G::Action>>,
    ) {
        let before = self.settings.lag_compensation.then(|| positions(&self.objects));
        self.step += 1;
        self.events.clear();
        self.ignored.clear();
        for input in inputs {
            match input {
                Input::Join(player, admitted) => self.join(*player, admitted.clone()),
                Input::Leave(player) => G::leave(self, *player),
                Input::Command(command) => G::command(self, command),
                Input::Act(act) => self.apply(act),
            }
        }
        predicted_acts.for_each(|act| self.apply(act));
        G::step(self);
        self.integrate();
        if let Some(before) = before {
            self.position_history.push_front(before);
            self.position_history.truncate(self.settings.window_steps() as usize);
        }
    }

    fn join(&mut self, player: MemberId, admitted: Option<Arc<[u8]>>) {
        for (audience, _) in &mut self.events {
            if matches!(audience, Audience::Only(only) if *only == player) {
                *audience = Audience::Server;
            }
        }
        self.admitted = admitted;
        G::join(self, player);
        self.admitted = None;
    }

    fn apply(&mut self, act: &Act<G::Action>) {
        let obeys = |object: &&mut Object<G>| act.author.is_none() || act.author == object.owner;
        let Some(object) = self.get_mut(act.object).filter(obeys) else {
            return self.ignored.extend(act.author.map(|author| (author, act.object)));
        };
        let (old, mut new) = (object.actions.unwrap_or_default(), act.actions);
        new.pressed = old.pressed | new.held & !old.held;
        (object.actions, object.lag) = (Some(new), act.lag);
        object.is_steered_by_player = act.author.is_some();
    }

    fn integrate(&mut self) {
        let (step, seconds, bounds) = (self.step, self.step_seconds(), self.settings.bounds);
        for object in &mut self.objects {
            object.components.integrate(seconds);
            if let Some(actions) = &mut object.actions {
                actions.pressed = 0;
            }
            if !object.components.is_finite() {
                self.fault.get_or_insert(Fault::NotFinite { step, object: object.id });
            } else if let Some(position) = object.position().filter(|at| at.abs().max_element() > bounds) {
                self.fault.get_or_insert(Fault::OutOfBounds { step, object: object.id, position });
            }
        }
    }

    pub(super) fn save(&self, out: &mut Vec<u8>) {
        let position_history: Vec<&[_]> =
            self.position_history.iter().map(|positions| &**positions).collect();
        put(out, &(self.step, &self.random, position_history, self.objects.len() as u64));
        self.objects.iter().for_each(|object| object.save(out));
    }

    pub(super) fn load(settings: Arc<Settings>, bytes: &mut &[u8]) -> Option<Self> {
        let (step, random, position_history, count): (_, _, Vec<Vec<_>>, u64) = take(bytes)?;
        let objects: Vec<_> = (0..count).map(|_| Object::load(bytes)).collect::<Option<_>>()?;
        let position_history: VecDeque<_> = position_history.into_iter().map(Positions::from).collect();
        let is_in_order = objects.is_sorted_by(|a, b| a.id < b.id)
            && position_history.iter().all(|positions| positions.is_sorted_by(|(a, _), (b, _)| a < b));
        (step <= LAST_STEP && is_in_order).then(|| Self {
            step,
            random,
            position_history,
            objects,
            ..Self::new(settings, 0)
        })
    }

    /// Becomes a copy of another of the same room, in the memory that it has.
    pub(super) fn copy(&mut self, other: &Self) {
        (self.step, self.is_partial) = (other.step, other.is_partial);
        self.random.clone_from(&other.random);
        self.position_history.clone_from(&other.position_history);
        self.objects.clone_from(&other.objects);
        self.events.clone_from(&other.events);
        self.ignored.clone_from(&other.ignored);
        self.fault.clone_from(&other.fault);
    }
}

fn positions<G: Game>(objects: &[Object<G>]) -> Positions {
    objects.iter().filter_map(|object| Some((object.id, object.position()?))).collect()
}

impl<G: Game> fmt::Debug for World<G> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("World")
            .field("step", &self.step)
            .field("objects", &self.objects)
            .finish_non_exhaustive()
    }
}

impl<G: Game> Clone for World<G> {
    fn clone(&self) -> Self {
        let mut world = Self::new(self.settings.clone(), 0);
        world.copy(self);
        world
    }
}
