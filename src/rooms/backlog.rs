//! What waits for a room that has taken more than its share of the shard's time.
//!
//! Messages stay in their connections, so only the connections are listed here, each at most once in a list.

use std::collections::VecDeque;
use std::time::Duration;

use super::visitor::Connections;
use crate::transport::wire::packet::ConnectionId;

/// What a room that is ahead may send between two turns: about a millisecond's worth.
const DATAGRAMS_A_TURN: u32 = 256;

/// The kinds of work that a room's code does in a turn, in their usual order.
#[derive(Clone, Copy, Default)]
pub enum TurnWork {
    #[default]
    Arrivals,
    Tick,
    Wake,
}

impl TurnWork {
    pub const COUNT: usize = 3;
}

#[derive(Default)]
pub struct Backlog {
    /// Those with a message for the room, or that ask to join it. Each gets one hook and goes to the back.
    unheard: VecDeque<ConnectionId>,
    /// Those with datagrams to be sent.
    unsent: VecDeque<ConnectionId>,
    /// How many of those must be served before the room's code runs again and makes more. It is counted as a turn
    /// begins, carries over if that turn is cut short, and is `None` again once the code has been let run.
    unsent_before_hooks: Option<usize>,
    datagrams_since_turn: u32,
    /// A turn that is cut short goes on from here, so that no kind of work starves another.
    next_work: TurnWork,
    /// Arrivals get as long as the last tick took, so that a costly tick loses ticks and not its players' input.
    owed_to_arrivals: Duration,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.unheard.is_empty() && self.unsent.is_empty()
    }

    pub fn add_unheard(&mut self, peer: ConnectionId) {
        self.unheard.push_back(peer);
    }

    pub fn next_unheard(&mut self) -> Option<ConnectionId> {
        self.unheard.pop_front()
    }

    pub fn add_unsent(&mut self, peer: ConnectionId) {
        self.unsent.push_back(peer);
    }

    pub fn count_datagrams(&mut self, count: u32) {
        self.datagrams_since_turn = self.datagrams_since_turn.saturating_add(count);
    }

    pub fn has_sent_a_turns_worth(&self) -> bool {
        self.datagrams_since_turn >= DATAGRAMS_A_TURN
    }

    pub fn begin_turn(&mut self) {
        self.datagrams_since_turn = 0;
        self.unsent_before_hooks.get_or_insert(self.unsent.len());
    }

    /// The next of those that must be served before the room's code runs, while the turn lasts.
    pub fn next_unsent(&mut self) -> Option<ConnectionId> {
        if self.has_sent_a_turns_worth() {
            return None;
        }
        self.unsent_before_hooks = Some(self.unsent_before_hooks?.checked_sub(1)?);
        self.unsent.pop_front()
    }

    /// Says whether the room's code may run in this turn.
    pub fn begin_hooks(&mut self) -> bool {
        self.unsent_before_hooks.take_if(|unsent| *unsent == 0).is_some()
    }

    pub fn next_work(&mut self) -> TurnWork {
        let following = match self.next_work {
            TurnWork::Arrivals => TurnWork::Tick,
            TurnWork::Tick => TurnWork::Wake,
            TurnWork::Wake => TurnWork::Arrivals,
        };
        std::mem::replace(&mut self.next_work, following)
    }

    pub fn count_tick(&mut self, took: Duration) {
        self.owed_to_arrivals = took;
    }

    pub fn count_hearing(&mut self, took: Duration) {
        self.owed_to_arrivals = self.owed_to_arrivals.saturating_sub(took);
        if !self.owed_to_arrivals.is_zero() && !self.unheard.is_empty() {
            self.next_work = TurnWork::Arrivals;
        }
    }

    /// For a turn in which there was time for everything.
    pub fn finish_work(&mut self) {
        self.next_work = TurnWork::default();
    }

    /// For a room that has closed. All that waited for it are served again.
    pub fn release_all(&mut self, connections: &mut Connections) {
        for id in self.unsent.drain(..) {
            connections.take_back(id).inspect(|&slot| connections.mark_ready(slot));
        }
        for id in self.unheard.drain(..) {
            if let Some(slot) = connections.find(id) {
                connections.attachment_mut(slot).leave_backlog();
                connections.mark_ready(slot);
            }
        }
    }
}
