//! Action mode on a client: it follows the server's log of inputs, and checks that it gets the same world.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::ledger::Ledger;
use super::past::Past;
use super::{Notice, Report};
use crate::world::timeline::Timeline;
use crate::world::wire::LAST_STEP;
use crate::world::wire::inputs::read_log;
use crate::world::{Game, Settings, Step, World};

/// Before a resync, a client that has stalled simulates up to this much at once, for the sake of its events.
const LONGEST_ARREARS: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Follower {
    /// The server's last final step. Every input up to it is here.
    pub edge: Step,
    /// How many of this client's acts the next tick accounts for.
    pub judged: u64,
    checksums: VecDeque<(Step, u64)>,
    has_diverged: bool,
    has_complained: bool,
}

impl Follower {
    pub fn receive_tick<G: Game>(
        &mut self,
        step: Step,
        checksum: Option<u64>,
        log: &[u8],
        timeline: &mut Timeline<G>,
    ) -> Option<()> {
        (self.edge..=LAST_STEP).contains(&step).then_some(())?;
        insert_all(timeline, step, log)?;
        self.edge = step.saturating_sub(timeline.present().settings().window_steps());
        self.checksums.extend(checksum.map(|checksum| (self.edge, checksum)));
        Some(())
    }

    /// Simulates the final steps that a snapshot is about to pass over.
    pub fn catch_up<G: Game>(
        &mut self,
        timeline: &mut Timeline<G>,
        ledger: &mut Ledger<G>,
        past: &mut Past<G>,
        report: &mut Report<G>,
    ) {
        timeline.set_guesses(Vec::new());
        timeline.roll_back();
        self.finalise(timeline, ledger, past, report);
        let arrears = self.edge.saturating_sub(timeline.present().step_number());
        for _ in 0..arrears.min(timeline.present().settings().steps_in(LONGEST_ARREARS)) {
            timeline.step();
            self.finalise(timeline, ledger, past, report);
        }
    }

    /// The timeline that a snapshot makes.
    pub fn restore<G: Game>(&mut self, mut bytes: &[u8], settings: &Arc<Settings>) -> Option<Timeline<G>> {
        let mut timeline = Timeline::new(World::load(settings.clone(), &mut bytes)?);
        *self = Self { edge: timeline.last_final().step_number(), judged: self.judged, ..Self::default() };
        insert_all(&mut timeline, self.edge, bytes)?;
        Some(timeline)
    }

    /// Makes final what the server has, as far as this client has simulated.
    pub fn finalise<G: Game>(
        &mut self,
        timeline: &mut Timeline<G>,
        ledger: &mut Ledger<G>,
        past: &mut Past<G>,
        report: &mut Report<G>,
    ) {
        while let Some((world, _)) = timeline.finalise(self.edge) {
            past.record(world, world.step_number() + 1);
            ledger.finalise_all(world, report);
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
    pub fn should_complain(&mut self) -> bool {
        self.has_diverged && !std::mem::replace(&mut self.has_complained, true)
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
