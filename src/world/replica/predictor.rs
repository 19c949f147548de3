//! A replica once it has been welcomed: prediction and reconciliation, in either mode.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::clock::Clock;
use super::controls::Controls;
use super::easing::Easing;
use super::event_tracker::EventTracker;
use super::interpolation_buffer::InterpolationBuffer;
use super::log_receiver::LogReceiver;
use super::sampling::sample;
use super::state_receiver::StateReceiver;
use super::view_delay::{self, AutomaticDelay};
use super::{Notice, Report, tell};
use crate::link::ClientEnd;
use crate::world::action_limit::ActionLimit;
use crate::world::timeline::Timeline;
use crate::world::wire::{self, ActOutcome, Down, MOST_EVENTS, Up, Welcome};
use crate::world::{Game, MemberId, Mode, Object, ObjectId, Settings, Step, World};

/// Without word from the server, prediction stops this far past the window, a tick and the margin.
const LONGEST_PREDICTION: Duration = Duration::from_millis(1500);

/// One update simulates no more new time than this, so that a long stall is made up over several frames.
const LONGEST_CATCH_UP: Duration = Duration::from_secs(2);

enum Source<G: Game> {
    Actions(LogReceiver),
    State(StateReceiver<G>),
}

pub struct Predictor<G: Game> {
    member: MemberId,
    pub settings: Arc<Settings>,
    pub timeline: Option<Timeline<G>>,
    /// From a snapshot, to take the timeline's place.
    restored: Option<Timeline<G>>,
    source: Source<G>,
    clock: Clock,
    action_limit: ActionLimit,
    /// The time of the last update, and the last step that was given acts.
    time: f64,
    stamped: Step,
    buffer: InterpolationBuffer<G>,
    automatic_delay: AutomaticDelay,
    /// The view delay that the application was last told is too long.
    refused_delay: Option<Duration>,
    easing: Easing,
    event_tracker: EventTracker<G>,
}

impl<G: Game> Predictor<G> {
    pub fn new(member: MemberId, Welcome { settings, origin }: Welcome) -> Self {
        Self {
            member,
            source: match settings.mode {
                Mode::Actions => Source::Actions(LogReceiver::default()),
                Mode::State => Source::State(StateReceiver::new()),
            },
            action_limit: ActionLimit::paced(&settings),
            settings: Arc::new(settings),
            timeline: None,
            restored: None,
            clock: Clock::new(origin),
            time: 0.0,
            stamped: 0,
            buffer: InterpolationBuffer::new(),
            automatic_delay: AutomaticDelay::default(),
            refused_delay: None,
            easing: Easing::default(),
            event_tracker: EventTracker::new(member),
        }
    }

    pub fn confirmed(&self) -> Option<&World<G>> {
        match &self.source {
            Source::State(StateReceiver { overridden: Some(world), .. }) => Some(world),
            _ => self.timeline.as_ref().map(Timeline::last_final),
        }
    }

    pub fn is_anothers(&self, id: ObjectId) -> bool {
        self.timeline.as_ref().is_some_and(|timeline| is_anothers(timeline, self.member, id))
    }

    /// Its connection has been lost. It can still be drawn.
    pub fn abandon(&mut self, report: &mut Report<G>) {
        self.event_tracker.cancel_all(report);
    }

    pub fn receive_update(&mut self, bytes: &[u8], report: &mut Report<G>) -> Option<()> {
        let Source::State(receiver) = &mut self.source else { return None };
        receiver.receive(bytes, &self.settings, report.wants_world)?;
        count_tick(receiver.header.step, report);
        Some(())
    }

    pub fn receive(
        &mut self,
        message: Down,
        mut rest: &[u8],
        controls: &mut Controls<G::Action>,
        report: &mut Report<G>,
    ) -> Option<()> {
        match (message, &mut self.source) {
            (Down::Clock { origin }, _) => self.clock.origin = origin,
            (Down::Released { through }, _) => controls.note_release(through),
            (Down::Judged { through, outcomes }, source) => {
                if let Source::Actions(receiver) = source {
                    receiver.judged = through;
                }
                for (number, object, outcome) in outcomes {
                    controls.accept(number, outcome);
                    let (count, notice) = match outcome {
                        ActOutcome::Moved { from, to } => {
                            (&mut report.stats.moved, Notice::Moved { object, from, to })
                        }
                        ActOutcome::Refused(reason) => {
                            (&mut report.stats.refused, Notice::Refused { object, reason })
                        }
                    };
                    *count += 1;
                    report.notices.push_back(notice);
                }
            }
            (Down::Tick { step, checksum }, Source::Actions(receiver)) => {
                count_tick(step, report);
                if report.wants_world {
                    let timeline = self.restored.as_mut().or(self.timeline.as_mut())?;
                    receiver.receive_tick(step, checksum, rest, timeline)?;
                    controls.predicted_acts.retain(|&(number, _)| number >= receiver.judged);
                }
            }
            (Down::Snapshot | Down::Events { .. }, _) if !report.wants_world => {}
            (Down::Snapshot, Source::Actions(receiver)) => {
                let reached = self.restored.as_mut().or(self.timeline.as_mut()).map(|old| {
                    receiver.catch_up(old, &mut self.event_tracker, &mut self.buffer, report);
                    old.last_final().step_number()
                });
                self.event_tracker.note_join(self.restored.insert(receiver.restore(rest, &self.settings)?));
                if let Some(reached) = reached {
                    report.stats.resyncs += 1;
                    report.notices.push_back(Notice::Resynced {
                        missed_steps: receiver.final_step.saturating_sub(reached),
                    });
                }
            }
            (Down::Events { count }, source) => {
                if let Source::State(receiver) = source {
                    receiver.event_messages += 1;
                }
                (count as usize <= MOST_EVENTS).then_some(())?;
                for _ in 0..count {
                    self.event_tracker.finalise_ahead(wire::take(&mut rest)?, report);
                }
            }
            _ => return None,
        }
        Some(())
    }

