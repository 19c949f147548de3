//! Rate limits.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::time::{Moment, Span};

/// A token bucket whose tokens are time, so that it needs no refilling and takes 8 bytes.
///
/// Each event costs the time in which it is earned. The bucket keeps the moment at which everything spent so far will
/// have been earned, and its *debt* is how far off that is. The caller says how much debt it allows, which is the burst.
#[derive(Clone, Copy, Debug)]
pub struct TokenBucket(Moment);

impl TokenBucket {
    pub fn new(now: impl Into<Moment>) -> Self {
        Self(now.into())
    }

    /// Whether the debt is within `burst`.
    pub fn allows(self, now: impl Into<Moment>, burst: impl Into<Span>) -> bool {
        self.0 <= now.into() + burst.into()
    }

    /// When the debt will be within `burst`.
    pub fn allows_at<T: Into<Moment> + From<Moment>>(self, now: T, burst: impl Into<Span>) -> T {
        (self.0 - burst.into()).max(now.into()).into()
    }

    pub fn spend(&mut self, now: impl Into<Moment>, cost: impl Into<Span>) {
        self.0 = self.0.max(now.into()) + cost.into();
    }

    pub fn refund(&mut self, cost: impl Into<Span>) {
        self.0 = self.0 - cost.into();
    }

    /// Spends one of `rate`'s events, if there is one to spend.
    pub fn take(&mut self, now: impl Into<Moment>, rate: Rate) -> bool {
        let now = now.into();
        let is_allowed = self.allows(now, Span::from(rate.gap) * (rate.burst - 1));
        if is_allowed {
            self.spend(now, rate.gap);
        }
        is_allowed
    }
}

/// A [`TokenBucket`] that several threads spend from.
#[derive(Debug)]
pub struct SharedTokenBucket {
    origin: Instant,
    /// In nanoseconds since the origin.
    earned_at: AtomicU64,
}

impl SharedTokenBucket {
    pub fn new(now: Instant) -> Self {
        Self { origin: now, earned_at: AtomicU64::new(0) }
    }

    /// Whether the debt is within `burst`.
    pub fn allows(&self, now: Instant, burst: Duration) -> bool {
        self.earned_at.load(Relaxed) <= self.nanos(now + burst)
    }

    pub fn spend(&self, now: Instant, cost: Duration) {
        let (now, cost) = (self.nanos(now), cost.as_nanos() as u64);
        self.earned_at.fetch_max(now, Relaxed);
        self.earned_at.fetch_add(cost, Relaxed);
    }

    /// Spends `cost` if there is no debt at all. Of several threads that ask at once, only one succeeds.
    #[cfg(feature = "server")]
    pub fn take_if_rested(&self, now: Instant, cost: Duration) -> bool {
        let spend = |earned_at| (earned_at <= self.nanos(now)).then(|| self.nanos(now + cost));
        self.earned_at.fetch_update(Relaxed, Relaxed, spend).is_ok()
    }

    fn nanos(&self, time: Instant) -> u64 {
        (time - self.origin).as_nanos() as u64
    }
}

/// One event each `gap` in the long run, and `burst` of them at once after a rest.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub gap: Duration,
    pub burst: u32,
}

impl Rate {
    pub const fn per_second(events: u32, burst: u32) -> Self {
        Self { gap: Duration::from_nanos(1_000_000_000 / events as u64), burst }
    }

    pub fn slack(self) -> Duration {
        self.gap * (self.burst - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allows_the_burst_and_then_the_rate_and_saves_up_no_more() {
        let (start, rate) = (Instant::now(), Rate::per_second(10, 3));
        let mut bucket = TokenBucket::new(start);
        let mut taken =
            |ms| (0..100).filter(|_| bucket.take(start + Duration::from_millis(ms), rate)).count();
        assert_eq!([taken(0), taken(99), taken(100), taken(60_000)], [3, 0, 1, 3]);
    }
}
