//! The datagrams that have been sent, until each is acknowledged or lost.

use std::collections::VecDeque;
use std::time::Duration;

use super::PIECES_PER_DATAGRAM;
use super::acks::{self, LAZY_DELAY, PROMPT_DELAY};
use super::congestion::Congestion;
use super::loss_judge::Settled;
use super::mtu::LargeDatagrams;
use super::round_trip::RoundTrip;
use crate::primitives::cache::prefetch_front;
use crate::primitives::time::{Moment, Span};
use crate::transport::Receipt;
use crate::transport::wire::packet::Header;

/// Keeps both ends' 16-bit numbers unambiguous, with room to spare.
const MOST_UNACKNOWLEDGED: u64 = 16_384;

/// The other end may be a game that polls once a frame.
const POLL_ALLOWANCE: Span = Span::from_millis(20);

/// Waiting doubles after each silence, but not beyond this.
const LONGEST_BACKOFF: Span = Span::from_secs(1);

/// So many silences in a row mean that the path is gone, and not merely unlucky.
const STALL_SILENCES: u32 = 3;

/// How many datagrams are then in flight at once, however small, so that a long silence uses up few numbers.
const PROBES: u64 = 3;

/// Something in a datagram that must hear of its fate.
#[derive(Clone, Copy, Debug)]
pub enum SentItem {
    Piece { channel: u8, sequence: u64, index: u16 },
    Receipt(Receipt),
    Window,
    Close,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// It asked for no acknowledgement.
    Bare,
    InFlight,
    /// Kept for a while, in case it was only slow.
    Lost,
    /// Taken for lost in a silence, in which it may have been the acknowledgements that were.
    Unanswered,
    Acknowledged,
}

struct Sent {
    at: Moment,
    state: State,
    wants_prompt_ack: bool,
    len: u16,
    was_pressing: bool,
    /// Its items end here, counted over all the items there have been.
    items_end: u64,
    items_len: u16,
}

pub struct SentPackets {
    /// The number of the front of `sent`. Numbers start at 1.
    first: u64,
    sent: VecDeque<Sent>,
    /// No datagram before this one is in flight.
    first_in_flight: u64,
    pub newest_acknowledged: u64,
    /// When that one was sent.
    pub newest_acknowledged_at: Moment,
    /// Extra patience, learnt from datagrams that were taken for lost and had only been overtaken.
    reordering: Span,
    /// In the datagram that is being written.
    pieces: u32,
    items: VecDeque<SentItem>,
    items_dropped: u64,
    items_claimed: u64,
    in_flight: usize,
    /// A datagram that asked nothing of congestion control, and whether it has been acknowledged.
    watched: Option<(u64, bool)>,
    silences: u32,
    last_silence: Moment,
    /// Since when an acknowledgement has been awaited without any coming.
    pub unanswered_since: Option<Moment>,
    pub round_trip: RoundTrip,
    pub congestion: Congestion,
    pub large: LargeDatagrams,
    pub loss: f32,
    pub lost: u64,
}

impl SentPackets {
    pub fn new(now: Moment, round_trip: RoundTrip, congestion: Congestion) -> Self {
        Self {
            first: 1,
            sent: VecDeque::new(),
            first_in_flight: 1,
            newest_acknowledged: 0,
            newest_acknowledged_at: now,
            reordering: Span::ZERO,
            pieces: 0,
            items: VecDeque::new(),
            items_dropped: 0,
            items_claimed: 0,
            in_flight: 0,
            watched: None,
            silences: 0,
            last_silence: now,
            unanswered_since: None,
            round_trip,
            congestion,
            large: LargeDatagrams::default(),
            loss: 0.0,
            lost: 0,
        }
    }

    pub fn next_number(&self) -> u64 {
        self.first + self.sent.len() as u64
    }

    pub fn prefetch(&self) {
        prefetch_front(self.sent.as_slices().0);
    }

    pub fn in_flight(&self) -> usize {
        self.in_flight
    }

    /// How many times in a row a wait for any acknowledgement has been in vain.
    pub fn silences(&self) -> u32 {
        self.silences
    }

    pub fn watch(&mut self, number: Option<u64>) {
        self.watched = number.map(|number| (number, false));
    }

    pub fn take_watched_arrival(&mut self) -> bool {
        self.watched.take_if(|(_, has_arrived)| *has_arrived).is_some()
    }

    pub fn is_overgrown(&self) -> bool {
        self.next_number() - self.newest_acknowledged > MOST_UNACKNOWLEDGED
    }