    pub fn advance(
        &mut self,
        now: Instant,
        link: &mut ClientEnd,
        controls: &mut Controls<G::Action>,
        report: &mut Report<G>,
    ) {
        let Some(time) = self.clock.advance(now, link, &self.settings) else { return };
        // One step past the time, since a sample is taken backwards from there.
        let goal = time as Step + 1;
        if report.wants_world {
            self.reconcile(controls, report);
            // The clock has jumped back, so those steps are to be played again.
            if let Some(timeline) = self.timeline.as_mut().filter(|_| time < self.time) {
                timeline.truncate(goal - 1);
                self.stamped = goal - 1;
            }
            self.predict(now, goal, controls, report);
            self.advance_view(time, link, report);
        } else if goal != self.stamped && report.stats.ticks > 0 {
            self.stamped = goal;
            let allows = || self.action_limit.take(now);
            controls.stamp(self.member, goal, |_| 0, |_, wanted, stamped| stamped != Some(wanted), allows);
            controls.predicted_acts.clear();
        }
        self.time = time;
        controls.flush(now, link, self.settings.tick_period() / 2);
        if let Source::Actions(receiver) = &mut self.source
            && receiver.should_report_divergence()
        {
            tell(link, &Up::Diverged);
        }
    }

    fn advance_view(&mut self, time: f64, link: &ClientEnd, report: &mut Report<G>) {
        let (settings, tick) = (&*self.settings, report.stats.server_step);
        self.automatic_delay.advance(time, time - self.time, tick, link, settings);

        let limit = view_delay::limit(settings);
        let too_long = report.view_delay.filter(|&delay| settings.exact_steps_in(delay) > limit);
        if std::mem::replace(&mut self.refused_delay, too_long) != too_long && too_long.is_some() {
            report.notices.push_back(Notice::ViewDelayTooLong { limit: self.view_delay(too_long) });
        }

        let mut horizon = time - self.delay_steps(report.view_delay) - 1.0;
        if settings.lag_compensation && settings.mode == Mode::State {
            horizon = horizon.min(tick.saturating_sub(settings.window_steps()) as f64);
        }
        self.buffer.forget_before(horizon);
    }

    fn delay_steps(&self, chosen: Option<Duration>) -> f64 {
        let steps = chosen.map_or(self.automatic_delay.steps(), |delay| self.settings.exact_steps_in(delay));
        steps.min(view_delay::limit(&self.settings))
    }

    /// The delay in use, given the one that the application has chosen.
    pub fn view_delay(&self, chosen: Option<Duration>) -> Duration {
        Duration::from_secs_f64(self.delay_steps(chosen) / f64::from(self.settings.step_hz))
    }

    /// The time, in steps, that others have been drawn at since the last update.
    pub fn view_time(&self, chosen: Option<Duration>) -> f64 {
        self.time - self.delay_steps(chosen)
    }

