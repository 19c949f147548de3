//! Writes one page of Prometheus text.
//!
//! Whole counters and gauges go through the exporter's recorder. Its counters hold no fractions and
//! its histograms take only single samples, so seconds and ready-made buckets use its formatter.

use std::collections::BTreeMap;
use std::time::Duration;

use metrics::{Key, Label, Level, Metadata, Recorder};
use metrics_exporter_prometheus::formatting::{write_help_line, write_metric_line, write_type_line};
use metrics_exporter_prometheus::{LabelSet, PrometheusBuilder, PrometheusRecorder};
use serde::{Deserialize, Serialize};

use super::game::GameSamples;
use crate::tally::Timings;

const METADATA: Metadata<'static> = Metadata::new(module_path!(), Level::INFO, None);

pub type Labels = Vec<Label>;

/// A histogram of durations that has been counted already.
pub trait Buckets {
    /// Each upper bound, with how many durations did not exceed it. The last has no bound.
    fn cumulative(&self) -> impl Iterator<Item = (Option<Duration>, u64)>;

    fn sum(&self) -> Duration;
}

impl Buckets for Timings {
    fn cumulative(&self) -> impl Iterator<Item = (Option<Duration>, u64)> {
        Timings::cumulative(self)
    }

    fn sum(&self) -> Duration {
        Timings::sum(self)
    }
}

/// A page's values, each under its name and labels. A histogram's are counters.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Samples {
    counters: BTreeMap<String, f64>,
    gauges: BTreeMap<String, f64>,
    #[serde(default, skip_serializing_if = "GameSamples::is_empty")]
    game: GameSamples,
}

impl Samples {
    /// Adds the last counts of a process that has just ended.
    #[cfg(target_os = "linux")]
    pub fn add_counters(&mut self, last: &Self) {
        self.add_servers_counters(last);
        self.game.add_counters(&last.game);
    }

    fn add_servers_counters(&mut self, others: &Self) {
        for (series, value) in &others.counters {
            *self.counters.entry(series.clone()).or_default() += value;
        }
    }

    /// Adds the last counts of processes that ended before this one's.
    pub fn add_earlier(&mut self, ended: &Self) {
        self.add_servers_counters(ended);
        self.game.add(&ended.game);
    }

    #[cfg(target_os = "linux")]
    pub fn negated_counters(self) -> Self {
        Self {
            counters: self.counters.into_iter().map(|(series, value)| (series, -value)).collect(),
            gauges: BTreeMap::new(),
            game: self.game.negated_counters(),
        }
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        for values in [&mut self.counters, &mut self.gauges] {
            values.retain(|series, _| series.split_once('{').is_none_or(|(name, _)| !names.contains(&name)));
        }
        self
    }
}

fn series_name(name: &str, labels: &Labels) -> String {
    let labels: Vec<_> = labels.iter().map(|label| format!("{}={}", label.key(), label.value())).collect();
    format!("{name}{{{}}}", labels.join(","))
}

/// Notes one of the page's own values, and gives it with the other processes' added.
fn total(own: &mut BTreeMap<String, f64>, others: &BTreeMap<String, f64>, series: String, value: f64) -> f64 {
    let total = value + others.get(&series).copied().unwrap_or(0.0);
    own.insert(series, value);
    total
}

pub struct Page {
    recorder: PrometheusRecorder,
    formatted: String,
    own: Samples,
    others: Samples,
}

impl Page {
    pub fn new() -> Self {
        Self::adding(Samples::default())
    }

    /// A page whose values have other processes' added to them.
    pub fn adding(others: Samples) -> Self {
        let recorder = PrometheusBuilder::new().build_recorder();
        Self { recorder, formatted: String::new(), own: Samples::default(), others }
    }

    /// What has been written, with nothing added.
    pub fn into_samples(self) -> Samples {
        self.own
    }

    pub fn counter(
        &mut self,
        name: &'static str,
        help: &'static str,
        series: impl IntoIterator<Item = (Labels, u64)>,
    ) {
        self.recorder.describe_counter(name.into(), None, help.into());
        for (labels, value) in series {
            let value = total(
                &mut self.own.counters,
                &self.others.counters,
                series_name(name, &labels),
                value as f64,
            );
            self.recorder
                .register_counter(&Key::from_parts(name, labels), &METADATA)
                .absolute(value.round() as u64);
        }
    }

    pub fn gauge(
        &mut self,
        name: &'static str,
        help: &'static str,
        series: impl IntoIterator<Item = (Labels, f64)>,
    ) {
        self.recorder.describe_gauge(name.into(), None, help.into());
        for (labels, value) in series {
            let value = total(&mut self.own.gauges, &self.others.gauges, series_name(name, &labels), value);
            self.recorder.register_gauge(&Key::from_parts(name, labels), &METADATA).set(value);
        }
    }

    pub fn seconds_counter(
        &mut self,
        name: &'static str,
        help: &str,
        series: impl IntoIterator<Item = (Labels, Duration)>,
    ) {
        self.heading(name, help, "counter");
        for (labels, time) in series {
            self.line(name, None, &labels, None, time.as_secs_f64());
        }
    }

    pub fn histogram<'a, B: Buckets + 'a>(
        &mut self,
        name: &'static str,
        help: &str,
        series: impl IntoIterator<Item = (Labels, &'a B)>,
    ) {
        self.heading(name, help, "histogram");
        for (labels, timings) in series {
            let mut total = 0;
            for (bound, count) in timings.cumulative() {
                let bound = bound.map_or("+Inf".into(), |bound| bound.as_secs_f64().to_string());
                self.line(name, Some("bucket"), &labels, Some(bound), count as f64);
                total = count;
            }
            self.line(name, Some("sum"), &labels, None, timings.sum().as_secs_f64());
            self.line(name, Some("count"), &labels, None, total as f64);
        }
    }

    pub fn game(&mut self, samples: GameSamples) {
        self.own.game = samples;
    }

    pub fn finish(mut self) -> String {
        self.own.game.add(&self.others.game);
        self.own.game.write(&mut self.formatted);
        self.recorder.handle().render() + &self.formatted
    }

    fn heading(&mut self, name: &str, help: &str, kind: &str) {
        write_help_line(&mut self.formatted, name, None, None, help);
        write_type_line(&mut self.formatted, name, None, None, kind);
    }

    fn line(
        &mut self,
        name: &'static str,
        suffix: Option<&'static str>,
        labels: &Labels,
        bound: Option<String>,
        value: f64,
    ) {
        let series =
            series_name(name, labels) + suffix.unwrap_or_default() + bound.as_deref().unwrap_or_default();
        let value = total(&mut self.own.counters, &self.others.counters, series, value);
        let labels =
            LabelSet::from_key_and_global(&Key::from_parts(name, labels.clone()), &Default::default());
        write_metric_line(
            &mut self.formatted,
            name,
            suffix,
            &labels,
            bound.map(|bound| ("le", bound)),
            value,
            None,
        );
    }
}
