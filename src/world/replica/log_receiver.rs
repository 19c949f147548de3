//! Action mode on a client: it follows the server's log of inputs, and checks that it gets the same world.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::event_tracker::EventTracker;
use super::interpolation_buffer::InterpolationBuffer;
use super::{Notice, Report};
use crate::world::timeline::Timeline;
use crate::world::wire::LAST_STEP;
use crate::world::wire::inputs::read_log;
use crate::world::{Game, Settings, Step, World};

/// Before a resync, a client that has stalled simulates up to this much at once, for the sake of its events.
const LONGEST_BACKLOG: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct LogReceiver {
    /// The server's last final step. Every input up to it is here.
    pub final_step: Step,
    /// How many of this client's acts the next tick accounts for.
    pub judged: u64,
    checksums: VecDeque<(Step, u64)>,
    has_diverged: bool,
    has_reported: bool,
}

impl LogReceiver {
    pub fn receive_tick<G: Game>(
        &mut self,
        step: Step,
        checksum: Option<u64>,
        log: &[u8],
        timeline: &mut Timeline<G>,
    ) -> Option<()> {
        (self.final_step..=LAST_STEP).contains(&step).then_some(())?;
        insert_all(timeline, step, log)?;
        self.final_step = step.saturating_sub(timeline.present().settings().window_steps());
        self.checksums.extend(checksum.map(|checksum| (self.final_step, checksum)));
        Some(())
    }

    /// Simulates the final steps that a snapshot is about to pass over.
    pub fn catch_up<G: Game>(
        &mut self,
        timeline: &mut Timeline<G>,
        event_tracker: &mut EventTracker<G>,
        buffer: &mut InterpolationBuffer<G>,
        report: &mut Report<G>,
    ) {
        timeline.set_predicted_acts(Vec::new());
        timeline.roll_back();
        self.finalise(timeline, event_tracker, buffer, report);
        let backlog = self.final_step.saturating_sub(timeline.present().step_number());
        for _ in 0..backlog.min(timeline.present().settings().steps_in(LONGEST_BACKLOG)) {
            timeline.step();
            self.finalise(timeline, event_tracker, buffer, report);
        }
    }

    /// The timeline that a snapshot makes.
    pub fn restore<G: Game>(&mut self, mut bytes: &[u8], settings: &Arc<Settings>) -> Option<Timeline<G>> {
        let mut timeline = Timeline::new(World::load(settings.clone(), &mut bytes)?);
        *self =
            Self { final_step: timeline.last_final().step_number(), judged: self.judged, ..Self::default() };
        insert_all(&mut timeline, self.final_step, bytes)?;
        Some(timeline)
    }

    /// Makes final what the server has, as far as this client has simulated.
    pub fn finalise<G: Game>(
        &mut self,
        timeline: &mut Timeline<G>,
        event_tracker: &mut EventTracker<G>,
        buffer: &mut InterpolationBuffer<G>,
        report: &mut Report<G>,
    ) {
        while let Some((world, _)) = timeline.finalise(self.final_step) {
            buffer.record(world, world.step_number() + 1);
            event_tracker.finalise_all(world, report);
            if report.wants_checksums {
                report
                    .notices
                    .push_back(Notice::Checksum { step: world.step_number(), checksum: world.checksum() });
            }
            while let Some((step, checksum)) =
                self.checksums.pop_front_if(|(step, _)| *step <= world.step_number())
            {
                self.has_diverged |= step == world.step_number() && checksum != world.checksum();
            }
        }
    }

    /// True once for each divergence.
    pub fn should_report_divergence(&mut self) -> bool {
        self.has_diverged && !std::mem::replace(&mut self.has_reported, true)
    }
}

fn insert_all<G: Game>(timeline: &mut Timeline<G>, now: Step, log: &[u8]) -> Option<()> {
    let settings = timeline.present().settings();
    let horizon = now + settings.window_steps() + Step::from(settings.step_hz);
    read_log(now, log)?.into_iter().try_for_each(|(step, input)| {
        let is_open = step > timeline.last_final().step_number() && step <= horizon;
        (is_open && input.act().is_none_or(|act| act.actions.is_in_range()))
            .then(|| timeline.insert(step, input))
    })
}
