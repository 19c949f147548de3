//! Making a connection wait for a room that has taken more than its share, and saying so when that lasts.

use std::time::Duration;

use tracing::warn;

use super::open_rooms::OpenRooms;
use super::room_id::RoomSlot;
use super::visitor::Connections;
use super::warnings::Warning;
use crate::transport::server::Slot;
use crate::transport::wire::control::Control;

/// Each time that a member has waited this long to be heard out, its older unreliable messages are dropped.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

/// Leaves a connection's messages, or its request to join, for the room's turn.
pub fn wait_for_turn(rooms: &mut OpenRooms, connections: &mut Connections, room: RoomSlot, slot: Slot) {
    if connections.attachment(slot).is_in_backlog() {
        return shed_if_overdue(rooms, connections, room, slot);
    }
    let now = rooms.now();
    connections.attachment_mut(slot).enter_backlog(now);
    rooms.state_mut(room).backlog().add_unheard(connections.peer(slot).id());
    rooms.scheduler_mut().enqueue(room, now);
}

pub fn shed_if_overdue(rooms: &mut OpenRooms, connections: &mut Connections, room: RoomSlot, slot: Slot) {
    let (now, visitor) = (rooms.now(), connections.attachment_mut(slot));
    if visitor.in_backlog_since().is_some_and(|since| since + LONGEST_WAIT <= now) {
        visitor.enter_backlog(now);
        rooms.services().tally().messages_shed.add(connections[slot].shed_unreliable() as u64);
        report_throttle(rooms, connections, room);
    }
}

/// Leaves a member's datagrams for its room's turn, if the room has sent its share. Returns whether it did.
pub fn put_off_sending(rooms: &mut OpenRooms, connections: &mut Connections, slot: Slot) -> bool {
    let Some(room) = connections.attachment(slot).seat_id().map(|seat_id| seat_id.room) else { return false };
    let must_wait =
        rooms.state_mut(room).backlog().has_sent_a_turns_worth() && rooms.scheduler().is_ahead(room);
    if must_wait {
        let now = rooms.now();
        rooms.state_mut(room).backlog().add_unsent(connections.set_aside(slot));
        rooms.scheduler_mut().enqueue(room, now);
    }
    must_wait
}

/// For a room that has fallen behind. If that is its own doing, counts and logs it, and tells its members.
pub fn report_throttle(rooms: &mut OpenRooms, connections: &mut Connections, room: RoomSlot) {
    let now = rooms.now();
    if !rooms.scheduler().is_greedy(now, room, rooms.len()) || rooms.state(room).schedule().is_throttled(now)
    {
        return;
    }
    rooms.state_mut(room).schedule_mut().start_throttle(now);
    rooms.services().tally().room_throttles.add(1);
    rooms.state(room).tell_everyone(now, connections, &Control::Throttled);
    if rooms.services_mut().is_warning_due(Warning::Throttled) {
        let state = rooms.state(room);
        let (game, room, members) = (state.game(), state.name(), state.seats().all().len());
        warn!(game, room, members, "a room needs more than its share of its shard's time, so it is slowed");
    }
}
