//! A histogram of delays that can be merged and stored.

use std::fmt;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Longer delays count as this: a minute.
const MAX_MICROS: u64 = 60_000_000;

/// Delays to the microsecond and three significant digits, stored as `[microseconds, count]` pairs.
#[derive(Clone, PartialEq)]
pub struct Latencies(Histogram<u64>);

/// Points of a distribution of delays, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Percentiles {
    /// The median.
    pub p50: f64,
    /// The delay that 95% do not exceed.
    pub p95: f64,
    /// The delay that 99% do not exceed.
    pub p99: f64,
}

impl Latencies {
    /// Adds one delay.
    pub fn record(&mut self, delay: Duration) {
        self.record_micros(delay.as_micros().try_into().unwrap_or(MAX_MICROS), 1);
    }

    fn record_micros(&mut self, micros: u64, count: u64) {
        self.0.record_n(micros.min(MAX_MICROS), count).expect("the histogram grows to fit");
    }

    /// Adds all of `other`'s delays.
    pub fn merge(&mut self, other: &Self) {
        self.0.add(&other.0).expect("the histogram grows to fit");
    }

    /// How many delays it holds.
    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// Each distinct delay and its count, the shortest first.
    pub(super) fn recorded(&self) -> impl Iterator<Item = (Duration, u64)> {
        let delay = |micros| Duration::from_micros(self.0.lowest_equivalent(micros));
        self.0.iter_recorded().map(move |bucket| (delay(bucket.value_iterated_to()), bucket.count_at_value()))
    }

    /// `None` while it is empty.
    pub fn percentiles(&self) -> Option<Percentiles> {
        let at = |quantile| self.0.value_at_quantile(quantile) as f64 / 1000.0;
        (!self.0.is_empty()).then(|| Percentiles { p50: at(0.50), p95: at(0.95), p99: at(0.99) })
    }
}

/// The histogram's own lists thousands of empty buckets.
impl fmt::Debug for Latencies {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Latencies").field(&self.percentiles()).finish()
    }
}

impl Default for Latencies {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three digits are supported"))
    }
}

impl<'de> Deserialize<'de> for Latencies {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let pairs = Vec::<(u64, u64)>::deserialize(deserializer)?;
        let mut latencies = Self::default();
        pairs.into_iter().for_each(|(micros, count)| latencies.record_micros(micros, count));
        Ok(latencies)
    }
}

impl Serialize for Latencies {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let pairs =
            self.0.iter_recorded().map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value()));
        Vec::from_iter(pairs).serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_and_stored_histograms_keep_their_percentiles() {
        let mut low = Latencies::default();
        let mut high = Latencies::default();
        assert_eq!(low.percentiles(), None);
        (1..=50).for_each(|bucket| low.record(Duration::from_micros(10 * bucket)));
        (51..=99).for_each(|bucket| high.record(Duration::from_micros(10 * bucket)));
        high.record(Duration::MAX);
        low.merge(&high);

        let stored: Latencies = serde_json::from_str(&serde_json::to_string(&low).unwrap()).unwrap();
        assert_eq!(stored, low);
        assert_eq!(stored.percentiles(), Some(Percentiles { p50: 0.5, p95: 0.95, p99: 0.99 }));
    }

    #[test]
    fn printing_them_gives_the_percentiles_and_no_buckets() {
        let mut latencies = Latencies::default();
        latencies.record(Duration::from_millis(2));
        assert_eq!(format!("{latencies:?}"), "Latencies(Some(Percentiles { p50: 2.0, p95: 2.0, p99: 2.0 }))");
    }
}
