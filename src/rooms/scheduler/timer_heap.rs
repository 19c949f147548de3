//! When each room is next due, to the nanosecond, so that no tick is moved.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::{Duration, Instant};

/// An entry that is outdated stays in the heap until its time, so none is set further ahead than this.
const HORIZON: Nanos = 2_000_000_000;

/// Since the epoch. The heap compares these without a branch, which it cannot do with `Instant`s.
type Nanos = u64;

/// Putting an alarm off costs one store. Its entry in the heap is moved only when it comes near.
pub struct TimerHeap {
    epoch: Instant,
    /// A time in the high half, and a slot in the low.
    heap: BinaryHeap<Reverse<u128>>,
    slots: Vec<Alarm>,
}

#[derive(Clone, Copy)]
struct Alarm {
    due: Nanos,
    /// The time of its entry, which is never later.
    entry: Nanos,
}

const UNSET: Alarm = Alarm { due: Nanos::MAX, entry: Nanos::MAX };

impl TimerHeap {
    pub fn new(epoch: Instant) -> Self {
        Self { epoch, heap: BinaryHeap::new(), slots: Vec::new() }
    }

    /// It may go off early, and then its owner sets it again.
    pub fn set(&mut self, now: Instant, slot: usize, due: Instant) {
        self.put(slot, self.nanos(due).min(self.nanos(now) + HORIZON));
    }

    pub fn next(&self) -> Option<Instant> {
        self.first().map(|(time, _)| self.epoch + Duration::from_nanos(time))
    }

    /// The slot may have been emptied or refilled since.
    pub fn pop_due(&mut self, now: Instant) -> Option<usize> {
        self.correct_until(now);
        let (_, slot) = self.first().filter(|&(time, _)| self.epoch + Duration::from_nanos(time) <= now)?;
        self.heap.pop();
        self.slots[slot] = UNSET;
        Some(slot)
    }

    /// Moves outdated entries up to `time` to their real times, so that `next` wakes nobody for an alarm that was put off.
    pub fn correct_until(&mut self, time: Instant) {
        let time = self.nanos(time);
        while let Some((entry, slot)) = self.first().filter(|&(entry, _)| entry <= time) {
            let alarm = self.slots[slot];
            if alarm.entry == entry && alarm.due == entry {
                return;
            }
            self.heap.pop();
            if alarm.entry == entry {
                self.enter(slot, alarm.due);
            }
        }
    }

    fn put(&mut self, slot: usize, due: Nanos) {
        self.slots.resize(self.slots.len().max(slot + 1), UNSET);
        match &mut self.slots[slot] {
            alarm if alarm.entry <= due => alarm.due = due,
            _ => self.enter(slot, due),
        }
    }

    fn enter(&mut self, slot: usize, due: Nanos) {
        self.slots[slot] = Alarm { due, entry: due };
        self.heap.push(Reverse(u128::from(due) << u64::BITS | slot as u128));
    }

    fn first(&self) -> Option<(Nanos, usize)> {
        self.heap.peek().map(|&Reverse(entry)| ((entry >> u64::BITS) as Nanos, entry as u64 as usize))
    }

    fn nanos(&self, time: Instant) -> Nanos {
        (time - self.epoch).as_nanos().try_into().unwrap_or(Nanos::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::primitives::random::Random;

    #[test]
    fn each_alarm_goes_off_once_at_the_time_last_set() {
        let (mut now, mut random) = (Instant::now(), Random::seeded(1));
        let (mut alarms, mut expected) = (TimerHeap::new(now), [None; 20]);
        for _ in 0..20_000 {
            let (slot, due) = (random.below(20), now + Duration::from_millis(random.below(40) as u64));
            alarms.set(now, slot, *expected[slot].insert(due));
            now += Duration::from_millis(random.below(3) as u64);
            while let Some(slot) = alarms.pop_due(now) {
                assert!(expected[slot].take().unwrap() <= now);
            }
            alarms.correct_until(now + Duration::from_nanos(HORIZON));
            assert_eq!(alarms.next(), expected.into_iter().flatten().min());
        }
    }
}
