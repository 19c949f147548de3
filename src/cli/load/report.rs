//! What `load` prints, as a table or as JSON. The keys are a promise: add, and never rename.

use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;

use serde::Serialize;

use super::Outcome;
use super::flags::Protocol;
use crate::games::relay;
use crate::link::Reason;
use crate::load::Percentiles;

const FORMAT_VERSION: u32 = 1;
const FEW_BOTS: u64 = 10;

#[derive(Serialize)]
pub struct Report {
    format_version: u32,
    server: SocketAddr,
    protocol: &'static str,
    game: Option<&'static str>,
    duration_s: f64,
    clients: u64,
    joined: u64,
    responding: u64,
    delivered: Option<f64>,
    players_per_tick: Option<f64>,
    invalid: u64,
    evictions: u64,
    refusals: BTreeMap<&'static str, u64>,
    closes: BTreeMap<&'static str, u64>,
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
    pub fn new(
        server: SocketAddr,
        protocol: Protocol,
        game: Option<&'static str>,
        outcome: &Outcome,
    ) -> Self {
        let total = &outcome.total;
        let by_label =
            |all: &[(Reason, u64)]| all.iter().map(|(reason, count)| (reason.label(), *count)).collect();
        let per_second = |count: u64| if total.seconds > 0.0 { count as f64 / total.seconds } else { 0.0 };
        let traffic = |packets, bytes| Traffic {
            packets_per_s: rounded(per_second(packets)),
            mb_per_s: rounded(per_second(bytes) / 1e6),
        };
        Self {
            format_version: FORMAT_VERSION,
            server,
            protocol: protocol.name(),
            game,
            duration_s: rounded(total.seconds),
            clients: total.clients,
            joined: total.joined,
            responding: total.responding,
            delivered: (total.ticks_due > 0.0).then(|| rounded(total.delivered())),
            players_per_tick: (total.ticks > 0)
                .then(|| rounded(total.players_shown as f64 / total.ticks as f64)),
            invalid: total.invalid,
            evictions: total.evictions,
            refusals: by_label(&outcome.refusals),
            closes: by_label(&outcome.closes),
            rtt_ms: total.round_trip.percentiles(),
            state_age_ms: total.state_age.percentiles(),
            sent: traffic(total.packets_sent, total.bytes_sent),
            received: traffic(total.packets_received, total.bytes_received),
            generator_saturated: total.generator_saturated(),
        }
    }

    /// What a reader needs to know so as not to misread the figures.
    pub fn notes(&self) -> impl Iterator<Item = &'static str> {
        let is_too_fast = self.duration_s >= 1.0 && self.delivered.is_some_and(|delivered| delivered > 1.1);
        let notes = [
            (self.duration_s == 0.0, "It was interrupted before measuring began."),
            (is_too_fast, "More TICKs came than were due. Pass the server's rate as --tick-hz."),
            (
                self.game.is_none() && self.joined < FEW_BOTS && self.state_age_ms.is_some(),
                "With so few bots, state age mostly shows where their turns happen to fall in the server's tick.",
            ),
        ];
        notes.into_iter().filter_map(|(applies, note)| applies.then_some(note))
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
        let or_none = |figure: Option<String>| figure.unwrap_or("not measured".into());
        let generator = match self.generator_saturated {
            true => "SATURATED: it fell behind or dropped datagrams, so these figures understate the server",
            false => "kept up",
        };
        let transport = if self.protocol == Protocol::Websocket.name() { "WebSocket" } else { "Link" };
        let over = self.game.map(|game| format!(" ({game} over {transport})")).unwrap_or_default();
        let (updates, age) = match self.game == Some(relay::NAME) {
            true => ("messages", ("forwarding", delays(self.state_age_ms, "no message was forwarded"))),
            false if self.game.is_some() => {
                ("TICKs", ("state age", delays(self.state_age_ms, "no bot timed one")))
            }
            false => ("TICKs", ("state age", delays(self.state_age_ms, "no TICK showed a new STATE"))),
        };
        let rows = [
            ("server", format!("{}{over}, measured for {:.1} s", self.server, self.duration_s)),
            ("clients", self.clients.to_string()),
            ("joined", self.joined.to_string()),
            ("responding", format!("{} at the end", self.responding)),
            (
                "delivered",
                or_none(self.delivered.map(|share| format!("{:.2}% of the {updates} due", 100.0 * share))),
            ),
            (
                "players",
                or_none(self.players_per_tick.map(|players| format!("{players:.1} in the average TICK"))),
            ),
            ("invalid", self.invalid.to_string()),
            ("evictions", self.evictions.to_string()),
            ("round trip", delays(self.rtt_ms, "no repeated JOIN was answered with the same id")),
            age,
            ("sent", traffic(&self.sent)),
            ("received", traffic(&self.received)),
            ("generator", generator.into()),
        ];
        f.write_str(&rows.map(|(name, value)| format!("{name:<12}{value}")).join("\n"))
    }
}
