//! One reading of the server's `/metrics`.

use anyhow::Result;
use nodestrike::internal::Scrape;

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

pub struct Metrics(pub Scrape);

impl Metrics {
    /// The sum of a metric's series, which is named without `nodestrike_`.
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

    pub fn labelled(&self, name: &str, label: &str) -> Result<f64> {
        let prefix = if name.starts_with("process_") { "" } else { "nodestrike_" };
        Ok(self.0.sum(&format!("{prefix}{name}"), label)?)
    }

    /// What it still holds, such as `clients 2`.
    pub fn occupancy(&self) -> Result<Vec<String>> {
        let has_web_port = self.0.text().contains("nodestrike_web_");
        let names = OCCUPANCY.iter().chain(WEB_OCCUPANCY.iter().filter(|_| has_web_port));
        let counts = names.map(|name| Ok((name, self.get(name)?))).collect::<Result<Vec<_>>>()?;
        Ok(counts.iter().filter(|(_, count)| *count > 0.0).map(|(name, n)| format!("{name} {n}")).collect())
    }
}
