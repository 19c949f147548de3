//! Sending unreliable messages: in order, once, and not at all if they have gone stale.

use std::collections::VecDeque;

use super::history::{SentItem, SentPackets};
use super::inbox::Arrivals;
use super::window::cost;
use crate::primitives::cache::prefetch_front;
use crate::primitives::time::{Moment, Span};
use crate::transport::payload::Payload;
use crate::transport::wire::Cursor;
use crate::transport::wire::frame::{Frame, Piece, piece_count};
use crate::transport::{Delivery, Fate, Receipt, SendError};

const MOST_QUEUED: u64 = 256 << 10;

/// A message that has waited this long for the path is dropped, since a game has newer news by then.
const STALE_AFTER: Span = Span::from_millis(150);

#[derive(Default)]
pub struct UnreliableOut {
    queue: VecDeque<Queued>,
    queued: u64,
    /// The next piece of the front of `queue`.
    next_piece: u16,
    /// The id of the split message that is going out, or goes next.
    split_id: u64,
    pub receipts_issued: u64,
    /// Each receipt without a fate, in order, and how many of its pieces are unacknowledged.
    awaited: VecDeque<(Receipt, u16)>,
    pub stale: u64,
}

struct Queued {
    payload: Payload,
    channel: u8,
    delivery: Delivery,
    receipt: Option<Receipt>,
    /// Set at its first chance to go, so that the time before the next poll does not count.
    expiry: Option<Moment>,
}

impl UnreliableOut {
    pub fn push(&mut self, channel: u8, delivery: Delivery, payload: &Payload) -> Result<(), SendError> {
        if self.queued + cost(payload.len()) > MOST_QUEUED {
            return Err(SendError::QueueFull);
        }
        self.queued += cost(payload.len());
        self.queue.push_back(Queued {
            payload: payload.clone(),
            channel,
            delivery,
            receipt: None,
            expiry: None,
        });
        Ok(())
    }

    /// Issues a receipt for the message just pushed.
    pub fn track_last(&mut self) -> Receipt {
        self.receipts_issued += 1;
        let (receipt, message) =
            (Receipt(self.receipts_issued), self.queue.back_mut().expect("one was pushed"));
        message.receipt = Some(receipt);
        self.awaited.push_back((receipt, piece_count(message.payload.len())));
        receipt
    }

    pub fn queued(&self) -> usize {
        self.queued as usize
    }

    /// Up to 16 messages, evenly spaced.
    pub fn samples(&self) -> impl Iterator<Item = &Payload> {
        self.queue.iter().step_by(self.queue.len().div_ceil(16).max(1)).map(|message| &message.payload)
    }

    pub fn prefetch(&self) {
        prefetch_front(self.queue.as_slices().0);
    }

    pub fn len(&self) -> usize {
        self.queue.len()
    }

    pub fn is_ready(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn drop_stale(&mut self, now: Moment, inbox: &mut Arrivals) {
        for new in self.queue.iter_mut().rev().take_while(|message| message.expiry.is_none()) {
            new.expiry = Some(now + STALE_AFTER);
        }
        // One that has begun is finished, or its first pieces would be wasted.
        while self.next_piece == 0 && self.queue.front().is_some_and(|message| message.expiry <= Some(now)) {
            self.stale += 1;
            if let Some(receipt) = self.pop() {
                self.settle(receipt, Fate::Lost, inbox);
            }
        }
    }

    /// Writes pieces until one does not fit. Returns whether it wrote any.
    pub fn write(&mut self, out: &mut Cursor, history: &mut SentPackets) -> bool {
        let start = out.len();
        while let Some(message) = self.queue.front() {
            let piece = Piece {
                wants_receipt: message.receipt.is_some(),
                ..Piece::of(
                    &message.payload,
                    self.next_piece,
                    message.channel,
                    message.delivery,
                    self.split_id,
                )
            };
            if !Frame::Piece(piece).write(out) {
                break;
            }
            history.load_piece(message.receipt.map(SentItem::Receipt));
            self.next_piece += 1;
            if self.next_piece == piece_count(piece.message_len) {
                (self.next_piece, self.split_id) = (0, self.split_id + u64::from(piece.is_split()));
                self.pop();
            }
        }
        out.len() > start
    }

    /// Notes the fate of one piece. The message's is told once it is known.
    pub fn settle(&mut self, receipt: Receipt, fate: Fate, inbox: &mut Arrivals) {
        let Ok(index) = self.awaited.binary_search_by_key(&receipt, |&(receipt, _)| receipt) else { return };
        self.awaited[index].1 -= 1;
        if fate == Fate::Lost || self.awaited[index].1 == 0 {
            self.awaited.remove(index);
            inbox.report(receipt, fate);
        }
    }

    /// Drops everything, so that every receipt still gets its fate.
    pub fn abandon(&mut self, inbox: &mut Arrivals) {
        // A message that had begun has used up its id.
        self.split_id += u64::from(self.next_piece > 0);
        (self.queue, self.queued, self.next_piece) = Default::default();
        self.awaited.drain(..).for_each(|(receipt, _)| inbox.report(receipt, Fate::Lost));
    }

    pub fn trim(&mut self) {
        super::trim(&mut self.queue);
        super::trim(&mut self.awaited);
    }

    fn pop(&mut self) -> Option<Receipt> {
        let message = self.queue.pop_front()?;
        self.queued -= cost(message.payload.len());
        message.receipt
    }

    #[cfg(test)]
    pub fn skip_to(&mut self, id: u64) {
        self.split_id = id;
    }
}
