//! Which datagrams have arrived, and when to say so.

use std::time::Duration;

use crate::primitives::time::{Moment, Span};
use crate::transport::wire::packet::{ConnectionId, Header};
use crate::transport::wire::widen;

/// Long enough for the acknowledgement to ride on the data of a game that ticks ten times a second.
pub const LAZY_DELAY: Span = Span::from_millis(110);

/// For a datagram whose loss would hold something up.
pub const PROMPT_DELAY: Span = Span::from_millis(20);

/// So many datagrams are acknowledged at once, since their sender may be waiting to send more.
const BATCH: u8 = 4;

/// How many acknowledgements must cover a datagram before it may fall out of them.
const REPEATS: usize = 3;

const WORDS: usize = 16;
const SPAN: u64 = 64 * WORDS as u64;
const HEADER_BITS: u64 = 32;

pub type OlderBits = [u8; (SPAN - HEADER_BITS) as usize / 8];

/// A set of the newest 1,024 packet numbers.
#[derive(Default)]
struct Numbers {
    newest: u64,
    ring: [u64; WORDS],
}

impl Numbers {
    fn is_too_old(&self, number: u64) -> bool {
        number + SPAN <= self.newest
    }

    fn contains(&self, number: u64) -> bool {
        let is_set = self.ring[(number % SPAN / 64) as usize] >> (number % 64) & 1 == 1;
        is_set && number <= self.newest && !self.is_too_old(number)
    }

    fn insert(&mut self, number: u64) {
        for skipped in (self.newest + 1).max(number.saturating_sub(SPAN))..number {
            self.ring[(skipped % SPAN / 64) as usize] &= !(1 << (skipped % 64));
        }
        self.ring[(number % SPAN / 64) as usize] |= 1 << (number % 64);
        self.newest = self.newest.max(number);
    }

    /// Bit `n` is the number `n + 1` before `from`, which is recent enough for all 32 to be held.
    fn before(&self, from: u64) -> u32 {
        let lowest = from.wrapping_sub(HEADER_BITS) % SPAN;
        let word = (lowest / 64) as usize;
        let pair = u128::from(self.ring[word]) | u128::from(self.ring[(word + 1) % WORDS]) << 64;
        ((pair >> (lowest % 64)) as u32).reverse_bits()
    }
}

pub struct Acks {
    seen: Numbers,
    /// Those seen, less any with a message that asked for a receipt and was then not delivered.
    acknowledged: Numbers,
    newest_arrived: Moment,
    due: Option<Moment>,
    owed: u8,
    /// The oldest number that arrived before each of the last acknowledgements, the next one first.
    oldest_news: [u64; REPEATS],
}

impl Acks {
    pub fn new(now: Moment) -> Self {
        let (seen, acknowledged) = Default::default();
        Self { seen, acknowledged, newest_arrived: now, due: None, owed: 0, oldest_news: [u64::MAX; REPEATS] }
    }

    pub fn number(&self, header: &Header) -> u64 {
        widen(header.number.into(), u16::BITS, self.seen.newest)
    }

    pub fn newest_seen(&self) -> u64 {
        self.seen.newest
    }

    pub fn newest_acknowledged(&self) -> u64 {
        self.acknowledged.newest
    }

    /// How long ago that one arrived.
    pub fn delay(&self, now: Moment) -> Duration {
        (now - self.newest_arrived).into()
    }

    pub fn is_replay(&self, number: u64) -> bool {
        number == 0 || self.seen.is_too_old(number) || self.seen.contains(number)
    }

    /// Whether numbers are missing between the newest yet and this one.
    pub fn follows_gap(&self, number: u64) -> bool {
        number > self.seen.newest + 1
    }

    /// Returns whether it is the newest yet.
    pub fn see(&mut self, number: u64) -> bool {
        self.seen.insert(number);
        number == self.seen.newest
    }

