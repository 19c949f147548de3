//! One shard's room host, as the rest of the server sees it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use super::admission::Admission;
use super::delivery::Deliverer;
use super::games::Games;
use super::memory::MemoryWatch;
use super::open_rooms::OpenRooms;
use super::oversight::events;
use super::room_id::{RoomId, RoomSlot};
use super::scheduler::Scheduler;
use super::services::Services;
use super::shared::SharedRooms;
use super::stopping::Stop;
use super::turns::Turn;
use super::visitor::{Connections, Visitor};
use super::{notices, waiting};
use crate::primitives::random::Random;
use crate::primitives::time::Moment;
use crate::transport::Reason;
use crate::transport::server::Slot;
use crate::transport::tally::LinkTally;
use crate::transport::wire::packet::ConnectionId;

/// How many datagrams go at once to a member whose room is ahead, so that a turn reaches many members.
const MOST_AT_ONCE_AHEAD: u32 = 16;

/// No room pays for what goes to a client that has left its room, so it gets few at once while many others wait.
const MOST_AT_ONCE_OUTSIDE: u32 = 2;
const MANY_WAITING: usize = 64;

pub struct RoomHost {
    rooms: OpenRooms,
    admission: Admission,
    deliverer: Deliverer,
    memory: MemoryWatch,
    stop: Option<Stop>,
}

impl RoomHost {
    pub fn new(
        now: Instant,
        shard: u8,
        games: Games,
        shared: Arc<SharedRooms>,
        tally: Arc<LinkTally>,
        random: Random,
    ) -> Self {
        tally.memory_limit.set(shared.limits().shard_memory as u64);
        Self {
            rooms: OpenRooms::new(Services::new(now, shard, shared, tally, random)),
            admission: Admission::new(now, games),
            deliverer: Deliverer::new(now),
            memory: MemoryWatch::default(),
            stop: None,
        }
    }

    pub fn now(&self) -> Instant {
        self.rooms.now()
    }

    /// The same time, as the transport has it.
    pub fn moment(&self) -> Moment {
        self.rooms.services().moment()
    }

    pub fn set_time(&mut self, now: Instant) {
        self.rooms.services_mut().set_time(now);
    }

    /// The time as it goes on while rooms work.
    pub fn stopwatch(&self) -> Instant {
        self.rooms.services().stopwatch()
    }

    /// Which room has its turn next.
    pub fn scheduler(&self) -> &Scheduler {
        self.rooms.scheduler()
    }

    pub fn scheduler_mut(&mut self) -> &mut Scheduler {
        self.rooms.scheduler_mut()
    }

    /// Acts on whatever a connection has brought, its end included.
    pub fn deliver(&mut self, connections: &mut Connections, slot: Slot) {
        if connections.attachment(slot).is_arriving() {
            self.admission.attend_to(&mut self.rooms, connections, slot);
        }
        self.deliverer.deliver(&mut self.rooms, connections, slot);
    }

    /// For a connection that is gone from the table.
    pub fn forget(&mut self, visitor: Visitor) {
        if let Some(owner) = visitor.charged_to() {
            self.rooms.services().shared().quotas().give_back_seat(owner);
        }
    }

    /// Whether a connection's datagrams have been left for its room's turn, since the room has sent its share.
    pub fn puts_off_sending(&mut self, connections: &mut Connections, slot: Slot) -> bool {
        waiting::put_off_sending(&mut self.rooms, connections, slot)
    }

    pub fn most_datagrams_at_once(&self, connections: &Connections, slot: Slot) -> u32 {
        let visitor = connections.attachment(slot);
        match visitor.seat_id() {
            Some(seat_id) if self.scheduler().is_ahead(seat_id.room) => MOST_AT_ONCE_AHEAD,
            None if visitor.is_outside() && connections.ready_besides(slot) > MANY_WAITING => {
                MOST_AT_ONCE_OUTSIDE
            }
            _ => u32::MAX,
        }
    }

    /// A room whose messages wait runs few hooks, so a flood of them would otherwise cost it nothing.
    pub fn times_reading(&self, connections: &Connections, slot: Slot) -> bool {
        connections.attachment(slot).is_in_backlog()
    }

    /// Charges a connection's room for the datagram that has just been read.
    pub fn charge_reading(&mut self, connections: &Connections, slot: Slot, started: Instant) {
        if let Some(seat_id) = connections.attachment(slot).seat_id() {
            let took = self.stopwatch() - started;
            self.rooms.scheduler_mut().charge_reading(seat_id.room, took);
        }
    }

    /// Charges a connection's room for what has been sent to it.
    pub fn charge_datagrams(&mut self, connections: &Connections, slot: Slot, count: u32) {
        if let Some(seat_id) = connections.attachment(slot).seat_id() {
            self.rooms.scheduler_mut().charge_datagrams(seat_id.room, count);
            self.rooms.state_mut(seat_id.room).backlog().count_datagrams(count);
        }
    }

    /// For a slot that the scheduler has given, which may have been emptied since.
    pub fn begin_turn(&mut self, room: RoomSlot) -> Option<RoomId> {
        let (now, id) = (self.now(), self.rooms.id_at(room)?);
        self.rooms.state_mut(room).backlog().begin_turn();
        self.rooms.update_share(room);
        self.rooms.scheduler_mut().age_work(now, room);
        Some(id)
    }

    /// The next connection that must be served before the room's code runs, while its turn lasts.
    pub fn next_unsent(&mut self, room: RoomId) -> Option<ConnectionId> {
        self.rooms.is_open(room).then(|| self.rooms.state_mut(room.slot).backlog().next_unsent())?
    }

    pub fn finish_turn(&mut self, connections: &mut Connections, room: RoomId) {
        Turn::new(room, &mut self.rooms, connections, &mut self.admission, &mut self.deliverer).run();
    }

    pub fn read_inbox(&mut self, connections: &mut Connections) {
        notices::read_inbox(&mut self.rooms, connections);
    }

    pub fn report_refusal_at_gate(&self, address: SocketAddr, reason: &Reason) {
        events::refused_at_gate(self.rooms.services(), address, reason);
    }

    /// For the end of each poll.
    pub fn do_housekeeping(&mut self, connections: &mut Connections) {
        self.memory.limit(&mut self.rooms, connections);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.rooms.deadline()
    }

    /// Whether messages have lately led straight to messages for others.
    pub fn is_forwarding(&self) -> bool {
        self.deliverer.is_forwarding(self.now())
    }

    pub fn set_linger_end(&mut self, end: Option<Instant>) {
        self.rooms.set_linger_end(end);
    }

    pub fn stop_admitting(&mut self) {
        self.admission.stop_admitting();
    }

    /// A drain does not wait for an empty room, since nobody could join it.
    pub fn has_unfinished_work(&self) -> bool {
        let services = self.rooms.services();
        self.rooms.len() as u64 > services.tally().empty_rooms.get() || services.tasks().unfinished() > 0
    }

    /// Takes a stop a step further. Returns whether nothing is left to wait for, or the time is up.
    pub fn advance_stop(&mut self, connections: &mut Connections, deadline: Instant) -> bool {
        self.admission.stop_admitting();
        let stop = self.stop.get_or_insert_with(|| Stop::new(self.rooms.now(), deadline));
        stop.advance(&mut self.rooms, connections, deadline)
    }

    pub fn close_every_room(&mut self, connections: &mut Connections) {
        for room in self.rooms.ids() {
            self.rooms.close(connections, room.slot, Reason::ShuttingDown);
        }
    }

    #[cfg(any(test, fuzzing))]
    pub fn assert_empty(&self) {
        self.rooms.assert_empty();
    }
}
