//! Giving a client a new seat in a room, if the server has one to spare and the room will have it.

use std::sync::Arc;
use std::time::Duration;

use tracing::warn;

use super::guesses::Guess;
use super::held::Whose;
use super::inbox::Notice;
use super::join_request::Progress;
use super::notices;
use super::open_rooms::OpenRooms;
use super::room_id::RoomSlot;
use super::seat::Player;
use super::services::Services;
use super::token::Grant;
use super::token_seats::Holder;
use super::visitor::{Connections, SeatId};
use super::warnings::Warning;
use crate::transport::Reason;
use crate::transport::server::Slot;
use crate::transport::shares::Owner;
use crate::transport::wire::control::{Control, SeatTerms};
use crate::transport::wire::enter::{Enter, Intent};

pub struct Newcomer {
    pub slot: Slot,
    pub owner: Owner,
    pub grant: Option<Arc<Grant>>,
    pub is_replacement: bool,
}

impl Newcomer {
    pub fn new(
        rooms: &OpenRooms,
        connections: &Connections,
        slot: Slot,
        grant: Option<Arc<Grant>>,
        is_replacement: bool,
    ) -> Self {
        let owner = rooms.services().shared().owner(connections.peer(slot).origin());
        Self { slot, owner, grant, is_replacement }
    }
}

/// Fails unless there is a seat for the client, within its address's share, and memory to go with it. If a held seat
/// must yield for that, says whose.
pub fn check_space(services: &mut Services, newcomer: &Newcomer) -> Result<Option<Whose>, Reason> {
    let (now, shared, free) = (services.now(), services.shared(), services.shared().free_seats());
    let yielding = |whose| shared.held_seats().has_one_to_yield(now, whose).then_some(Some(whose));
    // A replacement stands in for a member that has only just gone.
    if !newcomer.is_replacement && !shared.quotas().may_take_seat(newcomer.owner, free as usize) {
        let refusal = match free {
            0 => Reason::Full,
            _ => Reason::OverShare("this address holds as many seats as remain free".into()),
        };
        return yielding(Whose::Owners(newcomer.owner)).ok_or(refusal);
    }
    if free == 0 {
        return yielding(Whose::Anyones).ok_or(Reason::Full);
    }
    if newcomer.is_replacement || !shared.is_memory_short() {
        return Ok(None);
    }
    let space = yielding(Whose::Anyones).ok_or(Reason::Full);
    if space.is_err() && services.is_warning_due(Warning::MemoryShort) {
        warn!("the process is near the most memory that it may use, so newcomers are refused as full");
    }
    space
}

pub fn enter_room(
    rooms: &mut OpenRooms,
    connections: &mut Connections,
    room: RoomSlot,
    newcomer: Newcomer,
    enter: &Enter,
) -> Result<Progress, Reason> {
    let outcome = seat(rooms, connections, room, newcomer, enter);
    conclude(rooms, connections, room, outcome)
}

/// For after a room has taken a client or refused it. The room may then be gone.
pub fn conclude(
    rooms: &mut OpenRooms,
    connections: &mut Connections,
    room: RoomSlot,
    outcome: Result<(), Reason>,
) -> Result<Progress, Reason> {
    rooms.settle(connections, room);
    // The member whose place it has taken may be on this shard.
    notices::read_inbox(rooms, connections);
    outcome.map(|()| Progress::Answered)
}

