//! Deadlines for many owners, most of which are put off before they come.
//!
//! It is a timing wheel: time is cut into bins, and each bin has a list of the alarms that are filed under it.
//! Putting an alarm off costs one store. It is filed again only when its old bin comes near.

use super::cache::prefetch;
use super::time::{Moment, Span};

/// Counted from the epoch.
type Bin = u64;

/// An alarm goes off up to this much late.
const BIN_WIDTH: Span = Span::from_nanos(1 << 17);

/// A turn of the wheel takes about half a second. A later alarm is filed again at each turn.
const WHEEL_BINS: usize = 4096;

/// No alarm is set further ahead than this.
const HORIZON: Span = Span::from_secs(2);

const NEVER: Bin = Bin::MAX;

/// Ends a list.
const NOBODY: u32 = u32::MAX;

pub struct TimerWheel {
    epoch: Moment,
    /// The first slot in each bin's list.
    lists: Box<[u32]>,
    /// A bit for each list that is not empty.
    occupied: [u64; WHEEL_BINS / 64],
    /// The first bin with a list that is not empty.
    first: Bin,
    slots: Vec<Alarm>,
}

#[derive(Clone, Copy)]
struct Alarm {
    due: Bin,
    /// The bin whose list it is in, which is never later.
    filed: Bin,
    previous: u32,
    next: u32,
}

const UNSET: Alarm = Alarm { due: NEVER, filed: NEVER, previous: NOBODY, next: NOBODY };

impl TimerWheel {
    pub fn new(epoch: Moment) -> Self {
        let lists = vec![NOBODY; WHEEL_BINS].into();
        Self { epoch, lists, occupied: [0; _], first: NEVER, slots: Vec::new() }
    }

    /// It may go off early, and then its owner sets it again.
    pub fn set(&mut self, now: Moment, slot: usize, due: Moment) {
        let bin = match due <= now {
            true => self.bin_at(now),
            false => (due.min(now + HORIZON) - self.epoch).as_nanos().div_ceil(BIN_WIDTH.as_nanos()),
        };
        self.put(slot, bin);
    }

    /// As `set`, but up to an eighth late, on a grid, so that alarms share wake-ups.
    pub fn set_loosely(&mut self, now: Moment, slot: usize, due: Moment) {
        let wait = (due - now).min(HORIZON);
        let grid = (wait.as_nanos() / 16 / BIN_WIDTH.as_nanos()).next_power_of_two();
        self.put(slot, (self.bin_at(now + wait) | (grid - 1)) + 1);
    }

    pub fn next(&self) -> Option<Moment> {
        (self.first != NEVER).then(|| self.epoch + Span::from_nanos(self.first * BIN_WIDTH.as_nanos()))
    }

    /// The slot may have been emptied or refilled since.
    pub fn pop_due(&mut self, now: Moment) -> Option<usize> {
        self.correct_until(now);
        let slot = self.next_slot().filter(|_| self.first <= self.bin_at(now))?;
        self.take_out(slot);
        Some(slot)
    }

    fn next_slot(&self) -> Option<usize> {
        (self.first != NEVER).then(|| self.lists[list_of(self.first)] as usize)
    }

    /// Makes `next` true, if it is no later than `time`, so that nobody wakes for an alarm that was put off.
    pub fn correct_until(&mut self, time: Moment) {
        let last = self.bin_at(time);
        while let Some(slot) = self.next_slot()
            && self.first <= last
            && self.first < self.slots[slot].due
        {
            let due = self.slots[slot].due;
            self.take_out(slot);
            self.file(slot, due);
        }
    }

    /// For an alarm that is about to be set.
    pub fn prefetch(&self, slot: usize) {
        self.slots.get(slot).inspect(|&alarm| prefetch(alarm));
    }

