//! Giving a room what its members' connections have brought: messages, receipts, absences, and at last their end.

use std::time::{Duration, Instant};

use super::open_rooms::OpenRooms;
use super::oversight::events;
use super::visitor::{Connections, SeatId};
use super::{absence, waiting};
use crate::transport::Continuity;
use crate::transport::connection::Arrival;
use crate::transport::server::Slot;

/// A shard counts as forwarding for this long after a message has led to one for someone else.
const FORWARDING_MEMORY: Duration = Duration::from_millis(20);

pub struct Deliverer {
    forwarding_until: Instant,
}

impl Deliverer {
    pub fn new(now: Instant) -> Self {
        Self { forwarding_until: now }
    }

    pub fn is_forwarding(&self, now: Instant) -> bool {
        now < self.forwarding_until
    }

    /// Hands over what has arrived, or leaves it for the room's turn. If the connection has ended, that is followed
    /// by the member's leaving.
    pub fn deliver(&mut self, rooms: &mut OpenRooms, connections: &mut Connections, slot: Slot) {
        while let Some(seat_id) = seat_with_news(rooms.now(), connections, slot) {
            if !rooms.is_free(seat_id.room) {
                waiting::wait_for_turn(rooms, connections, seat_id.room, slot);
                break;
            }
            self.hand_over_one(rooms, connections, slot);
        }
        if connections.attachment(slot).is_outside() {
            while connections[slot].take(false).is_some() {}
        }
        connections.recount(slot);
        if connections[slot].outcome().is_some() {
            report_end(rooms, connections, slot);
        }
    }

    /// Gives a member's room its next piece of news, if it has any. Its return goes before its messages, and its
    /// absence after them.
    pub fn hand_over_one(&mut self, rooms: &mut OpenRooms, connections: &mut Connections, slot: Slot) {
        let (now, visitor) = (rooms.now(), connections.attachment(slot));
        let (Some(seat_id), is_paused) = (visitor.seat_id(), visitor.holds_reliable(now)) else { return };
        let is_back = visitor.is_known_away() && !connections[slot].is_away();
        let Some(arrival) = (!is_back).then(|| connections[slot].take(is_paused)).flatten() else {
            return report_presence(rooms, connections, seat_id, slot);
        };
        let (is_message, others_ready) =
            (matches!(arrival, Arrival::Message(_)), connections.ready_besides(slot));
        hand_over(rooms, connections, seat_id, arrival);
        if is_message && connections.ready_besides(slot) > others_ready {
            self.forwarding_until = now + FORWARDING_MEMORY;
        }
    }
}

/// A connection's seat, if it has something for the room.
pub fn seat_with_news(now: Instant, connections: &Connections, slot: Slot) -> Option<SeatId> {
    let visitor = connections.attachment(slot);
    let connection = &connections[slot];
    visitor.seat_id().filter(|_| {
        connection.has_arrivals(visitor.holds_reliable(now))
            || connection.is_away() != visitor.is_known_away()
    })
}

fn report_presence(rooms: &mut OpenRooms, connections: &mut Connections, seat_id: SeatId, slot: Slot) {
    let (is_away, silence) = (connections[slot].is_away(), connections[slot].absence());
    if is_away == connections.attachment(slot).is_known_away() {
        return;
    }
    connections.attachment_mut(slot).set_known_away(is_away);
    match is_away {
        true => absence::report_away(rooms, connections, seat_id, silence),
        false => absence::report_back(rooms, connections, seat_id, Continuity::Unbroken),
    }
    rooms.settle(connections, seat_id.room);
}

pub fn hand_over(rooms: &mut OpenRooms, connections: &mut Connections, seat_id: SeatId, arrival: Arrival) {
    let SeatId { room, member } = seat_id;
    match arrival {
        Arrival::Message(message) => {
            rooms.services().tally().messages_received.add(1);
            rooms.call(connections, room, |code, context| code.message(context, member, &message));
        }
        Arrival::Fate(receipt, fate) => {
            rooms.call(connections, room, |code, context| code.receipt(context, member, receipt, fate));
        }
    }
}

/// For a connection that has ended. A member leaves only once its room has had all that it sent.
fn report_end(rooms: &mut OpenRooms, connections: &mut Connections, slot: Slot) {
    let (connection, visitor) = (&connections[slot], connections.attachment(slot));
    let reason = connection.outcome().expect("it has ended").clone();
    match visitor.seat_id() {
        Some(_) if visitor.is_in_backlog() => {}
        Some(_) if connection.has_deferred() => connections.attachment_mut(slot).start_lingering(rooms.now()),
        Some(seat_id) if connection.is_stream_dropped() => {
            rooms.state_mut(seat_id.room).seats_mut().detach(connections, seat_id.member);
            rooms.settle(connections, seat_id.room);
        }
        Some(seat_id) => rooms.dismiss(connections, seat_id.room, seat_id.member, reason),
        None if visitor.is_arriving() => {
            rooms.services().tally().refusals(&reason).add(1);
            events::refused(rooms.services(), connections, slot, &reason);
            connections.attachment_mut(slot).put_outside(None);
        }
        None => {}
    }
}
