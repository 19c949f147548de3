//! When a room's steps are due.

use std::time::Duration;

use crate::world::{Settings, Step};

/// After a longer stall the rest is skipped, so that catching up cannot cause the next stall.
const LONGEST_CATCH_UP: Duration = Duration::from_millis(200);

/// By this long after a stall, clients have heard of it, and what they sent before that has arrived.
const RECOVERY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct StepSchedule {
    origin: Option<Duration>,
    recovered_at: Duration,
    has_just_skipped: bool,
}

impl StepSchedule {
    /// When step 0 was, on the server's clock. It is when the room first ran, unless time has been skipped.
    pub fn origin(&self) -> Duration {
        self.origin.unwrap_or_default()
    }

    /// Whether clients' clocks may be ahead of the world, because it is stalled or has just been.
    pub fn is_recovering(&self, now: Duration, present: Step, settings: &Settings) -> bool {
        let due = self.origin.map_or(0, |origin| settings.steps_in(now.saturating_sub(origin)));
        now < self.recovered_at || due > present + longest_catch_up(settings)
    }

    /// How many steps to take, and whether the origin had to move.
    pub fn due(&mut self, now: Duration, present: Step, settings: &Settings) -> (Step, bool) {
        let origin = self.origin.get_or_insert(now);
        // To the nearest step, so that the timer's jitter does not alternate between no steps and two.
        let half_step = Duration::from_millis(500) / settings.step_hz;
        let owed = settings.steps_in((now + half_step).saturating_sub(*origin)).saturating_sub(present);
        let mut steps = owed.min(longest_catch_up(settings));
        if self.has_just_skipped {
            // When steps are what overloads a shard, more would be no faster, and would delay their news.
            steps = steps.min(settings.steps_a_tick().max(2));
        }
        self.has_just_skipped = steps < owed;
        *origin += Duration::from_secs(owed - steps) / settings.step_hz;
        if steps < owed {
            self.recovered_at = now + RECOVERY;
        }
        (steps, steps < owed)
    }
}

fn longest_catch_up(settings: &Settings) -> Step {
    settings.steps_in(LONGEST_CATCH_UP).max(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn left_over_time_carries_and_a_long_stall_does_not_spiral() {
        let (mut schedule, settings, mut present) = (StepSchedule::default(), Settings::default(), 0);
        for frame in 0..=1000 {
            present += schedule.due(Duration::from_millis(7 * frame), present, &settings).0;
        }
        assert_eq!(present, 350);
        assert_eq!(schedule.due(Duration::from_secs(67), present, &settings), (10, true));
        assert_eq!(schedule.due(Duration::from_millis(67_020), present + 10, &settings), (1, false));
    }

    #[test]
    fn an_overloaded_world_takes_one_ticks_steps_at_a_time_until_it_keeps_up() {
        let (mut schedule, settings, mut present) = (StepSchedule::default(), Settings::default(), 0);
        let turns = [0, 400, 600, 800, 880, 1080].map(|millis| {
            let turn = schedule.due(Duration::from_millis(millis), present, &settings);
            present += turn.0;
            turn
        });
        assert_eq!(turns, [(0, false), (10, true), (5, true), (5, true), (4, false), (10, false)]);
    }
}