    pub fn allows_data_at(&self, now: Moment, is_bulk: bool) -> Option<Moment> {
        let is_probing =
            self.silences >= STALL_SILENCES && self.next_number() - self.first_in_flight >= PROBES;
        self.congestion.allows_at(now, self.in_flight, is_bulk, &self.round_trip).filter(|_| !is_probing)
    }

    /// Adds an item to the datagram that is being written.
    pub fn load(&mut self, items: SentItem) {
        self.items.push_back(items);
    }

    pub fn load_piece(&mut self, items: Option<SentItem>) {
        self.pieces += 1;
        self.items.extend(items);
    }

    /// `ack_within` is how soon the other end will acknowledge it, if it asks for that.
    pub fn record(&mut self, now: Moment, len: usize, ack_within: Option<Span>) {
        let items_end = self.items_dropped + self.items.len() as u64;
        self.sent.push_back(Sent {
            at: now,
            state: if ack_within.is_some() { State::InFlight } else { State::Bare },
            wants_prompt_ack: ack_within == Some(PROMPT_DELAY),
            len: len as u16,
            was_pressing: self.congestion.is_used(self.in_flight + len),
            items_end,
            items_len: (items_end - std::mem::replace(&mut self.items_claimed, items_end)) as u16,
        });
        if ack_within.is_some() {
            self.in_flight += len;
            self.unanswered_since.get_or_insert(now);
            let weight = 1 + std::mem::take(&mut self.pieces) / PIECES_PER_DATAGRAM;
            self.congestion.sent(now, len, weight, &self.round_trip);
        }
        self.advance();
    }

    /// The newest number that a header acknowledges. It is from the newest datagram yet, so its low bits cannot
    /// mean an older number.
    pub fn newest_in(&self, header: &Header) -> Option<u64> {
        let last = self.next_number() - 1;
        last.checked_sub((last as u16).wrapping_sub(header.newest).into())
    }

    pub fn acknowledge(&mut self, now: Moment, header: &Header, older: &[u8], arrived: impl FnMut(SentItem)) {
        let Some(newest) = self.newest_in(header).filter(|&newest| newest >= self.first) else { return };
        if let Some((number, has_arrived)) = &mut self.watched {
            *has_arrived |=
                newest.checked_sub(*number).is_some_and(|distance| acks::covers(header, older, distance));
        }
        let oldest = self.first.max(newest.saturating_sub(acks::reach(older)));
        let numbers = (oldest..=newest).filter(|number| acks::covers(header, older, newest - number));
        self.acknowledge_each(now, newest, header.delay, numbers, arrived);
    }

    /// For a stream, on which everything before `newest` has arrived too.
    pub fn acknowledge_up_to(
        &mut self,
        now: Moment,
        newest: u64,
        delay: Option<Duration>,
        arrived: impl FnMut(SentItem),
    ) {
        if newest >= self.first {
            self.acknowledge_each(now, newest, delay, self.first..=newest, arrived);
        }
    }

    fn acknowledge_each(
        &mut self,
        now: Moment,
        newest: u64,
        delay: Option<Duration>,
        numbers: impl Iterator<Item = u64>,
        mut arrived: impl FnMut(SentItem),
    ) {
        if newest > self.newest_acknowledged {
            (self.newest_acknowledged, self.newest_acknowledged_at) = (newest, self.get(newest).at);
        }
        let (was_in_flight, latest) = (self.in_flight, self.get(newest));
        if let Some(delay) = delay.filter(|_| latest.state != State::Acknowledged)
            && self.round_trip.record(now, now - latest.at - delay.into())
        {
            self.congestion.drain(was_in_flight, &self.round_trip);
        }
        for number in numbers {
            let sent = &mut self.sent[(number - self.first) as usize];
            let (state, len, took) =
                (std::mem::replace(&mut sent.state, State::Acknowledged), sent.len, now - sent.at);
            if matches!(state, State::Bare | State::Acknowledged) {
                continue;
            }
            self.large.acknowledged(len);
            if state == State::InFlight {
                self.settle(number, true);
                self.congestion.acknowledged(now, len.into(), was_in_flight, &mut self.round_trip);
            } else if state == State::Unanswered {
                self.tell_congestion(number, true);
            } else {
                let shortfall = took - self.round_trip.overtaken_patience();
                self.reordering = self.reordering.max(shortfall).min(self.round_trip.smoothed);
            }
            // A receipt has one fate, and this one's has been told if it was taken for lost.
            let is_news =
                |items: &SentItem| state == State::InFlight || !matches!(items, SentItem::Receipt(_));
            self.items_of(number).filter(is_news).for_each(&mut arrived);
            (self.silences, self.unanswered_since) = (0, (self.in_flight > 0).then_some(now));
        }
        self.advance();
    }

