//! From a client's first message to the room that it is for, or its refusal.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::delivery::seat_with_news;
use super::directory::WhereToOpen;
use super::finding::{self, Lister, Pick};
use super::games::Games;
use super::guesses::Guess;
use super::join_request::{Identity, JoinRequest, Progress};
use super::locating::{self, RoomLocation};
use super::open_rooms::OpenRooms;
use super::opening::{self, RoomOpener};
use super::oversight::{bans, refusals};
use super::reclaiming::{self, ReclaimProgress};
use super::room_id::RoomSlot;
use super::seating::{self, Newcomer};
use super::token::Grant;
use super::visitor::{Connections, SeatId};
use super::{returning, waiting};
use crate::transport::connection::Violation;
use crate::transport::server::Slot;
use crate::transport::wire::control::Control;
use crate::transport::wire::enter::{Enter, Intent};
use crate::transport::wire::redirect::Redirect;
use crate::transport::{Reason, name};

const GUESSERS_PAUSE: Duration = Duration::from_secs(1);

pub struct Admission {
    opener: RoomOpener,
    lister: Lister,
}

impl Admission {
    pub fn new(now: Instant, games: Games) -> Self {
        Self { opener: RoomOpener::new(games), lister: Lister::new(now) }
    }

    pub fn stop_admitting(&mut self) {
        self.opener.stop_admitting();
    }

    /// For a connection that has not been answered yet. Reads its request, and answers it unless it must wait.
    pub fn attend_to(&mut self, rooms: &mut OpenRooms, connections: &mut Connections, slot: Slot) {
        let now = rooms.now();
        while let Some(message) = connections[slot].take_control() {
            match Control::decode(message.bytes()) {
                _ if !connections[slot].is_open() => {}
                Some(Control::Enter(mut enter)) => {
                    match (connections.peer_mut(slot).take_requested_room(), enter.check()) {
                        (None, _) => connections[slot].accuse(now.into(), Violation::BadControl),
                        // A web client cannot know what folding makes of the name that its player typed.
                        (_, Err(rule)) if connections[slot].is_on_web() => {
                            connections[slot].hang_up(now.into(), Reason::Refused(rule.into()))
                        }
                        (_, Err(_)) => connections[slot].accuse(now.into(), Violation::BadEnter),
                        (Some(requested_room), _) if enter.key().hash() != requested_room.room() => {
                            connections[slot].accuse(now.into(), Violation::WrongRoom)
                        }
                        (Some(requested_room), _) => {
                            enter.search.is_web = connections[slot].is_on_web();
                            refusals::note_silent_server(rooms, &enter);
                            connections.attachment_mut(slot).apply(enter, requested_room)
                        }
                    }
                }
                _ => connections[slot].accuse(now.into(), Violation::BadControl),
            }
        }
        let (timeout, visitor) = (rooms.services().shared().config().timeout, connections.attachment(slot));
        if connections.peer(slot).connected_at().is_some_and(|since| since + timeout.into() <= now.into()) {
            let reason = match visitor.has_request() {
                true => Reason::OverShare("the room is too busy to take anyone in".into()),
                false => Reason::TooSlow,
            };
            connections[slot].abort(now.into(), reason);
        } else if visitor.is_request_due(now) {
            self.answer(rooms, connections, slot);
        }
    }

    pub fn answer(&mut self, rooms: &mut OpenRooms, connections: &mut Connections, slot: Slot) {
        let request = connections.attachment_mut(slot).take_request();
        let Some(mut request) = request.filter(|_| connections[slot].is_open()) else { return };
        request.retry_time = None;
        match self.admit(rooms, connections, slot, &mut request) {
            Ok(Progress::Answered) => {}
            Ok(Progress::Waiting) => connections.attachment_mut(slot).put_back_request(request),
            Err(reason) => {
                refusals::note_refusal(rooms, connections, slot, *request, &reason);
                connections[slot].hang_up(rooms.services().moment(), reason);
            }
        }
    }

