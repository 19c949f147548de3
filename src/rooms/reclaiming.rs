//! Giving a room's name back to the player who opened it, and asks to create it again.
//!
//! Its first run may have been killed a moment ago, which the server cannot tell from a second copy of a game that is
//! alive and well. So it asks: it pings those that the room depends on, and the name is free if none answers.
//!
//! Newcomers wait meanwhile. They have come for the new room, as when an editor runs a host and its guests together.

use std::time::{Duration, Instant};

use super::inbox::Notice;
use super::open_rooms::OpenRooms;
use super::room_id::RoomSlot;
use super::seat::Seat;
use super::visitor::Connections;
use crate::transport::{MemberId, Reason};

/// With an allowance for the path, this is long enough for six pings, and for a game that polls once a frame.
const PATIENCE: Duration = Duration::from_millis(600);
const MOST_FOR_THE_PATH: Duration = Duration::from_secs(1);
const PING_INTERVAL: Duration = Duration::from_millis(80);

pub enum ReclaimProgress {
    Granted,
    /// Ask again then.
    Pending(Instant),
}

/// For a client that has shown `claimant`'s token or ticket, and first asked at `since`.
pub fn claim_name(
    rooms: &mut OpenRooms,
    connections: &mut Connections,
    room: RoomSlot,
    claimant: MemberId,
    since: Instant,
) -> Result<ReclaimProgress, Reason> {
    let (now, state) = (rooms.now(), rooms.state(room));
    let (holder, room_ends_with_it) = state.name_holder();
    if claimant != holder {
        return Err(Reason::RoomExists);
    }
    let needed = state.seats().all().iter().filter(|seat| seat.id() == holder || !room_ends_with_it);
    let is_in_doubt = |&slot: &usize| !connections[slot].is_away() && !connections[slot].is_other_leaving();
    let in_doubt: Vec<_> = needed.filter_map(Seat::connection).filter(is_in_doubt).collect();
    if let Some(round_trip) = in_doubt.iter().map(|&slot| connections[slot].stats().round_trip).max() {
        let has_answer = in_doubt.iter().any(|&slot| connections[slot].has_answered_since(since.into()));
        // One that has answered may yet say that it is leaving, so even that verdict waits for the end.
        if now < since + PATIENCE + (2 * round_trip).min(MOST_FOR_THE_PATH) {
            for slot in in_doubt {
                connections[slot].ping(now.into());
                connections.mark_ready(slot);
            }
            if !has_answer {
                rooms.state_mut(room).set_in_doubt_until(now + PATIENCE);
            }
            return Ok(ReclaimProgress::Pending(now + PING_INTERVAL));
        }
        if has_answer {
            return Err(Reason::RoomExists);
        }
    }
    free_name(rooms, connections, room, holder);
    Ok(ReclaimProgress::Granted)
}

/// When a newcomer is to ask again, if it must wait for a claim. It waits for no longer than one claim can take.
pub fn newcomers_retry_time(
    rooms: &OpenRooms,
    room: RoomSlot,
    waiting_since: &mut Option<Instant>,
) -> Option<Instant> {
    let now = rooms.now();
    if !rooms.state(room).is_in_doubt(now) {
        return None;
    }
    let last_chance = *waiting_since.get_or_insert(now) + PATIENCE + MOST_FOR_THE_PATH + PING_INTERVAL;
    (now < last_chance).then(|| now + PING_INTERVAL)
}

/// A holder that is leaving still has messages to deliver, so its room goes on without a name until that is done.
fn free_name(rooms: &mut OpenRooms, connections: &mut Connections, room: RoomSlot, holder: MemberId) {
    rooms.take_name_from(room);
    let (now, shared) = (rooms.now(), rooms.services().shared());
    rooms.services().tally().names_reclaimed.add(1);
    let seat = rooms.state(room).seats().get(holder).expect("it was shown to be the claimant's");
    if !seat.connection().is_some_and(|slot| connections[slot].is_other_leaving()) {
        rooms.state_mut(room).expel(now, connections, holder, Reason::Replaced);
        return rooms.close(connections, room, Reason::RoomClosed);
    }
    if let Some(earlier) =
        seat.player().grant.as_ref().and_then(|grant| shared.token_seats().set_leaving(grant))
    {
        shared.post(earlier.shard, Notice::Replaced(earlier));
    }
}
