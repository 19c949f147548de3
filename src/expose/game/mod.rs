//! A game's own metrics, which it records with the macros of the `metrics` crate.
//!
//! The exporter's recorder would keep every value of a histogram until the next scrape, and so grow for ever on a server
//! that nobody scrapes. It also has no cap on series, and no way to add another process's figures after a take-over.

mod recorder;
mod samples;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::OnceLock;

pub use self::samples::GameSamples;

use self::recorder::GameRecorder;
use super::page::{Labels, Page};

/// A label that holds a player's name or a room's would otherwise fill the memory.
const MAX_SERIES: usize = 2000;

static INSTALLED: OnceLock<&GameRecorder> = OnceLock::new();

/// Sends the process's metrics to the server's page. If the program has a recorder of its own, that one stays.
///
/// `buckets` has the upper bounds of the histograms that do not use the default ones, by name.
pub fn install(buckets: HashMap<String, Vec<f64>>) {
    let recorder = &*Box::leak(Box::new(GameRecorder::new(buckets)));
    if metrics::set_global_recorder(recorder).is_ok() {
        INSTALLED.get_or_init(|| recorder);
    }
}

pub fn write(page: &mut Page) {
    let Some(recorder) = INSTALLED.get() else { return };
    page.game(recorder.samples());
    page.counter(
        "nodestrike_game_metrics_refused_total",
        "Times that one of the game's own series was left off this page.",
        [(Labels::new(), recorder.refusals())],
    );
}
