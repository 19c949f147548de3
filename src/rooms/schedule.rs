//! When a room is to tick and to wake, and whether it keeps up.

use std::time::{Duration, Instant};

use crate::transport::server::QueuePosition;
use crate::transport::ticks::Ticks;

/// Rooms' ticks are spread over so many moments, so that they neither pile up nor each cost a wake-up.
const PHASE_BITS: u32 = 4;

/// A room that misses ticks in so many turns running is being throttled. One such turn is a mere stall.
const THROTTLED_AFTER_TURNS: u8 = 3;

/// How long a room counts as throttled, and so the time between two notices to its members.
const THROTTLE_MEMORY: Duration = Duration::from_secs(5);

/// A tick that has come due.
pub struct DueTick {
    pub due: Instant,
    pub period: Duration,
    /// Those whose time has passed, this one too if it is skipped.
    pub missed: u64,
    pub is_skipped: bool,
}

pub struct Schedule {
    epoch: Instant,
    phase: u64,
    ticks: Ticks,
    next_tick: Option<Instant>,
    /// Once this has been served, what the last tick sent has had its chance to go.
    last_tick_output: QueuePosition,
    /// In how many turns running it has missed ticks.
    turns_behind: u8,
    throttled_until: Option<Instant>,
    wake: Option<Instant>,
    unfinished_tasks: usize,
    has_finished_task: bool,
    /// The server has been taken over, or has been given back, and the room has yet to hear.
    has_news_of_retirement: bool,
}

impl Schedule {
    /// For the room that was its shard's `serial`th.
    pub fn new(epoch: Instant, serial: u64) -> Self {
        Self {
            epoch,
            // In bit-reversed order, any number of rooms is spread evenly.
            phase: serial.reverse_bits() >> (u64::BITS - PHASE_BITS),
            ticks: Ticks::default(),
            next_tick: None,
            last_tick_output: QueuePosition::default(),
            turns_behind: 0,
            throttled_until: None,
            wake: None,
            unfinished_tasks: 0,
            has_finished_task: false,
            has_news_of_retirement: false,
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.next_tick.into_iter().chain(self.wake).min()
    }

    pub fn ticks(&self) -> Ticks {
        self.ticks
    }

    pub fn set_tick_rate(&mut self, now: Instant, hertz: u16) {
        let origin_micros = ((self.phase * 1_000_000) >> PHASE_BITS).checked_div(hertz.into()).unwrap_or(0);
        self.ticks = Ticks { origin: Duration::from_micros(origin_micros), hertz };
        self.plan_tick_after(now);
    }

    /// A tick is skipped while the last one's datagrams wait, since more would only queue and grow old.
    pub fn take_tick(&mut self, now: Instant, has_served: impl Fn(QueuePosition) -> bool) -> Option<DueTick> {
        let due = self.next_tick.filter(|&due| due <= now)?;
        let period = self.ticks.period().expect("a tick was due");
        self.plan_tick_after(now);
        let is_skipped = !has_served(self.last_tick_output);
        let missed = (now - due).div_duration_f64(period) as u64 + u64::from(is_skipped);
        self.turns_behind = if missed > 0 { self.turns_behind.saturating_add(1) } else { 0 };
        Some(DueTick { due, period, missed, is_skipped })
    }

    pub fn note_tick_output(&mut self, end_of_queue: QueuePosition) {
        self.last_tick_output = end_of_queue;
    }

    pub fn keeps_missing_ticks(&self) -> bool {
        self.turns_behind >= THROTTLED_AFTER_TURNS
    }

    pub fn is_throttled(&self, now: Instant) -> bool {
        self.throttled_until.is_some_and(|until| now < until)
    }

    pub fn start_throttle(&mut self, now: Instant) {
        self.throttled_until = Some(now + THROTTLE_MEMORY);
    }

    pub fn wake_by(&mut self, time: Instant) {
        self.wake = Some(self.wake.map_or(time, |earlier| earlier.min(time)));
    }

    /// Whether the room is to be woken now, for its time or for a task.
    pub fn take_wake(&mut self, now: Instant) -> bool {
        let is_time = self.wake.take_if(|wake| *wake <= now).is_some();
        std::mem::take(&mut self.has_finished_task) || is_time
    }

    pub fn unfinished_tasks(&self) -> usize {
        self.unfinished_tasks
    }

    pub fn count_started_task(&mut self) {
        self.unfinished_tasks += 1;
    }

    pub fn count_finished_task(&mut self) {
        self.unfinished_tasks -= 1;
        self.has_finished_task = true;
    }

    pub fn note_retirement(&mut self) {
        self.has_news_of_retirement = true;
    }

    pub fn take_news_of_retirement(&mut self) -> bool {
        std::mem::take(&mut self.has_news_of_retirement)
    }

    /// Whether the room has something to be told, whatever the time.
    pub fn has_news(&self) -> bool {
        self.has_finished_task || self.has_news_of_retirement
    }

    fn plan_tick_after(&mut self, now: Instant) {
        self.next_tick = self.ticks.after(now - self.epoch).map(|time| self.epoch + time);
    }
}
