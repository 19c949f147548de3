//! How much may be in flight, and how fast it goes out.
//!
//! Delay leads: the window grows while the path's queue is short, and shrinks by what stands in it.
//! A path with no queue shows that it is full only by loss, which [`LossJudge`] tells from random loss.

use super::delay_backoff::DelayBackoff;
use super::loss_judge::{Diagnosis, LossJudge, Settled};
use super::round_trip::RoundTrip;
use crate::datagram::MAX_PAYLOAD;
use crate::primitives::rate_limit::TokenBucket;
use crate::primitives::time::{Moment, Span};

const DATAGRAM: f64 = MAX_PAYLOAD as f64;
const FIRST_WINDOW: f64 = 8.0 * DATAGRAM;
/// All that one acknowledgement can cover.
const MOST_WINDOW: f64 = 1000.0 * DATAGRAM;

/// This much may always be in flight. A smaller window only slows the pace, down to the rate below.
const LEAST_FLIGHT: f64 = 6.0 * DATAGRAM;
const LEAST_BYTES_PER_SECOND: f64 = 24_000.0;

/// The queue to hold on a full path, beyond its jitter.
const TARGET_QUEUE: Span = Span::from_millis(20);
const MOST_JITTER: Span = Span::from_millis(60);

/// While it looks for the path's limit, a round trip's growth may queue at most this much.
const SEARCH_OVERSHOOT: Span = Span::from_millis(50);
const MOST_STEADY_GROWTH: f64 = 0.15;

/// After loss has shown the path's limit, growth is this slow until the window is well past the cut.
const WARY_GROWTH: f64 = 0.02;
const WARY_SPAN: f64 = 1.5;

/// What may go out at once, beyond a few datagrams.
const BURST: Span = Span::from_millis(3);

/// A sender that is polled once a frame makes up for this much lateness.
const CATCH_UP: Span = Span::from_millis(35);

pub struct Congestion {
    window: f64,
    most_window: f64,
    is_searching: bool,
    /// Both of those, before the cuts that are on trial.
    before_cuts: Option<(f64, bool)>,
    last_limit: f64,
    wary_below: f64,
    delay_backoff: Option<DelayBackoff>,
    judge: LossJudge,
    pace: TokenBucket,
    /// Whether data has been waiting for the pace, and for nothing else.
    pub is_held_by_pace: bool,
    /// The least time between datagrams that the other end allows.
    least_gap: Span,
}

impl Congestion {
    pub fn new(now: Moment, least_gap: Span) -> Self {
        let (judge, pace) = (LossJudge::new(), TokenBucket::new(now));
        Self {
            window: FIRST_WINDOW,
            most_window: MOST_WINDOW,
            is_searching: true,
            before_cuts: None,
            last_limit: 0.0,
            wary_below: 0.0,
            delay_backoff: None,
            judge,
            pace,
            is_held_by_pace: false,
            least_gap,
        }
    }

    pub fn restart(&mut self, now: Moment) {
        *self = Self { most_window: self.most_window, ..Self::new(now, self.least_gap) };
    }

    pub fn limit_window(&mut self, bytes: usize) {
        self.most_window = bytes as f64;
    }

    pub fn least_gap(&self) -> Span {
        self.least_gap
    }

    pub fn window(&self) -> usize {
        self.window as usize
    }

    /// Whether so much in flight says anything of the path. A sender that leaves it idle learns nothing.
    pub fn is_used(&self, in_flight: usize) -> bool {
        in_flight as f64 >= self.window / 2.0
    }

    /// When the next datagram may go, unless the window is full. Bulk leaves room for one more that is not.
    pub fn allows_at(
        &self,
        now: Moment,
        in_flight: usize,
        is_bulk: bool,
        round_trip: &RoundTrip,
    ) -> Option<Moment> {
        let (spare, gaps) = if is_bulk { (DATAGRAM, 1) } else { (0.0, 3) };
        let is_open = in_flight as f64 + spare < self.window.max(LEAST_FLIGHT);
        is_open.then(|| match self.pace.allows(now, BURST) {
            true => now,
            false => self.pace.allows_at(now, BURST + gaps * self.gap(MAX_PAYLOAD, round_trip)),
        })
    }

    pub fn sent(&mut self, now: Moment, len: usize, weight: u32, round_trip: &RoundTrip) {
        let earliest = if self.is_held_by_pace { now - CATCH_UP } else { now };
        self.pace.spend(earliest, self.gap(len, round_trip).max(weight * self.least_gap));
    }

    /// A little faster than a window a round trip, so that the window is what binds.
    fn gap(&self, len: usize, round_trip: &RoundTrip) -> Span {
        let gain = if self.is_searching { 2.0 } else { 1.25 };
        let nanos = round_trip.smoothed.as_nanos() as f64 * len as f64 / (self.window * gain);
        Span::from_nanos(nanos as u64).max(self.least_gap)
    }

