//! How long the path takes, and how much of that is a queue.

use crate::primitives::time::{Moment, Span};

/// The least round trip is forgotten after one or two of these, since routes change.
const BASE_MEMORY: Span = Span::from_secs(30);

/// The least of so many samples shows the queue without the jitter.
const RECENT: usize = 4;

pub struct RoundTrip {
    pub smoothed: Span,
    /// The mean distance of a sample from `smoothed`.
    pub deviation: Span,
    /// The mean step from one sample to the next, which a queue that grows steadily barely moves.
    pub jitter: Span,
    /// The newest first. `None` while `smoothed` is only a guess.
    recent: Option<[Span; RECENT]>,
    /// The least in this period and in the one before.
    least: [Span; 2],
    period_end: Moment,
}

impl RoundTrip {
    pub fn guess(now: Moment, guess: Span) -> Self {
        Self {
            smoothed: guess,
            deviation: guess / 2,
            jitter: Span::ZERO,
            recent: None,
            least: [guess; 2],
            period_end: now + BASE_MEMORY,
        }
    }

    pub fn is_guess(&self) -> bool {
        self.recent.is_none()
    }

    /// Returns whether a new period has begun, in which the path should be seen empty once.
    pub fn record(&mut self, now: Moment, sample: Span) -> bool {
        if self.recent.is_none() {
            *self = Self::guess(now, sample);
        }
        let recent = self.recent.get_or_insert([sample; RECENT]);
        self.jitter = (self.jitter * 15 + sample.abs_diff(recent[0])) / 16;
        recent.rotate_right(1);
        recent[0] = sample;
        self.deviation = (self.deviation * 3 + sample.abs_diff(self.smoothed)) / 4;
        self.smoothed = (self.smoothed * 7 + sample) / 8;

        let is_new_period = now >= self.period_end;
        if is_new_period {
            (self.least, self.period_end) = ([sample, self.least[0]], now + BASE_MEMORY);
        }
        self.least[0] = self.least[0].min(sample);
        is_new_period
    }

    /// Takes the present delay for the path's own.
    pub fn accept_longer_path(&mut self, now: Moment) {
        (self.least, self.period_end) = ([self.base() + self.queue(); 2], now + BASE_MEMORY);
    }

    /// The round trip of the empty path.
    pub fn base(&self) -> Span {
        self.least[0].min(self.least[1])
    }

    pub fn queue(&self) -> Span {
        self.recent.into_iter().flatten().min().unwrap_or_default() - self.base()
    }

    pub fn latest_queue(&self) -> Span {
        self.recent.map_or(Span::ZERO, |recent| recent[0] - self.base())
    }

    /// How long after sending a datagram that was overtaken it is taken for lost.
    pub fn overtaken_patience(&self) -> Span {
        let usual = self.recent.map_or(self.smoothed, |recent| recent[0].max(self.smoothed));
        usual + (usual / 8).max(3 * self.jitter).max(Span::from_millis(2))
    }

    /// How long an answer may take, before the other end's own delay.
    pub fn patience(&self) -> Span {
        self.smoothed + 4 * self.deviation
    }
}
