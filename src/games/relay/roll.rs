//! Whom a client has heard of, and the messages that wait for news of their sender. A server decides both, so
//! both have a cap.

use std::collections::{BTreeMap, BTreeSet};

use super::Relayed;
use crate::link::MemberId;

/// More than a room holds, since the news that a member has left waits for its last messages.
pub const MOST_OTHERS: usize = 1 << 16;

/// Four times what a server may have queued for one client.
pub const MOST_EARLY_BYTES: usize = 16 << 20;

/// What an early message is charged beyond its length, so that empty ones are not free.
const OVERHEAD: usize = 256;

#[derive(Default)]
pub struct Roll {
    others: BTreeSet<MemberId>,
    early: BTreeMap<MemberId, Vec<Relayed>>,
    early_bytes: usize,
}

impl Roll {
    pub fn others(&self) -> &BTreeSet<MemberId> {
        &self.others
    }

    pub fn hold(&mut self, message: Relayed) {
        self.early_bytes += cost(&message);
        self.early.entry(message.sender()).or_default().push(message);
    }

    /// Gives the messages that were held for it.
    pub fn add(&mut self, member: MemberId) -> Vec<Relayed> {
        self.others.insert(member);
        let held = self.early.remove(&member).unwrap_or_default();
        self.early_bytes -= held.iter().map(cost).sum::<usize>();
        held
    }

    pub fn remove(&mut self, member: MemberId) {
        self.others.remove(&member);
    }

    pub fn is_overfull(&self) -> bool {
        self.others.len() > MOST_OTHERS || self.early_bytes > MOST_EARLY_BYTES
    }
}

fn cost(message: &Relayed) -> usize {
    message.bytes().len() + OVERHEAD
}
