//! Whether memory and open files stay flat: the last quarter of a run against its second.

use anyhow::Result;

use crate::lab::Metrics;
use crate::verdict::Verdict;

/// Pools and tables keep the size of their busiest moment, and a longer run has a busier one.
const MOST_GROWTH: f64 = 0.05;

/// Warming up takes about five minutes, so a run of fewer seconds than this can show only a gross leak.
const SETTLED_RUN: usize = 1200;
const MOST_GROWTH_UNSETTLED: f64 = 0.5;

/// One reading a second.
#[derive(Default)]
pub struct Footprint {
    megabytes: Vec<f64>,
    files: Vec<f64>,
}

impl Footprint {
    pub fn record(&mut self, metrics: &Metrics) -> Result<()> {
        self.megabytes.push(metrics.get("process_resident_memory_bytes")? / 1e6);
        // Web members come and go with their sockets, of which none may be left at the end.
        self.files.push(metrics.get("process_open_fds")? - metrics.get("web_sockets")?);
        Ok(())
    }

    pub fn latest(&self) -> String {
        let [megabytes, files] = [&self.megabytes, &self.files].map(|series| series.last().unwrap_or(&0.0));
        format!("{megabytes:.2} MB, {files} files")
    }

    pub fn judge(&self, verdict: &mut Verdict) {
        let most = if self.megabytes.len() < SETTLED_RUN { MOST_GROWTH_UNSETTLED } else { MOST_GROWTH };
        let [_, early, _, late] = quarters(&self.megabytes);
        verdict.check(
            format!("memory grows by under {:.0}% from the second quarter to the last", 100.0 * most),
            late < early * (1.0 + most),
            quarters(&self.megabytes).map(|median| format!("{median:.2}")).join(", ") + " MB",
        );
        let [_, early, _, late] = quarters(&self.files);
        verdict.equal("open files in the second quarter = in the last", early, late);
    }
}

/// The median of each quarter, or NaN, which fails any comparison, for one that is empty.
fn quarters(series: &[f64]) -> [f64; 4] {
    [0, 1, 2, 3].map(|quarter| {
        let mut part = series[series.len() * quarter / 4..series.len() * (quarter + 1) / 4].to_vec();
        part.sort_by(f64::total_cmp);
        part.get(part.len() / 2).copied().unwrap_or(f64::NAN)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(megabytes: fn(f64) -> f64, files: fn(f64) -> f64) -> bool {
        let series = |at: fn(f64) -> f64| (0..2000).map(f64::from).map(at).collect();
        let footprint = Footprint { megabytes: series(megabytes), files: series(files) };
        let verdict = Verdict::of("footprint", |verdict| {
            footprint.judge(verdict);
            Ok(())
        });
        verdict.has_passed()
    }

    #[test]
    fn warming_up_is_flat_and_a_leak_is_not() {
        assert!(passes(|second| second.min(20.0), |_| 12.0));
        assert!(!passes(|second| 20.0 + second / 100.0, |_| 12.0));
        assert!(!passes(|_| 20.0, |second| 12.0 + (second / 1600.0).floor()));
    }
}
