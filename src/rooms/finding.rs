//! Finding a room for a client that names none: lists, and quick play's choice.

use std::time::{Duration, Instant};

use super::directory::{Answer, Asker, CUT_OFF, Directory, Question, WhereToOpen};
use super::join_request::{JoinRequest, OpeningPermit, Progress};
use super::lobby::{Choice, Page};
use super::open_rooms::OpenRooms;
use super::seating::{self, Newcomer};
use super::services::Services;
use crate::primitives::rate_limit::TokenBucket;
use crate::transport::wire::enter::MOST_REFUSALS;
use crate::transport::wire::redirect::Redirect;
use crate::transport::{Listing, Reason};

/// A slice of a list takes about 50 µs, so however many filters find little, they take a fifth of a shard at most.
const BETWEEN_SLICES: Duration = Duration::from_micros(250);
const SLICES_AT_ONCE: Duration = Duration::from_millis(2);

/// How soon a quick player looks again, while another is opening a room. A quarter of its wait so far is added.
const WAIT_FOR_OPENING: Duration = Duration::from_millis(5);

pub struct Lister {
    slices: TokenBucket,
}

impl Lister {
    pub fn new(now: Instant) -> Self {
        Self { slices: TokenBucket::new(now) }
    }

    /// Gives `None` if the request must wait.
    pub fn page(
        &mut self,
        services: &Services,
        asker: Asker,
        request: &mut JoinRequest,
    ) -> Result<Option<Vec<Listing>>, Reason> {
        let now = services.now();
        if let Some(directory) = directory_to_search(services, request) {
            let answer = request.consult(now, |enter| {
                let is_queued = directory.ask_for_list(asker, enter);
                is_queued.then_some(()).ok_or(Reason::RateLimited)
            })?;
            return Ok(answer.map(|answer| if let Answer::Page(rooms) = answer { rooms } else { Vec::new() }));
        }
        let mut page = request.page.take().unwrap_or_else(|| Page::first_of(&request.enter));
        if services.shared().lobby().read_on(&request.enter, &mut page) {
            return Ok(Some(page.rooms));
        }
        let next_slice = self.slices.allows_at(now, SLICES_AT_ONCE).max(now + BETWEEN_SLICES);
        self.slices.spend(now, BETWEEN_SLICES);
        (request.page, request.retry_time) = (Some(page), Some(next_slice));
        Ok(None)
    }
}

/// What has come of a quick player's search.
pub enum Pick {
    /// It has a seat in the room with this name on this server, or with `None`, its request has a permit to open one.
    Here(Option<String>),
    Nothing,
    Undecided(Progress),
}

/// No seat is kept for a quick player who could not take it, or who has been kept too many.
pub fn check_may_reserve(
    rooms: &mut OpenRooms,
    newcomer: &Newcomer,
    request: &mut JoinRequest,
) -> Result<(), Reason> {
    if request.seeking_since.is_some() {
        return Ok(());
    }
    request.seeking_since = Some(rooms.now());
    match seating::check_space(rooms.services_mut(), newcomer) {
        Err(Reason::Full) if rooms.services().shared().directory().is_some() => {}
        space => _ = space?,
    }
    let player = newcomer.grant.as_ref().map(|grant| grant.player.as_str());
    let is_allowed =
        rooms.services().shared().quick_players().count_search(rooms.now(), newcomer.owner, player);
    is_allowed.then_some(()).ok_or(Reason::RateLimited)
}

pub fn pick_room(
    services: &Services,
    asker: Asker,
    request: &mut JoinRequest,
    where_to_open: WhereToOpen,
) -> Result<Pick, Reason> {
    let now = services.now();
    if let Some(directory) = directory_to_search(services, request) {
        return pick_in_fleet(now, directory, asker, request, where_to_open);
    }
    let is_seeking = request.enter.search.refused_by.len() < MOST_REFUSALS;
    Ok(match services.shared().lobby().choose(now, &request.enter, is_seeking) {
        Choice::Room(name) => Pick::Here(Some(name.to_string())),
        Choice::Wait => {
            let waited = now - request.seeking_since.unwrap_or(now);
            Pick::Undecided(request.wait_until(now + WAIT_FOR_OPENING + waited / 4))
        }
        Choice::Open(_) if !where_to_open.here => Pick::Nothing,
        Choice::Open(_) if services.shared().directory().is_some_and(|it| !it.is_reachable()) => {
            return Err(Reason::Unavailable(CUT_OFF.into()));
        }
        Choice::Open(_permit) => {
            request.opening_permit = Some(OpeningPermit::OnThisServer { _permit });
            Pick::Here(None)
        }
    })
}

fn pick_in_fleet(
    now: Instant,
    directory: &Directory,
    asker: Asker,
    request: &mut JoinRequest,
    where_to_open: WhereToOpen,
) -> Result<Pick, Reason> {
    let answer = request.consult(now, |enter| {
        directory.ask(asker, Question::QuickPlay(Box::new(enter.clone()), where_to_open));
        Ok(())
    })?;
    match answer {
        None => Ok(Pick::Undecided(Progress::Waiting)),
        Some(Answer::Seat { server, room }) if server.is_empty() => Ok(Pick::Here(Some(room))),
        Some(Answer::Seat { server, room }) => {
            Err(Redirect { server: &server, room: &room, refused_by: "" }.into())
        }
        Some(Answer::OpenAt(server)) => Err(Redirect { server: &server, ..Redirect::default() }.into()),
        Some(Answer::OpeningPermit(_permit)) => {
            request.opening_permit = Some(OpeningPermit::InTheFleet { _permit });
            Ok(Pick::Here(None))
        }
        Some(_) => Ok(Pick::Nothing),
    }
}

/// A client that cannot be sent on, and any on a server that is cut off, has only this server's rooms to choose from.
fn directory_to_search<'a>(services: &'a Services, request: &JoinRequest) -> Option<&'a Directory> {
    let directory = services.shared().directory()?;
    let can_search = directory.is_reachable() && request.enter.search.can_change_server;
    (request.has_asked() || (can_search && request.page.is_none())).then_some(directory)
}
