//! Running rooms' code: each hook is fenced against panics, and what it asked for is done when it returns.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tracing::{error, warn};

use super::Endpoint;
use super::context::Context;
use super::rooms::Hosted;
use crate::link::room::Opener;
use crate::link::{Listing, MemberId, Reason, Room};

const DEFAULT_TICK_HZ: u16 = 20;
const OVERRUN_WARNING_INTERVAL: Duration = Duration::from_secs(60);

impl Endpoint {
    pub(super) fn start_room(&mut self, room: usize, open: &Opener) {
        self.tally.rooms.add(1);
        self.rooms.slots[room].state.set_tick_rate(self.now, self.commons.epoch, DEFAULT_TICK_HZ);
        self.fenced(room, |logic, context| *logic = Some(open(context)));
    }

    /// Runs a hook and settles the room, which may then be gone.
    pub(super) fn call(&mut self, room: usize, hook: impl FnOnce(&mut dyn Room, &mut Context)) {
        self.run_hook(room, hook);
        self.settle(room);
    }

    /// Gives `None` if the room has failed.
    pub(super) fn run_hook<T>(
        &mut self,
        room: usize,
        hook: impl FnOnce(&mut dyn Room, &mut Context) -> T,
    ) -> Option<T> {
        self.fenced(room, |logic, context| Some(hook(logic.as_deref_mut()?, context)))?
    }

    fn fenced<T>(
        &mut self,
        room: usize,
        code: impl FnOnce(&mut Option<Box<dyn Room>>, &mut Context) -> T,
    ) -> Option<T> {
        let Hosted { logic, state } = &mut self.rooms.slots[room];
        let (commons, peers, tasks, tally) = (&*self.commons, &mut self.peers, &mut self.tasks, &*self.tally);
        let mut context =
            Context { now: self.now, state, commons, peers, tasks, tally, random: &mut self.random };
        catch_unwind(AssertUnwindSafe(|| code(logic, &mut context))).inspect_err(|_| self.fail(room)).ok()
    }

    fn fail(&mut self, room: usize) {
        let Hosted { logic, state } = &mut self.rooms.slots[room];
        error!(game = state.key.game, room = state.name, "a room's code panicked, so the room is closed");
        self.tally.room_panics.add(1);
        state.closing = Some(Reason::RoomFailed);
        let broken = logic.take();
        let _ = catch_unwind(AssertUnwindSafe(|| drop(broken)));
    }

    /// Takes a member out, and tells the room.
    pub(super) fn dismiss(&mut self, room: usize, member: MemberId, reason: Reason) {
        self.rooms.slots[room].state.expel(self.now, &mut self.peers, member, reason);
        self.settle(room);
    }

    pub(super) fn settle(&mut self, room: usize) {
        self.report_departures(room);
        let state = &mut self.rooms.slots[room].state;
        if state.members.is_empty() {
            return self.remove_room(room);
        }
        if std::mem::take(&mut state.is_listing_stale) {
            let (name, players) = (state.name.clone(), state.members.len() as u32);
            self.listings.set(&state.key, state.label.clone().map(|label| Listing { name, players, label }));
        }
        if let Some(due) = state.next_tick.into_iter().chain(state.wake).min() {
            self.rooms.agenda.set(self.now, room, due);
        }
    }

    /// Each `leave` may kick others, or close the room.
    pub(super) fn report_departures(&mut self, room: usize) {
        loop {
            let state = &mut self.rooms.slots[room].state;
            while let Some((reason, &(member, _))) = state.closing.clone().zip(state.members.last()) {
                state.expel(self.now, &mut self.peers, member, reason);
            }
            if state.departed.is_empty() {
                return;
            }
            for (member, reason) in std::mem::take(&mut state.departed) {
                self.tally.count_leave(&reason);
                self.commons.members.fetch_sub(1, Relaxed);
                self.run_hook(room, |logic, context| logic.leave(context, member, &reason));
            }
        }
    }

    fn remove_room(&mut self, room: usize) {
        self.fenced(room, |logic, _| drop(logic.take()));
        self.listings.set(&self.rooms.remove(room).state.key, None);
        self.tally.rooms.sub(1);
    }

    pub(super) fn close_every_room(&mut self, reason: &Reason) {
        for room in self.rooms.slots.iter().map(|(room, _)| room).collect::<Vec<_>>() {
            self.rooms.slots[room].state.closing = Some(reason.clone());
            self.settle(room);
        }
    }

    pub(super) fn run_room(&mut self, room: usize) {
        let now = self.now;
        let Some(Hosted { state, .. }) = self.rooms.slots.get_mut(room) else { return };
        let is_woken = state.wake.take_if(|wake| *wake <= now).is_some();
        if let Some(due) = state.next_tick.filter(|&due| due <= now) {
            self.tick(room, due);
        }
        if is_woken {
            self.report_departures(room);
            self.run_hook(room, |logic, context| logic.wake(context));
        }
        self.settle(room);
    }

    fn tick(&mut self, room: usize, due: Instant) {
        let (state, started) = (&mut self.rooms.slots[room].state, self.commons.host.stopwatch(self.now));
        let period = state.ticks.period().expect("a tick was due");
        state.schedule_tick(self.now, self.commons.epoch);
        self.tally.room_ticks_missed.add((self.now - due).div_duration_f64(period) as u64);
        if !self.peers.has_served(state.last_tick_output) {
            // The shard cannot send as fast as rooms tick, and more would only queue and grow old.
            return self.tally.room_ticks_missed.add(1);
        }
        self.tally.room_ticks.add(1);
        self.tally.shard.tick_lateness.record(started - due);

        self.run_hook(room, |logic, context| logic.tick(context));
        let state = &mut self.rooms.slots[room].state;
        state.last_tick_output = self.peers.end_of_queue();
        let took = self.commons.host.stopwatch(self.now) - started;
        self.tally.room_tick_time.record(took);
        self.rooms.agenda.charge(room, took, state.members.len());
        if took > period {
            self.tally.room_overruns.add(1);
            self.rooms.last_overrun_warning.take_if(|last| *last + OVERRUN_WARNING_INTERVAL <= self.now);
            self.rooms.last_overrun_warning.get_or_insert_with(|| {
                let (game, room) = (&state.key.game, &state.name);
                warn!(game, room, ?took, ?period, "a room overran its tick, and held up its whole shard");
                self.now
            });
        }
    }

    pub(super) fn collect_tasks(&mut self, end: Instant) {
        // A wake may spawn more, and those wait for the next poll.
        for _ in 0..self.tasks.unfinished() {
            let Some(task) = self.tasks.next_finished() else { return };
            match self.rooms.is_open(task.room) {
                true if task.has_panicked => {
                    self.fail(task.room.slot);
                    self.settle(task.room.slot);
                }
                true => self.call(task.room.slot, |logic, context| logic.wake(context)),
                false => {}
            }
            if !self.has_time_until(end) {
                return;
            }
        }
    }
}
