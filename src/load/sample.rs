//! What some bots saw over some time.

use serde::{Deserialize, Serialize};

use super::Latencies;

/// The generator counts as saturated when more than this share of its turns ran late.
const TOLERATED_LATE_TURNS: f64 = 0.01;

/// The counts of one period, usually a second. Bytes are UDP payload, or WebSocket's, without headers.
///
/// For a Link [`Bot`](super::Bot), a TICK is whatever it counts as an update.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Sample {
    /// The length of the period.
    pub seconds: f64,
    /// Bots that were trying to play.
    pub clients: u64,
    /// Bots that had been given a seat by the end of the period.
    pub joined: u64,
    /// Bots that got a valid TICK in the period's last second.
    pub responding: u64,
    /// The TICKs that the joined bots should have received.
    pub ticks_due: f64,
    /// The valid TICKs that they did receive.
    pub ticks: u64,
    /// The entries in all of those TICKs together.
    pub players_shown: u64,
    /// Messages that were malformed, and TICKs that left out or misreported their receiver.
    pub invalid: u64,
    /// Seats that the server took away, and Link connections that closed.
    pub evictions: u64,
    /// Game messages sent, however the transport packed them.
    pub messages_sent: u64,
    /// Datagrams sent.
    pub packets_sent: u64,
    /// Their bytes.
    pub bytes_sent: u64,
    /// Datagrams received.
    pub packets_received: u64,
    /// Their bytes.
    pub bytes_received: u64,
    /// Turns that fell due. A turn is one bot playing one tick.
    pub turns: u64,
    /// Turns that the generator played more than half a tick late, or had to skip.
    pub late_turns: u64,
    /// Datagrams for which the generator's own sockets had no room, in either direction.
    pub socket_drops: u64,
    /// The CPU time of the busiest thread of bots.
    pub busy_seconds: f64,
    /// What [`Bot::ping`](super::Bot::ping) records. For a classic bot, from a repeated JOIN to its ACK.
    pub round_trip: Latencies,
    /// From something being sent to the first TICK that shows it.
    pub state_age: Latencies,
}

impl Sample {
    /// Adds what other bots saw in the same period.
    pub fn merge(&mut self, other: &Self) {
        self.seconds = self.seconds.max(other.seconds);
        self.busy_seconds = self.busy_seconds.max(other.busy_seconds);
        self.clients += other.clients;
        self.joined += other.joined;
        self.responding += other.responding;
        self.add_events(other);
    }

    /// Adds what the same bots saw in the next period.
    pub fn append(&mut self, next: &Self) {
        self.seconds += next.seconds;
        self.busy_seconds += next.busy_seconds;
        self.clients = next.clients;
        self.joined = next.joined;
        self.responding = next.responding;
        self.add_events(next);
    }

    fn add_events(&mut self, other: &Self) {
        self.ticks_due += other.ticks_due;
        self.ticks += other.ticks;
        self.players_shown += other.players_shown;
        self.invalid += other.invalid;
        self.evictions += other.evictions;
        self.messages_sent += other.messages_sent;
        self.packets_sent += other.packets_sent;
        self.bytes_sent += other.bytes_sent;
        self.packets_received += other.packets_received;
        self.bytes_received += other.bytes_received;
        self.turns += other.turns;
        self.late_turns += other.late_turns;
        self.socket_drops += other.socket_drops;
        self.round_trip.merge(&other.round_trip);
        self.state_age.merge(&other.state_age);
    }

    pub(super) fn count_sent(&mut self, bytes: usize) {
        self.packets_sent += 1;
        self.bytes_sent += bytes as u64;
    }

    /// TICKs received ÷ due. A TICK at the edge of the period can lift it a little over 1.
    pub fn delivered(&self) -> f64 {
        if self.ticks_due > 0.0 { self.ticks as f64 / self.ticks_due } else { 0.0 }
    }

    /// Whether the generator fell behind or dropped datagrams, so that the figures understate the server.
    pub fn generator_saturated(&self) -> bool {
        self.socket_drops > 0 || self.late_turns as f64 > TOLERATED_LATE_TURNS * self.turns as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_adds_bots_and_appending_adds_time() {
        let second =
            Sample { seconds: 1.0, clients: 5, joined: 5, ticks_due: 100.0, ticks: 90, ..Sample::default() };
        let mut wider = second.clone();
        let mut longer = second.clone();
        wider.merge(&second);
        longer.append(&second);
        assert_eq!((wider.seconds, wider.joined, wider.delivered()), (1.0, 10, 0.9));
        assert_eq!((longer.seconds, longer.joined, longer.delivered()), (2.0, 5, 0.9));
    }

    #[test]
    fn a_drop_or_more_than_one_late_turn_in_a_hundred_is_saturation() {
        let saturated = |late_turns, socket_drops| {
            Sample { turns: 1000, late_turns, socket_drops, ..Sample::default() }.generator_saturated()
        };
        assert_eq!([saturated(10, 0), saturated(11, 0), saturated(0, 1)], [false, true, true]);
    }
}
