//! One direction of a bad network.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::primitives::random::Random;

/// What IPv4 and UDP add to a datagram, which a throttle must carry too.
const WIRE_OVERHEAD: usize = 28;

/// What a network does to datagrams, one way. Shares are from 0 to 1. The default does nothing to them.
///
/// ```
/// use std::time::Duration;
/// use nodestrike::sim::Conditions;
///
/// let wifi = Conditions::round_trip(Duration::from_millis(150)).jitter(Duration::from_millis(20)).loss(0.1);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    delay: Duration,
    jitter: Duration,
    loss: f64,
    duplication: f64,
    reordering: f64,
    corruption: f64,
    /// Bits a second, and how long a datagram may queue for them.
    throttle: Option<(u32, Duration)>,
    queue_bytes: Option<usize>,
    mtu: Option<usize>,
}

impl Conditions {
    /// Half of this delay each way.
    pub fn round_trip(time: Duration) -> Self {
        Self { delay: time / 2, ..Self::default() }
    }

    /// Nothing gets through.
    pub fn partition() -> Self {
        Self::default().loss(1.0)
    }

    /// Up to this much more delay, at random. Datagrams keep their order.
    pub fn jitter(self, jitter: Duration) -> Self {
        Self { jitter, ..self }
    }

    /// The share that is lost, at random.
    pub fn loss(self, loss: f64) -> Self {
        Self { loss, ..self }
    }

    /// The share that arrives twice.
    pub fn duplication(self, duplication: f64) -> Self {
        Self { duplication, ..self }
    }

    /// The share that is held back for up to the delay again, and 10 ms more, while others pass.
    pub fn reordering(self, reordering: f64) -> Self {
        Self { reordering, ..self }
    }

    /// The share that has one bit flipped.
    pub fn corruption(self, corruption: f64) -> Self {
        Self { corruption, ..self }
    }

    /// A bottleneck, which drops what would wait in its queue for longer than `queue`.
    pub fn throttle(self, bits_per_second: u32, queue: Duration) -> Self {
        Self { throttle: Some((bits_per_second.max(1), queue)), ..self }
    }

    /// Has the [`throttle`](Self::throttle) also drop what would take its queue past so many bytes, headers
    /// included. Such a queue drops large datagrams more often than small ones.
    pub fn queue_bytes(self, bytes: usize) -> Self {
        Self { queue_bytes: Some(bytes), ..self }
    }

    /// Datagrams with a UDP payload of more than so many bytes are lost. Link needs 1,200.
    pub fn mtu(self, bytes: usize) -> Self {
        Self { mtu: Some(bytes), ..self }
    }
}

/// Carries datagrams under some [`Conditions`], each with a tag of the caller's. It knows no protocol.
pub struct Line<T = ()> {
    /// They apply to what is sent from now on.
    pub conditions: Conditions,
    random: Random,
    in_transit: BTreeMap<(Instant, u64), (T, Vec<u8>)>,
    sent: u64,
    throttle_free: Option<Instant>,
    last_in_order: Option<Instant>,
}

impl<T: Clone> Line<T> {
    /// The same seed does the same things.
    pub fn new(seed: u64, conditions: Conditions) -> Self {
        let random = Random::seeded(seed);
        let in_transit = BTreeMap::new();
        Self { conditions, random, in_transit, sent: 0, throttle_free: None, last_in_order: None }
    }

    /// From now on it draws as a new line with this seed would.
    pub fn reseed(&mut self, seed: u64) {
        self.random = Random::seeded(seed);
    }

    /// Puts a datagram on the line.
    pub fn send(&mut self, now: Instant, tag: T, datagram: &[u8]) {
        let Some(departure) = self.pass_throttle(now, datagram.len()) else { return };
        let Conditions { delay, jitter, loss, duplication, reordering, corruption, .. } = self.conditions;
        if self.conditions.mtu.is_some_and(|mtu| datagram.len() > mtu) || self.happens(loss) {
            return;
        }
        for _ in 0..1 + usize::from(self.happens(duplication)) {
            let arrival = departure + delay + jitter.mul_f64(self.random.fraction());
            // Jitter alone does not reorder.
            let mut arrival = self.last_in_order.map_or(arrival, |last| last.max(arrival));
            self.last_in_order = Some(arrival);
            if self.happens(reordering) {
                arrival += (delay + Duration::from_millis(10)).mul_f64(self.random.fraction());
            }
            let mut bytes = datagram.to_vec();
            if !bytes.is_empty() && self.happens(corruption) {
                bytes[self.random.below(datagram.len())] ^= 1 << self.random.below(8);
            }
            self.sent += 1;
            self.in_transit.insert((arrival, self.sent), (tag.clone(), bytes));
        }
    }

    /// When the next datagram arrives.
    pub fn next_arrival(&self) -> Option<Instant> {
        self.in_transit.first_key_value().map(|(&(arrival, _), _)| arrival)
    }

    /// Takes a datagram that has arrived.
    pub fn receive(&mut self, now: Instant) -> Option<(T, Vec<u8>)> {
        self.in_transit.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }

    /// When the datagram will have left the bottleneck, or `None` if the queue drops it.
    fn pass_throttle(&mut self, now: Instant, len: usize) -> Option<Instant> {
        let Some((bits_per_second, queue)) = self.conditions.throttle else { return Some(now) };
        let start = self.throttle_free.map_or(now, |free| free.max(now));
        let end = start + Duration::from_secs(8 * (len + WIRE_OVERHEAD) as u64) / bits_per_second;
        let queued_bytes = ((end - now) * bits_per_second / 8).as_secs() as usize;
        let has_room = self.conditions.queue_bytes.is_none_or(|most| queued_bytes <= most);
        if !has_room || start > now + queue {
            return None;
        }
        self.throttle_free = Some(end);
        Some(end)
    }

    fn happens(&mut self, share: f64) -> bool {
        share > 0.0 && self.random.fraction() < share
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// Sends the numbers to 1,000, one a millisecond, and gives what arrives.
    fn carry(conditions: Conditions) -> Vec<(u16, Vec<u8>)> {
        let start = Instant::now();
        let mut line = Line::new(1, conditions);
        (0..1000u16).for_each(|number| line.send(start + MS * number.into(), number, &[0; 97]));
        std::iter::from_fn(|| line.receive(start + 100_000 * MS)).collect()
    }

    #[test]
    fn each_condition_does_what_it_says() {
        let plain = Conditions::round_trip(40 * MS);
        let is_in_order = |arrived: Vec<(u16, _)>| arrived.is_sorted_by_key(|&(number, _)| number);
        assert_eq!(carry(plain).len(), 1000);
        assert_eq!(carry(Conditions::partition()).len(), 0);
        assert!((660..740).contains(&carry(plain.loss(0.3)).len()));
        assert!((1070..1130).contains(&carry(plain.duplication(0.1)).len()));
        assert!(is_in_order(carry(plain.jitter(30 * MS))) && !is_in_order(carry(plain.reordering(0.1))));
        let damaged = carry(plain.corruption(0.1)).into_iter().filter(|(_, bytes)| *bytes != [0; 97]);
        assert!((70..130).contains(&damaged.count()));
        // Each is 1,000 bits on the wire, so a quarter get through, and a queue's worth more.
        assert_eq!(carry(plain.throttle(250_000, 40 * MS)).len(), 260);
        assert_eq!(carry(plain.throttle(250_000, 40 * MS).queue_bytes(250)).len(), 251);
        assert_eq!([96, 97].map(|mtu| carry(plain.mtu(mtu)).len()), [0, 1000]);
    }
}
