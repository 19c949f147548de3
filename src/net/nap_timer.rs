//! Chooses between waking for each datagram and sleeping while a batch gathers.
//!
//! A wake-up costs as much CPU as several datagrams, so heavy traffic is cheaper in batches. But a nap delays every
//! reply, which is a poor trade on a core with time to spare. So light traffic gets no naps, and beyond a short
//! nap, they grow only as the core fills.

use std::ops::Range;
use std::time::{Duration, Instant};

/// Traffic is heavy from this rate, which is about 120 clients at 20 Hz.
const HEAVY_DATAGRAMS_PER_SECOND: f64 = 2500.0;

/// It adds half a millisecond to the median reply, and its wake-ups take about 2% of a core. Three cover the
/// time between two of the classic protocol's phases.
const SHORT_NAP: Duration = Duration::from_micros(1100);

/// As a thread's busy share of the time goes from the first to the second, its naps grow to their longest.
const FILLING: Range<f64> = 0.30..0.45;

/// Long enough that clients which all send at the same moment count by their average rate.
const WINDOW: Duration = Duration::from_millis(100);

pub struct NapTimer {
    /// Set while someone other than its sender waits for each datagram. Naps then stay short.
    pub is_in_haste: bool,
    longest_nap: Duration,
    /// How many datagrams may gather, leaving most of the socket's queue for bursts.
    largest_batch: f64,
    window_start: Instant,
    datagrams_in_window: usize,
    work_in_window: Duration,
    nap: Option<Duration>,
}

impl NapTimer {
    pub fn new(now: Instant, longest_nap: Duration, queue_capacity: usize) -> Self {
        Self {
            is_in_haste: false,
            longest_nap,
            largest_batch: queue_capacity as f64 / 4.0,
            window_start: now,
            datagrams_in_window: 0,
            work_in_window: Duration::ZERO,
            nap: None,
        }
    }

    /// Counts time in which the thread was awake.
    pub fn record_work(&mut self, time: Duration) {
        self.work_in_window += time;
    }

    pub fn record_arrivals(&mut self, now: Instant, datagrams: usize) {
        self.datagrams_in_window += datagrams;
        let elapsed = now - self.window_start;
        if elapsed < WINDOW {
            return;
        }
        let rate = self.datagrams_in_window as f64 / elapsed.as_secs_f64();
        let busy_share = self.work_in_window.div_duration_f64(elapsed);
        self.nap = (rate >= HEAVY_DATAGRAMS_PER_SECOND && !self.longest_nap.is_zero()).then(|| {
            let longest = self.longest_nap.min(Duration::from_secs_f64(self.largest_batch / rate));
            let growth = ((busy_share - FILLING.start) / (FILLING.end - FILLING.start)).clamp(0.0, 1.0);
            (SHORT_NAP + longest.saturating_sub(SHORT_NAP).mul_f64(growth)).min(longest)
        });
        (self.window_start, self.datagrams_in_window, self.work_in_window) = (now, 0, Duration::ZERO);
    }

    /// How long to leave the socket alone after reading it, or `None` to wake for each datagram.
    /// The time to the caller's next deadline is split into equal naps, so the last ends just on it.
    pub fn nap(&self, until_deadline: Duration) -> Option<Duration> {
        let longest = if self.is_in_haste { self.nap?.min(SHORT_NAP) } else { self.nap? };
        let naps = until_deadline.div_duration_f64(longest).ceil() as u32;
        Some(until_deadline / naps.max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    fn nap_timer_after_window(
        longest: Duration,
        capacity: usize,
        datagrams: usize,
        busy_percent: u32,
    ) -> NapTimer {
        let now = Instant::now();
        let mut nap_timer = NapTimer::new(now, longest, capacity);
        nap_timer.record_work(WINDOW * busy_percent / 100);
        nap_timer.record_arrivals(now + WINDOW, datagrams);
        nap_timer
    }

    #[test]
    fn naps_only_while_traffic_is_heavy() {
        let mut now = Instant::now();
        let mut nap_timer = NapTimer::new(now, 4 * MS, 8192);
        let naps = [105, 2000, 105].map(|datagrams| {
            now += WINDOW;
            nap_timer.record_arrivals(now, datagrams);
            nap_timer.nap(4 * MS)
        });
        assert_eq!(naps, [None, Some(MS), None]);
    }

    #[test]
    fn naps_are_short_on_an_idle_core_and_reach_the_longest_on_a_busy_one() {
        let nap =
            |busy_percent| nap_timer_after_window(4 * MS, 8192, 2000, busy_percent).nap(4 * MS).unwrap();
        assert_eq!([2, 30, 38, 46, 130].map(nap), [1, 1, 2, 4, 4].map(|millis| millis * MS));
    }

    #[test]
    fn naps_shorten_again_when_the_work_has_passed() {
        let mut nap_timer = nap_timer_after_window(4 * MS, 8192, 2000, 100);
        nap_timer.record_arrivals(nap_timer.window_start + WINDOW, 2000);
        assert_eq!(nap_timer.nap(4 * MS), Some(MS));
    }

    #[test]
    fn no_nap_is_longer_than_was_asked_for_or_than_the_socket_can_hold() {
        assert_eq!(nap_timer_after_window(MS / 4, 8192, 2000, 10).nap(4 * MS), Some(MS / 4));
        assert_eq!(nap_timer_after_window(4 * MS, 200, 10_000, 100).nap(4 * MS), Some(MS / 2));
        assert_eq!(nap_timer_after_window(Duration::ZERO, 8192, 10_000, 100).nap(4 * MS), None);
    }

    #[test]
    fn naps_divide_the_time_to_the_deadline_evenly() {
        assert_eq!(nap_timer_after_window(4 * MS, 8192, 2000, 100).nap(10 * MS), Some(10 * MS / 3));
    }

    #[test]
    fn naps_stay_short_in_haste() {
        let nap_timer = NapTimer { is_in_haste: true, ..nap_timer_after_window(4 * MS, 8192, 2000, 100) };
        assert_eq!(nap_timer.nap(4 * MS), Some(MS));
    }
}