    fn put(&mut self, slot: usize, due: Bin) {
        self.slots.resize(self.slots.len().max(slot + 1), UNSET);
        match self.slots[slot].filed {
            NEVER => self.file(slot, due),
            filed if filed <= due => self.slots[slot].due = due,
            _ => {
                self.take_out(slot);
                self.file(slot, due);
            }
        }
    }

    fn file(&mut self, slot: usize, due: Bin) {
        let filed = due.min(self.first.saturating_add(WHEEL_BINS as Bin - 1));
        let list = list_of(filed);
        let next = std::mem::replace(&mut self.lists[list], slot as u32);
        if next != NOBODY {
            self.slots[next as usize].previous = slot as u32;
        }
        self.slots[slot] = Alarm { due, filed, previous: NOBODY, next };
        self.occupied[list / 64] |= 1 << (list % 64);
        self.first = self.first.min(filed);
    }

    fn take_out(&mut self, slot: usize) {
        let Alarm { filed, previous, next, .. } = std::mem::replace(&mut self.slots[slot], UNSET);
        let list = list_of(filed);
        match previous {
            NOBODY => self.lists[list] = next,
            _ => self.slots[previous as usize].next = next,
        }
        if next != NOBODY {
            self.slots[next as usize].previous = previous;
        } else if previous == NOBODY {
            self.occupied[list / 64] &= !(1 << (list % 64));
            self.first = self.first_occupied_from(self.first);
        }
    }

    fn first_occupied_from(&self, start: Bin) -> Bin {
        let mut bin = start;
        while bin < start + WHEEL_BINS as Bin {
            let list = list_of(bin);
            match self.occupied[list / 64] >> (list % 64) {
                0 => bin = (bin | 63) + 1,
                bits => return bin + Bin::from(bits.trailing_zeros()),
            }
        }
        NEVER
    }

    fn bin_at(&self, time: Moment) -> Bin {
        (time - self.epoch).as_nanos() / BIN_WIDTH.as_nanos()
    }
}

fn list_of(bin: Bin) -> usize {
    (bin % WHEEL_BINS as Bin) as usize
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::primitives::random::Random;

    #[test]
    fn each_alarm_goes_off_once_within_a_bin_of_the_time_last_set() {
        for (longest_wait_ms, longest_pause_ms) in [(40, 3), (2000, 30), (2000, 5000)] {
            let (mut now, mut random) = (Moment::from(Instant::now()), Random::seeded(1));
            let (mut alarms, mut expected) = (TimerWheel::new(now), [None; 20]);
            for _ in 0..20_000 {
                let (slot, wait) = (random.below(20), random.below(1000 * longest_wait_ms) as u64);
                alarms.set(now, slot, *expected[slot].insert(now + Span::from_micros(wait)));
                now += Span::from_micros(random.below(1000 * longest_pause_ms) as u64);
                if random.below(3) == 0 {
                    continue;
                }
                while let Some(slot) = alarms.pop_due(now) {
                    assert!(expected[slot].take().unwrap() <= now);
                }
                alarms.correct_until(now + Span::from_millis(10));
                let (next, soonest) = (alarms.next(), expected.into_iter().flatten().min());
                assert_eq!(next.is_some(), soonest.is_some());
                let Some((next, soonest)) = next.zip(soonest) else { continue };
                assert!(now < next && next < soonest + BIN_WIDTH);
                assert!(soonest <= next || now + Span::from_millis(10) < next, "it would wake in vain");
            }
        }
    }

    #[test]
    fn a_loose_alarm_is_never_early_and_at_most_an_eighth_late() {
        let epoch = Moment::from(Instant::now());
        let now = epoch + Span::from_micros(12_345);
        for wait in (0..1700).map(|bin| Span::from_micros(997 * bin)) {
            let mut alarms = TimerWheel::new(epoch);
            alarms.set_loosely(now, 0, now + wait);
            let latest = now + wait + (wait / 8).max(BIN_WIDTH);
            assert!((now + wait..=latest).contains(&alarms.next().unwrap()), "{wait:?}");
        }
    }
}
