//! State mode on a client: the revisions that it holds, and the partial world that they make.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::controls::Controls;
use super::interpolation_buffer::InterpolationBuffer;
use crate::world::input::Act;
use crate::world::revision::{KEPT, Revision};
use crate::world::timeline::Timeline;
use crate::world::wire::MOST_HELD;
use crate::world::wire::bits::Reader;
use crate::world::wire::update::{Entry, Header, read_entry};
use crate::world::{Game, MemberId, ObjectId, Settings, Step, World};

pub struct StateReceiver<G: Game> {
    /// The latest datagram's.
    pub header: Header,
    pub has_news: bool,
    pub event_messages: u64,
    /// The latest tick as the server told it, if `world` put predictions in its place.
    pub overridden: Option<Box<World<G>>>,
    /// The step through which every final event has arrived.
    settled: Step,
    /// Oldest first.
    slots: BTreeMap<u64, VecDeque<Revision<G>>>,
    /// The slots whose latest news was of an earlier tick than the one that brought it.
    late: BTreeSet<u64>,
    /// Updates carry no actions, so these are the player's own last ones, each with its object's `born`.
    held: BTreeMap<ObjectId, (Step, Act<G::Action>)>,
    /// The last tick by which the server had all of this client's acts.
    caught_up: Step,
    /// The step of the oldest act that the server lacked at the latest tick.
    unjudged: Option<Step>,
    /// The same for earlier ticks, each with the tick that followed it. Their events may yet come.
    overdue: VecDeque<(Step, Step)>,
}

impl<G: Game> StateReceiver<G> {
    pub fn new() -> Self {
        Self {
            header: Header::default(),
            has_news: false,
            event_messages: 0,
            overridden: None,
            settled: 0,
            slots: BTreeMap::new(),
            late: BTreeSet::new(),
            held: BTreeMap::new(),
            caught_up: 0,
            unjudged: None,
            overdue: VecDeque::new(),
        }
    }

    pub fn receive(&mut self, bytes: &[u8], settings: &Settings, wants_entries: bool) -> Option<()> {
        let (mut bits, mut next_slot) = (Reader::new(bytes), 0u64);
        let entries;
        (self.header, entries) = Header::read(&mut bits)?;
        self.has_news = wants_entries;
        for _ in 0..if wants_entries { entries } else { 0 } {
            let slot = next_slot.checked_add(bits.small(0)?)?;
            next_slot = slot.checked_add(1)?;
            let held = self.slots.entry(slot).or_default();
            match read_entry(&mut bits, self.header.step, held, settings)? {
                Entry::Gone => {
                    self.slots.remove(&slot);
                    self.late.remove(&slot);
                }
                Entry::Revised { revision, baseline } => {
                    if revision.step < self.header.step {
                        self.late.insert(slot);
                    }
                    // The server never goes back to an earlier baseline.
                    held.retain(|old| old.step != revision.step && Some(old.step) >= baseline);
                    held.drain(..held.len().saturating_sub(KEPT - 1));
                    held.push_back(revision);
                }
            }
        }
        (self.slots.len() <= MOST_HELD).then_some(())
    }

    /// Early events up to this step can be cancelled. It allows for the server's having had them a little later.
    pub fn settled(&mut self, settings: &Settings) -> Step {
        if self.event_messages >= self.header.event_messages {
            let slack = settings.window_steps() + settings.steps_in(2 * settings.tick_period());
            let overdue = self.overdue.iter().map(|&(at, _)| at).chain(self.unjudged);
            self.settled = overdue
                .map(|at| at.saturating_sub(1))
                .fold(self.header.step.saturating_sub(slack), Step::min);
        }
        self.settled
    }

    /// The world at the latest tick, which `buffer` is given too. It takes in the predicted acts up to then.
    pub fn world(
        &mut self,
        member: MemberId,
        settings: &Arc<Settings>,
        controls: &mut Controls<G::Action>,
        predicted: Option<&Timeline<G>>,
        buffer: &mut InterpolationBuffer<G>,
    ) -> World<G> {
        let Header { step, acts, .. } = self.header;
        let latest = self.slots.values_mut().filter_map(VecDeque::back_mut);
        let objects = latest.map(|revision| revision.at(step, settings).clone()).collect();
        let mut world = World::partial(settings.clone(), step, objects);
        for slot in std::mem::take(&mut self.late) {
            if let Some(revision) = self.slots.get_mut(&slot).and_then(VecDeque::back_mut) {
                buffer.amend(revision, settings);
            }
        }
        buffer.record(&world, Step::MAX);
        if settings.lag_compensation {
            // So a shot is predicted against the positions that were drawn.
            world.restore_position_history(|step| buffer.at(step as f64));
        }

        let unjudged =
            controls.predicted_acts.iter().filter(|&&(number, (at, _))| number >= acts && at <= step);
        let before = std::mem::replace(&mut self.unjudged, unjudged.map(|&(_, (at, _))| at).min());
        self.overdue.retain(|&(_, tick)| step.abs_diff(tick) < settings.steps_in(2 * settings.tick_period()));
        self.overdue.extend(before.map(|at| (at, step)));

        // An act of ours was late, so this tick lacks its effect, and the server is about to roll back for it.
        // Until it has, our own objects stay as predicted, or they would snap back and then forward again.
        self.overridden = None;
        if self.unjudged.is_none() {
            self.caught_up = step;
        } else if step.saturating_sub(self.caught_up) <= settings.window_steps()
            && let Some(predicted) =
                predicted.map(|all| all.nearest(step)).filter(|it| it.step_number() == step)
        {
            self.overridden = Some(Box::new(world.clone()));
            let own = predicted.objects().filter(|object| object.owner == Some(member));
            own.for_each(|object| world.insert(object.clone()));
        }

        if std::mem::take(&mut controls.is_in_doubt) {
            self.held.clear();
        }
        for &(_, (at, act)) in controls.predicted_acts.iter().filter(|(_, (at, _))| *at <= step) {
            let object = world.get(act.object).filter(|object| object.born <= at);
            self.held.extend(object.map(|object| (act.object, (object.born, act))));
        }
        controls.predicted_acts.retain(|&(number, (at, _))| at > step || number >= acts);
        self.held.retain(|&id, (born, act)| {
            let object = world.get_mut(id).filter(|it| it.born == *born && it.owner == Some(member));
            object.map(|object| (object.actions, object.lag) = (Some(act.actions), act.lag)).is_some()
        });
        world
    }
}
