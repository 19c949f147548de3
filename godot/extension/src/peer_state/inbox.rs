//! The packets that are ready for the engine.

use std::collections::VecDeque;

use nodestrike::link::MemberId;

use super::remote::Packet;

/// How many packets a late one may pass on the way to its place.
const REACH: usize = 256;

/// A poll takes no more from the connection while this much is unread.
const MOST_COST: usize = 16 << 20;

#[derive(Default)]
pub struct Inbox {
    packets: VecDeque<Packet>,
    cost: usize,
}

impl Inbox {
    /// Of one sender's packets, those that came within a frame are read in the order that they were sent.
    pub fn insert(&mut self, packet: Packet) {
        let recent = self.packets.iter().enumerate().rev().take(REACH);
        let siblings = recent.filter(|(_, other)| other.sender == packet.sender);
        let place = siblings.take_while(|(_, other)| other.number > packet.number).last();
        let index = place.map_or(self.packets.len(), |(index, _)| index);
        self.cost += packet.cost();
        self.packets.insert(index, packet);
    }

    pub fn first(&self) -> Option<&Packet> {
        self.packets.front()
    }

    pub fn pop(&mut self) -> Option<Packet> {
        self.packets.pop_front().inspect(|packet| self.cost -= packet.cost())
    }

    pub fn len(&self) -> usize {
        self.packets.len()
    }

    pub fn is_full(&self) -> bool {
        self.cost > MOST_COST
    }

    pub fn has_any_from(&self, sender: MemberId) -> bool {
        self.packets.iter().any(|packet| packet.sender == sender)
    }

    pub fn discard_from(&mut self, sender: MemberId) {
        self.packets.retain(|packet| packet.sender != sender);
        self.cost = self.packets.iter().map(Packet::cost).sum();
    }
}
