//! One player, and the judging of its acts.

use std::time::{Duration, Instant};

use super::authority::Authority;
use super::command_limit::CommandLimit;
use super::measure::Measure;
use super::upload::Upload;
use super::viewer::Viewer;
use crate::link::Context;
use crate::world::allowance::Allowance;
use crate::world::input::{Act, Input};
use crate::world::timeline::Timeline;
use crate::world::wire::inputs::Stamped;
use crate::world::wire::{Down, Exception};
use crate::world::{Game, MemberId, ObjectId, Refusal, Settings, Step, World};

/// Exceptions beyond this in one tick are counted, but not told.
const MOST_EXCEPTIONS: usize = 256;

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
    pub viewer: Viewer,
    pub command_limit: CommandLimit,
    /// How many of its acts have been judged: in all, by the last tick, and as far as it has been told.
    judged: u64,
    pub judged_by_tick: u64,
    told: u64,
    exceptions: Vec<(u64, ObjectId, Exception)>,
    /// In the order of their numbers, as the exceptions are.
    taken: Vec<Taken>,
    allowance: Allowance,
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
            viewer: Viewer::default(),
            command_limit,
            judged: 0,
            judged_by_tick: 0,
            told: 0,
            exceptions: Vec::new(),
            taken: Vec::new(),
            allowance: Allowance::enforced(settings),
            first_open_step: 0,
            stale_before: 0,
        }
    }

    /// Forgets all that its last connection said and was told. Its limits carry on.
    pub fn start_afresh(&mut self, settings: &Settings) {
        let old =
            std::mem::replace(self, Self::new(self.member, self.first_step, self.command_limit, settings));
        self.allowance = old.allowance;
        self.first_open_step = old.first_open_step;
    }

    pub fn place_no_act_before(&mut self, step: Step) {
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
            match self.place(room.now(), authority, (asked, act), is_recovering) {
                Ok(step) if step == asked => {}
                Ok(step) => {
                    self.except(room, self.judged, act.object, Exception::Moved { from: asked, to: step })
                }
                Err(refusal) => self.except(room, self.judged, act.object, Exception::Refused(refusal)),
            }
            self.judged += 1;
        }
        Some(())
    }

    /// Refuses an act after all, now that its step is final and the object was not the player's.
    pub fn overrule(&mut self, room: &mut Context, step: Step, object: ObjectId) {
        if let Some(place) = self.taken.iter().position(|act| (act.step, act.object) == (step, object)) {
            let number = self.taken.remove(place).number;
            self.except(room, number, object, Exception::Refused(Refusal::NotOwner));
        }
    }

    fn except(&mut self, room: &mut Context, number: u64, object: ObjectId, exception: Exception) {
        let measure = match exception {
            Exception::Moved { .. } => Measure::ActionMoved,
            Exception::Refused(_) => Measure::ActionRefused,
        };
        measure.record(room);
        if self.exceptions.len() < MOST_EXCEPTIONS {
            let place = self.exceptions.partition_point(|&(other, ..)| other <= number);
            self.exceptions.insert(place, (number, object, exception));
        }
    }

    fn place<G: Game>(
        &mut self,
        now: Instant,
        authority: &mut Authority<G>,
        (asked, act): Stamped<G::Action>,
        is_recovering: bool,
    ) -> Result<Step, Refusal> {
        let (present, edge) = (authority.timeline.present(), authority.timeline.last_final().step_number());
        let (settings, Act { object, actions, .. }) = (present.settings(), act);
        let horizon = present.step_number() + Step::from(settings.step_hz);
        self.taken.retain(|act| act.step > edge);

        // Clients ran on while the server stood still. If their acts kept those steps, later ones would wait
        // behind them. So they are brought back, and share a step unless that could lose a tap. Late ones that
        // have filled the window share one too, or a stick that never rests would never be on time again.
        let soon = present.step_number() + 1 + settings.steps_in(settings.margin + LEAD_AFTER_STALL);
        let wanted = if is_recovering { asked.min(soon) } else { asked };
        let may_share = |step| is_recovering || step > present.step_number();
        let earliest = match self.taken.iter().rfind(|earlier| earlier.object == object) {
            Some(earlier) if earlier.held == actions.held && may_share(earlier.step) => earlier.step,
            Some(earlier) => earlier.step + 1,
            None => edge + 1,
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
        } else if step > horizon || !self.allowance.take(now) {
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
        let due = self.exceptions.partition_point(|&(number, ..)| number < through);
        let is_new = std::mem::replace(&mut self.told, through) < through;
        (due > 0 || (is_new && needs_count))
            .then(|| Down::Judged { through, exceptions: self.exceptions.drain(..due).collect() })
    }
}
