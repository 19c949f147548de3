//! Progress on stderr: a bar on a terminal, and otherwise an occasional line.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::say;
use crate::load::Sample;

/// About how many lines a run adds to a log, however long it is.
const LINES: u64 = 10;

pub struct Progress {
    bar: ProgressBar,
    seconds: u64,
}

impl Progress {
    pub fn start(duration: Duration) -> Self {
        let seconds = duration.as_secs_f64().ceil() as u64;
        let style = ProgressStyle::with_template("{bar:20} {pos}/{len} s  {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(seconds).with_style(style).with_finish(ProgressFinish::AndClear);
        bar.tick();
        Self { bar, seconds }
    }

    pub fn show(&self, elapsed_seconds: f64, latest: &Sample) {
        let elapsed = elapsed_seconds.ceil() as u64;
        let (responding, delivered) = (latest.responding, 100.0 * latest.delivered());
        let status =
            format!("{responding} of {} responding, {delivered:.1}% of TICKs delivered", latest.clients);
        if self.bar.is_hidden() && elapsed.is_multiple_of(self.seconds.div_ceil(LINES)) {
            say(format_args!("{elapsed}/{} s  {status}", self.seconds));
        }
        self.bar.set_position(elapsed);
        self.bar.set_message(status);
    }
}
