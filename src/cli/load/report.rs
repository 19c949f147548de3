//! What `load` prints, as a table or as JSON. The keys are a promise: add, and never rename.

use std::fmt;
use std::net::SocketAddr;

use serde::Serialize;

use crate::load::{Percentiles, Sample};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    format_version: u32,
    server: SocketAddr,
    duration_s: f64,
    clients: u64,
    joined: u64,
    delivered: f64,
    invalid: u64,
    evictions: u64,
    rtt_ms: Option<Percentiles>,
    state_age_ms: Option<Percentiles>,
    sent: Traffic,
    received: Traffic,
    generator_saturated: bool,
}

#[derive(Serialize)]
struct Traffic {
    packets_per_s: f64,
    mb_per_s: f64,
}

impl Report {
    pub fn new(server: SocketAddr, total: &Sample) -> Self {
        let per_second = |count: u64| if total.seconds > 0.0 { count as f64 / total.seconds } else { 0.0 };
        let traffic = |packets, bytes| Traffic {
            packets_per_s: rounded(per_second(packets)),
            mb_per_s: rounded(per_second(bytes) / 1e6),
        };
        Self {
            format_version: FORMAT_VERSION,
            server,
            duration_s: rounded(total.seconds),
            clients: total.clients,
            joined: total.joined,
            delivered: rounded(total.delivered()),
            invalid: total.invalid,
            evictions: total.evictions,
            rtt_ms: total.rtt.percentiles(),
            state_age_ms: total.state_age.percentiles(),
            sent: traffic(total.packets_sent, total.bytes_sent),
            received: traffic(total.packets_received, total.bytes_received),
            generator_saturated: total.generator_saturated(),
        }
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let delays = |delays: Option<Percentiles>, why_not: &str| match delays {
            Some(Percentiles { p50, p95, p99 }) => {
                format!("p50 {p50:.2} ms   p95 {p95:.2} ms   p99 {p99:.2} ms")
            }
            None => format!("not measured: {why_not}"),
        };
        let traffic =
            |way: &Traffic| format!("{:.0} packets/s   {:.3} MB/s", way.packets_per_s, way.mb_per_s);
        let generator = match self.generator_saturated {
            true => "SATURATED: it fell behind or dropped datagrams, so these figures understate the server",
            false => "kept up",
        };
        let rows = [
            ("server", format!("{}, measured for {:.1} s", self.server, self.duration_s)),
            ("clients", self.clients.to_string()),
            ("joined", self.joined.to_string()),
            ("delivered", format!("{:.2}% of the TICKs due", 100.0 * self.delivered)),
            ("invalid", self.invalid.to_string()),
            ("evictions", self.evictions.to_string()),
            ("round trip", delays(self.rtt_ms, "no repeated JOIN was answered with the same id")),
            ("state age", delays(self.state_age_ms, "no TICK showed a new STATE")),
            ("sent", traffic(&self.sent)),
            ("received", traffic(&self.received)),
            ("generator", generator.into()),
        ];
        f.write_str(&rows.map(|(name, value)| format!("{name:<12}{value}")).join("\n"))
    }
}
