//! How much of the last second or two some work has taken.

use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
pub struct Usage {
    work: Duration,
    since: Option<Instant>,
}

impl Usage {
    pub fn add(&mut self, work: Duration) {
        self.work += work;
    }

    /// Lets older work fade. The first call starts the window.
    pub fn age(&mut self, now: Instant) {
        let elapsed = now - *self.since.get_or_insert(now);
        if elapsed > 2 * WINDOW {
            *self =
                Self { work: self.work.mul_f64(WINDOW.div_duration_f64(elapsed)), since: Some(now - WINDOW) };
        }
    }

    pub fn part_of_time(&self, now: Instant) -> f64 {
        self.since.map_or(0.0, |since| self.work.div_duration_f64((now - since).max(WINDOW)))
    }
}