    /// Takes in all that the server has said, with one rollback.
    fn reconcile(&mut self, controls: &mut Controls<G::Action>, report: &mut Report<G>) {
        // What is on the screen must be known before an update changes the past.
        let has_update = matches!(&self.source, Source::State(receiver) if receiver.has_news);
        let shown = has_update.then(|| self.eased(self.time, report.view_delay));
        let mut fresh = self.restored.take();
        match &mut self.source {
            Source::Actions(receiver) => {
                controls.postpone_past(receiver.final_step, self.settings.window_steps())
            }
            Source::State(receiver) if receiver.has_news => {
                receiver.has_news = false;
                let world = receiver.world(
                    self.member,
                    &self.settings,
                    controls,
                    self.timeline.as_ref(),
                    &mut self.buffer,
                );
                fresh = Some(Timeline::new(world));
            }
            Source::State(_) => {}
        }
        let Some(next) = fresh.as_mut().or(self.timeline.as_mut()) else { return };
        next.set_predicted_acts(controls.predicted());
        if !next.is_stale() && fresh.is_none() {
            return;
        }

        let shown = shown.unwrap_or_else(|| self.eased(self.time, report.view_delay));
        let present = self.timeline.as_ref().map_or(0, |timeline| timeline.present().step_number());
        self.timeline = fresh.or(self.timeline.take());
        let Some(timeline) = &mut self.timeline else { return };
        let mut steps = timeline.roll_back();
        let reach = longest_prediction(&self.settings);
        while timeline.present().step_number() < present.min(timeline.last_final().step_number() + reach) {
            timeline.step();
            steps += 1;
        }
        report.stats.rewinds += u64::from(steps > 0);
        report.stats.replayed_steps += steps;
        self.easing =
            Easing::new(self.time, &shown, &self.exact(self.time, report.view_delay), &self.settings);
    }

    fn predict(
        &mut self,
        now: Instant,
        goal: Step,
        controls: &mut Controls<G::Action>,
        report: &mut Report<G>,
    ) {
        let view_time = self.view_time(report.view_delay);
        let (Some(timeline), settings) = (&mut self.timeline, &*self.settings) else { return };
        let known = timeline.last_final().step_number();
        let known = if let Source::Actions(receiver) = &self.source { receiver.final_step } else { known };
        let last = goal
            .clamp(known, known + longest_prediction(settings))
            .min(timeline.present().step_number().saturating_add(settings.steps_in(LONGEST_CATCH_UP)));
        for step in timeline.present().step_number() + 1..=last {
            // Only the newest step is the present. The player did not see those that were skipped.
            if step == goal && step > self.stamped.max(known) {
                self.stamped = step;
                let world = timeline.present();
                let lag = |aimed_at: Option<f64>| lag_steps(world, aimed_at.unwrap_or(view_time));
                let own = |id| world.get(id).filter(|object| object.owner == Some(self.member));
                let needs = |id, wanted, _| own(id).is_some_and(|it| it.actions != Some(wanted));
                controls.stamp(self.member, step, lag, needs, || self.action_limit.take(now));
                let is_gone = |id| world.get(id).or(timeline.last_final().get(id)).is_none();
                controls.forget(|id| is_anothers(timeline, self.member, id), is_gone);
                timeline.set_predicted_acts(controls.predicted());
            }
            timeline.step();
        }
        let settled = match &mut self.source {
            Source::Actions(receiver) => {
                receiver.finalise(timeline, &mut self.event_tracker, &mut self.buffer, report);
                timeline.last_final().step_number()
            }
            Source::State(receiver) => receiver.settled(settings),
        };
        if report.wants_early_events {
            self.event_tracker.review(timeline.provisional(), settled, report);
        }
    }

    pub fn sample(&self, now: Instant, view_delay: Option<Duration>) -> Vec<Object<G>> {
        self.eased(self.clock.at(now, &self.settings), view_delay)
    }

    fn eased(&self, time: f64, view_delay: Option<Duration>) -> Vec<Object<G>> {
        let mut objects = self.exact(time, view_delay);
        self.easing.apply(time, &mut objects, &self.settings);
        objects
    }

    fn exact(&self, time: f64, view_delay: Option<Duration>) -> Vec<Object<G>> {
        self.timeline
            .as_ref()
            .map(|timeline| {
                sample(timeline, &self.buffer, self.member, time, time - self.delay_steps(view_delay))
            })
            .unwrap_or_default()
    }
}

/// How many steps before `world` the player's view was, for the act of the step that follows it.
fn lag_steps<G: Game>(world: &World<G>, view_time: f64) -> u16 {
    let most = if world.settings().lag_compensation { world.settings().window_steps() } else { 0 };
    (world.step_number() as f64 - view_time).round().clamp(0.0, most as f64) as u16
}

fn longest_prediction(settings: &Settings) -> Step {
    settings.window_steps() + settings.steps_in(settings.tick_period() + settings.margin + LONGEST_PREDICTION)
}

/// A change of hands that is only predicted may not come about, so the server's last word must not differ.
fn is_anothers<G: Game>(timeline: &Timeline<G>, member: MemberId, id: ObjectId) -> bool {
    let is_own =
        [timeline.present(), timeline.last_final()].map(|world| Some(world.get(id)?.owner == Some(member)));
    is_own[0] == Some(false) && is_own[1] != Some(true)
}

fn count_tick<G: Game>(step: Step, report: &mut Report<G>) {
    report.stats.ticks += u64::from(std::mem::replace(&mut report.stats.server_step, step) != step);
}
