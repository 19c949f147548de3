//! One player on the server. Each of its acts is *judged*: taken at its own step, moved to another, or refused.

use std::time::{Duration, Instant};

use super::authority::Authority;
use super::client_view::ClientView;
use super::command_limit::CommandLimit;
use super::metric::Metric;
use super::upload::Upload;
use crate::link::Context;
use crate::world::action_limit::ActionLimit;
use crate::world::input::{Act, Input};
use crate::world::timeline::Timeline;
use crate::world::wire::inputs::Stamped;
use crate::world::wire::{ActOutcome, Down};
use crate::world::{Game, MemberId, ObjectId, Refusal, Settings, Step, World};

/// Past so many moved or refused acts in one tick, the rest are counted, but their author is not told.
const MOST_OUTCOMES: usize = 256;

/// After a stall, an act is brought back to within this of the present, beyond the margin.
const LEAD_AFTER_STALL: Duration = Duration::from_millis(100);

/// An act whose step is not yet final.
struct Taken {
    number: u64,
    step: Step,
    object: ObjectId,
    held: u32,
}

pub struct Seat {
    pub member: MemberId,
    /// Private events of earlier steps were for whoever had its id before. `Step::MAX` stands for its own join's.
    pub first_step: Step,
    /// The room's level, until the first tick after the client has all of it. The welcome waits for that.
    pub upload: Option<Upload>,
    pub is_welcomed: bool,
    pub is_ready: bool,
    /// It is away and its seat is held, so nothing unreliable would reach it.
    pub is_held: bool,
    pub has_diverged: bool,
    pub last_resync: Option<Instant>,
    pub view: ClientView,
    pub command_limit: CommandLimit,
    /// How many of its acts have been judged: in all, by the last tick, and as far as it has been told.
    judged: u64,
    pub judged_by_tick: u64,
    told: u64,
    outcomes: Vec<(u64, ObjectId, ActOutcome)>,
    /// In the order of their numbers, as the outcomes are.
    taken: Vec<Taken>,
    action_limit: ActionLimit,
    /// The step in which the server last set its controls for it. An earlier act would be undone there.
    first_open_step: Step,
    /// Acts for steps before this were made while it was away.
    stale_before: Step,
}

impl Seat {
    pub fn new(member: MemberId, first_step: Step, command_limit: CommandLimit, settings: &Settings) -> Self {
        Self {
            member,
            first_step,
            upload: settings.level.as_ref().map(Upload::new),
            is_welcomed: false,
            is_ready: false,
            is_held: false,
            has_diverged: false,
            last_resync: None,
            view: ClientView::default(),
            command_limit,
            judged: 0,
            judged_by_tick: 0,
            told: 0,
            outcomes: Vec::new(),
            taken: Vec::new(),
            action_limit: ActionLimit::enforced(settings),
            first_open_step: 0,
            stale_before: 0,
        }
    }

    /// Forgets all that its last connection said and was told. Its limits carry on.
    pub fn start_afresh(&mut self, settings: &Settings) {
        let old =
            std::mem::replace(self, Self::new(self.member, self.first_step, self.command_limit, settings));
        self.action_limit = old.action_limit;
        self.first_open_step = old.first_open_step;
    }

    pub fn stamp_no_act_before(&mut self, step: Step) {
        self.first_open_step = self.first_open_step.max(step);
    }

    pub fn refuse_acts_through(&mut self, step: Step) {
        self.stale_before = step + 1;
    }

    pub fn judged(&self) -> u64 {
        self.judged
    }

    pub fn tick(&mut self) {
        self.judged_by_tick = self.judged;
        self.upload.take_if(|upload| upload.is_complete());
    }

    /// Judges those of the acts that are new. Gives `None` if some before them are missing.
    pub fn judge<G: Game>(
        &mut self,
        room: &mut Context,
        authority: &mut Authority<G>,
        first: u64,
        acts: &[Stamped<G::Action>],
        is_recovering: bool,
    ) -> Option<()> {
        let repeated = usize::try_from(self.judged.checked_sub(first)?).ok()?;
        for &(asked, act) in acts.iter().skip(repeated) {
            let outcome = match self.stamp_act(room.now(), authority, (asked, act), is_recovering) {
                Ok(step) if step == asked => None,
                Ok(step) => Some(ActOutcome::Moved { from: asked, to: step }),
                Err(refusal) => Some(ActOutcome::Refused(refusal)),
            };
            if let Some(outcome) = outcome {
                self.note_outcome(room, self.judged, act.object, outcome);
            }
            self.judged += 1;
        }
        Some(())
    }

