//! A room's turn: the arrivals that waited for it, its tick and its wake, for as long as its share lasts.

use tracing::warn;

use super::admission::Admission;
use super::backlog::TurnWork;
use super::delivery::{Deliverer, seat_with_news};
use super::open_rooms::OpenRooms;
use super::room_id::RoomId;
use super::schedule::DueTick;
use super::visitor::Connections;
use super::waiting;
use super::warnings::Warning;
use crate::transport::wire::control::Control;

pub struct Turn<'a> {
    room: RoomId,
    rooms: &'a mut OpenRooms,
    connections: &'a mut Connections,
    admission: &'a mut Admission,
    deliverer: &'a mut Deliverer,
}

impl<'a> Turn<'a> {
    pub fn new(
        room: RoomId,
        rooms: &'a mut OpenRooms,
        connections: &'a mut Connections,
        admission: &'a mut Admission,
        deliverer: &'a mut Deliverer,
    ) -> Self {
        Self { room, rooms, connections, admission, deliverer }
    }

    pub fn run(mut self) {
        let room = self.room;
        if self.rooms.is_open(room) && self.rooms.state_mut(room.slot).backlog().begin_hooks() {
            self.do_work();
        }
        if self.rooms.is_open(room) {
            self.rooms.settle(self.connections, room.slot);
        }
    }

    /// Runs at least one hook, if any is due. A room is told who has left before anything else.
    fn do_work(&mut self) {
        let (now, room) = (self.rooms.now(), self.room.slot);
        self.rooms.state_mut(room).expel_expired(now);
        if self.rooms.report_next_departure(self.connections, room) && !self.goes_on() {
            return;
        }
        if self.tell_of_retirement() && !self.goes_on() {
            return;
        }
        for _ in 0..TurnWork::COUNT {
            let has_run = match self.rooms.state_mut(room).backlog().next_work() {
                TurnWork::Arrivals => self.hear_backlog(),
                TurnWork::Tick => self.tick_if_due(),
                TurnWork::Wake => self.wake_if_due(),
            };
            if has_run && !self.goes_on() {
                return;
            }
        }
        self.rooms.state_mut(room).backlog().finish_work();
    }

    /// After a hook, says whether the room is still there and has time for another.
    fn goes_on(&mut self) -> bool {
        if !self.rooms.is_open(self.room) {
            return false;
        }
        let room = self.room.slot;
        self.rooms.report_departures_within_share(self.connections, room);
        self.rooms.scheduler().may_go_on(self.rooms.now(), room)
            && !self.rooms.state(room).seats().all().is_empty()
    }

    fn hear_backlog(&mut self) -> bool {
        let (room, mut started) = (self.room.slot, None);
        while let Some(id) = self.rooms.state_mut(room).backlog().next_unheard() {
            let Some(slot) = self.connections.find(id) else { continue };
            started.get_or_insert_with(|| self.rooms.services().stopwatch());
            waiting::shed_if_overdue(self.rooms, self.connections, room, slot);
            match self.connections.attachment(slot).seat_id() {
                Some(_) => self.deliverer.hand_over_one(self.rooms, self.connections, slot),
                None => self.admission.answer(self.rooms, self.connections, slot),
            }
            if self.rooms.is_open(self.room)
                && seat_with_news(self.rooms.now(), self.connections, slot).is_some()
            {
                self.rooms.state_mut(room).backlog().add_unheard(id);
            } else {
                self.connections.attachment_mut(slot).leave_backlog();
                self.connections.mark_ready(slot);
            }
            if !self.goes_on() {
                break;
            }
        }
        if let Some(started) = started.filter(|_| self.rooms.is_open(self.room)) {
            let took = self.rooms.services().stopwatch() - started;
            self.rooms.state_mut(room).backlog().count_hearing(took);
        }
        started.is_some()
    }

    fn tell_of_retirement(&mut self) -> bool {
        let room = self.room.slot;
        let is_news = self.rooms.state_mut(room).schedule_mut().take_news_of_retirement();
        if is_news {
            let (now, left) = (self.rooms.now(), self.rooms.services().time_left());
            self.rooms.state(room).tell_everyone(now, self.connections, &Control::Retiring(left));
            self.rooms.run_hook(self.connections, room, |code, context| code.retiring(context, left));
        }
        is_news
    }

    fn wake_if_due(&mut self) -> bool {
        let (now, room) = (self.rooms.now(), self.room.slot);
        let is_due = self.rooms.state_mut(room).schedule_mut().take_wake(now);
        if is_due {
            self.rooms.run_hook(self.connections, room, |code, context| code.wake(context));
        }
        is_due
    }

    fn tick_if_due(&mut self) -> bool {
        let (now, room) = (self.rooms.now(), self.room.slot);
        let schedule = self.rooms.state_mut(room).schedule_mut();
        let Some(tick) = schedule.take_tick(now, |output| self.connections.has_served(output)) else {
            return false;
        };
        if schedule.keeps_missing_ticks() {
            waiting::report_throttle(self.rooms, self.connections, room);
        }
        self.rooms.services().tally().room_ticks_missed.add(tick.missed);
        if !tick.is_skipped {
            self.tick(&tick);
        }
        !tick.is_skipped
    }

    fn tick(&mut self, &DueTick { due, period, .. }: &DueTick) {
        let (room, started) = (self.room.slot, self.rooms.services().stopwatch());
        self.rooms.run_hook(self.connections, room, |code, context| code.tick(context));
        let (took, tally) = (self.rooms.services().stopwatch() - started, self.rooms.services().tally());
        tally.room_ticks.add(1);
        tally.shard.tick_lateness.record(started - due);
        tally.room_tick_time.record(took);
        tally.room_overruns.add(u64::from(took > period));

        let state = self.rooms.state_mut(room);
        state.backlog().count_tick(took);
        state.schedule_mut().note_tick_output(self.connections.end_of_queue());
        if took > period && self.rooms.services_mut().is_warning_due(Warning::Overrun) {
            let (game, room) = (self.rooms.state(room).game(), self.rooms.state(room).name());
            warn!(game, room, ?took, ?period, "a room overran its tick, and held up its whole shard");
        }
    }
}
