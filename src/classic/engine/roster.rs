//! Who holds each seat now, readable and changeable from any thread without a lock.
//!
//! A snapshot can be old, and one shard can take over another's seat. The roster settles both: an
//! entry or a client counts only for as long as its serial is the one on its seat.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use super::schedule::{PHASES, PerPhase, Phase};
use crate::classic::PlayerId;

/// Numbers the seatings of a server's lifetime, from 1, in the order that they happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeatSerial(pub u64);

/// A seat's number within its phase. Each room there has `room_size` consecutive places.
pub type Place = u32;

/// One client's claim to one seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat {
    pub room: u32,
    pub place: Place,
    pub id: PlayerId,
    pub serial: SeatSerial,
}

impl Seat {
    pub fn phase(&self) -> Phase {
        Phase::of_room(self.room)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeatStatus {
    /// Its holder has not yet shown that it receives at its address.
    Unconfirmed,
    Confirmed,
}

const VACANT: u64 = 0;

fn mark(serial: SeatSerial, status: SeatStatus) -> u64 {
    serial.0 << 1 | u64::from(status == SeatStatus::Confirmed)
}

pub struct Roster {
    marks: PerPhase<Box<[AtomicU64]>>,
    open_rooms: PerPhase<AtomicU32>,
}

impl Roster {
    pub fn new(room_size: u8, max_clients: u32) -> Self {
        // A room opens only when all the others are full.
        let places = max_clients.div_ceil(room_size.into()).div_ceil(PHASES) * u32::from(room_size);
        let marks = PerPhase::from_fn(|_| (0..places).map(|_| AtomicU64::new(VACANT)).collect());
        Self { marks, open_rooms: PerPhase::default() }
    }

    /// `None` if the serial has lost this place.
    pub fn standing_at(&self, phase: Phase, place: Place, serial: SeatSerial) -> Option<SeatStatus> {
        let found = self.marks[phase][place as usize].load(SeqCst);
        [SeatStatus::Confirmed, SeatStatus::Unconfirmed]
            .into_iter()
            .find(|&status| found == mark(serial, status))
    }

    pub fn is_held(&self, seat: &Seat) -> bool {
        self.standing_at(seat.phase(), seat.place, seat.serial).is_some()
    }

    pub fn occupy(&self, seat: &Seat) {
        let was_vacant = self.replace(seat, VACANT, mark(seat.serial, SeatStatus::Unconfirmed));
        assert!(was_vacant, "{seat:?} was given out twice");
    }

    /// False if the seat was taken over first.
    pub fn confirm(&self, seat: &Seat) -> bool {
        self.replace(
            seat,
            mark(seat.serial, SeatStatus::Unconfirmed),
            mark(seat.serial, SeatStatus::Confirmed),
        )
    }

    /// True for the one caller that empties the seat, which must then return it to the seating.
    pub fn vacate(&self, seat: &Seat, status: SeatStatus) -> bool {
        self.replace(seat, mark(seat.serial, status), VACANT)
    }

    fn replace(&self, seat: &Seat, old: u64, new: u64) -> bool {
        self.marks[seat.phase()][seat.place as usize].compare_exchange(old, new, SeqCst, SeqCst).is_ok()
    }

    pub fn note_room_opened(&self, room: u32) {
        self.open_rooms[Phase::of_room(room)].fetch_add(1, SeqCst);
    }

    pub fn note_room_closed(&self, room: u32) {
        self.open_rooms[Phase::of_room(room)].fetch_sub(1, SeqCst);
    }

    pub fn has_rooms_in(&self, phase: Phase) -> bool {
        self.open_rooms[phase].load(SeqCst) > 0
    }

    pub fn open_rooms(&self) -> u32 {
        self.open_rooms.iter().map(|rooms| rooms.load(SeqCst)).sum()
    }
}
