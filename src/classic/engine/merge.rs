//! Merges the slices' snapshots of a phase, and encodes each of its rooms' TICKs once.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use triple_buffer::{Input, Output, triple_buffer};

use super::SharedEngine;
use super::roster::{Place, SeatSerial, SeatStatus};
use super::schedule::{PHASES, PerPhase, Phase, Slot, Stage};
use super::unconfirmed_budget::UnconfirmedBudget;
use crate::classic::{Downstream, Player};

/// One slice's clients in one phase, as they were at one moment.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub slot: Slot,
    /// The slice's clients with later serials are not in it.
    pub newest_ticket: SeatSerial,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub serial: SeatSerial,
    pub place: Place,
    pub player: [u8; Player::LEN],
}

/// A slice's end of the hand-over. A triple buffer lets either end go on whatever the other does.
pub type Publisher = PerPhase<Input<Snapshot>>;

/// The TICKs of all of a phase's rooms, and who is to get them.
#[derive(Default)]
pub struct Ticks {
    /// `None` before the phase's first merge.
    pub slot: Option<Slot>,
    bytes: Vec<u8>,
    /// Where each room's TICK is in `bytes`.
    rooms: Vec<Range<usize>>,
    /// For each place, whether it is an unconfirmed seat whose turn has come.
    granted: Vec<bool>,
    /// For each slice, the newest serial of the snapshot that was merged.
    newest_tickets: Vec<SeatSerial>,
}

impl Ticks {
    /// Whether a client that still has its seat is shown.
    pub fn include(&self, shard: usize, serial: SeatSerial) -> bool {
        serial <= self.newest_tickets[shard]
    }

    pub fn are_granted_to(&self, place: Place) -> bool {
        self.granted[place as usize]
    }

    pub fn of_room(&self, room: u32) -> Range<usize> {
        self.rooms[(room / PHASES) as usize].clone()
    }
}

impl AsRef<[u8]> for Ticks {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub struct Merge {
    shared: Arc<SharedEngine>,
    snapshots: PerPhase<Vec<Output<Snapshot>>>,
    /// Every `Ticks` made so far. A slice holds on to one or two at most, so these stay few.
    pools: PerPhase<Vec<Arc<Ticks>>>,
    /// The phase being merged, by place.
    table: Vec<Option<(SeatStatus, [u8; Player::LEN])>>,
    unconfirmed_budget: UnconfirmedBudget,
    next_slot: Slot,
    clock: fn() -> Instant,
}

impl Merge {
    pub(super) fn new(
        shared: Arc<SharedEngine>,
        shards: usize,
        clock: fn() -> Instant,
    ) -> (Self, Vec<Publisher>) {
        let mut snapshots = PerPhase::<Vec<_>>::default();
        let mut connect = |phase| {
            let (input, output) = triple_buffer(&Snapshot::default());
            snapshots[phase].push(output);
            input
        };
        let publishers = (0..shards).map(|_| PerPhase::from_fn(&mut connect)).collect();
        let unconfirmed_budget = UnconfirmedBudget::new(shared.schedule);
        let merge = Self {
            shared,
            snapshots,
            pools: PerPhase::default(),
            table: Vec::new(),
            unconfirmed_budget,
            next_slot: Slot::default(),
            clock,
        };
        (merge, publishers)
    }

    /// Merges each phase that is due, at most once.
    pub fn poll(&mut self, now: Instant) {
        let schedule = self.shared.schedule;
        self.next_slot = self.next_slot.max(schedule.current(Stage::Merge, now).next().tick_earlier());
        while schedule.time_of(Stage::Merge, self.next_slot) <= now {
            if self.shared.roster.has_rooms_in(self.next_slot.phase()) {
                self.merge(self.next_slot);
            }
            self.next_slot = self.next_slot.next();
        }
    }

    /// When `poll` next has work, unless a room opens first.
    pub fn next_deadline(&self) -> Option<Instant> {
        let occupied = Phase::all().filter(|&phase| self.shared.roster.has_rooms_in(phase));
        let slot = occupied.map(|phase| self.next_slot.onward_to(phase)).min()?;
        Some(self.shared.schedule.time_of(Stage::Merge, slot))
    }

    pub(super) fn merge(&mut self, slot: Slot) {
        let (started, phase) = ((self.clock)(), slot.phase());
        let pool = &mut self.pools[phase];
        let unused = pool.iter_mut().position(|ticks| Arc::get_mut(ticks).is_some());
        let mut newest = unused.map_or_else(Arc::default, |index| pool.swap_remove(index));
        let ticks = Arc::get_mut(&mut newest).expect("nobody else holds it");
        self.fill_table(slot, ticks);
        self.encode(slot, ticks);
        self.shared.ticks[phase].store(newest.clone());
        self.pools[phase].push(newest);
        self.shared.merge_tally.duration.record((self.clock)() - started);
    }

    fn fill_table(&mut self, slot: Slot, ticks: &mut Ticks) {
        let (phase, room_size) = (slot.phase(), usize::from(self.shared.config.room_size));
        // Take every snapshot before checking any seat. The entries that pass were then all seated at
        // one moment, so no id appears twice.
        ticks.newest_tickets.clear();
        ticks
            .newest_tickets
            .extend(self.snapshots[phase].iter_mut().map(|newest| newest.read().newest_ticket));
        self.table.clear();
        for snapshot in self.snapshots[phase].iter().map(Output::output_buffer) {
            let mut has_clients = false;
            for entry in &snapshot.entries {
                let Some(status) = self.shared.roster.standing_at(phase, entry.place, entry.serial) else {
                    continue;
                };
                let place = entry.place as usize;
                if place >= self.table.len() {
                    self.table.resize((place + 1).next_multiple_of(room_size), None);
                }
                self.table[place] = Some((status, entry.player));
                has_clients = true;
            }
            self.shared.merge_tally.late_slices.add(u64::from(has_clients && snapshot.slot < slot));
        }
    }

    fn encode(&mut self, slot: Slot, ticks: &mut Ticks) {
        let room_size = usize::from(self.shared.config.room_size);
        ticks.slot = Some(slot);
        ticks.bytes.clear();
        ticks.rooms.clear();
        ticks.granted.clear();
        self.unconfirmed_budget.begin(slot);
        for room in self.table.chunks(room_size) {
            let (start, players) = (ticks.bytes.len(), room.iter().flatten().count() as u8);
            ticks.bytes.extend(Downstream::tick_header(players));
            for seat in room {
                let place = ticks.granted.len() as Place;
                let is_unconfirmed = matches!(seat, Some((SeatStatus::Unconfirmed, _)));
                ticks.granted.push(
                    is_unconfirmed && self.unconfirmed_budget.grant(place, Downstream::tick_len(players)),
                );
                if let Some((_, player)) = seat {
                    ticks.bytes.extend_from_slice(player);
                }
            }
            ticks.rooms.push(start..ticks.bytes.len());
        }
    }
}
