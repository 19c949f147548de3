//! The events that have been told early, so that none is told twice and each is confirmed or cancelled.

use super::{Notice, Report};
use crate::world::input::Input;
use crate::world::state::Audience;
use crate::world::timeline::Timeline;
use crate::world::{Game, MemberId, Step, World};

/// Events are matched by value and not by step, since a correction often shifts one by a step or two.
pub struct EventTracker<G: Game> {
    member: MemberId,
    /// Private events of earlier steps were for whoever had its id before.
    first_step: Step,
    told: Vec<(Step, G::Event)>,
    /// Final events that a prediction from an older world may still come up with.
    finished: Vec<G::Event>,
}

impl<G: Game> EventTracker<G> {
    pub fn new(member: MemberId) -> Self {
        Self { member, first_step: 0, told: Vec::new(), finished: Vec::new() }
    }

    /// A snapshot starts before this client's join. Only the same player can join while its id is still leaving.
    pub fn note_join(&mut self, timeline: &Timeline<G>) {
        let is_own = |input: &Input<G>| matches!(input, Input::Join(player, _) if *player == self.member);
        let join = timeline.inputs().find(|(_, input)| is_own(input));
        if let Some((step, _)) = join.filter(|_| !timeline.is_leaving(self.member)) {
            self.first_step = step;
        }
    }

    /// For state mode, where an event can arrive before the world in which it has happened.
    pub fn finalise_ahead(&mut self, event: G::Event, report: &mut Report<G>) {
        self.finished.extend(report.wants_early_events.then(|| event.clone()));
        self.finalise(event, report);
    }

    fn finalise(&mut self, event: G::Event, report: &mut Report<G>) {
        let early =
            self.told.iter().position(|(_, told)| *told == event).map(|index| self.told.remove(index));
        report.notices.push_back(if early.is_some() {
            Notice::Confirmed(event)
        } else {
            Notice::Event(event)
        });
    }

    pub fn finalise_all(&mut self, world: &World<G>, report: &mut Report<G>) {
        events_for(self.member, self.first_step, world)
            .for_each(|event| self.finalise(event.clone(), report));
    }

    /// For a connection that has been lost, so that nothing will ever confirm them.
    pub fn cancel_all(&mut self, report: &mut Report<G>) {
        report.notices.extend(self.told.drain(..).map(|(_, event)| Notice::Cancelled(event)));
    }

    /// Tells of newly predicted events, and cancels those that `settled` has passed without.
    pub fn review<'a>(
        &mut self,
        predicted: impl Iterator<Item = &'a World<G>>,
        settled: Step,
        report: &mut Report<G>,
    ) {
        let mut unmatched = std::mem::take(&mut self.told);
        let mut finished = std::mem::take(&mut self.finished);
        for world in predicted {
            for event in events_for(self.member, self.first_step, world) {
                if let Some(index) = unmatched.iter().position(|(_, told)| told == event) {
                    unmatched.remove(index);
                } else if let Some(index) = finished.iter().position(|finished| finished == event) {
                    self.finished.push(finished.swap_remove(index));
                    continue;
                } else {
                    report.notices.push_back(Notice::Provisional(event.clone()));
                }
                self.told.push((world.step_number(), event.clone()));
            }
        }
        let cancelled = unmatched.extract_if(.., |(step, _)| *step <= settled);
        report.notices.extend(cancelled.map(|(_, event)| Notice::Cancelled(event)));
        self.told.splice(..0, unmatched);
    }
}

fn events_for<G: Game>(
    member: MemberId,
    first_step: Step,
    world: &World<G>,
) -> impl Iterator<Item = &G::Event> {
    let is_told = move |audience: &Audience| match *audience {
        Audience::All | Audience::Near(_) => true,
        Audience::Only(only) => only == member && world.step_number() >= first_step,
        Audience::Server => false,
    };
    world.events.iter().filter(move |(audience, _)| is_told(audience)).map(|(_, event)| event)
}
