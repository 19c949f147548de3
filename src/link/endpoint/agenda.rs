//! Which room runs next: each at its time, and when the shard cannot keep up, by fair queuing.
//!
//! A tick sends its room back in the queue by what it took for a member. So every member gets the same share of
//! the shard, and a room that needs less than its share keeps all of its ticks.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::alarms::Alarms;

/// A room that has been due for this long is late, and no longer waits for other rooms' datagrams to go out.
const LATE_AFTER: Duration = Duration::from_millis(10);

/// Rooms that have waited this long get every second turn, whatever they cost, so that none starves.
const OVERDUE_AFTER: Duration = Duration::from_millis(500);

/// A room keeps this much of the share that it does not use, which puts it ahead of all that use theirs.
const MOST_CREDIT: Duration = Duration::from_micros(500);

/// Roughly what a member's datagram costs after the tick. Without it, noise would rank rooms that only send.
const SENDING_COST: Duration = Duration::from_micros(5);

#[derive(Clone, Copy, Default)]
struct Record {
    /// For a member. The lesser of two ticks counts, since either may have been preempted.
    last_cost: Duration,
    place: Duration,
    /// When it was due, if it is in the queue.
    waiting_since: Option<Instant>,
}

pub struct Agenda {
    alarms: Alarms,
    records: Vec<Record>,
    /// The queue, in two orders.
    by_place: BTreeSet<(Duration, Instant, usize)>,
    by_age: BTreeSet<(Instant, usize)>,
    /// The furthest place that has had its turn.
    front: Duration,
    has_just_run_overdue: bool,
}

impl Agenda {
    pub fn new(epoch: Instant) -> Self {
        Self {
            alarms: Alarms::new(epoch),
            records: Vec::new(),
            by_place: BTreeSet::new(),
            by_age: BTreeSet::new(),
            front: Duration::ZERO,
            has_just_run_overdue: false,
        }
    }

    /// A new room inherits nothing from the last in its slot, and has no credit yet.
    pub fn enrol(&mut self, room: usize) {
        self.records.resize(self.records.len().max(room + 1), Record::default());
        self.dequeue(room);
        self.records[room] = Record { place: self.front, ..Record::default() };
    }

    /// For a room that has just had its turn.
    pub fn charge(&mut self, room: usize, tick_time: Duration, members: usize) {
        let (record, cost) = (&mut self.records[room], tick_time / members.max(1) as u32);
        debug_assert!(record.waiting_since.is_none());
        let start = record.place.clamp(self.front.saturating_sub(MOST_CREDIT), self.front);
        record.place = start + cost.min(record.last_cost) + SENDING_COST;
        record.last_cost = cost;
    }

    /// It may come up early, and then its owner sets it again.
    pub fn set(&mut self, now: Instant, room: usize, due: Instant) {
        self.alarms.set(now, room, due);
    }

    /// When the room that is first in line is, or was, due.
    pub fn next(&self) -> Option<Instant> {
        self.by_place.first().map(|&(_, due, _)| due).or_else(|| self.alarms.next())
    }

    /// When the room that has waited longest is, or was, due.
    pub fn oldest(&self) -> Option<Instant> {
        self.by_age.first().map(|&(due, _)| due).into_iter().chain(self.alarms.next()).min()
    }

    /// The slot may have been emptied or refilled since.
    pub fn pop_due(&mut self, now: Instant) -> Option<usize> {
        if !self.by_place.is_empty() {
            // A fast room would lose ticks if it had to become late to get in line.
            self.enqueue_until(now);
        }
        self.pop_late(now).or_else(|| self.alarms.pop_due(now))
    }

    pub fn pop_late(&mut self, now: Instant) -> Option<usize> {
        self.enqueue_until(now.checked_sub(LATE_AFTER).unwrap_or(now));
        let (&(place, _, first), &(since, oldest)) = self.by_place.first().zip(self.by_age.first())?;
        self.has_just_run_overdue = !self.has_just_run_overdue && since + OVERDUE_AFTER <= now;
        let room = if self.has_just_run_overdue { oldest } else { first };
        self.front = self.front.max(place);
        self.dequeue(room);
        Some(room)
    }

    fn enqueue_until(&mut self, limit: Instant) {
        self.alarms.correct_until(limit);
        while let Some(due) = self.alarms.next().filter(|&due| due <= limit) {
            let room = self.alarms.pop_due(limit).expect("it is due");
            let record = &mut self.records[room];
            // Each message to a waiting room sets its alarm again.
            if record.waiting_since.is_none() {
                record.waiting_since = Some(due);
                self.by_place.insert((record.place, due, room));
                self.by_age.insert((due, room));
            }
            self.alarms.correct_until(limit);
        }
    }

