//! One reading of the server's `/metrics`.

use anyhow::{Context, Result, ensure};

/// The gauges that must all be zero on a server that everyone has left.
const OCCUPANCY: [&str; 8] = [
    "clients",
    "unconfirmed_clients",
    "rooms",
    "link_clients",
    "link_connections",
    "link_rooms",
    "link_away_clients",
    "link_empty_rooms",
];

/// The same, for a server with a web port.
const WEB_OCCUPANCY: [&str; 2] = ["web_clients", "web_sockets"];

pub struct Metrics(pub String);

impl Metrics {
    /// The sum of a metric's series, which may be named without `nodestrike_`.
    pub fn get(&self, name: &str) -> Result<f64> {
        self.labelled(name, "")
    }

    pub fn by_reason(&self, name: &str, reason: &str) -> Result<f64> {
        self.labelled(name, &format!("reason=\"{reason}\""))
    }

    /// Link clients that were refused or closed for this reason.
    pub fn ended_as(&self, reason: &str) -> Result<f64> {
        Ok(self.by_reason("link_refusals_total", reason)? + self.by_reason("link_leaves_total", reason)?)
    }

    pub fn dropped(&self, reason: &str) -> Result<f64> {
        self.by_reason("packets_dropped_total", reason)
    }

    pub fn is_on_xdp(&self) -> bool {
        self.labelled("info", "io=\"xdp\"").is_ok()
    }

    /// A metric that is missing is an error, or renaming one would let a trial pass on zeros.
    pub fn labelled(&self, name: &str, label: &str) -> Result<f64> {
        let lines = self.0.lines().map(|line| line.strip_prefix("nodestrike_").unwrap_or(line));
        let series = lines.filter(|line| line.split(['{', ' ']).next() == Some(name) && line.contains(label));
        let value = |line: &str| line.rsplit(' ').next()?.parse::<f64>().ok();
        let values: Vec<f64> = series.map(value).collect::<Option<_>>().context("a metric has no value")?;
        ensure!(!values.is_empty(), "the server has no metric {name} {label}");
        Ok(values.iter().sum())
    }

    /// What it still holds, such as `clients 2`.
    pub fn occupancy(&self) -> Result<Vec<String>> {
        let has_web_port = self.0.contains("nodestrike_web_");
        let names = OCCUPANCY.iter().chain(WEB_OCCUPANCY.iter().filter(|_| has_web_port));
        let counts = names.map(|name| Ok((name, self.get(name)?))).collect::<Result<Vec<_>>>()?;
        Ok(counts.iter().filter(|(_, count)| *count > 0.0).map(|(name, n)| format!("{name} {n}")).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn series_add_up_and_a_missing_one_is_an_error() {
        let page = Metrics(
            "# HELP nodestrike_clients 9\nnodestrike_clients{shard=\"0\"} 2\nnodestrike_clients{shard=\"1\"} 3\n\
             nodestrike_clients_total 7\nnodestrike_packets_dropped_total{reason=\"replayed\"} 4\n"
                .into(),
        );
        assert_eq!((page.get("clients").unwrap(), page.dropped("replayed").unwrap()), (5.0, 4.0));
        assert!(page.get("rooms").is_err() && page.dropped("reordered").is_err());
    }
}
