//! Sending reliable messages. Channels take turns piece by piece, so none waits for another's bulk.

use std::collections::VecDeque;

use super::credit::Credit;
use super::history::{SentItem, SentPackets};
use super::lanes::Lanes;
use super::window::cost;
use crate::transport::payload::Payload;
use crate::transport::wire::Cursor;
use crate::transport::wire::frame::{Frame, MAX_WHOLE, Piece, piece_count};
use crate::transport::{Delivery, Mark, SendError};

/// The most that may be unacknowledged, counted as the window counts it.
pub const MOST_QUEUED: u64 = 4 << 20;

pub struct ReliableOut {
    lanes: Lanes<Lane>,
    turn: usize,
    credit: Credit,
    queued: u64,
    len: usize,
    messages_pushed: u64,
    /// Lower marks are an earlier connection's.
    first_mark: Mark,
    oldest_abandoned: Option<u64>,
    pub resent: u64,
}

#[derive(Default)]
struct Lane {
    /// The sequence number of the front of `messages`, which is the oldest unacknowledged.
    first: u64,
    messages: VecDeque<Queued>,
    /// The message, and the piece of it, that go out next for the first time.
    fresh: (u64, u16),
    lost: VecDeque<(u64, u16)>,
    stalled_seconds: u32,
}

struct Queued {
    payload: Payload,
    delivery: Delivery,
    /// Its place among all the connection's reliable messages.
    order: u64,
    unacknowledged: u16,
    /// A bit for each piece that has been acknowledged. Most messages need only the first word.
    first_bits: u64,
    later_bits: Box<[u64]>,
}

impl Queued {
    fn awaits(&self, index: u16) -> bool {
        let word =
            usize::from(index / 64).checked_sub(1).map_or(self.first_bits, |later| self.later_bits[later]);
        word >> (index % 64) & 1 == 0
    }

    fn acknowledge(&mut self, index: u16) {
        let word = usize::from(index / 64)
            .checked_sub(1)
            .map_or(&mut self.first_bits, |later| &mut self.later_bits[later]);
        *word |= 1 << (index % 64);
        self.unacknowledged -= 1;
    }
}

impl Lane {
    fn get(&self, sequence: u64) -> Option<&Queued> {
        self.messages.get(sequence.checked_sub(self.first)? as usize)
    }

    fn awaits(&self, sequence: u64, index: u16) -> bool {
        self.get(sequence).is_some_and(|message| message.awaits(index))
    }

    fn next_piece(&self, credit: &Credit, with_bulk: bool) -> Option<(u64, u16)> {
        let (sequence, index) = self.lost.front().copied().unwrap_or(self.fresh);
        let message = self.get(sequence)?;
        let is_paid_for = (sequence, index) != self.fresh || index > 0;
        let may_go = is_paid_for || credit.affords(message.order, message.payload.len());
        (may_go && (with_bulk || message.payload.len() <= MAX_WHOLE)).then_some((sequence, index))
    }

    /// A piece that was taken for lost may yet be acknowledged.
    fn skip_needless_resends(&mut self) {
        while self.lost.front().is_some_and(|&(sequence, index)| !self.awaits(sequence, index)) {
            self.lost.pop_front();
        }
    }
}

impl ReliableOut {
    pub fn new() -> Self {
        Self {
            lanes: Lanes::default(),
            turn: 0,
            credit: Credit::new(),
            len: 0,
            queued: 0,
            messages_pushed: 0,
            first_mark: Mark(0),
            oldest_abandoned: None,
            resent: 0,
        }
    }

    pub fn push(&mut self, channel: u8, delivery: Delivery, payload: &Payload) -> Result<(), SendError> {
        if self.queued + cost(payload.len()) > MOST_QUEUED {
            return Err(SendError::QueueFull);
        }
        self.queued += cost(payload.len());
        (self.len, self.messages_pushed) = (self.len + 1, self.messages_pushed + 1);
        let (order, pieces) = (self.messages_pushed, piece_count(payload.len()));
        let later_bits = vec![0; usize::from(pieces - 1) / 64].into();
        let message = Queued {
            payload: payload.clone(),
            delivery,
            order,
            unacknowledged: pieces,
            first_bits: 0,
            later_bits,
        };
        self.lanes.of(channel).messages.push_back(message);
        Ok(())
    }

    pub fn queued(&self) -> usize {
        self.queued as usize
    }

    pub fn stalled_seconds(&self) -> u32 {
        self.lanes.states().map(|lane| lane.stalled_seconds).max().unwrap_or(0)
    }

