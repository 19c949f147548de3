//! A player's own actions: stamped, repeated until acknowledged, and predicted until the server has judged them.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use crate::link::{ClientEnd, Delivery, Fate, Receipt};
use crate::world::input::Act;
use crate::world::wire::inputs::{MOST_ACTS, Stamped, write_acts};
use crate::world::wire::{ActOutcome, STREAM};
use crate::world::{Action, Actions, MemberId, ObjectId, Refusal, Step};

/// With this many unacknowledged, changes wait, and only the latest goes. Analog ones wait as soon as a message
/// is full, since a queue of them would only delay what follows.
const MOST_UNACKNOWLEDGED: usize = 256;

/// What the player has set for one object.
struct ObjectControls<A> {
    actions: Actions<A>,
    /// The digital actions that have gone down since the last step.
    tapped: u32,
    /// Those that were down in the last step.
    was_held: u32,
    /// The time, in steps, that others were drawn at when the player last pressed or aimed.
    aimed_at: Option<f64>,
    /// The last act for it, with its number.
    stamped: Option<(u64, Actions<A>)>,
}

impl<A> ObjectControls<A> {
    fn new(actions: Actions<A>) -> Self {
        Self { actions, tapped: 0, was_held: 0, aimed_at: None, stamped: None }
    }
}

pub struct Controls<A> {
    by_object: BTreeMap<ObjectId, ObjectControls<A>>,
    /// The last of them has the number `made - 1`.
    unacknowledged: VecDeque<Stamped<A>>,
    made: u64,
    /// Each message under way, and how many acts it would acknowledge.
    in_flight: VecDeque<(Receipt, u64)>,
    last_sent: Option<Instant>,
    /// The acts that prediction needs, each with its number.
    pub predicted_acts: Vec<(u64, Stamped<A>)>,
    /// Set when the server's controls may no longer be those that were last stamped.
    pub is_in_doubt: bool,
}

impl<A: Action> Controls<A> {
    pub fn new() -> Self {
        Self {
            by_object: BTreeMap::new(),
            unacknowledged: VecDeque::new(),
            made: 0,
            in_flight: VecDeque::new(),
            last_sent: None,
            predicted_acts: Vec::new(),
            is_in_doubt: false,
        }
    }

    pub fn set(
        &mut self,
        object: ObjectId,
        action: A,
        value: f64,
        view_time: Option<f64>,
    ) -> Result<(), Refusal> {
        let controls =
            self.by_object.entry(object).or_insert_with(|| ObjectControls::new(Actions::default()));
        let before = controls.actions;
        controls.actions.set(action, value)?;
        let pressed = controls.actions.held & !before.held;
        controls.tapped |= pressed;
        if pressed != 0 || controls.actions.analog != before.analog {
            controls.aimed_at = view_time;
        }
        Ok(())
    }

    /// Makes an act for each object that `needs` its wanted controls, given those that were last stamped.
    /// When `allows` runs out the rest wait, and go first the next time. `lag` is given the time that was aimed at.
    pub fn stamp(
        &mut self,
        author: MemberId,
        step: Step,
        lag: impl Fn(Option<f64>) -> u16,
        needs: impl Fn(ObjectId, Actions<A>, Option<Actions<A>>) -> bool,
        mut allows: impl FnMut() -> bool,
    ) {
        let mut by_object = Vec::from_iter(&mut self.by_object);
        by_object.sort_by_key(|(_, controls)| controls.stamped.map(|(number, _)| number));
        for (&object, controls) in by_object {
            // What is pressed anew while still down comes up for a step first, or the two would be one press.
            let (mut actions, again) = (controls.actions, controls.tapped & controls.was_held);
            actions.held = (actions.held | controls.tapped) & !again;
            if needs(object, actions, controls.stamped.map(|(_, actions)| actions)) {
                let is_analog = controls.stamped.is_some_and(|(_, last)| last.held == actions.held);
                let most = if is_analog { MOST_ACTS } else { MOST_UNACKNOWLEDGED };
                if self.unacknowledged.len() >= most || !allows() {
                    continue;
                }
                let act = (step, Act { object, author: Some(author), actions, lag: lag(controls.aimed_at) });
                self.unacknowledged.push_back(act);
                self.predicted_acts.push((self.made, act));
                (controls.stamped, self.last_sent) = (Some((self.made, actions)), None);
                self.made += 1;
            }
            (controls.tapped, controls.was_held) = (again, actions.held);
            controls.aimed_at = controls.aimed_at.filter(|_| again != 0);
        }
    }

