//! Shows what is running and the time left: a bar on a terminal, and a line for each round everywhere.

use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, ProgressBar, ProgressState, ProgressStyle};

use crate::plan::Settings;
use crate::plan::schedule::Next;
use crate::results::{Measure, RoundResult};
use crate::words;

/// A guess at starting and stopping, until a round has been timed.
const OVERHEAD: Duration = Duration::from_secs(1);

pub struct Progress<'a> {
    settings: &'a Settings,
    bar: ProgressBar,
    began: Instant,
    rounds_timed: u32,
    seconds_measured: u32,
    /// What a round takes beside its measured seconds.
    overhead: Duration,
    rounds_left: u32,
    seconds_left: u64,
}

impl<'a> Progress<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let bar = ProgressBar::new(0);
        bar.enable_steady_tick(Duration::from_secs(1));
        Self {
            settings,
            bar,
            began: Instant::now(),
            rounds_timed: 0,
            seconds_measured: 0,
            overhead: Duration::from_millis(settings.warm_up_ms) + OVERHEAD,
            rounds_left: 0,
            seconds_left: 0,
        }
    }

    fn time_left(&self) -> Duration {
        Duration::from_secs(self.seconds_left) + self.overhead * self.rounds_left
    }

    pub fn begin(&mut self, next: &Next, done: usize) {
        self.rounds_left = next.remaining as u32;
        self.seconds_left = (next.remaining - next.confirmations) as u64
            * u64::from(self.settings.duration_s)
            + next.confirmations as u64 * u64::from(self.settings.confirm_s.unwrap_or(0));
        let end = Instant::now() + self.time_left();
        let left = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = write!(out, "{}", FormattedDuration(end.saturating_duration_since(Instant::now())));
        };
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len}  {left} left  {wide_msg}");
        self.bar.set_style(style.expect("the template is valid").with_key("left", left));
        self.bar.set_length((done + next.remaining) as u64);
        self.bar.set_position(done as u64);
        self.bar.set_message(next.round.to_string());
    }

    pub fn end(&mut self, round: &RoundResult) {
        let seconds = self.settings.seconds_of(round.id);
        self.rounds_timed += 1;
        self.seconds_measured += round.seconds.len() as u32;
        let unmeasured =
            self.began.elapsed().saturating_sub(Duration::from_secs(self.seconds_measured.into()));
        self.overhead = unmeasured / self.rounds_timed;
        self.rounds_left = self.rounds_left.saturating_sub(1);
        self.seconds_left = self.seconds_left.saturating_sub(seconds.into());
        let left = FormattedDuration(self.time_left());
        let figure = |measure| words::figure(round.figure(measure));
        let outcome = match &round.failure {
            Some(cause) => format!("FAILED: {cause}"),
            None => format!(
                "round trip {} ms, loss {}%, CPU {}%{}",
                figure(Measure::RttP50),
                figure(Measure::Loss),
                figure(Measure::Cpu),
                if round.generator_saturated { ", generator saturated" } else { "" }
            ),
        };
        self.bar.suspend(|| say!("[{left} left] {}: {outcome}", round.id));
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
