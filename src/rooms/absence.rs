//! Telling a room that a member is away, or back.

use std::time::Duration;

use super::held::HeldSeat;
use super::open_rooms::OpenRooms;
use super::visitor::{Connections, SeatId};
use crate::transport::Continuity;
use crate::transport::connection::Absence;

/// The caller settles the room.
pub fn report_away(rooms: &mut OpenRooms, connections: &mut Connections, seat_id: SeatId, absence: Absence) {
    let (SeatId { room, member }, shard) = (seat_id, rooms.services().shard());
    let id = rooms.state(room).id();
    let seat = rooms.state_mut(room).seats_mut().get_mut(member).expect("it is a member");
    let held = seat.player().secret.map(|_| HeldSeat {
        yields_from: absence.end(Duration::ZERO),
        owner: seat.player().owner,
        shard,
        room: id,
        member: Some(member),
    });
    seat.go_away(held);
    if let Some(held) = held {
        rooms.services().shared().held_seats().add(held);
    }
    rooms.services().tally().away_members.add(1);
    rooms.services().tally().absences.add(1);
    rooms.run_hook(connections, room, |code, context| code.away(context, member));
}

/// The caller settles the room.
pub fn report_back(
    rooms: &mut OpenRooms,
    connections: &mut Connections,
    seat_id: SeatId,
    continuity: Continuity,
) {
    let SeatId { room, member } = seat_id;
    let seat = rooms.state_mut(room).seats_mut().get_mut(member).expect("it is a member");
    if let Some(held) = seat.come_back() {
        rooms.services().shared().held_seats().remove(&held);
    }
    let tally = rooms.services().tally();
    tally.away_members.sub(1);
    match continuity {
        Continuity::Unbroken => tally.unbroken_returns.add(1),
        Continuity::FreshStart => tally.fresh_returns.add(1),
    }
    rooms.run_hook(connections, room, |code, context| code.back(context, member, continuity));
}
