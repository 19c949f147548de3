//! Signs that the other end's large datagrams are being dropped, for a peer that does not test its own path.
//!
//! There are two: a reliable message stays unfinished while nothing of full length arrives, or the peer is heard
//! but its keep-alives never are, because they ride in large datagrams. Most narrow paths are narrow both ways,
//! so either sign has this end try its own direction.
//!
//! If that one is wide, an unfinished message still gives it away. This end pings, so that the peer soon learns of
//! each loss and sends the piece again, and counts the round trips in which a packet number goes missing.

use super::{FULL_LEN, SLOW_INTERVAL};
use crate::primitives::time::{Moment, Span};

/// A sign counts when so many of the checks that come each second have found it.
const LEAST_SECONDS: u32 = 2;

/// The peer tries the missing piece at least once in two round trips. At 45% loss, 24 tries all fail once in
/// 10⁸ times.
const PROOF: u32 = 48;

/// A peer answers the fourth ping at once.
const PINGS_IN_A_BURST: u32 = 4;
const BURST_INTERVAL: Span = Span::from_millis(30);

/// After so many pings, bursts slow down.
const MOST_QUICK_PINGS: u32 = 2400;

/// A datagram with more padding than this is a probe, so its sender tests its own path.
const MOST_ORDINARY_PADDING: u32 = 64;

/// What one datagram shows.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub len: u16,
    pub is_newest: bool,
    /// Whether the number before its own has not arrived.
    pub follows_gap: bool,
    pub asks_for_acknowledgement: bool,
    pub padding: u32,
}

#[derive(Default)]
pub struct Inbound {
    /// Whether either sign is there.
    pub is_starved: bool,
    /// These three are since the last check.
    longest: u16,
    was_asked: bool,
    had_gap: bool,
    unasked_seconds: u8,
    stall: Option<Box<Stall>>,
}

/// One reliable message that stays unfinished.
struct Stall {
    seconds: u32,
    longest: u16,
    peer_probes: bool,
    /// `None` while there is nothing to learn by it.
    next_ping: Option<Moment>,
    pings: u32,
    /// The round trip under way ends when this number is acknowledged.
    awaited: u64,
    round_trip_had_gap: bool,
    evidence: u32,
}

impl Inbound {
    pub fn note(&mut self, seen: Seen) {
        self.longest = self.longest.max(seen.len);
        self.was_asked |= seen.asks_for_acknowledgement;
        self.had_gap |= seen.follows_gap;
        let Some(stall) = &mut self.stall else { return };
        stall.longest = stall.longest.max(seen.len);
        stall.round_trip_had_gap |= seen.follows_gap;
        if seen.padding > MOST_ORDINARY_PADDING {
            (stall.peer_probes, stall.next_ping) = (true, None);
        }
        if seen.len >= FULL_LEN {
            (self.stall, self.is_starved) = (None, false);
        }
    }

    pub fn count_second(
        &mut self,
        now: Moment,
        stalled_seconds: u32,
        expects_pings: bool,
        is_uncongested: bool,
    ) {
        let longest = std::mem::take(&mut self.longest);
        let had_gap = std::mem::take(&mut self.had_gap);
        let is_unasked = !std::mem::take(&mut self.was_asked) && expects_pings;
        self.unasked_seconds = if is_unasked { self.unasked_seconds.saturating_add(1) } else { 0 };

        // If the wait has not grown, it is now for another message.
        self.stall.take_if(|stall| stalled_seconds <= stall.seconds);
        if self.stall.is_none() && stalled_seconds >= LEAST_SECONDS && longest < FULL_LEN {
            self.stall = Some(Box::new(Stall::new(longest)));
        }
        if let Some(stall) = &mut self.stall {
            stall.seconds = stalled_seconds;
            // With no pings, a peer that is backing off may show no gap, so the first second has them anyway.
            let is_worth_pinging = (had_gap || stall.pings == 0) && is_uncongested && !stall.peer_probes;
            stall.next_ping = is_worth_pinging.then(|| stall.next_ping.unwrap_or(now));
        }
        self.is_starved = self.stall.is_some() || u32::from(self.unasked_seconds) >= LEAST_SECONDS;
    }

    pub fn is_stalled(&self) -> bool {
        self.stall.is_some()
    }

    pub fn due(&self) -> Option<Moment> {
        self.stall.as_ref()?.next_ping
    }

    /// Whether a ping is to go now.
    pub fn take_ping(&mut self, now: Moment, least_gap: Span) -> bool {
        let Some(stall) = self.stall.as_mut().filter(|it| it.next_ping.is_some_and(|due| due <= now)) else {
            return false;
        };
        stall.pings += 1;
        if stall.pings.is_multiple_of(PINGS_IN_A_BURST) {
            let interval = if stall.pings < MOST_QUICK_PINGS { BURST_INTERVAL } else { SLOW_INTERVAL };
            stall.next_ping = Some(now + interval.max(least_gap));
        }
        true
    }

    /// `acknowledged` is the newest of this end's numbers that the peer has, and `next` the next to be sent.
    pub fn count_round_trip(&mut self, acknowledged: u64, next: u64, is_uncongested: bool) {
        if let Some(stall) = self.stall.as_mut().filter(|stall| acknowledged >= stall.awaited) {
            stall.awaited = next;
            stall.evidence += u32::from(std::mem::take(&mut stall.round_trip_had_gap) && is_uncongested);
        }
    }

    /// Gives the longest datagram that has arrived, once the path is shown to drop longer ones.
    pub fn diagnosis(&self, stalled_seconds: impl FnOnce() -> u32) -> Option<u16> {
        let stall = self.stall.as_ref().filter(|stall| stall.evidence >= PROOF && !stall.peer_probes)?;
        (stalled_seconds() >= stall.seconds).then_some(stall.longest)
    }
}

impl Stall {
    fn new(longest: u16) -> Self {
        Self {
            seconds: 0,
            longest,
            peer_probes: false,
            next_ping: None,
            pings: 0,
            awaited: 0,
            round_trip_had_gap: false,
            evidence: 0,
        }
    }
}
