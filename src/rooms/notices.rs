//! Acting on what other threads have left in the shard's inbox. Whatever a notice names may be gone by now.

use tracing::warn;

use super::directory::Answer;
use super::held::HeldSeat;
use super::inbox::Notice;
use super::open_rooms::OpenRooms;
use super::room_id::RoomId;
use super::token_seats::Holder;
use super::visitor::Connections;
use super::warnings::Warning;
use crate::transport::Reason;
use crate::transport::wire::packet::ConnectionId;

pub fn read_inbox(rooms: &mut OpenRooms, connections: &mut Connections) {
    for notice in rooms.services().shared().inbox(rooms.services().shard()).take_all() {
        match notice {
            Notice::TaskFinished { room, task, has_panicked } => {
                rooms.services_mut().tasks_mut().count_finished(task);
                finish_task(rooms, connections, room, has_panicked);
            }
            Notice::Replaced(holder) => dismiss_replaced(rooms, connections, &holder),
            Notice::Yield(held) => give_up_seat(rooms, connections, &held),
            Notice::Answer(connection, answer) => pass_on_answer(connections, connection, answer),
            Notice::NameLost(room) => yield_name(rooms, connections, room),
            Notice::RoomScan(scan) => scan.run_slice(rooms, connections),
        }
    }
}

fn pass_on_answer(connections: &mut Connections, connection: ConnectionId, answer: Answer) {
    if let Some(slot) = connections.find(connection)
        && let Some(request) = connections.attachment_mut(slot).request_mut()
    {
        request.give_answer(answer);
        connections.mark_ready(slot);
    }
}

fn yield_name(rooms: &mut OpenRooms, connections: &mut Connections, room: RoomId) {
    if !rooms.is_open(room) || !rooms.yield_name(room.slot) {
        return;
    }
    rooms.services().tally().names_lost.add(1);
    if rooms.services_mut().is_warning_due(Warning::NameLost) {
        let (game, room) = (rooms.state(room.slot).game(), rooms.state(room.slot).name());
        warn!(game, room, "another server has claimed a room's name, so the room finishes unlisted");
    }
    rooms.settle(connections, room.slot);
}

/// Has the room woken in its next turn.
fn finish_task(rooms: &mut OpenRooms, connections: &mut Connections, room: RoomId, has_panicked: bool) {
    if rooms.is_open(room) {
        rooms.state_mut(room.slot).schedule_mut().count_finished_task();
        if has_panicked {
            rooms.fail(room.slot);
        }
        rooms.settle(connections, room.slot);
    }
}

fn dismiss_replaced(rooms: &mut OpenRooms, connections: &mut Connections, holder: &Holder) {
    let Holder { room, member, grant, .. } = holder;
    if rooms.is_open(*room)
        && rooms.state(room.slot).seats().get(*member).is_some_and(|seat| seat.has_grant(grant))
    {
        rooms.dismiss(connections, room.slot, *member, Reason::Replaced);
    }
}

fn give_up_seat(rooms: &mut OpenRooms, connections: &mut Connections, held: &HeldSeat) {
    if !rooms.is_open(held.room) {
        return;
    }
    let (room, state) = (held.room.slot, rooms.state(held.room.slot));
    let seat = held.member.and_then(|member| state.seats().get(member));
    if seat.map_or(state.vacancy().seat(), |seat| seat.held()) != Some(held) {
        return;
    }
    let connection = seat.and_then(|seat| seat.connection());
    rooms.services().tally().yields.add(1);
    if rooms.services_mut().is_warning_due(Warning::Yielded) {
        let (room, address) = (rooms.state(room).name(), held.owner);
        warn!(room, %address, "seats are short, so a held seat or an empty room has made way for a newcomer");
    }
    let Some(member) = held.member else { return rooms.close(connections, room, Reason::RoomClosed) };
    if let Some(slot) = connection {
        connections[slot].drop_stream();
    }
    // Left empty, the room would count as a seat itself.
    if rooms.state(room).seats().all().len() == 1 {
        rooms.state_mut(room).start_closing(Reason::RoomClosed);
    }
    let reason = Reason::OverShare("it was away, and a newcomer needed its seat".into());
    rooms.dismiss(connections, room, member, reason);
}