    fn admit(
        &mut self,
        rooms: &mut OpenRooms,
        connections: &mut Connections,
        slot: Slot,
        request: &mut JoinRequest,
    ) -> Result<Progress, Reason> {
        let identity = request.identity.get_or_insert_with(|| self.identify(rooms, &request.enter)).clone();
        if !name::is_join_code(&request.enter.room) || rooms.find(&request.enter.key()).is_some() {
            request.requested_room.clear_of_guessing();
        }
        let grant = identity.as_ref().ok().and_then(Option::as_deref);
        bans::check(rooms.services(), connections.peer(slot).address(), grant, None)?;
        match request.enter.intent {
            Intent::List => {
                self.check_newcomer(rooms, &request.enter, &identity)?;
                self.send_list(rooms, connections, slot, request)
            }
            Intent::QuickPlay => self.play_quickly(rooms, connections, slot, request, identity?),
            _ => self.admit_by_name(rooms, connections, slot, request, identity),
        }
    }

    fn identify(&self, rooms: &OpenRooms, enter: &Enter) -> Identity {
        let shared = rooms.services().shared();
        let Some(key) = shared.token_key() else { return Ok(None) };
        let date = shared.platform().date(rooms.now());
        let grant = Grant::verify(&key, &enter.token, date).map_err(Reason::BadToken)?;
        grant.permits(enter, &self.opener.games().names()).map_err(|cause| Reason::BadToken(cause.into()))?;
        Ok(Some(Arc::new(grant)))
    }

    /// What a client that has no seat must pass. A fleet's server lets by one that another server may take.
    fn check_newcomer(&self, rooms: &OpenRooms, enter: &Enter, identity: &Identity) -> Result<(), Reason> {
        let may_go_elsewhere = enter.search.can_change_server
            && rooms.services().shared().directory().is_some_and(|it| it.is_reachable())
            && (enter.intent == Intent::List || rooms.find(&enter.key()).is_none());
        match self.opener.check_serves(enter) {
            Err(Reason::ShuttingDown) if !may_go_elsewhere => Err(Reason::ShuttingDown),
            serves => identity.clone().and(if may_go_elsewhere { Ok(()) } else { serves }),
        }
    }

    fn send_list(
        &mut self,
        rooms: &OpenRooms,
        connections: &mut Connections,
        slot: Slot,
        request: &mut JoinRequest,
    ) -> Result<Progress, Reason> {
        let asker = opening::asker(rooms, connections, slot);
        let Some(page) = self.lister.page(rooms.services(), asker, request)? else {
            return Ok(Progress::Waiting);
        };
        connections.send_control(rooms.services().moment(), slot, &Control::Rooms(page));
        connections[slot].close(rooms.services().moment(), Reason::Left);
        connections.attachment_mut(slot).put_outside(None);
        Ok(Progress::Answered)
    }

    /// A client is sent on to a room on another shard, and comes there with the room's name.
    fn play_quickly(
        &mut self,
        rooms: &mut OpenRooms,
        connections: &mut Connections,
        slot: Slot,
        request: &mut JoinRequest,
        grant: Option<Arc<Grant>>,
    ) -> Result<Progress, Reason> {
        let newcomer = Newcomer::new(rooms, connections, slot, grant.clone(), false);
        if request.enter.room.is_empty() && request.opening_permit.is_none() {
            self.check_newcomer(rooms, &request.enter, &Ok(None))?;
            finding::check_may_reserve(rooms, &newcomer, request)?;
            let options = self.opener.options(rooms, &newcomer, &request.enter);
            let asker = opening::asker(rooms, connections, slot);
            match finding::pick_room(rooms.services(), asker, request, options.where_to_open)? {
                Pick::Undecided(progress) => return Ok(progress),
                Pick::Nothing => return Err(options.refusal),
                Pick::Here(room) => request.enter.room = room.unwrap_or_default(),
            }
            let room = &request.enter.room;
            if !room.is_empty() && rooms.find(&request.enter.key()).is_none() {
                return Err(Redirect { room, ..Redirect::default() }.into());
            }
        }
        if request.enter.room.is_empty() {
            return self.opener.open_or_send_on(rooms, connections, newcomer, request);
        }
        // Only a room that quick play could have chosen, or a token for quick play would open any.
        let room = rooms.find(&request.enter.key()).and_then(|room| rooms.state(room).as_public());
        let filter = &request.enter.search.filter;
        let outcome = match room.is_some_and(|it| it.is_open_to_quick_play() && filter.matches(&it.listing)) {
            true => self.admit_by_name(rooms, connections, slot, request, Ok(grant)),
            false => Err(Reason::NoSuchRoom),
        };
        outcome.map_err(|reason| match reason {
            Reason::OverShare(_) | Reason::RateLimited => reason,
            _ => Redirect { refused_by: &request.enter.room, ..Redirect::default() }.into(),
        })
    }

