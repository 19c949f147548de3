//! How well the residents were served, second by second.

use crate::lab::Period;
use crate::verdict::Verdict;

/// A second in which any game got less than this share of its updates is a poor one.
const POOR: f64 = 0.5;

/// What the residents must get.
#[derive(Clone, Copy)]
pub struct Target {
    /// The share of its updates that each game must get over the whole run.
    pub delivered: f64,
    /// The most poor seconds in a row. A long run's average would hide an outage.
    pub poor_seconds: u32,
}

#[derive(Default)]
pub struct Service {
    pub seen: Period,
    poor_streak: u32,
    longest_poor_streak: u32,
    health_checks: Vec<bool>,
}

impl Service {
    pub fn add_second(&mut self, second: &Period) {
        self.seen.append(second);
        self.poor_streak = if second.least_delivered() < POOR { self.poor_streak + 1 } else { 0 };
        self.longest_poor_streak = self.longest_poor_streak.max(self.poor_streak);
    }

    pub fn add_health_check(&mut self, has_passed: bool) {
        self.health_checks.push(has_passed);
    }

    pub fn judge(&self, target: Target, verdict: &mut Verdict) {
        verdict.always("/healthz passes each second", &self.health_checks);
        verdict.check(
            format!("each game's residents get {:.0}% of their updates", 100.0 * target.delivered),
            self.seen.least_delivered() >= target.delivered,
            self.seen.describe(),
        );
        verdict.check(
            format!("no game gets under half of them for over {} s", target.poor_seconds),
            self.longest_poor_streak <= target.poor_seconds,
            format!("{} s", self.longest_poor_streak),
        );
    }
}

#[cfg(test)]
mod tests {
    use nodestrike::load::Sample;

    use super::*;
    use crate::lab::Game;
    use crate::soak::Settings;

    /// A full soak, in which one game of two gets so many of its 100 updates in each second.
    fn passes(updates: impl Fn(u32) -> u64, is_healthy: impl Fn(u32) -> bool) -> bool {
        let sample = |ticks| {
            let mut sample = Sample::default();
            sample.seconds = 1.0;
            sample.ticks_due = 100.0;
            sample.ticks = ticks;
            sample
        };
        let mut service = Service::default();
        for second in 0..1800 {
            service.add_second(&Period(vec![
                (Game::Classic, sample(100)),
                (Game::Web, sample(updates(second))),
            ]));
            service.add_health_check(is_healthy(second));
        }
        let judge = |verdict: &mut Verdict| {
            service.judge(Settings::FULL.target, verdict);
            Ok(())
        };
        Verdict::of("soak", judge).has_passed()
    }

    #[test]
    fn a_few_poor_seconds_pass() {
        assert!(passes(|second| if second % 600 < 2 { 0 } else { 100 }, |_| true));
    }

    #[test]
    fn poor_delivery_to_one_game_fails_the_soak() {
        assert!(!passes(|_| 98, |_| true));
    }

    #[test]
    fn an_outage_that_the_average_hides_fails_the_soak() {
        assert!(!passes(|second| if (900..903).contains(&second) { 0 } else { 100 }, |_| true));
    }

    #[test]
    fn one_failed_health_check_fails_the_soak() {
        assert!(!passes(|_| 100, |second| second != 900));
    }
}
