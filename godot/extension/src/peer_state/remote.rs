//! The packets to and from one other peer.
//!
//! Link's channels take turns, where ENet sends in the order of the calls, and games rely on that: a spawn
//! goes on channel 0, and an RPC to the new node may go on any. So packets are numbered, and a reliable one
//! waits for those that went before it on channel 0.

use std::collections::BTreeMap;

use nodestrike::link::{Delivery, MemberId};

use super::wire::{Header, LONGEST_PACKET, LONGEST_UNRELIABLE, Mode, PIECE};
use crate::connection::Message;

/// What one peer may have unfinished, and again what it may have waiting for channel 0. It is all that one can queue.
const MOST_HELD: usize = 4 * LONGEST_PACKET;

#[derive(Debug, PartialEq, Eq)]
pub struct Packet {
    pub sender: MemberId,
    pub number: u64,
    pub channel: u8,
    pub mode: Mode,
    pub bytes: Vec<u8>,
}

impl Packet {
    /// Its memory, roughly.
    pub fn cost(&self) -> usize {
        self.bytes.len() + 96
    }
}

#[derive(Default)]
pub struct Outgoing {
    last: u64,
    last_on_zero: u64,
}

impl Outgoing {
    pub fn split(
        &mut self,
        to: MemberId,
        channel: u8,
        mode: Mode,
        bytes: &[u8],
        mut send: impl FnMut(Message),
    ) {
        self.last += 1;
        let is_reliable = mode == Mode::Reliable || bytes.len() > LONGEST_UNRELIABLE;
        // Newest-only would do for the ordered mode, but that in the relay all senders share a channel.
        let delivery = if is_reliable { Delivery::ReliableOrdered } else { Delivery::Unreliable };
        let after = (is_reliable && channel != 0).then_some(self.last_on_zero);
        if is_reliable && channel == 0 {
            self.last_on_zero = self.last;
        }
        let (pieces, last_piece) = bytes.split_at(bytes.len().saturating_sub(1) / PIECE * PIECE);
        for (piece, mode) in pieces.chunks(PIECE).map(|piece| (piece, None)).chain([(last_piece, Some(mode))])
        {
            let bytes = Header { number: self.last, mode, after }.encode(piece);
            send(Message { member: to, channel, delivery, bytes });
        }
    }
}

/// The peer sent what no copy of this addon would.
#[derive(Debug, PartialEq, Eq)]
pub struct Violation;

#[derive(Default)]
pub struct Incoming {
    highest: u64,
    last_on_zero: u64,
    newest_ordered: BTreeMap<u8, u64>,
    unfinished: BTreeMap<u8, Vec<u8>>,
    unfinished_len: usize,
    /// By number, each with the number that it waits for.
    waiting: BTreeMap<u64, (u64, Packet)>,
    waiting_cost: usize,
}

impl Incoming {
    pub fn receive(&mut self, message: &Message, mut deliver: impl FnMut(Packet)) -> Result<(), Violation> {
        let (channel, is_reliable) = (message.channel, message.delivery.is_reliable());
        let (Header { number, mode, after }, body) =
            Header::decode(&message.bytes, is_reliable && channel != 0, self.highest).ok_or(Violation)?;
        self.highest = self.highest.max(number);
        let Some(mode) = mode else { return self.keep_piece(channel, body) };
        let mut bytes = is_reliable.then(|| self.unfinished.remove(&channel)).flatten().unwrap_or_default();
        self.unfinished_len -= bytes.len();
        bytes.extend(body);
        let packet = Packet { sender: message.member, number, channel, mode, bytes };
        if is_reliable && channel == 0 {
            self.last_on_zero = number;
        }
        match after {
            Some(after) => {
                self.waiting_cost += packet.cost();
                self.waiting.insert(number, (after, packet)).map_or(Ok(()), |_| Err(Violation))?;
            }
            None => self.admit(packet, &mut deliver),
        }
        while let Some(first) = self.waiting.first_entry()
            && (first.get().0 <= self.last_on_zero || self.waiting_cost > MOST_HELD)
        {
            let (_, packet) = first.remove();
            self.waiting_cost -= packet.cost();
            self.admit(packet, &mut deliver);
        }
        Ok(())
    }

    fn keep_piece(&mut self, channel: u8, piece: &[u8]) -> Result<(), Violation> {
        self.unfinished_len += piece.len();
        self.unfinished.entry(channel).or_default().extend(piece);
        if self.unfinished_len > MOST_HELD { Err(Violation) } else { Ok(()) }
    }

    fn admit(&mut self, packet: Packet, deliver: &mut impl FnMut(Packet)) {
        if packet.mode == Mode::UnreliableOrdered {
            let newest = self.newest_ordered.entry(packet.channel).or_default();
            if packet.number <= *newest {
                return;
            }
            *newest = packet.number;
        }
        deliver(packet);
    }
}