    /// Forgets the controls of objects that are another's, or that were acted for and have gone.
    pub fn forget(&mut self, is_anothers: impl Fn(ObjectId) -> bool, is_gone: impl Fn(ObjectId) -> bool) {
        self.by_object.retain(|&object, controls| {
            !is_anothers(object) && (controls.stamped.is_none() || !is_gone(object))
        });
    }

    /// Sends all that is unacknowledged, if some of it is new or `interval` has passed.
    pub fn flush(&mut self, now: Instant, link: &mut ClientEnd, interval: Duration) {
        if self.unacknowledged.is_empty() || self.last_sent.is_some_and(|last| now < last + interval) {
            return;
        }
        let (first, count) = (self.acknowledged(), self.unacknowledged.len().min(MOST_ACTS));
        let message = write_acts(first, &self.unacknowledged.make_contiguous()[..count]);
        if let Ok(receipt) = link.send_with_receipt(STREAM, Delivery::Unreliable, &message) {
            self.in_flight.push_back((receipt, first + count as u64));
        }
        self.last_sent = Some(now);
    }

    pub fn settle(&mut self, receipt: Receipt, fate: Fate) {
        let index = self.in_flight.binary_search_by_key(&receipt, |&(receipt, _)| receipt);
        let message = index.ok().and_then(|index| self.in_flight.remove(index));
        if let Some((_, through)) = message.filter(|_| fate == Fate::Acknowledged) {
            self.unacknowledged.drain(..through.saturating_sub(self.acknowledged()) as usize);
        }
    }

    pub fn accept(&mut self, number: u64, outcome: ActOutcome) {
        match outcome {
            ActOutcome::Moved { to, .. } => {
                if let Some((_, (step, _))) = self.predicted_acts.iter_mut().find(|(it, _)| *it == number) {
                    *step = to;
                }
            }
            ActOutcome::Refused(_) => {
                self.predicted_acts.retain(|&(it, _)| it != number);
                self.is_in_doubt = true;
            }
        }
    }

    /// The server has put to rest what the first `through` acts set, so all that is still held must go again.
    pub fn note_release(&mut self, through: u64) {
        self.predicted_acts.retain(|&(number, _)| number >= through);
        self.by_object.values_mut().for_each(|controls| controls.stamped = None);
        self.is_in_doubt = true;
    }

    /// Forgets the keys that were pressed and let go while no step could be taken.
    pub fn forget_taps(&mut self) {
        self.by_object.values_mut().for_each(|controls| controls.tapped = 0);
    }

    /// For a new connection, whose acts are numbered from 0. Only what the player holds is kept.
    pub fn start_afresh(&mut self) {
        let held =
            self.by_object.iter().map(|(&object, controls)| (object, ObjectControls::new(controls.actions)));
        *self = Self { by_object: held.collect(), ..Self::new() };
    }

    /// Moves predicted acts past a final step as the server will: in order, and to successive steps, though analog
    /// changes share one beyond the window.
    pub fn postpone_past(&mut self, final_step: Step, window: Step) {
        let mut latest = BTreeMap::new();
        for (_, (step, act)) in &mut self.predicted_acts {
            let (previous, held) = latest.entry(act.object).or_insert((final_step, act.actions.held));
            let may_share = *held == act.actions.held && *previous > final_step + window;
            *step = previous.saturating_add(Step::from(!may_share)).max(*step);
            (*previous, *held) = (*step, act.actions.held);
        }
    }

    pub fn predicted(&self) -> Vec<Stamped<A>> {
        self.predicted_acts.iter().map(|&(_, act)| act).collect()
    }

    fn acknowledged(&self) -> u64 {
        self.made - self.unacknowledged.len() as u64
    }
}
