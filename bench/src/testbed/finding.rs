//! How a measurement is printed: medians with their ranges, beside a target.

use std::{fmt, iter};

use statrs::statistics::{Data, Median};

/// One measurement, beside its target.
pub struct Finding {
    pub title: String,
    /// Ours first, and then its rivals'. A figure may take several lines.
    pub figures: Vec<(&'static str, String)>,
    pub target: &'static str,
    pub is_met: bool,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.title)?;
        for (name, figure) in &self.figures {
            for (name, line) in iter::once(*name).chain(iter::repeat("")).zip(figure.lines()) {
                writeln!(f, "  {name:<9}{line}")?;
            }
        }
        writeln!(f, "  {:<9}{}: {}", "target", self.target, if self.is_met { "met" } else { "MISSED" })
    }
}

/// The middle and the ends of some measurements.
#[derive(Clone, Copy)]
pub struct Spread {
    pub least: f64,
    pub median: f64,
    pub most: f64,
}

impl Spread {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.into_iter().collect();
        let end = |pick: fn(f64, f64) -> f64| values.iter().copied().fold(f64::NAN, pick);
        Self { least: end(f64::min), most: end(f64::max), median: Data::new(values.clone()).median() }
    }

    pub fn show(self, decimals: usize, unit: &str) -> String {
        let Self { least, median, most } = self;
        format!("{median:.decimals$}{unit} ({least:.decimals$} to {most:.decimals$})")
    }
}
