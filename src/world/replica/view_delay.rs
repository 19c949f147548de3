//! How far behind its own time a client draws other players.
//!
//! To draw them between two states, the later one must have come. A tick's state is already a round trip and the
//! margin old when it arrives, since the client runs ahead, and it then ages by a tick until the next one does. So
//! the delay is the age that 95% of ticks arrive within, plus two ticks, of which one covers a lost datagram.

use std::collections::VecDeque;
use std::time::Duration;

use crate::link::ClientEnd;
use crate::world::{Mode, Settings, Step};

pub const LONGEST: Duration = Duration::from_secs(2);

/// The delay goes by so many of the latest ticks.
const TICKS_JUDGED: usize = 64;

/// Others move at most this much slow while the delay grows, and this much fast while it shrinks.
const GROWTH: f64 = 0.2;
const SHRINKAGE: f64 = 0.05;

/// A shot is stamped up to this many steps after the frame that it was aimed in.
const STEPS_TO_STAMP: Step = 2;

/// The longest delay in steps. With lag compensation, the server must still have the step that was drawn.
pub fn limit(settings: &Settings) -> f64 {
    match settings.lag_compensation {
        true => settings.window_steps().saturating_sub(STEPS_TO_STAMP) as f64,
        false => settings.steps_in(LONGEST) as f64,
    }
}

#[derive(Default)]
pub struct AutomaticDelay {
    steps: Option<f64>,
    last_tick: Option<Step>,
    /// How old the latest ticks were when they came, in steps.
    ages: VecDeque<f64>,
    usual_age: Option<f64>,
}

impl AutomaticDelay {
    pub fn steps(&self) -> f64 {
        self.steps.unwrap_or_default()
    }

    /// `passed` steps have brought the client to `time`, and `tick` is the latest step that it has heard of.
    pub fn advance(&mut self, time: f64, passed: f64, tick: Step, link: &ClientEnd, settings: &Settings) {
        if let Some(last) = self.last_tick.replace(tick).filter(|&last| last != tick) {
            // In action mode a lost tick is sent again, and holds up those behind it. Each of them was late.
            if settings.mode == Mode::Actions && last > 0 {
                let held_up = (last..tick).step_by(settings.steps_a_tick() as usize).skip(1);
                held_up.take(TICKS_JUDGED).for_each(|step| self.ages.push_back(time - passed - step as f64));
            }
            self.ages.push_back(time - tick as f64);
            self.judge_ages();
        }
        let age = self.usual_age.unwrap_or_else(|| {
            let stats = link.stats();
            settings.exact_steps_in(stats.round_trip + 2 * stats.jitter + settings.margin)
        });
        let target = (age + 2.0 * settings.steps_a_tick() as f64).clamp(0.0, limit(settings));
        let (steps, passed) = (self.steps.unwrap_or(target), passed.max(0.0));
        self.steps = Some(steps + (target - steps).clamp(-SHRINKAGE * passed, GROWTH * passed));
    }

    fn judge_ages(&mut self) {
        self.ages.drain(..self.ages.len().saturating_sub(TICKS_JUDGED));
        let mut sorted = Vec::from(self.ages.clone());
        sorted.sort_by(f64::total_cmp);
        self.usual_age = Some(sorted[(sorted.len() - 1) * 95 / 100]);
    }
}
