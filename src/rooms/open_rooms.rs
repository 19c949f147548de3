//! A shard's rooms, and the running of their code.
//!
//! Each hook is timed and fenced against panics. What it asks for, such as a kick or the room's end, is done when it
//! returns, which is called *settling* the room.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use slab::Slab;
use tracing::error;

use super::context::Context;
use super::entrance::Entrance;
use super::games::Opener;
use super::oversight::events;
use super::own_name::OwnName;
use super::room::Room;
use super::room_id::{RoomId, RoomSlot};
use super::scheduler::{Scheduler, Weight};
use super::seats::Departure;
use super::services::Services;
use super::state::{Opening, RoomState};
use super::visitor::Connections;
use crate::transport::name::RoomKey;
use crate::transport::shares::Holdings;
use crate::transport::{MemberId, Reason};

const DEFAULT_TICK_HZ: u16 = 20;

/// Long hooks back to back would make every neighbour's datagram wait for one. So a throttled room that has neighbours
/// sits out three times what a hook took beyond this, up to a limit.
const HARMLESS_HOOK: Duration = Duration::from_millis(5);
const SUSPENSION_FACTOR: u32 = 3;
const LONGEST_SUSPENSION: Duration = Duration::from_millis(500);

struct OpenRoom {
    /// `None` while it opens, and after it has panicked.
    code: Option<Box<dyn Room>>,
    state: RoomState,
    /// `None` once a new room has been given its name.
    name: Option<OwnName>,
    opened: Instant,
}

pub struct OpenRooms {
    slots: Slab<OpenRoom>,
    by_key: HashMap<RoomKey, RoomSlot>,
    /// Those whose names another server has claimed. They take only their own players back.
    outbid: HashMap<RoomKey, Vec<RoomSlot>>,
    /// How many rooms each owner has here.
    owners: Holdings,
    opened: u64,
    scheduler: Scheduler,
    services: Services,
}

impl OpenRooms {
    pub fn new(services: Services) -> Self {
        Self {
            slots: Slab::new(),
            by_key: HashMap::new(),
            outbid: HashMap::new(),
            owners: Holdings::default(),
            opened: 0,
            scheduler: Scheduler::new(services.now()),
            services,
        }
    }

    pub fn now(&self) -> Instant {
        self.services.now()
    }

    pub fn services(&self) -> &Services {
        &self.services
    }

