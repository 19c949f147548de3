//! The quantities that a round measures, with their keys in result files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The figures of a round or of one second. What could not be measured is absent.
pub type Figures = BTreeMap<Measure, f64>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub enum Measure {
    RttP50,
    RttP95,
    RttP99,
    StateAgeP50,
    StateAgeP95,
    StateAgeP99,
    Throughput,
    Loss,
    TickRate,
    Responding,
    WirePackets,
    Megabytes,
    Cpu,
    Memory,
    Invalid,
    GeneratorCpu,
}

/// A row of [`TABLE`]: the measure, its key, its title and its unit.
type Row = (Measure, &'static str, &'static str, &'static str);

/// In the order of the variants.
const TABLE: [Row; 16] = [
    (Measure::RttP50, "rtt_p50_ms", "Median round trip", "ms"),
    (Measure::RttP95, "rtt_p95_ms", "Round trip p95", "ms"),
    (Measure::RttP99, "rtt_p99_ms", "Round trip p99", "ms"),
    (Measure::StateAgeP50, "state_age_p50_ms", "Median state age", "ms"),
    (Measure::StateAgeP95, "state_age_p95_ms", "State age p95", "ms"),
    (Measure::StateAgeP99, "state_age_p99_ms", "State age p99", "ms"),
    (Measure::Throughput, "messages_per_s", "Throughput", "TICKs/s"),
    (Measure::Loss, "loss_percent", "Loss", "%"),
    (Measure::TickRate, "tick_rate_hz", "Tick rate", "Hz"),
    (Measure::Responding, "responding_percent", "Clients responding", "%"),
    (Measure::WirePackets, "wire_packets_per_s", "Wire packets", "packets/s"),
    (Measure::Megabytes, "mb_per_s", "Traffic", "MB/s"),
    (Measure::Cpu, "server_cpu_percent", "Server CPU", "% of a core"),
    (Measure::Memory, "server_memory_mb", "Server memory", "MB"),
    (Measure::Invalid, "invalid_per_s", "Invalid messages", "per second"),
    (Measure::GeneratorCpu, "generator_cpu_percent", "Generator CPU", "% of its cores"),
];

impl Measure {
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.into_iter().map(|row| row.0)
    }

    pub fn key(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub fn title(self) -> &'static str {
        TABLE[self as usize].2
    }

    pub fn unit(self) -> &'static str {
        TABLE[self as usize].3
    }

    /// A value with its unit.
    pub fn amount(self, value: f64) -> String {
        let space = if self.unit().starts_with('%') { "" } else { " " };
        format!("{}{space}{}", crate::words::number(value), self.unit())
    }
}

impl From<Measure> for &str {
    fn from(measure: Measure) -> Self {
        measure.key()
    }
}

impl TryFrom<String> for Measure {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        Self::all().find(|measure| measure.key() == key).ok_or_else(|| format!("unknown measure {key:?}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_the_order_of_the_variants() {
        assert!(Measure::all().enumerate().all(|(row, measure)| measure as usize == row));
    }
}