    /// `was_in_flight` is what was in flight before this acknowledgement.
    pub fn acknowledged(
        &mut self,
        now: Moment,
        len: usize,
        was_in_flight: usize,
        round_trip: &mut RoundTrip,
    ) {
        if !self.is_used(was_in_flight) {
            return;
        }
        let target = (TARGET_QUEUE + (2 * round_trip.jitter).min(MOST_JITTER)).as_secs_f64();
        let queue = round_trip.queue().as_secs_f64();
        let trip = (round_trip.base().as_secs_f64() + queue).max(1e-6);
        self.is_searching &= queue < target / 2.0;
        let growth = match self.is_searching {
            // One slow sample may be chance, so it holds the search and does not end it.
            true if round_trip.latest_queue().as_secs_f64() >= target / 2.0 => 0.0,
            true => (SEARCH_OVERSHOOT.as_secs_f64() / trip).min(1.0),
            false if self.window < self.wary_below => ((target - queue) / trip).clamp(-0.5, WARY_GROWTH),
            false => ((target - queue) / trip).clamp(-0.5, MOST_STEADY_GROWTH),
        };
        if growth < 0.0 || self.before_cuts.is_none() {
            self.set_window(self.window + growth * len as f64, round_trip);
        }
        match queue > target {
            true => self.watch_delay_backoff(now, round_trip),
            false => self.delay_backoff = None,
        }
    }

    fn watch_delay_backoff(&mut self, now: Moment, round_trip: &mut RoundTrip) {
        let delay_backoff = self.delay_backoff.get_or_insert(DelayBackoff::new(self.window));
        let Some(is_in_vain) =
            delay_backoff.is_in_vain(now, self.window, least_window(round_trip), round_trip)
        else {
            return;
        };
        if is_in_vain {
            round_trip.accept_longer_path(now);
            (self.window, self.is_searching) = (delay_backoff.window, true);
        }
        self.delay_backoff = None;
    }

    /// `next` is the number of the next datagram to be sent.
    pub fn settled(&mut self, datagram: Settled, next: u64, round_trip: &RoundTrip) {
        match self.judge.hear(datagram, next, self.window / DATAGRAM) {
            None | Some(Diagnosis::Fine) => {}
            Some(Diagnosis::Congested) => {
                // Once may be bad luck. Twice at about the same size is the path's limit.
                let is_again = std::mem::replace(&mut self.last_limit, self.window) > self.window / WARY_SPAN;
                self.wary_below = if is_again { WARY_SPAN * self.window } else { 0.0 };
                self.is_searching =
                    self.before_cuts.take().is_some_and(|(_, was_searching)| was_searching && !is_again);
            }
            Some(Diagnosis::CutTo { bytes_per_second, is_grave }) => {
                let least = match self.before_cuts {
                    _ if is_grave => 0.0,
                    // The rate is a mean over a window that was growing fast, and a first loss is often luck.
                    None if self.last_limit == 0.0 => LEAST_FLIGHT.max(0.6 * self.window),
                    _ => LEAST_FLIGHT,
                };
                self.before_cuts.get_or_insert((self.window, self.is_searching));
                self.is_searching = false;
                let cut = (bytes_per_second * round_trip.smoothed.as_secs_f64()).max(least);
                self.set_window(self.window.min(cut), round_trip);
            }
            Some(Diagnosis::Random) => {
                (self.window, self.is_searching) =
                    self.before_cuts.take().unwrap_or((self.window, self.is_searching));
            }
        }
    }

    /// Lets the path's queue empty, so that the base round trip is measured without our own bytes in it.
    pub fn drain(&mut self, in_flight: usize, round_trip: &RoundTrip) {
        if self.is_used(in_flight) {
            let empty_share = (round_trip.base().as_secs_f64() / round_trip.smoothed.as_secs_f64()).min(1.0);
            self.set_window(self.window * empty_share * 0.75, round_trip);
        }
    }

    /// Nothing has come back for a long time.
    pub fn stalled(&mut self, next: u64) {
        (self.window, self.is_searching) = (self.window.min(LEAST_FLIGHT), true);
        self.delay_backoff = None;
        self.judge.start_over(next);
    }

    fn set_window(&mut self, window: f64, round_trip: &RoundTrip) {
        self.window = window.clamp(least_window(round_trip), self.most_window);
    }
}

fn least_window(round_trip: &RoundTrip) -> f64 {
    (LEAST_BYTES_PER_SECOND * round_trip.smoothed.as_secs_f64()).clamp(DATAGRAM / 8.0, LEAST_FLIGHT)
}
