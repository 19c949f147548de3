//! The server's public rooms, on all shards: lists of them, and quick play.
//!
//! Quick players on different shards must agree on who takes a room's last seat, and on who opens the next room. So
//! there is one table, with a lock. It is held as a public room changes, and for a bounded search as a client arrives.

mod game_rooms;
mod public_room;
mod quick_players;
pub mod terms;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

#[cfg(feature = "fleet")]
pub use self::game_rooms::{ENOUGH_MATCHES, MOST_EXAMINED, RESERVATION};
pub use self::public_room::{PublicRoom, cursor_after};
pub use self::quick_players::QuickPlayers;

use self::game_rooms::GameRooms;
use crate::transport::Listing;
use crate::transport::name::RoomKey;
use crate::transport::wire::enter::Enter;

/// How many rooms a list examines before it lets the lock go.
const SLICE: usize = 512;

#[derive(Default)]
pub struct Lobby(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// By [`RoomKey::game_and_version`].
    games: BTreeMap<String, GameRooms>,
    /// The games and filters for which someone has the [`OpeningPermit`].
    opening: BTreeSet<String>,
    /// How often this process's own rooms have changed.
    changes: u64,
}

impl Table {
    fn set(&mut self, key: &RoomKey, room: Option<Arc<PublicRoom>>, is_old: bool) {
        let game = key.game_and_version();
        let rooms = self.games.entry(game.clone()).or_default();
        // An old process's reports lag, and may still have a room whose name has been opened anew here.
        if !is_old || rooms.get(key.room()).is_none_or(|entry| entry.is_old) {
            match room {
                Some(room) => rooms.set(room, is_old),
                None => _ = rooms.remove(key.room()),
            }
        }
        if rooms.is_empty() {
            self.games.remove(&game);
        }
        self.changes += u64::from(!is_old);
    }
}

/// What quick play has for a client.
pub enum Choice {
    /// A seat is kept for it in the room with this name.
    Room(Arc<str>),
    /// No room suits it, and it is the one to open a room.
    Open(OpeningPermit),
    /// Another client with the same filter is opening one.
    Wait,
}

/// While one quick player has it, others with the same filter open no room.
pub struct OpeningPermit {
    lobby: Arc<Lobby>,
    search_key: String,
}

impl Drop for OpeningPermit {
    fn drop(&mut self) {
        self.lobby.table().opening.remove(&self.search_key);
    }
}

/// The same for all who ask quick play for the same thing.
pub fn search_key(enter: &Enter) -> String {
    enter.key().game_and_version() + &terms::opened_for(&enter.search.filter)
}

/// A page of a list, as far as it has been read.
pub struct Page {
    pub rooms: Vec<Listing>,
    cursor: String,
    to_skip: u32,
}

impl Page {
    pub fn first_of(request: &Enter) -> Self {
        let to_skip = if request.after.is_empty() { request.number } else { 0 };
        Self { rooms: Vec::new(), cursor: cursor_after(&request.after), to_skip }
    }

    #[cfg(feature = "fleet")]
    pub fn cursor(&self) -> &str {
        &self.cursor
    }

    /// How many more must be offered to fill it.
    #[cfg(feature = "fleet")]
    pub fn rooms_missing(&self) -> usize {
        (Listing::PAGE - self.rooms.len()).saturating_add(self.to_skip as usize)
    }

    pub fn is_full(&self) -> bool {
        self.rooms.len() == Listing::PAGE
    }

    /// Takes the next room that passes the filter.
    pub fn offer(&mut self, room: &Listing) {
        match self.to_skip.checked_sub(1) {
            Some(left) => self.to_skip = left,
            None if self.is_full() => {}
            None => self.rooms.push(room.clone()),
        }
    }
}

impl Lobby {
    pub fn set(&self, key: &RoomKey, room: Option<Arc<PublicRoom>>) {
        self.table().set(key, room, false);
    }

    pub fn choose(self: &Arc<Self>, now: Instant, request: &Enter, is_seeking: bool) -> Choice {
        let (game, search_key) = (request.key().game_and_version(), search_key(request));
        let mut table = self.table();
        let rooms = table.games.get_mut(&game).filter(|_| is_seeking);
        if let Some(name) = rooms.and_then(|rooms| rooms.reserve(now, &request.search)) {
            return Choice::Room(name);
        }
        if !table.opening.insert(search_key.clone()) {
            return Choice::Wait;
        }
        Choice::Open(OpeningPermit { lobby: self.clone(), search_key })
    }

    /// Reads one slice more. Returns whether the page is finished.
    pub fn read_on(&self, request: &Enter, page: &mut Page) -> bool {
        let table = self.table();
        let Some(rooms) = table.games.get(&request.key().game_and_version()) else { return true };
        for (examined, (sort_key, room)) in (1..).zip(rooms.after(&page.cursor)) {
            if request.search.filter.matches(&room.listing) {
                page.offer(&room.listing);
            }
            if page.is_full() || examined == SLICE {
                page.cursor.clone_from(sort_key);
                return page.is_full();
            }
        }
        true
    }

    /// All of this process's own, if any has changed since the count in `seen`.
    pub fn rooms_if_changed(&self, seen: &mut u64) -> Option<Vec<PublicRoom>> {
        let changes = self.table().changes;
        let has_changed = std::mem::replace(seen, changes) != changes;
        has_changed.then(|| self.rooms(false).iter().map(|room| PublicRoom::clone(room)).collect())
    }

    /// Takes what an old process's [`rooms_if_changed`](Self::rooms_if_changed) gave, with the lock for one at a time.
    pub fn set_old_rooms(&self, rooms: Vec<PublicRoom>) {
        let mut earlier: BTreeMap<_, _> =
            self.rooms(true).into_iter().map(|it| (it.key.clone(), it)).collect();
        for room in rooms {
            if earlier.remove(&room.key).is_none_or(|it| *it != room) {
                self.table().set(&room.key.clone(), Some(Arc::new(room)), true);
            }
        }
        earlier.keys().for_each(|key| self.table().set(key, None, true));
    }

    fn rooms(&self, is_old: bool) -> Vec<Arc<PublicRoom>> {
        let table = self.table();
        let entries = table.games.values().flat_map(GameRooms::entries);
        entries.filter(|entry| entry.is_old == is_old).map(|entry| entry.room.clone()).collect()
    }

    #[cfg(any(test, fuzzing))]
    pub fn is_empty(&self) -> bool {
        let table = self.table();
        table.games.is_empty() && table.opening.is_empty()
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().expect("nothing panics with this lock")
    }
}