    fn dequeue(&mut self, room: usize) {
        let record = &mut self.records[room];
        if let Some(due) = record.waiting_since.take() {
            self.by_place.remove(&(record.place, due, room));
            self.by_age.remove(&(due, room));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::iter::from_fn;

    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// Each room is due at so many milliseconds, and its ticks took so many for its members.
    fn agenda(epoch: Instant, rooms: &[(u32, [u32; 2], usize)]) -> Agenda {
        let mut agenda = Agenda::new(epoch);
        for (room, &(due, ticks, members)) in rooms.iter().enumerate() {
            agenda.enrol(room);
            ticks.iter().for_each(|&tick| agenda.charge(room, tick * MS, members));
            agenda.set(epoch, room, epoch + due * MS);
        }
        agenda
    }

    fn order(rooms: &[(u32, [u32; 2], usize)], at: u32) -> Vec<usize> {
        let epoch = Instant::now();
        let mut agenda = agenda(epoch, rooms);
        from_fn(|| agenda.pop_due(epoch + at * MS)).collect()
    }

    #[test]
    fn rooms_run_by_time_until_they_are_late_and_then_by_cost_for_a_member() {
        let rooms = [(1, [1, 1], 1), (2, [5, 5], 500), (3, [0, 0], 1), (99, [0, 0], 1)];
        assert_eq!(order(&rooms, 5), [0, 1, 2]);
        assert_eq!(order(&rooms, 50), [2, 1, 0]);
    }

    #[test]
    fn rooms_that_only_send_get_turns_alike_whatever_their_age_and_small_costs() {
        let epoch = Instant::now();
        let (mut agenda, mut turns) = (Agenda::new(epoch), [0; 16]);
        for turn in 0..3200 {
            // There is time for half of the ticks, at 20 Hz, once all the rooms have opened.
            let now = epoch + turn * 6 * MS;
            if turn % 200 == 0 {
                agenda.enrol(turn as usize / 200);
                agenda.set(now, turn as usize / 200, now);
            }
            let Some(room) = agenda.pop_due(now) else { continue };
            agenda.charge(room, Duration::from_micros([16, 32][room % 2]), 64);
            agenda.set(now, room, now + 50 * MS);
            turns[room] += u32::from(turn >= 3000);
        }
        assert!(turns.iter().all(|turns| (11..=14).contains(turns)), "{turns:?}");
    }

    #[test]
    fn one_slow_tick_is_forgiven() {
        assert_eq!(order(&[(1, [0, 40], 1), (2, [0, 0], 1)], 50), [0, 1]);
    }

    #[test]
    fn overdue_rooms_get_every_second_turn() {
        let rooms = [(1, [40, 40], 1), (2, [30, 30], 1), (400, [0, 0], 1), (401, [0, 0], 1)];
        assert_eq!(order(&rooms, 450), [2, 3, 1, 0]);
        assert_eq!(order(&rooms, 550), [0, 2, 1, 3]);
    }

    #[test]
    fn a_waiting_room_is_queued_once_and_still_shows_how_late_it_is() {
        let epoch = Instant::now();
        let mut agenda = agenda(epoch, &[(1, [1, 1], 1), (2, [0, 0], 1), (3, [0, 0], 1)]);
        let now = epoch + 50 * MS;
        assert_eq!(agenda.pop_late(now), Some(1));
        assert_eq!([agenda.next(), agenda.oldest()], [Some(epoch + 3 * MS), Some(epoch + MS)]);
        agenda.set(now, 0, epoch + MS);
        assert_eq!(from_fn(|| agenda.pop_due(now)).collect::<Vec<_>>(), [2, 0]);
        assert_eq!(agenda.next(), None);
    }

    #[test]
    fn a_new_room_does_not_inherit_a_closed_ones_wait() {
        let epoch = Instant::now();
        let mut agenda = agenda(epoch, &[(1, [9, 9], 1), (2, [0, 0], 1), (3, [1, 1], 1)]);
        let now = epoch + 50 * MS;
        assert_eq!(agenda.pop_due(now), Some(1));
        agenda.enrol(0);
        agenda.set(now, 0, now);
        assert_eq!(from_fn(|| agenda.pop_due(now)).collect::<Vec<_>>(), [0, 2]);
    }
}