fn seat(
    rooms: &mut OpenRooms,
    connections: &mut Connections,
    room: RoomSlot,
    newcomer: Newcomer,
    enter: &Enter,
) -> Result<(), Reason> {
    if enter.intent == Intent::QuickPlay {
        let arrivals = &mut rooms.state_mut(room).entrance_mut().quick_arrivals;
        *arrivals = arrivals.wrapping_add(1);
    }
    let state = rooms.state(room);
    state.entrance().check_bans(newcomer.grant.as_deref(), newcomer.owner, enter)?;
    // A room that locks itself as it opens still takes its creator.
    if state.vacancy().has_had_member() && !state.entrance().is_checked_by_room {
        state.entrance().check_space(state.seats().all().len(), newcomer.is_replacement)?;
    }
    rooms.give_back_vacant_seat(room);
    let must_yield = check_space(rooms.services_mut(), &newcomer)?;
    let (now, Newcomer { slot, owner, grant, is_replacement }) = (rooms.now(), newcomer);
    let guess = |rooms: &OpenRooms| Guess::new(rooms.state(room).key(), &enter.payload);
    if rooms.state(room).has_refused_a_password()
        && !rooms.services().shared().guesses().allows_password(now, owner, guess(rooms))
    {
        return Err(Reason::RateLimited);
    }
    let member = rooms.state_mut(room).seats_mut().choose_id(enter.number)?;
    if must_yield.is_some() {
        rooms.services().shared().take_seat_regardless();
    } else if !rooms.services().shared().take_seat() {
        return Err(Reason::Full);
    }
    let mut secret = rooms.services_mut().random().bytes();
    if let Some(directory) = rooms.services().shared().directory() {
        secret = directory.sign_ticket(rooms.state(room).key(), secret);
    }
    let player = Player {
        grant: grant.clone(),
        owner,
        is_replacement,
        secret: connections[slot].can_reconnect().then_some(secret),
    };
    let seat_id = SeatId { room, member };
    rooms.state_mut(room).seats_mut().insert(connections, seat_id, slot, player);

    let verdict =
        rooms.run_hook(connections, room, |code, context| code.join(context, member, &enter.payload));
    if let Err(reason) = verdict.unwrap_or(Err(Reason::RoomFailed)) {
        rooms.state_mut(room).seats_mut().withdraw(member);
        connections.attachment_mut(slot).unseat();
        connections[slot].set_hold(Duration::ZERO);
        rooms.services().shared().give_back_seat();
        if reason == Reason::WrongPassword {
            rooms.state_mut(room).note_refused_password();
            rooms.services().shared().guesses().count_wrong_password(now, owner, guess(rooms));
        }
        return Err(reason);
    }
    rooms.state_mut(room).note_newcomer();
    rooms.services().shared().quotas().take_seat(owner);
    rooms.services().tally().count_join();
    welcome(rooms, connections, slot, seat_id, false);
    // Only a client that got in takes another's seat, so a refused join costs nobody anything.
    let shared = rooms.services().shared();
    if let Some(held) = must_yield.and_then(|whose| shared.held_seats().take_oldest(now, whose)) {
        shared.post(held.shard, Notice::Yield(held));
    }
    if let Some(grant) = grant.filter(|_| rooms.state(room).seats().get(member).is_some()) {
        take_token_seat(rooms, seat_id, grant);
    }
    Ok(())
}

pub fn welcome(
    rooms: &OpenRooms,
    connections: &mut Connections,
    slot: Slot,
    seat_id: SeatId,
    is_return: bool,
) {
    let (state, clock) = (rooms.state(seat_id.room), rooms.services().server_time());
    let secret = state.seats().get(seat_id.member).and_then(|seat| seat.player().secret);
    let welcome = Control::Welcome {
        seat: secret.map(|secret| SeatTerms { secret, is_return, hold: state.seats().hold() }),
        member: seat_id.member,
        room: state.name().into(),
        clock,
        ticks: state.schedule().ticks(),
    };
    connections[slot].admit();
    connections.send_control(rooms.services().moment(), slot, &welcome);
    if let Some(left) = rooms.services().time_left() {
        connections.send_control(rooms.services().moment(), slot, &Control::Retiring(Some(left)));
    }
}

pub fn take_token_seat(rooms: &OpenRooms, seat_id: SeatId, grant: Arc<Grant>) {
    let (shared, shard) = (rooms.services().shared(), rooms.services().shard());
    let holder = Holder { shard, room: rooms.state(seat_id.room).id(), member: seat_id.member, grant };
    if let Some(directory) = shared.directory() {
        directory.take_seat(rooms.now(), holder.clone());
    }
    if let Some(earlier) = shared.token_seats().take(holder) {
        shared.post(earlier.shard, Notice::Replaced(earlier));
    }
}
