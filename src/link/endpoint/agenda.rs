//! Which room runs next: each at its time, and when the shard cannot keep up, the cheap before the costly.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::{Duration, Instant};

use super::alarms::Alarms;

/// A room that has been due for this long is late, and no longer waits for other rooms' datagrams to go out.
const LATE_AFTER: Duration = Duration::from_millis(10);

/// A late room gives way to others for a millisecond for each microsecond that its tick takes for a member.
const YIELD_FOR_COST: u32 = 1000;

/// So that no room starves.
const LONGEST_YIELD: Duration = Duration::from_millis(500);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Late {
    yields_until: Instant,
    due: Instant,
    room: usize,
}

#[derive(Clone, Copy, Default)]
struct Record {
    /// For a member, in the last two ticks. The lesser counts, since either may have been preempted.
    costs: [Duration; 2],
    is_late: bool,
}

pub struct Agenda {
    alarms: Alarms,
    late: BinaryHeap<Reverse<Late>>,
    records: Vec<Record>,
}

impl Agenda {
    pub fn new(epoch: Instant) -> Self {
        Self { alarms: Alarms::new(epoch), late: BinaryHeap::new(), records: Vec::new() }
    }

    /// A new room has cost nothing yet.
    pub fn enrol(&mut self, room: usize) {
        self.records.resize(self.records.len().max(room + 1), Record::default());
        self.records[room].costs = Default::default();
    }

    pub fn charge(&mut self, room: usize, tick_time: Duration, members: usize) {
        let costs = &mut self.records[room].costs;
        *costs = [costs[1], tick_time / members.max(1) as u32];
    }

    /// It may come up early, and then its owner sets it again.
    pub fn set(&mut self, now: Instant, room: usize, due: Instant) {
        self.alarms.set(now, room, due);
    }

    /// When the room that runs next is, or was, due.
    pub fn next(&self) -> Option<Instant> {
        self.late.peek().map(|Reverse(late)| late.due).or_else(|| self.alarms.next())
    }

    /// When the room that has waited longest is, or was, due.
    pub fn oldest(&self) -> Option<Instant> {
        self.late.iter().map(|Reverse(late)| late.due).chain(self.alarms.next()).min()
    }

    /// The slot may have been emptied or refilled since.
    pub fn pop_due(&mut self, now: Instant) -> Option<usize> {
        self.pop_late(now).or_else(|| self.alarms.pop_due(now))
    }

    pub fn pop_late(&mut self, now: Instant) -> Option<usize> {
        let limit = now.checked_sub(LATE_AFTER).unwrap_or(now);
        self.alarms.correct_until(limit);
        while let Some(due) = self.alarms.next().filter(|&due| due <= limit) {
            let room = self.alarms.pop_due(limit).expect("it is due");
            self.queue(room, due);
            self.alarms.correct_until(limit);
        }
        let Reverse(Late { room, .. }) = self.late.pop()?;
        self.records[room].is_late = false;
        Some(room)
    }

    fn queue(&mut self, room: usize, due: Instant) {
        let Record { costs, is_late } = &mut self.records[room];
        // Each message to a waiting room sets its alarm again.
        if !std::mem::replace(is_late, true) {
            let yields_until = due + (costs[0].min(costs[1]) * YIELD_FOR_COST).min(LONGEST_YIELD);
            self.late.push(Reverse(Late { yields_until, due, room }));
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
    fn one_slow_tick_is_forgiven_and_no_room_yields_for_ever() {
        assert_eq!(order(&[(1, [0, 40], 1), (2, [0, 0], 1)], 50), [0, 1]);
        assert_eq!(order(&[(1, [40, 40], 1), (400, [0, 0], 1), (600, [0, 0], 1)], 700), [1, 0, 2]);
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
}
