//! Shows what is running and the time left: a bar on a terminal, and a line for each step everywhere.

use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, ProgressBar, ProgressState, ProgressStyle};

use crate::plan::Settings;
use crate::plan::schedule::Next;
use crate::results::{Measure, Step};
use crate::words;

/// A guess at starting and stopping, until a step has been timed.
const OVERHEAD: Duration = Duration::from_secs(1);

pub struct Progress {
    bar: ProgressBar,
    began: Instant,
    steps_timed: u32,
    step_time: Duration,
    remaining: u32,
}

impl Progress {
    pub fn new(settings: &Settings) -> Self {
        let bar = ProgressBar::new(0);
        bar.enable_steady_tick(Duration::from_secs(1));
        let step_time = Duration::from_millis(u64::from(settings.duration_s) * 1000 + settings.warm_up_ms);
        Self { bar, began: Instant::now(), steps_timed: 0, step_time: step_time + OVERHEAD, remaining: 0 }
    }

    pub fn begin(&mut self, next: &Next, done: usize) {
        self.remaining = next.remaining as u32;
        let end = Instant::now() + self.step_time * self.remaining;
        let left = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = write!(out, "{}", FormattedDuration(end.saturating_duration_since(Instant::now())));
        };
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len}  {left} left  {wide_msg}");
        self.bar.set_style(style.expect("the template is valid").with_key("left", left));
        self.bar.set_length((done + next.remaining) as u64);
        self.bar.set_position(done as u64);
        self.bar.set_message(next.step.to_string());
    }

    pub fn end(&mut self, step: &Step) {
        self.steps_timed += 1;
        self.step_time = self.began.elapsed() / self.steps_timed;
        let left = FormattedDuration(self.step_time * self.remaining.saturating_sub(1));
        let figure = |measure| words::figure(step.figure(measure));
        let outcome = match &step.failure {
            Some(cause) => format!("FAILED: {cause}"),
            None => format!(
                "round trip {} ms, loss {}%, CPU {}%{}",
                figure(Measure::RttP50),
                figure(Measure::Loss),
                figure(Measure::Cpu),
                if step.generator_saturated { ", generator saturated" } else { "" }
            ),
        };
        self.bar.suspend(|| say!("[{left} left] {}: {outcome}", step.id));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
