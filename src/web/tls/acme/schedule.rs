//! When to ask the authority for a certificate.

use std::time::{Duration, Instant, SystemTime};

/// Doubled after each failure, this allows five tries in the first hour, which is Let's Encrypt's limit.
const FIRST_WAIT: Duration = Duration::from_secs(2 * 60);
const LONGEST_WAIT: Duration = Duration::from_secs(4 * 3600);

/// The last third of a certificate's life is left for mending whatever stops its renewal.
pub fn renewal_time(valid_from: SystemTime, lifetime: Duration) -> SystemTime {
    valid_from + lifetime * 2 / 3
}

pub struct Schedule {
    earliest_try: Instant,
    next_wait: Duration,
}

impl Schedule {
    pub fn new(now: Instant) -> Self {
        Self { earliest_try: now, next_wait: FIRST_WAIT }
    }

    pub fn allows(&self, now: Instant) -> bool {
        now >= self.earliest_try
    }

    /// On a machine whose clock is far ahead, every new certificate looks due at once. So a success has its wait too.
    pub fn succeeded(&mut self, now: Instant, lifetime: Duration) {
        *self = Self::new(now + (lifetime / 2).min(Duration::from_secs(7 * 24 * 3600)));
    }

    /// Gives the wait until the next try.
    pub fn failed(&mut self, now: Instant) -> Duration {
        let wait = self.next_wait;
        self.earliest_try = now + wait;
        self.next_wait = (wait * 2).min(LONGEST_WAIT);
        wait
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);
    const DAY: Duration = Duration::from_secs(24 * 3600);

    #[test]
    fn failures_back_off_to_five_in_the_first_hour_and_then_to_six_a_day() {
        let start = Instant::now();
        let (mut schedule, mut tries) = (Schedule::new(start), Vec::new());
        for minute in 0..1000 {
            if schedule.allows(start + MINUTE * minute) {
                schedule.failed(start + MINUTE * minute);
                tries.push(minute);
            }
        }
        assert_eq!(tries, [0, 2, 6, 14, 30, 62, 126, 254, 494, 734, 974]);
    }

    #[test]
    fn a_success_is_not_repeated_for_a_week_and_forgets_the_failures() {
        let now = Instant::now();
        let mut schedule = Schedule::new(now);
        schedule.failed(now);
        schedule.succeeded(now, DAY * 90);
        assert!(!schedule.allows(now + DAY * 6) && schedule.allows(now + DAY * 7));
        assert_eq!(schedule.failed(now + DAY * 60), FIRST_WAIT);
    }

    #[test]
    fn a_certificate_is_renewed_with_a_third_of_its_life_left() {
        assert_eq!(renewal_time(SystemTime::UNIX_EPOCH, DAY * 90), SystemTime::UNIX_EPOCH + DAY * 60);
    }
}
