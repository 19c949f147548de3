//! The values of a game's metrics at one moment.
//!
//! A series exists only once the game has used it. So after a take-over each process has some that the other lacks, and
//! they travel with all that it takes to print them.

use std::collections::BTreeMap;
use std::fmt::Write;

use metrics_exporter_prometheus::formatting::{write_help_line, write_type_line};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GameSamples(BTreeMap<String, Family>);

/// The series that share a name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Family {
    pub kind: Kind,
    pub help: String,
    /// A histogram's upper bounds.
    pub bounds: Vec<f64>,
    /// By their labels: a value, or a histogram's sum and then the count in each bucket alone.
    pub series: BTreeMap<String, Vec<f64>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Counter,
    Gauge,
    Histogram,
}

impl GameSamples {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds nothing if there is a family of that name with another type or other buckets, as a new build's may have.
    pub(super) fn add_family(&mut self, name: &str, other: &Family) {
        let empty = || Family { series: BTreeMap::new(), ..other.clone() };
        let family = self.0.entry(name.into()).or_insert_with(empty);
        if (family.kind, &family.bounds) != (other.kind, &other.bounds) {
            return;
        }
        for (labels, values) in &other.series {
            let totals = family.series.entry(labels.clone()).or_insert_with(|| vec![0.0; values.len()]);
            totals.iter_mut().zip(values).for_each(|(total, value)| *total += value);
            // JSON, in which these go to another process, has no infinity or NaN.
            if !totals.iter().all(|total| total.is_finite()) {
                family.series.remove(labels);
            }
        }
    }

    pub fn add(&mut self, others: &Self) {
        others.0.iter().for_each(|(name, family)| self.add_family(name, family));
    }

    /// Adds all but the gauges of a process that has ended. Builds follow each other without end, so this too has a cap.
    #[cfg(any(test, target_os = "linux"))]
    pub fn add_counters(&mut self, others: &Self) {
        for (name, family) in others.0.iter().filter(|(_, family)| family.kind != Kind::Gauge) {
            let is_full = self.0.values().map(|it| it.series.len()).sum::<usize>() >= 2 * super::MAX_SERIES;
            let mut family = family.clone();
            if is_full {
                let Some(known) = self.0.get(name) else { continue };
                family.series.retain(|labels, _| known.series.contains_key(labels));
            }
            // The later build's type and buckets are the ones that go on.
            self.0.retain(|its_name, it| {
                its_name != name || (it.kind, &it.bounds) == (family.kind, &family.bounds)
            });
            self.add_family(name, &family);
        }
    }

    #[cfg(any(test, target_os = "linux"))]
    pub fn negated_counters(mut self) -> Self {
        self.0.retain(|_, family| family.kind != Kind::Gauge);
        let values = self.0.values_mut().flat_map(|family| family.series.values_mut()).flatten();
        values.for_each(|value| *value = -*value);
        self
    }

    /// As Prometheus text.
    pub fn write(&self, text: &mut String) {
        self.0.iter().for_each(|(name, family)| family.write(name, text));
    }
}

impl Family {
    fn write(&self, name: &str, text: &mut String) {
        if !self.help.is_empty() {
            write_help_line(text, name, None, None, &self.help);
        }
        let kind = match self.kind {
            Kind::Counter => "counter",
            Kind::Gauge => "gauge",
            Kind::Histogram => "histogram",
        };
        write_type_line(text, name, None, None, kind);
        let mut line = |suffix: &str, labels: &str, value: f64| {
            _ = match labels {
                "" => writeln!(text, "{name}{suffix} {value}"),
                _ => writeln!(text, "{name}{suffix}{{{labels}}} {value}"),
            }
        };
        for (labels, values) in &self.series {
            let Some((&value, counts)) = values.split_first() else { continue };
            if self.kind != Kind::Histogram {
                line("", labels, value);
                continue;
            }
            let comma = if labels.is_empty() { "" } else { "," };
            let mut total = 0.0;
            for (bound, count) in self.bounds.iter().map(f64::to_string).chain(["+Inf".into()]).zip(counts) {
                total += count;
                line("_bucket", &format!("{labels}{comma}le=\"{bound}\""), total);
            }
            line("_sum", labels, value);
            line("_count", labels, total);
        }
    }
}
