//! Tells a queue of our own making from a path that has become longer.
//!
//! Both add delay, but only the first shrinks when the window does.

use super::round_trip::RoundTrip;
use crate::primitives::time::{Moment, Span};

/// A stretch in which the window shrinks because of delay.
pub struct DelayBackoff {
    /// The window at its start.
    pub window: f64,
    longest_trip: Span,
    /// When a window half as large will have shown its effect.
    diagnosis_due: Option<Moment>,
}

impl DelayBackoff {
    pub fn new(window: f64) -> Self {
        Self { window, longest_trip: Span::ZERO, diagnosis_due: None }
    }

    /// Gives whether the backoff was in vain, once that is known.
    pub fn is_in_vain(
        &mut self,
        now: Moment,
        window: f64,
        least_window: f64,
        round_trip: &RoundTrip,
    ) -> Option<bool> {
        let trip = round_trip.base() + round_trip.queue();
        self.longest_trip = self.longest_trip.max(trip);
        if window <= least_window.max(self.window / 2.0) {
            self.diagnosis_due.get_or_insert(now + 3 * self.longest_trip);
        }
        self.diagnosis_due.filter(|&due| due <= now).map(|_| trip >= self.longest_trip.mul_f64(0.8))
    }
}
