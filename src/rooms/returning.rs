//! A player who already has a seat in the room, and comes on a new connection.

use std::sync::Arc;

use super::open_rooms::OpenRooms;
use super::oversight::events;
use super::room_id::RoomSlot;
use super::seat::Seat;
use super::state::RoomState;
use super::token::Grant;
use super::visitor::{Connections, SeatId};
use super::{absence, seating};
use crate::transport::server::Slot;
use crate::transport::wire::enter::{Enter, Intent};
use crate::transport::{Continuity, MemberId, Reason};

/// The seat that a client's ticket or valid token shows to be its own.
///
/// A token outweighs a ticket, since another player may have signed in on the machine where that was left.
pub fn own_seat<'a>(state: &'a RoomState, enter: &Enter, grant: Option<&Grant>) -> Option<&'a Seat> {
    let mut seats = state.seats().all().iter();
    match (grant, &enter.ticket) {
        (Some(grant), _) => seats.find(|seat| seat.belongs_to(grant)),
        (None, Some(secret)) => seats.find(|seat| seat.has_secret(secret)),
        (None, None) => None,
    }
}

/// Whether a client can have its seat back as it is. If not, the room sees the one leave and another join, since
/// a room that holds no seats would not know to send it everything again.
pub fn can_take_back(state: &RoomState, connections: &Connections, seat: &Seat, slot: Slot) -> bool {
    let has_left = |earlier: Slot| connections[earlier].is_other_leaving();
    let can_both_reconnect = seat.player().secret.is_some() && connections[slot].can_reconnect();
    !state.seats().hold().is_zero() && can_both_reconnect && !seat.connection().is_some_and(has_left)
}

/// Whether a client that reconnects by itself would take the seat from a later copy of its game.
pub fn is_superseded(connections: &Connections, seat: &Seat, slot: Slot, enter: &Enter) -> bool {
    let last_client =
        seat.connection().map_or_else(|| seat.last_client(), |earlier| connections[earlier].remote_id());
    enter.intent == Intent::Return
        && enter.number == Enter::SAME_CLIENT
        && last_client != connections[slot].remote_id()
}

/// Attaches a connection to a seat, in the place of any that it has. The caller settles the room.
pub fn take_back(
    rooms: &mut OpenRooms,
    connections: &mut Connections,
    seat_id: SeatId,
    slot: Slot,
    grant: Option<Arc<Grant>>,
) -> Result<(), Reason> {
    let (now, SeatId { room, member }) = (rooms.now(), seat_id);
    if let Some(earlier) = rooms.state(room).seats().connection_of(member) {
        let (was_away, silence) =
            (connections.attachment(earlier).is_known_away(), connections[earlier].absence());
        connections[earlier].hang_up(now.into(), Reason::Replaced);
        rooms.state_mut(room).seats_mut().detach(connections, member);
        if !was_away {
            // The seat stays, but whoever was playing in it has been cut off.
            let (state, reason) = (rooms.state(room), Reason::Replaced);
            events::departed(
                rooms.services(),
                state,
                state.seats().get(member).expect("it is seated"),
                &reason,
            );
            absence::report_away(rooms, connections, seat_id, silence);
            rooms.report_departures(connections, room);
        }
    }
    // The room may have answered that by removing it.
    let replaced_grant =
        rooms.state(room).seats().get(member).ok_or(Reason::SeatLost)?.player().grant.clone();
    rooms.state_mut(room).seats_mut().attach(connections, seat_id, slot);
    connections.attachment_mut(slot).has_taken_seat_back = true;
    if let Some(grant) = grant {
        rooms.state_mut(room).seats_mut().get_mut(member).expect("it is seated").set_grant(grant.clone());
        if let Some(replaced) = replaced_grant {
            rooms.services().shared().release_token_seat(&replaced);
        }
        seating::take_token_seat(rooms, seat_id, grant);
    }
    seating::welcome(rooms, connections, slot, seat_id, true);
    absence::report_back(rooms, connections, seat_id, Continuity::FreshStart);
    Ok(())
}

/// A room must never see a player twice, so within one room the earlier seat is left before the later is taken.
///
/// The room stays open for the newcomer even if it is left empty, unless its code closes it.
pub fn replace(rooms: &mut OpenRooms, connections: &mut Connections, room: RoomSlot, member: MemberId) {
    let now = rooms.now();
    rooms.state_mut(room).expel(now, connections, member, Reason::Replaced);
    rooms.report_departures(connections, room);
    if rooms.state(room).closing().is_some() {
        rooms.settle(connections, room);
    }
}