    fn admit_by_name(
        &mut self,
        rooms: &mut OpenRooms,
        connections: &mut Connections,
        slot: Slot,
        request: &mut JoinRequest,
        identity: Identity,
    ) -> Result<Progress, Reason> {
        let enter = &request.enter;
        let (key, grant) = (enter.key(), identity.as_ref().ok().and_then(Option::as_ref));
        let own_seat_id = rooms.all_named(&key).find_map(|room| {
            let seat = returning::own_seat(rooms.state(room), enter, grant.map(Arc::as_ref))?;
            Some(SeatId { room, member: seat.id() })
        });
        if let Some(seat) =
            own_seat_id.and_then(|seat_id| rooms.state(seat_id.room).seats().get(seat_id.member))
        {
            bans::check(rooms.services(), connections.peer(slot).address(), None, Some(seat))?;
        }
        if let Some(seat_id) = own_seat_id.filter(|_| enter.intent != Intent::Create) {
            return self.admit_to_own_seat(rooms, connections, slot, request, identity, seat_id);
        }
        if enter.intent == Intent::Return {
            return seek_lost_seat(rooms, connections, slot, request);
        }
        let existing = rooms.find(&key);
        let own_seat_id = own_seat_id.filter(|seat_id| Some(seat_id.room) == existing);
        // A token for that one room tells nothing new, nor does a room that quick play has named.
        let is_known = enter.intent == Intent::QuickPlay || grant.is_some_and(|grant| grant.room.is_some());
        if own_seat_id.is_none() && identity.is_ok() && !is_known {
            count_guess_at_code(rooms, connections, slot, enter, existing.is_some())?;
        }
        self.check_newcomer(rooms, enter, &identity)?;
        if request.requested_room.is_withheld() {
            return Err(Reason::RateLimited);
        }
        if let Some(room) = existing.filter(|&room| !is_rooms_turn(rooms, connections, room, slot)) {
            waiting::wait_for_turn(rooms, connections, room, slot);
            return Ok(Progress::Waiting);
        }
        if let Some(SeatId { room, member }) = own_seat_id {
            let since = *request.claiming_since.get_or_insert(rooms.now());
            if let ReclaimProgress::Pending(until) =
                reclaiming::claim_name(rooms, connections, room, member, since)?
            {
                return Ok(request.wait_until(until));
            }
        } else if let Some(room) = existing.filter(|_| enter.intent != Intent::Create)
            && let Some(time) =
                reclaiming::newcomers_retry_time(rooms, room, &mut request.awaiting_claim_since)
        {
            return Ok(request.wait_until(time));
        }
        let newcomer = Newcomer::new(rooms, connections, slot, identity?, request.is_replacement);
        match rooms.find(&key) {
            Some(_) if request.enter.intent == Intent::Create => Err(Reason::RoomExists),
            Some(room) => seating::enter_room(rooms, connections, room, newcomer, &request.enter),
            None => self.opener.open_or_send_on(rooms, connections, newcomer, request),
        }
    }

