//! Receiving unreliable messages. They are sent in order and only once, so packet numbers date them.

use super::Violation;
use super::assembly::{self, Assembly};
use super::inbox::Arrivals;
use super::lanes::Lanes;
use crate::primitives::cache::prefetch_front;
use crate::primitives::time::{Moment, Span};
use crate::transport::payload::Pool;
use crate::transport::wire::frame::{Piece, SEQUENCE_BITS};
use crate::transport::wire::widen;
use crate::transport::{Delivery, Message};

const MOST_UNFINISHED: usize = 8;
const UNFINISHED_LIFETIME: Span = Span::from_secs(2);

#[derive(Default)]
pub struct UnreliableIn {
    /// For each channel with a newest-only message, the packet number of the last one delivered.
    newest: Lanes<u64>,
    unfinished: Vec<Unfinished>,
    newest_id: u64,
    /// A split message with a lower id that is not in `unfinished` has been given up.
    least_new_id: u64,
}

struct Unfinished {
    id: u64,
    assembly: Assembly,
    /// The lowest packet number among its pieces.
    number: u64,
    expiry: Moment,
}

impl UnreliableIn {
    /// Returns false if the message will never reach the application.
    pub fn receive(
        &mut self,
        now: Moment,
        number: u64,
        piece: &Piece,
        pool: &mut Pool,
        inbox: &mut Arrivals,
    ) -> Result<bool, Violation> {
        if !piece.is_split() {
            return Ok(self.deliver(number, assembly::whole(piece, pool), inbox));
        }
        let Some(index) = self.find_or_begin(now, piece, pool) else { return Ok(false) };
        let unfinished = &mut self.unfinished[index];
        unfinished.number = unfinished.number.min(number);
        let Some(message) = unfinished.assembly.add(piece, pool)? else { return Ok(true) };
        let number = self.unfinished.remove(index).number;
        Ok(self.deliver(number, message, inbox))
    }

    pub fn prefetch(&self) {
        prefetch_front(&self.newest);
    }

    pub fn most_bytes_held(&self) -> usize {
        self.unfinished.len() * Delivery::Unreliable.max_len()
    }

    pub fn expire(&mut self, now: Moment) {
        for expired in self.unfinished.extract_if(.., |unfinished| unfinished.expiry <= now) {
            self.least_new_id = self.least_new_id.max(expired.id + 1);
        }
    }

    fn find_or_begin(&mut self, now: Moment, piece: &Piece, pool: &mut Pool) -> Option<usize> {
        let id = widen(piece.sequence, SEQUENCE_BITS, self.newest_id);
        if let known @ Some(_) = self.unfinished.iter().position(|unfinished| unfinished.id == id) {
            return known;
        }
        if id < self.least_new_id {
            return None;
        }
        if self.unfinished.len() == MOST_UNFINISHED {
            self.least_new_id = self.least_new_id.max(self.unfinished.remove(0).id + 1);
        }
        self.newest_id = self.newest_id.max(id);
        let (assembly, expiry) = (Assembly::new(piece, pool), now + UNFINISHED_LIFETIME);
        self.unfinished.push(Unfinished { id, assembly, number: u64::MAX, expiry });
        Some(self.unfinished.len() - 1)
    }

    fn deliver(&mut self, number: u64, message: Message, inbox: &mut Arrivals) -> bool {
        if message.delivery == Delivery::NewestOnly {
            let newest = self.newest.of(message.channel);
            if number < *newest {
                return false;
            }
            *newest = number;
        }
        inbox.deliver(message)
    }

    #[cfg(test)]
    pub fn skip_to(&mut self, id: u64) {
        self.newest_id = id;
    }
}
