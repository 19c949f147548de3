//! The measurements that a client program writes: `unix_ms,event,value`, one row for each event.

mod parse;
mod tail;

use std::time::Duration;

use nodestrike::load::Sample;
use statrs::statistics::Statistics;

pub use parse::parse;
pub use tail::Tail;

/// Clients must flush their files once a second.
pub const FLUSH_WAIT: Duration = Duration::from_millis(1100);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Joined,
    Left,
    Sent,
    Tick,
    Invalid,
    Rtt,
    StateAge,
    Late,
}

impl Event {
    pub const NAMED: [(&str, Self); 8] = [
        ("joined", Self::Joined),
        ("left", Self::Left),
        ("sent", Self::Sent),
        ("tick", Self::Tick),
        ("invalid", Self::Invalid),
        ("rtt", Self::Rtt),
        ("state_age", Self::StateAge),
        ("late", Self::Late),
    ];
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row {
    pub unix_ms: f64,
    pub event: Event,
    pub value: f64,
}

/// Adds one client's rows to the `seconds` that begin at `start_unix_ms`. Rows outside them are left out.
pub fn add_client(rows: &[Row], start_unix_ms: f64, seconds: &mut [Sample]) {
    let mut had_tick = vec![false; seconds.len()];
    for row in rows.iter().filter(|row| row.unix_ms >= start_unix_ms) {
        let index = ((row.unix_ms - start_unix_ms) / 1000.0) as usize;
        if let Some(second) = seconds.get_mut(index) {
            count(row, second);
            had_tick[index] |= row.event == Event::Tick;
        }
    }
    for (second, had_tick) in seconds.iter_mut().zip(had_tick) {
        second.seconds = 1.0;
        second.clients += 1;
        second.responding += u64::from(had_tick);
    }
}

fn count(row: &Row, second: &mut Sample) {
    let delay = || Duration::try_from_secs_f64(row.value / 1000.0).unwrap_or(Duration::MAX);
    match row.event {
        Event::Joined => {}
        Event::Left => second.evictions += 1,
        Event::Sent => {
            second.turns += 1;
            second.bytes_sent += row.value as u64;
        }
        Event::Tick => {
            second.ticks += 1;
            second.bytes_received += row.value as u64;
        }
        Event::Invalid => second.invalid += 1,
        Event::Rtt => second.round_trip.record(delay()),
        Event::StateAge => second.state_age.record(delay()),
        Event::Late => second.late_turns += 1,
    }
}

/// For each event, how many rows it has and the mean of their values.
pub fn summary(rows: &[Row]) -> String {
    let line = |(name, event): (&str, Event)| {
        let values: Vec<f64> = rows.iter().filter(|row| row.event == event).map(|row| row.value).collect();
        let is_quantity = !matches!(event, Event::Joined | Event::Left);
        let mean = (is_quantity && !values.is_empty()).then(|| values.iter().mean());
        format!("{name:<10}{:>8}{:>12}\n", values.len(), crate::words::figure(mean))
    };
    let times = || rows.iter().map(|row| row.unix_ms);
    let span_ms =
        times().reduce(f64::max).zip(times().reduce(f64::min)).map_or(0.0, |(last, first)| last - first);
    format!(
        "event         rows  mean value\n{}over {:.3} s",
        Event::NAMED.map(line).concat(),
        span_ms / 1000.0
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_fall_into_their_seconds_and_warm_up_is_left_out() {
        let tick = |unix_ms| Row { unix_ms, event: Event::Tick, value: 11.0 };
        let rtt = Row { unix_ms: 5500.0, event: Event::Rtt, value: 0.25 };
        let mut seconds = vec![Sample::default(); 2];
        add_client(&[tick(4999.0), tick(5000.0), rtt, tick(5999.0), tick(7000.0)], 5000.0, &mut seconds);
        add_client(&[tick(5001.0), tick(6000.0)], 5000.0, &mut seconds);
        let counts: Vec<_> =
            seconds.iter().map(|s| (s.clients, s.responding, s.ticks, s.bytes_received)).collect();
        assert_eq!(counts, [(2, 2, 3, 33), (2, 1, 1, 11)]);
        assert_eq!(seconds[0].round_trip.percentiles().unwrap().p50, 0.25);
    }
}
