//! Stopping without losing what clients and rooms have handed over.
//!
//! A sender never repeats a message that the server has acknowledged, and a room that has spawned the saving of
//! a result takes it as saved. So a stop goes in steps, and skips each that has nothing to do:
//!
//! 1. Each room is given the messages that wait for it, and then closes. Its `leave` hooks may spawn more work.
//! 2. Each connection delivers its reliable messages, and then says `shutting_down`.
//! 3. The shard waits for those, and for its tasks, until the deadline.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::delivery;
use super::open_rooms::OpenRooms;
use super::room_id::{RoomId, RoomSlot};
use super::seat::Seat;
use super::visitor::{Connections, SeatId};
use crate::primitives::TURN;
use crate::transport::connection::{Arrival, Connection};
use crate::transport::server::Slot;
use crate::transport::{Mark, MemberId, Reason};

/// A review looks at every connection, so it is not done on each pass of the shard's loop.
const REVIEW_INTERVAL: Duration = Duration::from_millis(5);

/// A client that the stop has waited for may be losing datagrams, so its CLOSE is repeated for this long.
const CLOSE_PATIENCE: Duration = Duration::from_secs(1);

/// A member with a smaller backlog has room for one more message of any length.
const ROOMY_BACKLOG: usize = 2 << 20;

/// A member's mark when its only reliable message has been Link's own Welcome.
const ONLY_WELCOMED: Mark = Mark(1);

pub struct Stop {
    /// Rooms have the first quarter of the time to lift their own pauses. Then paused messages go through as
    /// fast as the members take what they lead to.
    pauses_end: Instant,
    /// Rooms close by half time whatever waits, which leaves the rest for delivery and for `leave`'s work.
    rooms_end: Instant,
    next_review: Instant,
    /// The connections that have been owed messages.
    awaited: BTreeSet<Slot>,
    closes_end: Instant,
    has_logged: bool,
}

impl Stop {
    pub fn new(now: Instant, deadline: Instant) -> Self {
        Self {
            pauses_end: now + (deadline - now) / 4,
            rooms_end: now + (deadline - now) / 2,
            next_review: now,
            awaited: BTreeSet::new(),
            closes_end: now,
            has_logged: false,
        }
    }

    /// Takes the stop a step further. Returns whether nothing is left to wait for, or the time is up.
    pub fn advance(
        &mut self,
        rooms: &mut OpenRooms,
        connections: &mut Connections,
        deadline: Instant,
    ) -> bool {
        let now = rooms.now();
        let is_out_of_time = now >= deadline;
        if is_out_of_time {
            (self.pauses_end, self.rooms_end, self.next_review) = (now, now, now);
        }
        let is_finished = now >= self.next_review && self.review(rooms, connections);
        if is_out_of_time {
            log_what_is_given_up(rooms, connections);
        }
        is_finished || is_out_of_time
    }

    /// Returns whether nothing is left to wait for.
    fn review(&mut self, rooms: &mut OpenRooms, connections: &mut Connections) -> bool {
        let now = rooms.now();
        self.next_review = now + REVIEW_INTERVAL;
        for room in rooms.ids() {
            self.wind_up_room(rooms, connections, room);
        }
        let (mut owed, mut is_closing) = (0, false);
        for slot in connections.slots() {
            if is_owed(now, &connections[slot]) {
                owed += 1;
                self.awaited.insert(slot);
                self.closes_end = now + CLOSE_PATIENCE;
            }
            is_closing |= now < self.closes_end && self.awaited.contains(&slot);
        }
        let (shard, tasks) = (rooms.services().shard(), rooms.services().tasks().unfinished());
        let is_finished = rooms.len() == 0 && tasks == 0 && !is_closing;
        if !is_finished && !std::mem::replace(&mut self.has_logged, true) {
            info!(shard, rooms = rooms.len(), clients = owed, tasks, "finishing messages and spawned work");
        }
        is_finished
    }

