//! From a client's first message to the room that it is for, or its refusal.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::application::{Application, Identity, Progress};
use super::delivery::place_with_news;
use super::directory::Sites;
use super::finding::{self, Lister, Pick};
use super::games::Games;
use super::guesses::Guess;
use super::locating::{self, RoomLocation};
use super::open_rooms::OpenRooms;
use super::opening::{self, RoomOpener};
use super::oversight::{bans, refusals};
use super::reclaiming::{self, Claim};
use super::room_id::RoomSlot;
use super::seating::{self, Newcomer};
use super::token::Grant;
use super::visitor::{Connections, Place};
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
                    match (connections.peer_mut(slot).take_promise(), enter.check()) {
                        (None, _) => connections[slot].accuse(now.into(), Violation::BadControl),
                        // A web client cannot know what folding makes of the name that its player typed.
                        (_, Err(rule)) if connections[slot].is_on_stream() => {
                            connections[slot].hang_up(now.into(), Reason::Refused(rule.into()))
                        }
                        (_, Err(_)) => connections[slot].accuse(now.into(), Violation::BadEnter),
                        (Some(promise), _) if enter.key().hash() != promise.room() => {
                            connections[slot].accuse(now.into(), Violation::WrongRoom)
                        }
                        (Some(promise), _) => {
                            enter.search.is_web = connections[slot].is_on_stream();
                            refusals::note_silent_server(rooms, &enter);
                            connections.attachment_mut(slot).apply(enter, promise)
                        }
                    }
                }
                _ => connections[slot].accuse(now.into(), Violation::BadControl),
            }
        }
        let (timeout, visitor) = (rooms.services().shared().config().timeout, connections.attachment(slot));
        if connections.peer(slot).connected_at().is_some_and(|since| since + timeout.into() <= now.into()) {
            let reason = match visitor.has_application() {
                true => Reason::OverShare("the room is too busy to take anyone in".into()),
                false => Reason::TooSlow,
            };
            connections[slot].abort(now.into(), reason);
        } else if visitor.is_application_due(now) {
            self.answer(rooms, connections, slot);
        }
    }

    pub fn answer(&mut self, rooms: &mut OpenRooms, connections: &mut Connections, slot: Slot) {
        let application = connections.attachment_mut(slot).take_application();
        let Some(mut application) = application.filter(|_| connections[slot].is_open()) else { return };
        application.retry_time = None;
        match self.admit(rooms, connections, slot, &mut application) {
            Ok(Progress::Answered) => {}
            Ok(Progress::Waiting) => connections.attachment_mut(slot).put_back_application(application),
            Err(reason) => {
                refusals::note_refusal(rooms, connections, slot, *application, &reason);
                connections[slot].hang_up(rooms.services().moment(), reason);
            }
        }
    }

    fn admit(
        &mut self,
        rooms: &mut OpenRooms,
        connections: &mut Connections,
        slot: Slot,
        application: &mut Application,
    ) -> Result<Progress, Reason> {
        let identity =
            application.identity.get_or_insert_with(|| self.identify(rooms, &application.enter)).clone();
        if !name::is_join_code(&application.enter.room) || rooms.find(&application.enter.key()).is_some() {
            application.promise.clear_of_guessing();
        }
        let grant = identity.as_ref().ok().and_then(Option::as_deref);
        bans::check(rooms.services(), connections.peer(slot).address(), grant, None)?;
        match application.enter.intent {
            Intent::List => {
                self.check_newcomer(rooms, &application.enter, &identity)?;
                self.send_list(rooms, connections, slot, application)
            }
            Intent::QuickPlay => self.play_quickly(rooms, connections, slot, application, identity?),
            _ => self.admit_by_name(rooms, connections, slot, application, identity),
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
        application: &mut Application,
    ) -> Result<Progress, Reason> {
        let asker = opening::asker(rooms, connections, slot);
        let Some(page) = self.lister.page(rooms.services(), asker, application)? else {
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
        application: &mut Application,
        grant: Option<Arc<Grant>>,
    ) -> Result<Progress, Reason> {
        let newcomer = Newcomer::new(rooms, connections, slot, grant.clone(), false);
        if application.enter.room.is_empty() && application.turn.is_none() {
            self.check_newcomer(rooms, &application.enter, &Ok(None))?;
            finding::check_may_reserve(rooms, &newcomer, application)?;
            let prospect = self.opener.prospect(rooms, &newcomer, &application.enter);
            let asker = opening::asker(rooms, connections, slot);
            match finding::pick_room(rooms.services(), asker, application, prospect.sites)? {
                Pick::Undecided(progress) => return Ok(progress),
                Pick::Nothing => return Err(prospect.refusal),
                Pick::Here(room) => application.enter.room = room.unwrap_or_default(),
            }
            let room = &application.enter.room;
            if !room.is_empty() && rooms.find(&application.enter.key()).is_none() {
                return Err(Redirect { room, ..Redirect::default() }.into());
            }
        }
        if application.enter.room.is_empty() {
            return self.opener.open_or_send_on(rooms, connections, newcomer, application);
        }
        // Only a room that quick play could have chosen, or a token for quick play would open any.
        let room = rooms.find(&application.enter.key()).and_then(|room| rooms.state(room).as_public());
        let filter = &application.enter.search.filter;
        let outcome = match room.is_some_and(|it| it.is_open_to_quick_play() && filter.matches(&it.listing)) {
            true => self.admit_by_name(rooms, connections, slot, application, Ok(grant)),
            false => Err(Reason::NoSuchRoom),
        };
        outcome.map_err(|reason| match reason {
            Reason::OverShare(_) | Reason::RateLimited => reason,
            _ => Redirect { refused_by: &application.enter.room, ..Redirect::default() }.into(),
        })
    }

    fn admit_by_name(
        &mut self,
        rooms: &mut OpenRooms,
        connections: &mut Connections,
        slot: Slot,
        application: &mut Application,
        identity: Identity,
    ) -> Result<Progress, Reason> {
        let enter = &application.enter;
        let (key, grant) = (enter.key(), identity.as_ref().ok().and_then(Option::as_ref));
        let own_place = rooms.all_named(&key).find_map(|room| {
            let seat = returning::own_seat(rooms.state(room), enter, grant.map(Arc::as_ref))?;
            Some(Place { room, member: seat.id() })
        });
        if let Some(seat) = own_place.and_then(|place| rooms.state(place.room).seats().get(place.member)) {
            bans::check(rooms.services(), connections.peer(slot).address(), None, Some(seat))?;
        }
        if let Some(place) = own_place.filter(|_| enter.intent != Intent::Create) {
            return self.admit_to_own_seat(rooms, connections, slot, application, identity, place);
        }
        if enter.intent == Intent::Return {
            return seek_lost_seat(rooms, connections, slot, application);
        }
        let existing = rooms.find(&key);
        let own_place = own_place.filter(|place| Some(place.room) == existing);
        // A token for that one room tells nothing new, nor does a room that quick play has named.
        let is_known = enter.intent == Intent::QuickPlay || grant.is_some_and(|grant| grant.room.is_some());
        if own_place.is_none() && identity.is_ok() && !is_known {
            count_guess_at_code(rooms, connections, slot, enter, existing.is_some())?;
        }
        self.check_newcomer(rooms, enter, &identity)?;
        if application.promise.is_withheld() {
            return Err(Reason::RateLimited);
        }
        if let Some(room) = existing.filter(|&room| !is_rooms_turn(rooms, connections, room, slot)) {
            waiting::wait_for_turn(rooms, connections, room, slot);
            return Ok(Progress::Waiting);
        }
        if let Some(Place { room, member }) = own_place {
            let since = *application.claiming_since.get_or_insert(rooms.now());
            if let Claim::Pending(until) = reclaiming::claim_name(rooms, connections, room, member, since)? {
                return Ok(application.wait_until(until));
            }
        } else if let Some(room) = existing.filter(|_| enter.intent != Intent::Create)
            && let Some(time) =
                reclaiming::newcomers_retry_time(rooms, room, &mut application.awaiting_claim_since)
        {
            return Ok(application.wait_until(time));
        }
        let newcomer = Newcomer::new(rooms, connections, slot, identity?, application.is_replacement);
        match rooms.find(&key) {
            Some(_) if application.enter.intent == Intent::Create => Err(Reason::RoomExists),
            Some(room) => seating::enter_room(rooms, connections, room, newcomer, &application.enter),
            None => self.opener.open_or_send_on(rooms, connections, newcomer, application),
        }
    }

    /// A drain refuses only those whose match is not here, so it lets these by.
    fn admit_to_own_seat(
        &mut self,
        rooms: &mut OpenRooms,
        connections: &mut Connections,
        slot: Slot,
        application: &mut Application,
        identity: Identity,
        place: Place,
    ) -> Result<Progress, Reason> {
        let (enter, state) = (&application.enter, rooms.state(place.room));
        let (room, seat) = (state.id(), state.seats().get(place.member).expect("it was just found"));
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
        let has_news = |earlier| place_with_news(rooms.now(), connections, earlier).is_some();
        if seat.connection().is_some_and(has_news) || !is_rooms_turn(rooms, connections, place.room, slot) {
            waiting::wait_for_turn(rooms, connections, place.room, slot);
            return Ok(Progress::Waiting);
        }
        if can_take_back {
            let outcome = returning::take_back(rooms, connections, place, slot, identity.ok().flatten());
            return seating::conclude(rooms, connections, place.room, outcome);
        }
        returning::replace(rooms, connections, place.room, place.member);
        application.is_replacement = true;
        let newcomer = Newcomer::new(rooms, connections, slot, identity?, true);
        match rooms.is_open(room) {
            true => seating::enter_room(rooms, connections, room.slot, newcomer, &application.enter),
            false if application.enter.intent == Intent::QuickPlay => Err(Reason::RoomClosed),
            false => self.opener.open_or_send_on(rooms, connections, newcomer, application),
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
    application: &mut Application,
) -> Result<Progress, Reason> {
    if application.promise.may_be_withheld() {
        // Its seat may be in the old process. After a pause it gets the one refusal that makes a client try again.
        if std::mem::replace(&mut application.has_been_put_off, true) {
            return Err(Reason::TooSlow);
        }
        return Ok(application.wait_until(rooms.now() + GUESSERS_PAUSE));
    }
    let (key, directory) = (application.enter.key(), rooms.services().shared().directory());
    let is_real =
        directory.zip(application.enter.ticket).is_some_and(|(it, ticket)| it.has_signed(&key, ticket));
    if !is_real || !application.enter.search.can_change_server || rooms.find(&key).is_some() {
        return Err(Reason::SeatLost);
    }
    let asker = opening::asker(rooms, connections, slot);
    match locating::locate(rooms.services(), asker, application, &key, Sites::NONE)? {
        RoomLocation::Unknown => Ok(Progress::Waiting),
        RoomLocation::Owner(server) => Err(locating::send_on(&application.enter, server.as_deref())),
        _ => Err(Reason::SeatLost),
    }
}

/// Whether the room's code may run now for this client.
fn is_rooms_turn(rooms: &OpenRooms, connections: &Connections, room: RoomSlot, slot: Slot) -> bool {
    connections.attachment(slot).is_in_backlog() || rooms.is_free(room)
}
