//! A generator's `/metrics` page, as `docs/monitoring-reference.md` lists it.

use std::collections::BTreeMap;
use std::time::Duration;

use metrics::Label;

use super::Totals;
use crate::expose::page::{Buckets, Labels, Page};
use crate::load::{Latencies, Sample};

/// A name, its help, and how to read it.
type Metric<Source, Value> = (&'static str, &'static str, fn(&Source) -> Value);

#[rustfmt::skip]
const COUNTERS: [Metric<Sample, u64>; 9] = [
    ("nodestrike_load_ticks_due_total", "TICKs that clients should have received.", |all| all.ticks_due.round() as u64),
    ("nodestrike_load_ticks_received_total", "Valid TICKs that they did receive.", |all| all.ticks),
    ("nodestrike_load_invalid_messages_total", "Messages that were malformed or untrue.", |all| all.invalid),
    ("nodestrike_load_evictions_total", "Seats that the server took away.", |all| all.evictions),
    ("nodestrike_load_bytes_sent_total", "Payload bytes that clients sent.", |all| all.bytes_sent),
    ("nodestrike_load_bytes_received_total", "Payload bytes that clients received.", |all| all.bytes_received),
    ("nodestrike_load_turns_total", "Sends that fell due.", |all| all.turns),
    ("nodestrike_load_late_turns_total", "Sends over half a tick late, or skipped.", |all| all.late_turns),
    ("nodestrike_load_socket_drops_total", "Datagrams that the bots' own sockets dropped.", |all| all.socket_drops),
];

#[rustfmt::skip]
const SECONDS: [Metric<Totals, Option<f64>>; 4] = [
    ("nodestrike_load_measured_seconds_total", "Time that the other counters cover.", |all| Some(all.sample.seconds)),
    ("nodestrike_load_saturated_seconds_total", "Time in which the generator fell short.", |all| Some(all.saturated_seconds)),
    ("nodestrike_load_generator_busy_seconds_total", "CPU time a core of the busiest generator.", |all| Some(all.sample.busy_seconds)),
    ("nodestrike_load_server_cpu_seconds_total", "The server's CPU time.", |all| Some(all.server.as_ref()?.cpu_seconds)),
];

#[rustfmt::skip]
const GAUGES: [Metric<Totals, Option<u64>>; 3] = [
    ("nodestrike_load_clients", "Clients that are trying to play.", |all| Some(all.sample.clients)),
    ("nodestrike_load_responding_clients", "Clients that got a TICK in the last second.", |all| Some(all.sample.responding)),
    ("nodestrike_load_server_resident_memory_bytes", "The server's memory.", |all| Some(all.server.as_ref()?.resident_bytes)),
];

pub fn render(backends: &BTreeMap<String, Totals>) -> String {
    let mut page = Page::new();
    for (name, help, read) in COUNTERS {
        page.counter(name, help, by_backend(backends, |all| Some(read(&all.sample))));
    }
    for (name, help, read) in SECONDS {
        let series = by_backend(backends, |all| Duration::try_from_secs_f64(read(all)?).ok());
        if !series.is_empty() {
            page.seconds_counter(name, help, series);
        }
    }
    for (name, help, read) in GAUGES {
        page.gauge(name, help, by_backend(backends, |all| Some(read(all)? as f64)));
    }
    let round_trips = by_backend(backends, |all| Some(&all.sample.round_trip));
    page.histogram("nodestrike_load_round_trip_seconds", "From a repeated JOIN to its ACK.", round_trips);
    let ages = by_backend(backends, |all| Some(&all.sample.state_age));
    page.histogram(
        "nodestrike_load_state_age_seconds",
        "From a STATE to the first TICK that shows it.",
        ages,
    );
    page.finish()
}

fn by_backend<'a, T>(
    backends: &'a BTreeMap<String, Totals>,
    read: impl Fn(&'a Totals) -> Option<T>,
) -> Vec<(Labels, T)> {
    let labels = |name: &String| vec![Label::new("backend", name.clone())];
    backends.iter().filter_map(|(name, totals)| Some((labels(name), read(totals)?))).collect()
}

/// From 10 µs to 8 s, and close enough that a quantile tells two back ends apart.
fn bounds() -> impl Iterator<Item = Duration> {
    let decade = |power| [10, 15, 20, 25, 30, 40, 50, 60, 80].map(|factor| factor * 10_u64.pow(power));
    (0..6).flat_map(decade).map(Duration::from_micros)
}

impl Buckets for Latencies {
    fn cumulative(&self) -> impl Iterator<Item = (Option<Duration>, u64)> {
        let mut recorded = self.recorded().peekable();
        let mut total = 0;
        let bounded = bounds().map(move |bound| {
            while let Some((_, count)) = recorded.next_if(|&(delay, _)| delay <= bound) {
                total += count;
            }
            (Some(bound), total)
        });
        bounded.chain([(None, self.count())])
    }

    fn sum(&self) -> Duration {
        self.recorded().map(|(delay, count)| delay.mul_f64(count as f64)).sum()
    }
}
