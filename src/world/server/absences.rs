//! Players who are away: their controls are put to rest, and take effect again when they are back.
//!
//! The release is an ordinary act in the player's name, so every other client follows it as it would the player's own.
//! What is hard is the return, since a client sends only changes. In action mode it sees the release in the log, and
//! sets its keys again. In state mode it never sees controls, so it is told with [`Down::Released`]. A client that
//! cannot reconnect does not know that message either, so the server puts back the controls that it last had.

use std::collections::BTreeMap;

use super::authority::{Authority, Release};
use super::runner::GameRunner;
use super::seat::Seat;
use crate::link::{Context, Continuity, Delivery, Member};
use crate::world::input::Input;
use crate::world::wire::{CONTROL, Down, encode};
use crate::world::{Game, MemberId, Mode, Step};

pub struct Absences<G: Game> {
    releases: BTreeMap<MemberId, Release<G::Action>>,
}

impl<G: Game> Absences<G> {
    pub fn new() -> Self {
        Self { releases: BTreeMap::new() }
    }

    pub fn count(&self) -> usize {
        self.releases.len()
    }

    pub fn begin(&mut self, room: &mut Context, runner: &mut GameRunner<G>, seat: &mut Seat) {
        let release = runner.away(Some(room), seat.member);
        seat.is_held = !room.seat_hold().is_zero() && can_reconnect(room, seat);
        seat.stamp_no_act_before(release.step);
        self.releases.insert(seat.member, release);
    }

    pub fn end(&mut self, room: &mut Context, runner: &mut GameRunner<G>, seat: &mut Seat, how: Continuity) {
        let Some(release) = self.releases.remove(&seat.member) else { return };
        let was_held = std::mem::take(&mut seat.is_held);
        // First, so that what the player holds outlasts whatever the game sets here.
        runner.back(Some(room), seat.member, how);

        let authority = &mut runner.authority;
        let settings = authority.timeline.present().settings();
        if how == Continuity::FreshStart {
            seat.start_afresh(settings);
        } else if can_reconnect(room, seat) {
            // A short outage loses no tap. With a hold, one could be minutes old.
            if was_held {
                seat.refuse_acts_through(authority.timeline.last_final().step_number());
            }
            if seat.is_welcomed {
                let message = encode(&Down::Released { through: seat.judged() });
                let sent = room.multicast([seat.member], CONTROL, Delivery::ReliableOrdered, &message);
                sent.expect("it is short");
            }
        } else if settings.mode == Mode::State {
            seat.stamp_no_act_before(restore(authority, release));
        }
    }

    pub fn forget(&mut self, member: MemberId) {
        self.releases.remove(&member);
    }
}

fn can_reconnect(room: &Context, seat: &Seat) -> bool {
    room.member(seat.member).is_some_and(Member::can_reconnect)
}

/// Undoes a release, and gives the step in which it does. A client forgets what it had set for an object that has
/// been spawned again since, so those stay at rest.
fn restore<G: Game>(authority: &mut Authority<G>, release: Release<G::Action>) -> Step {
    let step = release.step.max(authority.timeline.present().step_number() + 1);
    for act in release.held {
        if authority.timeline.present().get(act.object).is_some_and(|object| object.born() <= release.step) {
            authority.stamp(step, Input::Act(act));
        }
    }
    step
}