    /// When the oldest datagram in flight is to be taken for lost.
    pub fn loss_deadline(&self) -> Option<Moment> {
        let sent = self.sent.get((self.first_in_flight - self.first) as usize)?;
        if self.first_in_flight < self.newest_acknowledged {
            return Some(sent.at + self.round_trip.overtaken_patience() + self.reordering);
        }
        let ack_delay = if sent.wants_prompt_ack { PROMPT_DELAY } else { LAZY_DELAY };
        let patience = self.round_trip.patience() + ack_delay + POLL_ALLOWANCE;
        // One silence is common on a lossy path, so only the second makes us wait longer.
        let doublings = self.silences.saturating_sub(1).min(8);
        Some(sent.at + (patience * (1 << doublings)).min(LONGEST_BACKOFF.max(patience)))
    }

    pub fn detect_losses(&mut self, now: Moment, mut lost: impl FnMut(SentItem)) {
        while self.loss_deadline().is_some_and(|deadline| deadline <= now) {
            let number = self.first_in_flight;
            let sent = &mut self.sent[(number - self.first) as usize];
            sent.state = if number < self.newest_acknowledged { State::Lost } else { State::Unanswered };
            self.large.lost(sent.len);
            if number > self.newest_acknowledged && sent.at >= self.last_silence {
                (self.silences, self.last_silence) = (self.silences + 1, now);
            }
            self.settle(number, false);
            if self.silences >= STALL_SILENCES {
                self.congestion.stalled(self.first + self.sent.len() as u64);
            }
            self.items_of(number).for_each(&mut lost);
            self.advance();
        }
    }

    /// For a stream whose socket has broken. No later acknowledgement brings these back.
    pub fn lose_all_in_flight(&mut self, mut lost: impl FnMut(SentItem)) {
        for number in self.first_in_flight..self.next_number() {
            let sent = &mut self.sent[(number - self.first) as usize];
            if std::mem::replace(&mut sent.state, State::Bare) == State::InFlight {
                self.items_of(number).for_each(&mut lost);
            }
        }
        self.in_flight = 0;
        self.advance();
    }

    /// Called once a second.
    pub fn do_chores(&mut self) {
        self.reordering -= self.reordering / 8;
        super::trim(&mut self.sent);
        super::trim(&mut self.items);
    }

    fn get(&self, number: u64) -> &Sent {
        &self.sent[(number - self.first) as usize]
    }

    fn items_of(&self, number: u64) -> impl Iterator<Item = SentItem> {
        let sent = self.get(number);
        let end = (sent.items_end - self.items_dropped) as usize;
        self.items.range(end - usize::from(sent.items_len)..end).copied()
    }

    fn tell_congestion(&mut self, number: u64, has_arrived: bool) {
        let (&Sent { at, len, was_pressing, .. }, next) = (self.get(number), self.next_number());
        let datagram = Settled { number, sent: at, len: len.into(), was_pressing, has_arrived };
        self.congestion.settled(datagram, next, &self.round_trip);
    }

    fn settle(&mut self, number: u64, has_arrived: bool) {
        self.in_flight -= usize::from(self.get(number).len);
        if self.get(number).state != State::Unanswered {
            self.tell_congestion(number, has_arrived);
        }
        self.loss += (f32::from(!has_arrived) - self.loss) / 64.0;
        self.lost += u64::from(!has_arrived);
    }

    /// Whether it is older than anything that could still be acknowledged late.
    fn is_beyond_news(&self, number: u64) -> bool {
        let sent = self.get(number);
        let may_be_overtaken =
            sent.state == State::Lost && sent.at + self.round_trip.smoothed * 2 > self.newest_acknowledged_at;
        number <= self.newest_acknowledged && !may_be_overtaken
    }

    /// Moves past what is no longer in flight, and forgets what no acknowledgement can still change.
    fn advance(&mut self) {
        while self.first_in_flight < self.next_number()
            && self.get(self.first_in_flight).state != State::InFlight
        {
            self.first_in_flight += 1;
        }
        while self.first < self.first_in_flight && self.is_beyond_news(self.first) {
            if self.get(self.first).state == State::Unanswered {
                self.tell_congestion(self.first, false);
            }
            let items_len = self.sent.pop_front().expect("it is before `first_in_flight`").items_len;
            self.items.drain(..usize::from(items_len));
            self.items_dropped += u64::from(items_len);
            self.first += 1;
        }
    }
}