    /// Up to 16 messages of each channel, evenly spaced.
    pub fn samples(&self) -> impl Iterator<Item = &Payload> {
        let spacing = |lane: &Lane| lane.messages.len().div_ceil(16).max(1);
        self.lanes
            .states()
            .flat_map(move |lane| lane.messages.iter().step_by(spacing(lane)))
            .map(|it| &it.payload)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn mark(&self) -> Mark {
        Mark(self.messages_pushed)
    }

    pub fn has_reached(&self, mark: Mark) -> bool {
        mark >= self.first_mark && self.oldest_unacknowledged().is_none_or(|order| order > mark.0)
    }

    /// Has its marks follow the last of an earlier connection.
    pub fn continue_after(&mut self, last: Mark) {
        self.messages_pushed += last.0 + 1;
        self.first_mark = self.mark();
    }

    /// Drops everything. A mark that was not reached now never will be.
    pub fn abandon(&mut self) {
        self.oldest_abandoned = self.oldest_unacknowledged();
        (self.lanes, self.queued, self.len) = Default::default();
    }

    fn oldest_unacknowledged(&self) -> Option<u64> {
        let fronts = self.lanes.states().filter_map(|lane| lane.messages.front());
        fronts.map(|message| message.order).chain(self.oldest_abandoned).min()
    }

    pub fn grant(&mut self, limit: u64) {
        let unstarted =
            self.lanes.states().filter(|lane| lane.fresh.1 == 0).filter_map(|lane| lane.get(lane.fresh.0));
        self.credit.grant(limit, unstarted.map(|message| (message.order, message.payload.len())));
    }

    /// Whether a piece could go. Pieces of split messages count only `with_bulk`.
    pub fn is_ready(&self, with_bulk: bool) -> bool {
        self.queued > 0 && self.lanes.states().any(|lane| lane.next_piece(&self.credit, with_bulk).is_some())
    }

    pub fn has_bulk(&self) -> bool {
        let is_bulk_next =
            |lane: &Lane| lane.next_piece(&self.credit, true) != lane.next_piece(&self.credit, false);
        self.queued > 0 && self.lanes.states().any(is_bulk_next)
    }

    /// Writes pieces until one does not fit, which then has the next turn. Returns whether it wrote any.
    pub fn write(&mut self, out: &mut Cursor, with_bulk: bool, history: &mut SentPackets) -> bool {
        let (start, mut idle_lanes) = (out.len(), 0);
        while self.queued > 0 && idle_lanes < self.lanes.len() {
            let (channel, ref mut lane) = self.lanes[self.turn];
            idle_lanes += 1;
            if let Some((sequence, index)) = lane.next_piece(&self.credit, with_bulk) {
                let message = lane.get(sequence).expect("it is unacknowledged");
                let piece = Piece::of(&message.payload, index, channel, message.delivery, sequence);
                if !Frame::Piece(piece).write(out) {
                    break;
                }
                let (order, len) = (message.order, piece.message_len);
                history.load_piece(Some(SentItem::Piece { channel, sequence, index }));
                if lane.lost.pop_front().is_some() {
                    self.resent += 1;
                    lane.skip_needless_resends();
                } else {
                    if index == 0 {
                        self.credit.pay(order, len);
                    }
                    lane.fresh =
                        if index + 1 < piece_count(len) { (sequence, index + 1) } else { (sequence + 1, 0) };
                }
                idle_lanes = 0;
            }
            self.turn = (self.turn + 1) % self.lanes.len();
        }
        out.len() > start
    }

    pub fn acknowledged(&mut self, channel: u8, sequence: u64, index: u16) {
        let lane = self.lanes.of(channel);
        if !lane.awaits(sequence, index) {
            return;
        }
        lane.messages[(sequence - lane.first) as usize].acknowledge(index);
        let (mut freed, len_before) = (0, lane.messages.len());
        while let Some(done) = lane.messages.pop_front_if(|message| message.unacknowledged == 0) {
            freed += cost(done.payload.len());
            (lane.first, lane.stalled_seconds) = (lane.first + 1, 0);
        }
        lane.skip_needless_resends();
        self.len -= len_before - lane.messages.len();
        self.queued -= freed;
    }

    pub fn lost(&mut self, channel: u8, sequence: u64, index: u16) {
        let lane = self.lanes.of(channel);
        if lane.awaits(sequence, index) {
            lane.lost.push_back((sequence, index));
        }
    }

    /// For a receiver that cannot reorder. Pieces that were lost twice would otherwise go after later ones.
    pub fn put_resends_in_order(&mut self) {
        self.lanes.states_mut().for_each(|lane| lane.lost.make_contiguous().sort_unstable());
    }

    /// Called once a second. Returns the longest that a channel has now waited to finish one message.
    pub fn count_stalled_second(&mut self) -> u32 {
        self.lanes.states_mut().fold(0, |longest, lane| {
            super::trim(&mut lane.messages);
            super::trim(&mut lane.lost);
            lane.stalled_seconds += u32::from(!lane.messages.is_empty());
            longest.max(lane.stalled_seconds)
        })
    }

    #[cfg(test)]
    pub fn skip_to(&mut self, channel: u8, sequence: u64) {
        let lane = self.lanes.of(channel);
        (lane.first, lane.fresh) = (sequence, (sequence, 0));
    }
}