    /// `within` is `None` for a datagram that asks for no acknowledgement.
    pub fn acknowledge(&mut self, now: Moment, number: u64, within: Option<Span>) {
        let is_late = number < self.acknowledged.newest;
        if !is_late {
            self.newest_arrived = now;
        }
        self.acknowledged.insert(number);
        let Some(within) = within else { return };
        self.owed = self.owed.saturating_add(1);
        self.oldest_news[0] = self.oldest_news[0].min(number);
        // The sender has seen a gap where a late one belongs, and is about to call it lost.
        let due = if is_late || self.owed >= BATCH { now } else { now + within };
        self.due = Some(self.due.map_or(due, |sooner| sooner.min(due)));
    }

    pub fn due(&self) -> Option<Moment> {
        self.due
    }

    /// The bits beyond the header's, if the header alone would skip a datagram that arrived lately.
    pub fn older<'a>(&self, bits: &'a mut OlderBits) -> Option<&'a [u8]> {
        let oldest = self.oldest_news.into_iter().min()?;
        let edge = self.acknowledged.newest.checked_sub(HEADER_BITS).filter(|&edge| oldest < edge)?;
        let len = ((edge - oldest).div_ceil(8) as usize).min(bits.len());
        for (index, byte) in bits[..len].iter_mut().enumerate() {
            let is_acknowledged = |bit: &u64| {
                let number = edge.checked_sub(8 * index as u64 + bit + 1);
                number.is_some_and(|number| self.acknowledged.contains(number))
            };
            *byte = (0..8).filter(is_acknowledged).fold(0, |byte, bit| byte | 1 << bit);
        }
        Some(&bits[..len])
    }

    pub fn header(&self, now: Moment, receiver: ConnectionId, number: u64) -> Header {
        let newest = self.acknowledged.newest;
        let (earlier, delay) = (self.acknowledged.before(newest), Some(self.delay(now)));
        Header { receiver, number: number as u16, newest: newest as u16, earlier, delay }
    }

    pub fn sent(&mut self) {
        self.oldest_news.rotate_right(1);
        (self.oldest_news[0], self.due, self.owed) = (u64::MAX, None, 0);
    }
}

/// How far before its newest a header with these older bits can acknowledge.
pub fn reach(older: &[u8]) -> u64 {
    (HEADER_BITS + 8 * older.len() as u64).min(SPAN)
}

/// Whether a header and its older bits acknowledge the number so far before the header's newest.
pub fn covers(header: &Header, older: &[u8], distance: u64) -> bool {
    match distance {
        0 => true,
        1..=HEADER_BITS => header.earlier >> (distance - 1) & 1 == 1,
        _ => {
            let bit = (distance - HEADER_BITS - 1) as usize;
            older.get(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 1)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::primitives::random::Random;

    #[test]
    fn every_arrival_is_covered_by_the_next_acknowledgement_and_nothing_else_ever_is() {
        let (now, mut random) = (Moment::from(std::time::Instant::now()), Random::seeded(1));
        let (mut acks, mut arrived, mut next) = (Acks::new(now), BTreeSet::new(), 1u64);
        while next < 140_000 {
            let mut fresh = Vec::new();
            next += if random.below(20) == 0 { 3000 } else { 0 };
            for _ in 0..1 + random.below(200) {
                next += 1 + random.below(3) as u64;
                let number = next - random.below(3) as u64;
                assert_eq!(acks.is_replay(number), number == 0 || !arrived.insert(number));
                acks.see(number);
                acks.acknowledge(now, number, Some(LAZY_DELAY));
                fresh.push(number);
            }
            let (header, mut bits) = (acks.header(now, ConnectionId([0; 5]), 0), [0; _]);
            let (older, newest) = (acks.older(&mut bits).unwrap_or_default(), *arrived.last().unwrap());
            assert!(fresh.iter().all(|number| covers(&header, older, newest - number)));
            let mut claimed = (0..newest.min(1100)).filter(|&distance| covers(&header, older, distance));
            assert!(claimed.all(|distance| arrived.contains(&(newest - distance))));
            acks.sent();
        }
        assert!(acks.is_replay(next - 1100), "what is too old to know about is refused");
    }
}
