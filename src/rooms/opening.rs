//! For a client whose room is not on this shard: opening it, here or on another of the fleet's servers.

use tracing::warn;

use super::directory::{Asker, WhereToOpen};
use super::entrance::Entrance;
use super::games::Games;
use super::guesses::Guess;
use super::join_request::{JoinRequest, Progress};
use super::locating::{self, RoomLocation};
use super::open_rooms::OpenRooms;
use super::opening_limits::OpeningLimits;
use super::own_name::OwnName;
use super::seating::{self, Newcomer};
use super::state::Opening;
use super::visitor::Connections;
use super::warnings::Warning;
use crate::transport::Reason;
use crate::transport::name::{self, RoomKey};
use crate::transport::server::{NameHold, Secrecy, Slot};
use crate::transport::wire::enter::{Enter, Intent};

/// Whether a client may have a room opened for it, and what to tell it if none is.
pub struct OpeningOptions {
    pub where_to_open: WhereToOpen,
    pub refusal: Reason,
}

pub struct RoomOpener {
    games: Games,
    opening_limits: OpeningLimits,
    is_admitting: bool,
}

impl RoomOpener {
    pub fn new(games: Games) -> Self {
        Self { games, opening_limits: OpeningLimits::new(), is_admitting: true }
    }

    pub fn games(&self) -> &Games {
        &self.games
    }

    pub fn stop_admitting(&mut self) {
        self.is_admitting = false;
    }

    /// Fails unless this server would take the client into a room that it has.
    pub fn check_serves(&self, enter: &Enter) -> Result<(), Reason> {
        if !self.is_admitting {
            return Err(Reason::ShuttingDown);
        }
        self.games.opener(&enter.game, &enter.version).map(drop)
    }

    pub fn options(&self, rooms: &mut OpenRooms, newcomer: &Newcomer, enter: &Enter) -> OpeningOptions {
        let is_guest = newcomer.grant.as_ref().is_some_and(|grant| grant.is_guest);
        let serves = self.check_serves(enter);
        if is_guest || enter.intent == Intent::Join {
            let is_in_fleet = rooms.services().shared().directory().is_some();
            let refusal = match serves {
                // The rest of the fleet is not shutting down.
                Err(Reason::ShuttingDown) if is_in_fleet => Reason::NoSuchRoom,
                Err(reason) => reason,
                Ok(()) => Reason::NoSuchRoom,
            };
            return OpeningOptions { where_to_open: WhereToOpen::NONE, refusal };
        }
        let here = serves.and_then(|()| seating::check_space(rooms.services_mut(), newcomer));
        // An address that has had its share here gets no more by being sent round the fleet.
        let where_to_open = match here {
            Err(Reason::OverShare(_)) => WhereToOpen::NONE,
            _ => locating::where_to_open(enter, here.is_ok()),
        };
        OpeningOptions { where_to_open, refusal: here.err().unwrap_or(Reason::NoSuchRoom) }
    }

    pub fn open_or_send_on(
        &mut self,
        rooms: &mut OpenRooms,
        connections: &mut Connections,
        newcomer: Newcomer,
        request: &mut JoinRequest,
    ) -> Result<Progress, Reason> {
        let OpeningOptions { mut where_to_open, refusal } = self.options(rooms, &newcomer, &request.enter);
        // The directory has chosen this server already.
        where_to_open.elsewhere &= request.opening_permit.is_none();
        if where_to_open == WhereToOpen::NONE && request.enter.room.is_empty() {
            return Err(refusal);
        }
        let (key, asker) = (key_for_new_room(rooms, request), asker(rooms, connections, newcomer.slot));
        match locating::locate(rooms.services(), asker, request, &key, where_to_open)? {
            RoomLocation::Unknown => Ok(Progress::Waiting),
            RoomLocation::Owner(_) if request.code.is_some() => {
                request.code = None;
                self.open_or_send_on(rooms, connections, newcomer, request)
            }
            RoomLocation::Owner(server) => {
                let enter = &request.enter;
                if name::is_join_code(&enter.room) {
                    rooms.services().shared().guesses().forgive_code(
                        asker.owner,
                        &enter.room,
                        Guess::new(&key, &[]),
                    );
                }
                Err(locating::send_on(enter, server.as_deref()))
            }
            RoomLocation::OpenAt(server) => Err(locating::send_on(&request.enter, Some(&server))),
            RoomLocation::Here => self.open(rooms, connections, newcomer, request, key),
            RoomLocation::Nowhere => Err(refusal),
        }
    }

