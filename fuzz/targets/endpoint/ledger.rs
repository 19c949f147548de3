//! Every message that clients have sent, and what each delivery promises of it.

use std::collections::{BTreeMap, BTreeSet};

use nodestrike::link::Delivery;

pub struct Entry {
    pub sender: usize,
    pub channel: u8,
    pub delivery: Delivery,
    pub len: usize,
    /// The clients that it is for, as far as its sender knew of them.
    pub owed_to: Vec<usize>,
}

#[derive(Default)]
pub struct Ledger {
    entries: Vec<Entry>,
    /// Each with the client that got it.
    delivered: BTreeSet<(usize, usize)>,
    /// The latest newest-only message, by sender, channel and receiver.
    newest: BTreeMap<(usize, u8, usize), usize>,
}

impl Ledger {
    /// The bytes for the next entry.
    pub fn next_message(&self, len: usize) -> Vec<u8> {
        message(self.entries.len(), len)
    }

    pub fn add(&mut self, entry: Entry) {
        self.entries.push(entry);
    }

    /// Gives the client that sent it.
    pub fn deliver(&mut self, receiver: usize, channel: u8, delivery: Delivery, bytes: &[u8]) -> usize {
        let number = u32::from_le_bytes(*bytes.first_chunk().expect("it was cut")) as usize;
        let entry = self.entries.get(number).expect("nobody sent it");
        assert_eq!((channel, delivery), (entry.channel, entry.delivery));
        assert!(bytes == message(number, entry.len), "message {number} has changed");
        assert!(self.delivered.insert((number, receiver)), "message {number} came twice");
        if delivery == Delivery::NewestOnly {
            let before = self.newest.insert((entry.sender, channel, receiver), number);
            assert!(before < Some(number), "message {number} came after {before:?}");
        }
        if delivery == Delivery::ReliableOrdered {
            let is_earlier = |&(earlier, to): &(usize, usize)| {
                let other = &self.entries[earlier];
                earlier < number && (other.sender, other.channel, to) == (entry.sender, channel, receiver)
            };
            assert_eq!(self.undelivered().find(is_earlier), None, "message {number} overtook it");
        }
        entry.sender
    }

    /// A reliable message that is still owed by and to clients that pass.
    pub fn first_undelivered(
        &self,
        can_send: impl Fn(usize) -> bool,
        is_here: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        self.undelivered()
            .find(|&(number, to)| can_send(self.entries[number].sender) && is_here(to))
            .map(|it| it.0)
    }

    fn undelivered(&self) -> impl Iterator<Item = (usize, usize)> {
        let reliable = self.entries.iter().enumerate().filter(|(_, entry)| entry.delivery.is_reliable());
        let owed = reliable.flat_map(|(number, entry)| entry.owed_to.iter().map(move |&to| (number, to)));
        owed.filter(|missing| !self.delivered.contains(missing))
    }
}

/// Its number, over and over, with a stride that no piece shares.
fn message(number: usize, len: usize) -> Vec<u8> {
    let mut bytes = [&(number as u32).to_le_bytes()[..], b"pattern"].concat().repeat(len / 11 + 1);
    bytes.truncate(len.max(4));
    bytes
}
