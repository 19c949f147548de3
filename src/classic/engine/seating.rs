//! Chooses a room, a place and an id for each newcomer, for all shards.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use super::roster::{Place, Roster, Seat, SeatSerial, SeatStatus};
use super::schedule::PHASES;
use crate::classic::PlayerId;

/// How long a new seat is safe from takeover: time enough for a real client to confirm it.
pub const GRACE: Duration = Duration::from_secs(1);

pub struct Seating {
    room_size: u8,
    vacancies: u32,
    rooms: Vec<Room>,
    /// Rooms with both a client and a free seat.
    partly_full: BTreeSet<u32>,
    empty: BTreeSet<u32>,
    /// Seats not yet seen to be confirmed, oldest first. Shards confirm in the roster, without the lock.
    on_probation: BTreeMap<SeatSerial, (Seat, Instant)>,
    last_ticket: SeatSerial,
}

struct Room {
    /// The longest free first, so that a late message about an old holder finds no new one.
    free_ids: VecDeque<PlayerId>,
    free_places: Vec<Place>,
}

impl Seating {
    pub fn new(room_size: u8, max_clients: u32) -> Self {
        Self {
            room_size,
            vacancies: max_clients,
            rooms: Vec::new(),
            partly_full: BTreeSet::new(),
            empty: BTreeSet::new(),
            on_probation: BTreeMap::new(),
            last_ticket: SeatSerial::default(),
        }
    }

    /// `None` if the server is full and no seat can be taken over.
    pub fn admit(&mut self, now: Instant, roster: &Roster) -> Option<Seat> {
        self.forget_some_confirmed(roster);
        if self.vacancies == 0 {
            self.take_over_oldest(now, roster)?;
        }
        let number = self.partly_full.first().copied().unwrap_or_else(|| self.open_room(roster));
        let room = &mut self.rooms[number as usize];
        let (id, place) =
            room.free_ids.pop_front().zip(room.free_places.pop()).expect("the room has a free seat");
        if room.free_places.is_empty() {
            self.partly_full.remove(&number);
        }
        self.vacancies -= 1;
        self.last_ticket.0 += 1;
        let seat = Seat { room: number, place, id, serial: self.last_ticket };
        self.on_probation.insert(seat.serial, (seat, now));
        roster.occupy(&seat);
        Some(seat)
    }

    /// Takes back a seat that has been vacated in the roster.
    pub fn release(&mut self, seat: &Seat, roster: &Roster) {
        self.on_probation.remove(&seat.serial);
        self.vacancies += 1;
        let room = &mut self.rooms[seat.room as usize];
        room.free_ids.push_back(seat.id);
        room.free_places.push(seat.place);
        if room.free_places.len() < usize::from(self.room_size) {
            self.partly_full.insert(seat.room);
        } else {
            self.partly_full.remove(&seat.room);
            self.empty.insert(seat.room);
            roster.note_room_closed(seat.room);
        }
    }

    fn open_room(&mut self, roster: &Roster) -> u32 {
        let number = self.empty.pop_first().unwrap_or_else(|| {
            let (number, size) = (self.rooms.len() as u32, u32::from(self.room_size));
            let first_place = number / PHASES * size;
            let free_places = (first_place..first_place + size).rev().collect();
            self.rooms.push(Room { free_ids: (1..=u8::MAX).map(PlayerId).collect(), free_places });
            number
        });
        self.partly_full.insert(number);
        roster.note_room_opened(number);
        number
    }

    /// Forgets up to two confirmed seats for each newcomer, so that the first takeover has no long queue of them to search.
    fn forget_some_confirmed(&mut self, roster: &Roster) {
        for _ in 0..2 {
            let Some(oldest) = self.on_probation.first_entry() else { return };
            let (seat, _) = oldest.get();
            if roster.standing_at(seat.phase(), seat.place, seat.serial) == Some(SeatStatus::Confirmed) {
                oldest.remove();
            }
        }
    }

    fn take_over_oldest(&mut self, now: Instant, roster: &Roster) -> Option<()> {
        loop {
            let oldest = self.on_probation.first_entry()?;
            if now.saturating_duration_since(oldest.get().1) <= GRACE {
                return None;
            }
            let (seat, _) = oldest.remove();
            if roster.vacate(&seat, SeatStatus::Unconfirmed) {
                self.release(&seat, roster);
                return Some(());
            }
        }
    }
}