    pub fn services_mut(&mut self) -> &mut Services {
        &mut self.services
    }

    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    pub fn scheduler_mut(&mut self) -> &mut Scheduler {
        &mut self.scheduler
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn ids(&self) -> Vec<RoomId> {
        self.slots.iter().map(|(_, room)| room.state.id()).collect()
    }

    /// Every room's slot is below this.
    pub fn slot_limit(&self) -> usize {
        self.slots.capacity()
    }

    pub fn age(&self, room: RoomSlot) -> Duration {
        self.now() - self.slots[room].opened
    }

    pub fn id_at(&self, room: RoomSlot) -> Option<RoomId> {
        self.slots.get(room).map(|room| room.state.id())
    }

    pub fn is_open(&self, id: RoomId) -> bool {
        self.id_at(id.slot) == Some(id)
    }

    pub fn find(&self, key: &RoomKey) -> Option<RoomSlot> {
        self.by_key.get(key).copied()
    }

    /// The rooms in which a client that gives this name may have a seat.
    pub fn all_named(&self, key: &RoomKey) -> impl Iterator<Item = RoomSlot> {
        self.by_key.get(key).into_iter().chain(self.outbid.get(key).into_iter().flatten()).copied()
    }

    pub fn state(&self, room: RoomSlot) -> &RoomState {
        &self.slots[room].state
    }

    pub fn state_mut(&mut self, room: RoomSlot) -> &mut RoomState {
        &mut self.slots[room].state
    }

    /// Takes a room off the list, and frees its name. Those in it play on.
    pub fn take_name_from(&mut self, room: RoomSlot) {
        self.unlist(room);
        let OpenRoom { name, state, .. } = &mut self.slots[room];
        *name = None;
        if let Some(rooms) = self.outbid.get_mut(state.key()) {
            rooms.retain(|&other| other != room);
            if rooms.is_empty() {
                self.outbid.remove(state.key());
            }
        }
    }

    /// For a room whose name another of the fleet's servers has claimed. Returns whether that is news.
    pub fn yield_name(&mut self, room: RoomSlot) -> bool {
        let had_name = self.unlist(room);
        if had_name {
            self.outbid.entry(self.slots[room].state.key().clone()).or_default().push(room);
        }
        had_name
    }

    /// Returns whether newcomers could find it until now.
    fn unlist(&mut self, room: RoomSlot) -> bool {
        let OpenRoom { name, state, .. } = &mut self.slots[room];
        let Some(name) = name.as_mut().filter(|_| self.by_key.get(state.key()) == Some(&room)) else {
            return false;
        };
        self.by_key.remove(state.key());
        name.withdraw(&self.services, state.key());
        true
    }

    /// Gives the time to try again, if a change must wait.
    fn publish(&mut self, room: RoomSlot, has_changed: bool) -> Option<Instant> {
        let OpenRoom { name, state, .. } = &mut self.slots[room];
        let name = name.as_mut()?;
        if has_changed {
            name.note_change();
        }
        (name.is_stale() && self.by_key.get(state.key()) == Some(&room))
            .then(|| name.publish(&self.services, state))?
    }

    /// For a room that is offered a newcomer, who may then have the seat that it counts as if it is empty.
    pub fn give_back_vacant_seat(&mut self, room: RoomSlot) {
        self.slots[room].state.vacancy_mut().give_back_seat(&self.services);
    }

    /// Whether the room's code may run now, outside a turn.
    pub fn is_free(&self, room: RoomSlot) -> bool {
        self.scheduler.may_run_at_once(self.now(), room) && !self.state(room).has_work_waiting()
    }

    /// The caller offers it a member, and settles it.
    pub fn open(
        &mut self,
        connections: &mut Connections,
        opening: Opening,
        entrance: Entrance,
        name: OwnName,
        open: &Opener,
    ) -> RoomSlot {
        let id = RoomId { slot: self.slots.vacant_key(), serial: self.opened };
        self.opened += 1;
        self.scheduler.add_room(id.slot);
        self.owners.take(opening.owner);
        self.by_key.insert(opening.key.clone(), id.slot);
        let mut state = RoomState::new(self.services.shared().epoch(), id, opening, entrance);
        state.schedule_mut().set_tick_rate(self.now(), DEFAULT_TICK_HZ);
        if self.services.linger_end().is_some() {
            state.schedule_mut().note_retirement();
        }
        events::room_opened(&self.services, &state);
        self.slots.insert(OpenRoom { code: None, state, name: Some(name), opened: self.now() });
        self.services.tally().rooms.add(1);
        self.fenced(connections, id.slot, |code, context| *code = Some(open(context)));
        id.slot
    }

    /// Runs a hook and settles the room, which may then be gone.
    pub fn call(
        &mut self,
        connections: &mut Connections,
        room: RoomSlot,
        hook: impl FnOnce(&mut dyn Room, &mut Context),
    ) {
        self.run_hook(connections, room, hook);
        self.settle(connections, room);
    }

    /// Gives `None` if the room has failed.
    pub fn run_hook<T>(
        &mut self,
        connections: &mut Connections,
        room: RoomSlot,
        hook: impl FnOnce(&mut dyn Room, &mut Context) -> T,
    ) -> Option<T> {
        self.fenced(connections, room, |code, context| Some(hook(code.as_deref_mut()?, context)))?
    }

    fn fenced<T>(
        &mut self,
        connections: &mut Connections,
        room: RoomSlot,
        run: impl FnOnce(&mut Option<Box<dyn Room>>, &mut Context) -> T,
    ) -> Option<T> {
        let (OpenRoom { code, state, .. }, started) = (&mut self.slots[room], self.services.stopwatch());
        let mut context = Context::new(state, connections, &mut self.services);
        let outcome = catch_unwind(AssertUnwindSafe(|| run(code, &mut context)));
        self.charge_hook(room, started);
        outcome.inspect_err(|_| self.fail(room)).ok()
    }

    fn charge_hook(&mut self, room: RoomSlot, started: Instant) {
        let ended = self.services.stopwatch();
        self.scheduler.charge_hook(room, started, ended);
        if let Some(excess) = (ended - started).checked_sub(HARMLESS_HOOK)
            && self.state(room).schedule().is_throttled(self.now())
            && self.slots.len() > 1
        {
            self.scheduler.suspend(room, ended + (SUSPENSION_FACTOR * excess).min(LONGEST_SUSPENSION));
        }
    }

    pub fn fail(&mut self, room: RoomSlot) {
        let OpenRoom { code, state, .. } = &mut self.slots[room];
        error!(game = state.game(), room = state.name(), "a room's code panicked, so the room is closed");
        self.services.tally().room_panics.add(1);
        state.start_closing(Reason::RoomFailed);
        let broken = code.take();
        let _ = catch_unwind(AssertUnwindSafe(|| drop(broken)));
    }

    /// Takes a member out, and tells the room.
    pub fn dismiss(
        &mut self,
        connections: &mut Connections,
        room: RoomSlot,
        member: MemberId,
        reason: Reason,
    ) {
        self.slots[room].state.expel(self.services.now(), connections, member, reason);
        self.settle(connections, room);
    }

    /// Closes a room now, however long its hooks take.
    pub fn close(&mut self, connections: &mut Connections, room: RoomSlot, reason: Reason) {
        self.state_mut(room).start_closing(reason);
        self.report_departures(connections, room);
        self.settle(connections, room);
    }

    /// Does what the room's last hook asked for, and arranges its next turn. The room may then be gone.
    pub fn settle(&mut self, connections: &mut Connections, room: RoomSlot) {
        self.report_departures_within_share(connections, room);
        let (now, state) = (self.services.now(), &mut self.slots[room].state);
        // Nobody can come to a room that has lost its name.
        if state.is_empty()
            && !(self.by_key.get(state.key()) == Some(&room) && state.outlives_members(&self.services))
        {
            return self.remove(connections, room);
        }
        let has_changed = state.take_change();
        let publish_time = self.publish(room, has_changed);
        if has_changed {
            self.update_share(room);
        }
        let state = &self.slots[room].state;
        if state.has_work_waiting() {
            self.scheduler.enqueue(room, now);
        }
        if let Some(due) = state.next_due().into_iter().chain(publish_time).min() {
            self.scheduler.set(now, room, due);
        }
    }

    /// Tells the scheduler what the room's share now follows from.
    pub fn update_share(&mut self, room: RoomSlot) {
        let state = &self.slots[room].state;
        let owners_rooms = self.owners.of(state.owner().widest());
        let weight = Weight { members: state.seats().all().len(), is_idle: state.is_idle(), owners_rooms };
        self.scheduler.set_share(room, &weight);
    }

    /// Tells the room of all that have left, however long that takes.
    pub fn report_departures(&mut self, connections: &mut Connections, room: RoomSlot) {
        while self.report_next_departure(connections, room) {}
    }

    /// The rest wait for the room's next turn, and until then no other hook runs.
    pub fn report_departures_within_share(&mut self, connections: &mut Connections, room: RoomSlot) {
        let now = self.now();
        self.state_mut(room).expel_all_if_closing(now, connections);
        while self.state(room).seats().has_departures() && self.scheduler.may_go_on(now, room) {
            self.report_next_departure(connections, room);
        }
    }

    /// Returns whether there was one. Its `leave` may kick others, or close the room.
    pub fn report_next_departure(&mut self, connections: &mut Connections, room: RoomSlot) -> bool {
        let (now, state) = (self.services.now(), &mut self.slots[room].state);
        state.expel_all_if_closing(now, connections);
        let Some(Departure { seat, reason, was_detached }) = state.seats_mut().next_departure() else {
            return false;
        };
        let (shared, tally) = (self.services.shared(), self.services.tally());
        tally.count_leave(&reason);
        events::departed(&self.services, state, &seat, &reason);
        tally.away_members.sub(seat.is_away().into());
        shared.give_back_seat();
        if was_detached {
            shared.quotas().give_back_seat(seat.player().owner);
        }
        if let Some(held) = seat.held() {
            shared.held_seats().remove(held);
        }
        if let Some(grant) = &seat.player().grant {
            shared.release_token_seat(grant);
        }
        self.run_hook(connections, room, |code, context| {
            let member = seat.id();
            context.set_leaver(seat);
            code.leave(context, member, &reason);
        });
        self.state_mut(room).expel_all_if_closing(now, connections);
        true
    }

    /// Those that waited to join it try again.
    fn remove(&mut self, connections: &mut Connections, room: RoomSlot) {
        let reason = self.state(room).closing().cloned().unwrap_or(Reason::RoomClosed);
        self.run_hook(connections, room, |code, context| code.closing(context, &reason));
        self.fenced(connections, room, |code, _| drop(code.take()));
        self.give_back_vacant_seat(room);
        self.take_name_from(room);
        let mut state = self.slots.remove(room).state;
        events::room_closed(&self.services, &state, &reason);
        self.owners.give_back(state.owner());
        self.services.tally().rooms.sub(1);
        state.backlog().release_all(connections);
    }

    /// If that is news, each room is told in its next turn.
    pub fn set_linger_end(&mut self, end: Option<Instant>) {
        if self.services.linger_end() != end {
            self.services.set_linger_end(end);
            for (slot, room) in &mut self.slots {
                room.state.schedule_mut().note_retirement();
                self.scheduler.enqueue(slot, self.services.now());
            }
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        let has_notices = self.services.shared().inbox(self.services.shard()).has_notices();
        self.scheduler.next().into_iter().chain(has_notices.then(|| self.now())).min()
    }

    #[cfg(any(test, fuzzing))]
    pub fn assert_empty(&self) {
        assert!(
            self.slots.is_empty()
                && self.by_key.is_empty()
                && self.outbid.is_empty()
                && self.owners.is_empty()
        );
        self.services.shared().assert_empty();
    }
}