    /// A drain refuses only those whose match is not here, so it lets these by.
    fn admit_to_own_seat(
        &mut self,
        rooms: &mut OpenRooms,
        connections: &mut Connections,
        slot: Slot,
        request: &mut JoinRequest,
        identity: Identity,
        seat_id: SeatId,
    ) -> Result<Progress, Reason> {
        let (enter, state) = (&request.enter, rooms.state(seat_id.room));
        let (room, seat) = (state.id(), state.seats().get(seat_id.member).expect("it was just found"));
        if returning::is_superseded(connections, seat, slot, enter) {
            return Err(Reason::Replaced);
        }
        let can_take_back = returning::can_take_back(state, connections, seat, slot);
        // A ticket stands in for a token, but only to take back its own seat.
        if !can_take_back {
            if enter.intent == Intent::Return {
                return Err(Reason::SeatLost);
            }
            identity.clone()?;
        }
        // What the server has acknowledged to the earlier connection reaches the room first.
        let has_news = |earlier| seat_with_news(rooms.now(), connections, earlier).is_some();
        if seat.connection().is_some_and(has_news) || !is_rooms_turn(rooms, connections, seat_id.room, slot) {
            waiting::wait_for_turn(rooms, connections, seat_id.room, slot);
            return Ok(Progress::Waiting);
        }
        if can_take_back {
            let outcome = returning::take_back(rooms, connections, seat_id, slot, identity.ok().flatten());
            return seating::conclude(rooms, connections, seat_id.room, outcome);
        }
        returning::replace(rooms, connections, seat_id.room, seat_id.member);
        request.is_replacement = true;
        let newcomer = Newcomer::new(rooms, connections, slot, identity?, true);
        match rooms.is_open(room) {
            true => seating::enter_room(rooms, connections, room.slot, newcomer, &request.enter),
            false if request.enter.intent == Intent::QuickPlay => Err(Reason::RoomClosed),
            false => self.opener.open_or_send_on(rooms, connections, newcomer, request),
        }
    }
}

/// Whatever the intent, trying a join code tells whether it is in use. One on another server counts until that is known.
fn count_guess_at_code(
    rooms: &OpenRooms,
    connections: &Connections,
    slot: Slot,
    enter: &Enter,
    is_here: bool,
) -> Result<(), Reason> {
    let shared = rooms.services().shared();
    let owner = shared.owner(connections.peer(slot).origin());
    let is_allowed = !name::is_join_code(&enter.room)
        || shared.guesses().try_code(rooms.now(), owner, &enter.room, Guess::new(&enter.key(), &[]), is_here);
    if is_allowed { Ok(()) } else { Err(Reason::RateLimited) }
}

/// For a ticket that no seat on this shard has.
fn seek_lost_seat(
    rooms: &OpenRooms,
    connections: &Connections,
    slot: Slot,
    request: &mut JoinRequest,
) -> Result<Progress, Reason> {
    if request.requested_room.may_be_withheld() {
        // Its seat may be in the old process. After a pause it gets the one refusal that makes a client try again.
        if std::mem::replace(&mut request.has_been_put_off, true) {
            return Err(Reason::TooSlow);
        }
        return Ok(request.wait_until(rooms.now() + GUESSERS_PAUSE));
    }
    let (key, directory) = (request.enter.key(), rooms.services().shared().directory());
    let is_real = directory.zip(request.enter.ticket).is_some_and(|(it, ticket)| it.has_signed(&key, ticket));
    if !is_real || !request.enter.search.can_change_server || rooms.find(&key).is_some() {
        return Err(Reason::SeatLost);
    }
    let asker = opening::asker(rooms, connections, slot);
    match locating::locate(rooms.services(), asker, request, &key, WhereToOpen::NONE)? {
        RoomLocation::Unknown => Ok(Progress::Waiting),
        RoomLocation::Owner(server) => Err(locating::send_on(&request.enter, server.as_deref())),
        _ => Err(Reason::SeatLost),
    }
}

/// Whether the room's code may run now for this client.
fn is_rooms_turn(rooms: &OpenRooms, connections: &Connections, room: RoomSlot, slot: Slot) -> bool {
    connections.attachment(slot).is_in_backlog() || rooms.is_free(room)
}
