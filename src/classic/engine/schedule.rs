//! When each room ticks. Rooms fall into phases, which spread their sends across the tick.

use std::ops::{Index, IndexMut};
use std::time::{Duration, Instant};

/// At 20 Hz phases are 3.1 ms apart, which is about a busy shard's nap, so it wakes for nothing else.
pub const PHASES: u32 = 16;

/// The most delay that we add so that publishing one phase and sending another share a wake-up.
const WORTH_A_WAKE_UP: Duration = Duration::from_micros(1500);

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// A moment within the tick, and the rooms that are sent at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Phase(u8);

impl Phase {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..PHASES as u8).map(Self)
    }

    /// Each run of `PHASES` rooms has one in every phase. Reversing the bits spreads the first few too.
    pub fn of_room(room: u32) -> Self {
        Self((room.reverse_bits() >> (u32::BITS - PHASES.ilog2())) as u8)
    }
}

/// One phase of one tick, counted from the server's start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(u64);

impl Slot {
    pub fn phase(self) -> Phase {
        Phase((self.0 % u64::from(PHASES)) as u8)
    }

    pub fn tick(self) -> u64 {
        self.0 / u64::from(PHASES)
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// The same phase, so many ticks on.
    pub fn ticks_later(self, ticks: u64) -> Self {
        Self(self.0 + ticks * u64::from(PHASES))
    }

    /// The same phase a tick before, or the first slot of all.
    pub fn tick_earlier(self) -> Self {
        Self(self.0.saturating_sub(PHASES.into()))
    }

    /// This slot if it is in `phase`, and otherwise the next one that is.
    pub fn onward_to(self, phase: Phase) -> Self {
        Self(self.0 + u64::from((u32::from(phase.0) + PHASES - u32::from(self.phase().0)) % PHASES))
    }
}

/// The three stages of a slot, in order.
#[derive(Clone, Copy, Debug)]
pub enum Stage {
    Publish,
    Merge,
    Send,
}

/// Every time is computed from the origin, so nothing drifts.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    origin: Instant,
    slots_per_second: u64,
    handover: Option<Duration>,
}

impl Schedule {
    /// With no `handover`, one thread takes all three stages at once.
    pub fn new(origin: Instant, tick_hz: u32, handover: Option<Duration>) -> Self {
        let period = Duration::from_secs(1) / tick_hz;
        let handover = handover.map(|handover| {
            let (least, half_slot) = (handover.min(period / 8), period / PHASES / 2);
            let aligned = half_slot * least.div_duration_f64(half_slot).ceil() as u32;
            if 2 * (aligned - least) <= WORTH_A_WAKE_UP { aligned } else { least }
        });
        Self { origin, slots_per_second: u64::from(tick_hz * PHASES), handover }
    }

    pub fn period(&self) -> Duration {
        Duration::from_nanos(NANOS_PER_SECOND * u64::from(PHASES) / self.slots_per_second)
    }

    pub fn has_handovers(&self) -> bool {
        self.handover.is_some()
    }

    pub fn time_of(&self, stage: Stage, slot: Slot) -> Instant {
        let (seconds, within) = (slot.0 / self.slots_per_second, slot.0 % self.slots_per_second);
        let nanos = (within * NANOS_PER_SECOND).div_ceil(self.slots_per_second);
        self.first(stage) + Duration::new(seconds, nanos as u32)
    }

    /// The newest slot for which `stage` is due, or the first slot until then.
    pub fn current(&self, stage: Stage, now: Instant) -> Slot {
        let elapsed = now.saturating_duration_since(self.first(stage));
        let within = u64::from(elapsed.subsec_nanos()) * self.slots_per_second / NANOS_PER_SECOND;
        Slot(elapsed.as_secs() * self.slots_per_second + within)
    }

    /// The newest slot in `slot`'s phase for which `stage` is due. Those in between are to be skipped.
    pub fn catch_up(&self, stage: Stage, slot: Slot, now: Instant) -> Slot {
        slot.ticks_later(self.current(stage, now).0.saturating_sub(slot.0) / u64::from(PHASES))
    }

    fn first(&self, stage: Stage) -> Instant {
        self.origin + self.handover.unwrap_or_default() * stage as u32
    }
}

#[derive(Debug, Default)]
pub struct PerPhase<T>([T; PHASES as usize]);

impl<T> PerPhase<T> {
    pub fn from_fn(mut make: impl FnMut(Phase) -> T) -> Self {
        Self(std::array::from_fn(|index| make(Phase(index as u8))))
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut()
    }
}

impl<T> Index<Phase> for PerPhase<T> {
    type Output = T;

    fn index(&self, phase: Phase) -> &T {
        &self.0[usize::from(phase.0)]
    }
}

impl<T> IndexMut<Phase> for PerPhase<T> {
    fn index_mut(&mut self, phase: Phase) -> &mut T {
        &mut self.0[usize::from(phase.0)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_rooms_covers_every_phase() {
        let mut phases: Vec<_> = (48..64).map(|room| Phase::of_room(room).0).collect();
        phases.sort_unstable();
        assert_eq!(phases, (0..16).collect::<Vec<_>>());
    }

    #[test]
    fn the_first_rooms_lie_evenly_across_the_tick() {
        assert_eq!([0, 1, 2, 3].map(|room| Phase::of_room(room).0), [0, 8, 4, 12]);
    }

    #[test]
    fn publishing_falls_on_an_earlier_send_unless_that_is_far_off() {
        let lead_micros = |tick_hz| {
            let schedule = Schedule::new(Instant::now(), tick_hz, Some(Duration::from_millis(1)));
            (schedule.time_of(Stage::Send, Slot(0)) - schedule.time_of(Stage::Publish, Slot(0))).as_micros()
        };
        assert_eq!([20, 1, 1000].map(lead_micros), [3125, 2000, 250]);
    }

    #[test]
    fn a_rate_that_does_not_divide_a_second_has_not_drifted_after_a_year() {
        let (origin, year) = (Instant::now(), 365 * 24 * 3600);
        let schedule = Schedule::new(origin, 60, None);
        let last = Slot(0).ticks_later(60 * year);
        assert_eq!(schedule.time_of(Stage::Send, last), origin + Duration::from_secs(year));
        for slot in (last.0..last.0 + 2000).map(Slot) {
            let time = schedule.time_of(Stage::Send, slot);
            assert_eq!(schedule.current(Stage::Send, time), slot);
            assert_eq!(schedule.current(Stage::Send, time - Duration::from_nanos(1)).next(), slot);
        }
    }
}