    /// Refuses an act after all, now that its step is final and the object was not the player's.
    pub fn overrule(&mut self, room: &mut Context, step: Step, object: ObjectId) {
        if let Some(index) = self.taken.iter().position(|act| (act.step, act.object) == (step, object)) {
            let number = self.taken.remove(index).number;
            self.note_outcome(room, number, object, ActOutcome::Refused(Refusal::NotOwner));
        }
    }

    fn note_outcome(&mut self, room: &mut Context, number: u64, object: ObjectId, outcome: ActOutcome) {
        let metric = match outcome {
            ActOutcome::Moved { .. } => Metric::ActionMoved,
            ActOutcome::Refused(_) => Metric::ActionRefused,
        };
        metric.record(room);
        if self.outcomes.len() < MOST_OUTCOMES {
            let index = self.outcomes.partition_point(|&(other, ..)| other <= number);
            self.outcomes.insert(index, (number, object, outcome));
        }
    }

    fn stamp_act<G: Game>(
        &mut self,
        now: Instant,
        authority: &mut Authority<G>,
        (asked, act): Stamped<G::Action>,
        is_recovering: bool,
    ) -> Result<Step, Refusal> {
        let present = authority.timeline.present();
        let final_step = authority.timeline.last_final().step_number();
        let (settings, Act { object, actions, .. }) = (present.settings(), act);
        let horizon = present.step_number() + Step::from(settings.step_hz);
        self.taken.retain(|act| act.step > final_step);

        // An object's acts keep their order, and each usually gets a step of its own, so that no tap is lost.
        // Two cases would then delay all later acts. After a stall, clients have stamped acts far ahead of the
        // server, so those are brought back. And late acts can fill the window, as a stick that never rests does.
        // In both, an act that changes only analog values may share the step of the one before.
        let soon = present.step_number() + 1 + settings.steps_in(settings.margin + LEAD_AFTER_STALL);
        let wanted = if is_recovering { asked.min(soon) } else { asked };
        let may_share = |step| is_recovering || step > present.step_number();
        let earliest = match self.taken.iter().rfind(|earlier| earlier.object == object) {
            Some(earlier) if earlier.held == actions.held && may_share(earlier.step) => earlier.step,
            Some(earlier) => earlier.step + 1,
            None => final_step + 1,
        };
        let step = wanted.max(earliest).max(self.first_open_step);
        if asked < self.stale_before {
            return Err(Refusal::WhileAway);
        } else if !self.may_own(&authority.timeline, object, step) {
            return Err(Refusal::NotOwner);
        } else if wanted > horizon {
            return Err(Refusal::FarFuture);
        } else if !actions.is_in_range() {
            return Err(Refusal::OutOfRange);
        } else if step > horizon || !self.action_limit.take(now) {
            return Err(Refusal::TooFrequent);
        }
        self.taken.push(Taken { number: self.judged, step, object, held: actions.held });
        let lag = (Step::from(act.lag) + step.saturating_sub(asked)).min(settings.window_steps()) as u16;
        authority.stamp(step, Input::Act(Act { author: Some(self.member), lag, ..act }));
        Ok(step)
    }

    /// Unless the steps before it have been simulated, an act is taken, and its own step has the last word. So
    /// a predicted spawn can be steered, and no refusal tells whether a hidden object exists.
    fn may_own<G: Game>(&self, timeline: &Timeline<G>, object: ObjectId, step: Step) -> bool {
        let is_own = |world: &World<G>| world.get(object).is_some_and(|it| it.owner == Some(self.member));
        step - 1 > timeline.present().step_number()
            || timeline.is_stale()
            || [timeline.nearest(step - 1), timeline.last_final(), timeline.present()].into_iter().any(is_own)
    }

    /// What it has yet to be told of the acts judged by the last tick. State mode's updates carry the count.
    pub fn take_judged(&mut self, needs_count: bool) -> Option<Down> {
        let through = self.judged_by_tick;
        let due = self.outcomes.partition_point(|&(number, ..)| number < through);
        let is_new = std::mem::replace(&mut self.told, through) < through;
        (due > 0 || (is_new && needs_count))
            .then(|| Down::Judged { through, outcomes: self.outcomes.drain(..due).collect() })
    }
}