    /// Gives a room what waits for it, for up to a turn, and closes it if that was all or its time is up.
    fn wind_up_room(&self, rooms: &mut OpenRooms, connections: &mut Connections, room: RoomId) {
        let members: Vec<_> = rooms.state(room.slot).seats().all().iter().map(Seat::id).collect();
        let turn_end = rooms.services().stopwatch() + TURN;
        let mut is_more_waiting = false;
        for member in members {
            while let Some(slot) = connection_if_still_in(rooms, connections, room, member) {
                let is_paused = connections.attachment(slot).is_paused()
                    && !self.overrides_pauses(rooms, connections, room.slot);
                let Some(arrival) = connections[slot].take(is_paused) else {
                    is_more_waiting |= connections[slot].has_deferred();
                    break;
                };
                delivery::hand_over(rooms, connections, SeatId { room: room.slot, member }, arrival);
                if rooms.services().stopwatch() >= turn_end {
                    is_more_waiting = true;
                    break;
                }
            }
        }
        if rooms.is_open(room) && (!is_more_waiting || rooms.now() >= self.rooms_end) {
            close_room(rooms, connections, room.slot);
        } else if rooms.is_open(room) {
            rooms.settle(connections, room.slot);
        }
    }

    /// A pause keeps a room from sending more than its members' queues hold, so it is overridden only while
    /// they have space.
    fn overrides_pauses(&self, rooms: &OpenRooms, connections: &Connections, room: RoomSlot) -> bool {
        let has_space = |slot| connections[slot].backlog() <= ROOMY_BACKLOG;
        rooms.now() >= self.rooms_end
            || (rooms.now() >= self.pauses_end && rooms.state(room).seats().connections().all(has_space))
    }
}

/// Any hook may remove a member, or close the room. The room hears of that before any other message.
fn connection_if_still_in(
    rooms: &mut OpenRooms,
    connections: &mut Connections,
    room: RoomId,
    member: MemberId,
) -> Option<Slot> {
    if !rooms.is_open(room) {
        return None;
    }
    rooms.report_departures(connections, room.slot);
    rooms.state(room.slot).seats().connection_of(member)
}

fn close_room(rooms: &mut OpenRooms, connections: &mut Connections, room: RoomSlot) {
    let (state, mut messages) = (rooms.state(room), 0);
    for slot in state.seats().connections() {
        while let Some(arrival) = connections[slot].take(false) {
            messages += usize::from(matches!(arrival, Arrival::Message(it) if it.delivery().is_reliable()));
        }
    }
    if messages > 0 {
        let (game, room) = (state.game(), state.name());
        warn!(game, room, messages, "gave up on messages that a room had no time for; raise --stop-timeout");
    }
    let members = state.seats().all().len();
    rooms.services_mut().tasks_mut().make_space_for_closing_room(members);
    rooms.close(connections, room, Reason::ShuttingDown);
}

fn log_what_is_given_up(rooms: &OpenRooms, connections: &Connections) {
    let (shard, tasks) = (rooms.services().shard(), rooms.services().tasks());
    let owed = connections
        .slots()
        .map(|slot| &connections[slot])
        .filter(|connection| is_owed(rooms.now(), connection));
    let (clients, bytes) = owed.fold((0, 0), |(clients, bytes), it| (clients + 1, bytes + it.backlog()));
    if clients > 0 {
        warn!(shard, clients, bytes, "gave up delivering reliable messages, as the stop's time is up");
    }
    if tasks.unfinished() > 0 {
        let (tasks, rooms) = (tasks.unfinished(), tasks.describe_owners());
        warn!(shard, tasks, rooms, "gave up waiting for spawned work; raise --stop-timeout");
    }
}

/// Whether it has yet to acknowledge something from its room, and still could. A hold does not make a stop wait longer.
fn is_owed(now: Instant, connection: &Connection) -> bool {
    connection.outcome().is_none()
        && now < connection.absence().end(Duration::ZERO)
        && connection.backlog() > 0
        && connection.mark() > ONLY_WELCOMED
}
