//! Receiving reliable messages: once each, and in order where that was asked for.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::Violation;
use super::assembly::{self, Assembly};
use super::inbox::Arrivals;
use super::lanes::Lanes;
use super::window::cost;
use crate::transport::payload::Pool;
use crate::transport::wire::frame::{Piece, SEQUENCE_BITS};
use crate::transport::wire::widen;
use crate::transport::{Delivery, Message};

/// A message that has been arriving for this long counts as a gap itself.
const STUCK_SECONDS: u32 = 5;

#[derive(Default)]
pub struct ReliableIn {
    lanes: Lanes<Lane>,
}

#[derive(Default)]
struct Lane {
    /// Every message before this one has been delivered.
    next: u64,
    ahead: BTreeMap<u64, Progress>,
    /// What is in `ahead`, as the window counts it.
    ahead_bytes: u64,
    stalled_seconds: u32,
}

enum Progress {
    Partial(Assembly),
    /// For an earlier message.
    Waiting(Message),
    Delivered,
}

impl Progress {
    fn cost(&self) -> u64 {
        cost(match self {
            Self::Partial(assembly) => assembly.message_len(),
            Self::Waiting(message) => message.payload.len(),
            Self::Delivered => 0,
        })
    }

    fn complete(message: Message, inbox: &mut Arrivals) -> Self {
        if message.delivery == Delivery::ReliableOrdered {
            return Self::Waiting(message);
        }
        inbox.deliver(message);
        Self::Delivered
    }
}

impl ReliableIn {
    pub fn receive(&mut self, piece: &Piece, pool: &mut Pool, inbox: &mut Arrivals) -> Result<(), Violation> {
        let lane = self.lanes.of(piece.channel);
        let sequence = widen(piece.sequence, SEQUENCE_BITS, lane.next);
        if sequence < lane.next {
            return Ok(());
        }
        if sequence == lane.next && lane.ahead.is_empty() && !piece.is_split() {
            inbox.grant.start(piece.message_len)?;
            inbox.deliver(assembly::whole(piece, pool));
            lane.pass(inbox);
            return Ok(());
        }
        let progress = match lane.ahead.entry(sequence) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                inbox.grant.start(piece.message_len)?;
                let progress = new.insert(match piece.is_split() {
                    true => Progress::Partial(Assembly::new(piece, pool)),
                    false => Progress::complete(assembly::whole(piece, pool), inbox),
                });
                lane.ahead_bytes += progress.cost();
                progress
            }
        };
        if let Progress::Partial(assembly) = progress
            && let Some(message) = assembly.add(piece, pool)?
        {
            lane.ahead_bytes -= progress.cost();
            *progress = Progress::complete(message, inbox);
            lane.ahead_bytes += progress.cost();
        }
        lane.deliver_what_is_ready(inbox);
        Ok(())
    }

    /// Called once a second. Returns the longest that a channel has now waited for one message.
    pub fn count_stalled_second(&mut self) -> u32 {
        let waiting = self.lanes.states_mut().filter(|lane| !lane.ahead.is_empty());
        waiting.fold(0, |longest, lane| {
            lane.stalled_seconds += 1;
            longest.max(lane.stalled_seconds)
        })
    }

    /// The messages that came after one that has not, and their cost as the window counts it.
    pub fn behind_gaps(&self) -> (usize, usize) {
        self.lanes.states().fold((0, 0), |(count, bytes), lane| {
            let under_way = lane
                .ahead
                .get(&lane.next)
                .filter(|_| lane.stalled_seconds < STUCK_SECONDS)
                .map(Progress::cost);
            let behind = lane.ahead.len() - usize::from(under_way.is_some());
            (count + behind, bytes + (lane.ahead_bytes - under_way.unwrap_or(0)) as usize)
        })
    }

    /// The longest that a channel had waited for one message when that was last counted, if it still does.
    pub fn stalled_seconds(&self) -> u32 {
        self.lanes.states().map(|lane| lane.stalled_seconds).max().unwrap_or(0)
    }

    #[cfg(test)]
    pub fn skip_to(&mut self, channel: u8, sequence: u64) {
        self.lanes.of(channel).next = sequence;
    }
}

impl Lane {
    fn deliver_what_is_ready(&mut self, inbox: &mut Arrivals) {
        while let Some(first) = self.ahead.first_entry()
            && *first.key() == self.next
            && !matches!(first.get(), Progress::Partial(_))
        {
            self.ahead_bytes -= first.get().cost();
            if let Progress::Waiting(message) = first.remove() {
                inbox.deliver(message);
            }
            self.pass(inbox);
        }
    }

    fn pass(&mut self, inbox: &mut Arrivals) {
        (self.next, self.stalled_seconds) = (self.next + 1, 0);
        inbox.grant.forgotten();
    }
}