    fn open(
        &mut self,
        rooms: &mut OpenRooms,
        connections: &mut Connections,
        newcomer: Newcomer,
        request: &mut JoinRequest,
        key: RoomKey,
    ) -> Result<Progress, Reason> {
        let (now, enter) = (rooms.now(), &request.enter);
        if !std::mem::replace(&mut request.has_passed_limit, true) {
            let address = connections.peer(newcomer.slot).origin().ip();
            if !rooms.services().shared().quotas().open_room(now, address) {
                return Err(Reason::RateLimited);
            }
            let time = self.opening_limits.reserve(now, &enter.game, newcomer.owner)?;
            if now < time {
                return Ok(request.wait_until(time));
            }
        }
        let started = rooms.services().stopwatch();
        let (name, hold) = request.code.take().unwrap_or_else(|| {
            let secrecy = if name::is_join_code(&enter.room) { Secrecy::Guarded } else { Secrecy::Open };
            let hold = request.requested_room.hold_for_room(request.requested_room.room(), secrecy);
            (enter.display_name().into(), hold.expect("the request holds it already"))
        });
        let opening = Opening {
            key: key.clone(),
            name,
            owner: newcomer.owner,
            payload: enter.payload.clone(),
            properties: enter.search.filter.properties_for_new_room(&enter.search.properties),
            is_quick_play: enter.intent == Intent::QuickPlay,
            grant: newcomer.grant.clone(),
        };
        let (name, open) =
            (OwnName::new(now, hold, request.claim.take()), self.games.opener(&enter.game, &enter.version)?);
        let room = rooms.open(connections, opening, Entrance::new(enter), name, open);
        let outcome = seating::enter_room(rooms, connections, room, newcomer, enter);
        if enter.intent == Intent::QuickPlay && outcome.is_ok() {
            warn_unless_findable(rooms, &key, enter);
        }
        self.opening_limits.record(now, &enter.game, rooms.services().stopwatch() - started, outcome.is_ok());
        outcome
    }
}

/// Otherwise each quick player gets a room of their own, and nothing says why.
fn warn_unless_findable(rooms: &mut OpenRooms, key: &RoomKey, creator: &Enter) {
    let room = rooms.find(key).and_then(|room| rooms.state(room).as_public());
    if !room.is_some_and(|room| creator.search.filter.matches_but_for_space(&room.listing))
        && rooms.services_mut().is_warning_due(Warning::Unfindable)
    {
        warn!(
            game = key.game,
            "quick play has opened a room whose code has unlisted it, or made it fail its filter"
        );
    }
}

pub fn asker(rooms: &OpenRooms, connections: &Connections, slot: Slot) -> Asker {
    let (services, peer) = (rooms.services(), connections.peer(slot));
    Asker {
        shard: services.shard(),
        connection: peer.id(),
        owner: services.shared().owner(peer.origin()),
        asked_at: services.now(),
    }
}

fn key_for_new_room(rooms: &mut OpenRooms, request: &mut JoinRequest) -> RoomKey {
    let enter = &request.enter;
    if !enter.room.is_empty() {
        return enter.key();
    }
    let key_of = |code: &str| RoomKey::new(&enter.game, &enter.version, code);
    // Another client may have opened a room of that name while this one waited.
    if request.code.take_if(|(code, _)| rooms.find(&key_of(code)).is_some()).is_some() {
        request.claim = None;
    }
    if request.code.is_none() {
        request.code = Some(draw_code(rooms, request));
    }
    key_of(&request.code.as_ref().expect("it has just been drawn").0)
}

/// A join code is drawn until it belongs on this shard of this process, where its creator is.
fn draw_code(rooms: &mut OpenRooms, request: &JoinRequest) -> (String, NameHold) {
    let (shard, shards) = (rooms.services().shard(), rooms.services().shared().config().shards);
    loop {
        let code = name::draw_join_code(rooms.services_mut().random());
        let key = RoomKey::new(&request.enter.game, &request.enter.version, &code);
        let hash = key.hash();
        if hash.shard(shards) == Some(shard)
            && rooms.find(&key).is_none()
            && let Some(hold) = request.requested_room.hold_for_room(hash, Secrecy::Guarded)
        {
            return (code, hold);
        }
    }
}
