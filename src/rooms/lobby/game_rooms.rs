//! The public rooms of one version of one game, and the choice of one for quick play.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::public_room::PublicRoom;
use super::terms::{self, TermRange};
use crate::transport::wire::enter::Search;

/// How long a seat is kept for a quick player who has been sent to it. In a crowd, its handshake may wait for seconds.
pub const RESERVATION: Duration = Duration::from_secs(8);

/// How many rooms quick play looks at for each condition, so that its time does not grow with their number.
pub const MOST_EXAMINED: usize = 256;

/// A range of several terms is not in order of fullness, so the best of so many matches is taken.
pub const ENOUGH_MATCHES: usize = 16;

/// Made from a room's name as the wire has it, and how many of its seats are taken or reserved.
type Rank = (Reverse<u32>, Arc<str>);

pub struct Entry {
    pub room: Arc<PublicRoom>,
    /// Whether it is in an old process, which has reported it.
    pub is_old: bool,
    terms: Vec<Arc<str>>,
    reserved: u32,
    reserved_until: Option<Instant>,
}

impl Entry {
    fn taken(&self) -> u32 {
        self.room.listing.players + self.reserved
    }

    fn has_free_seat(&self) -> bool {
        self.room.is_open_to_quick_play() && self.room.listing.size.is_none_or(|size| self.taken() < size)
    }
}

#[derive(Default)]
pub struct GameRooms {
    by_name: BTreeMap<Arc<str>, Entry>,
    by_sort_key: BTreeMap<String, Arc<PublicRoom>>,
    /// For each term, the rooms that have a free seat, the fullest first.
    open: BTreeMap<(Arc<str>, Rank), Arc<PublicRoom>>,
    reservations: BTreeSet<(Instant, Arc<str>)>,
}

impl GameRooms {
    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.by_name.get(name)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.by_name.values()
    }

    pub fn after(&self, cursor: &str) -> impl Iterator<Item = (&String, &Arc<PublicRoom>)> + use<'_> {
        self.by_sort_key.range::<str, _>((Excluded(cursor), Unbounded))
    }

    pub fn set(&mut self, room: Arc<PublicRoom>, is_old: bool) {
        let terms = room.terms().into_iter().map(Arc::from).collect();
        let mut entry = Entry { room, is_old, terms, reserved: 0, reserved_until: None };
        if let Some(earlier) = self.remove(entry.room.key.room()) {
            let arrived = entry.room.quick_arrivals.saturating_sub(earlier.room.quick_arrivals);
            (entry.reserved, entry.reserved_until) =
                (earlier.reserved.saturating_sub(arrived), earlier.reserved_until);
        }
        self.insert(entry);
    }

    fn insert(&mut self, entry: Entry) {
        let name: Arc<str> = entry.room.key.room().into();
        if entry.has_free_seat() {
            let rank = (Reverse(entry.taken()), name.clone());
            self.open
                .extend(entry.terms.iter().map(|term| ((term.clone(), rank.clone()), entry.room.clone())));
        }
        self.reservations.extend(entry.reserved_until.map(|until| (until, name.clone())));
        self.by_sort_key.insert(entry.room.sort_key(), entry.room.clone());
        self.by_name.insert(name, entry);
    }

    pub fn remove(&mut self, name: &str) -> Option<Entry> {
        let (name, entry) = self.by_name.remove_entry(name)?;
        for term in entry.terms.iter().filter(|_| entry.has_free_seat()) {
            self.open.remove(&(term.clone(), (Reverse(entry.taken()), name.clone())));
        }
        if let Some(until) = entry.reserved_until {
            self.reservations.remove(&(until, name));
        }
        self.by_sort_key.remove(&entry.room.sort_key());
        Some(entry)
    }

    /// Chooses a room for a quick player, keeps a seat in it, and gives its name.
    pub fn reserve(&mut self, now: Instant, search: &Search) -> Option<Arc<str>> {
        self.end_reservations(now);
        let name = match self.fullest(&terms::ranges(&search.filter), search) {
            Found::Nothing { has_seen_all: false } => {
                self.fullest(&[TermRange::of(&terms::opened_for(&search.filter))], search).room()?
            }
            found => found.room()?,
        };
        let entry = self.remove(&name).expect("it was just found");
        self.insert(Entry { reserved: entry.reserved + 1, reserved_until: Some(now + RESERVATION), ..entry });
        Some(name)
    }

    /// A few at a time, which is still more than are made.
    fn end_reservations(&mut self, now: Instant) {
        for _ in 0..8 {
            let Some((_, name)) = self.reservations.first().filter(|(until, _)| *until <= now).cloned()
            else {
                return;
            };
            let entry = self.remove(&name).expect("its reservation goes when it does");
            self.insert(Entry { reserved: 0, reserved_until: None, ..entry });
        }
    }

    /// A match is in every range, so they are read side by side, and the shortest ends the search.
    fn fullest(&self, ranges: &[TermRange], search: &Search) -> Found {
        let mut readers: Vec<_> =
            ranges.iter().map(|range| (range.is_one_term(), self.open_in(range))).collect();
        let mut matches: Vec<&Rank> = Vec::new();
        let mut has_seen_all = false;
        // The first match in a range of one term settles it, so wider ranges join in late if there is such a one.
        let head_start = if ranges.iter().any(TermRange::is_one_term) { 2 * ENOUGH_MATCHES } else { 0 };
        'search: for round in 0..MOST_EXAMINED {
            for (is_fullest_first, reader) in
                readers.iter_mut().filter(|(is_term, _)| *is_term || round >= head_start)
            {
                let Some((rank, room)) = reader.next() else {
                    has_seen_all = true;
                    break 'search;
                };
                if search.filter.matches(&room.listing) && !search.refused_by.iter().any(|it| *it == *rank.1)
                {
                    matches.push(rank);
                    if *is_fullest_first || matches.len() == ENOUGH_MATCHES {
                        break 'search;
                    }
                }
            }
        }
        matches
            .into_iter()
            .min()
            .map_or(Found::Nothing { has_seen_all }, |(_, name)| Found::Room(name.clone()))
    }

    fn open_in<'a>(&'a self, range: &'a TermRange) -> impl Iterator<Item = (&'a Rank, &'a PublicRoom)> {
        let first = (Arc::from(range.first.as_str()), (Reverse(u32::MAX), Arc::from("")));
        let entries = self.open.range(first..).take_while(|((term, _), _)| **term <= *range.last);
        entries.map(|((_, rank), room)| (rank, &**room))
    }
}

enum Found {
    Room(Arc<str>),
    Nothing { has_seen_all: bool },
}

impl Found {
    fn room(self) -> Option<Arc<str>> {
        if let Self::Room(name) = self { Some(name) } else { None }
    }
}
