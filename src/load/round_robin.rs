//! Gives each of a group of bots a turn once a period, evenly spread and without drift.

use std::time::{Duration, Instant};

pub struct RoundRobin {
    origin: Instant,
    period: Duration,
    bots: u64,
    turns_taken: u64,
}

impl RoundRobin {
    pub fn new(origin: Instant, period: Duration, bots: usize) -> Self {
        Self { origin, period, bots: bots as u64, turns_taken: 0 }
    }

    pub fn next_due(&self) -> Instant {
        let nanos = self.period.as_nanos() * u128::from(self.turns_taken) / u128::from(self.bots);
        self.origin + Duration::from_nanos_u128(nanos)
    }

    /// The bot whose turn is due, and how late it is.
    pub fn take(&mut self, now: Instant) -> Option<(usize, Duration)> {
        let lateness = now.checked_duration_since(self.next_due())?;
        let bot = (self.turns_taken % self.bots) as usize;
        self.turns_taken += 1;
        Some((bot, lateness))
    }

    /// Gives up the whole rounds that are overdue, rather than play them in a burst. Counts their turns.
    pub fn skip_overdue(&mut self, now: Instant) -> u64 {
        let rounds = now.saturating_duration_since(self.next_due()).as_nanos() / self.period.as_nanos();
        let skipped = rounds as u64 * self.bots;
        self.turns_taken += skipped;
        skipped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn turns_are_spread_over_the_period_and_overdue_rounds_are_skipped() {
        let start = Instant::now();
        let mut round_robin = RoundRobin::new(start, 50 * MS, 2);
        assert_eq!(round_robin.take(start + MS), Some((0, MS)));
        assert_eq!(round_robin.take(start + 24 * MS), None);
        assert_eq!(round_robin.skip_overdue(start + 180 * MS), 6);
        assert_eq!(round_robin.take(start + 180 * MS), Some((1, 5 * MS)));
    }
}
