//! What the engine is to be told, in order, and with the pauses that it needs.
//!
//! The engine reads packets after a poll, and ignores those of a peer that has gone. It deletes nodes at the end of a
//! frame, and cannot spawn one while another has its name.

use std::collections::VecDeque;
use std::time::Duration;

use nodestrike::games::relay::Limit;
use nodestrike::link::{MemberId, Reason};

use crate::connection::HostChange;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    RoomOpened(String),
    TicketIssued(String),
    Connected(MemberId),
    Disconnected(MemberId),
    PeerAway(MemberId),
    PeerBack(MemberId),
    Interrupted,
    Resumed {
        is_fresh_start: bool,
    },
    /// The server is lost, or has not given the room back, for this reason.
    Retrying(Reason),
    Throttled(Limit),
    Retiring(Option<Duration>),
    HostChanging(HostChange),
    /// The guests that the engine knows of only through the host have gone with it.
    OtherGuestsDisconnected,
    /// The engine is to forget the connection. A host whose match is to be built anew also frees what it has spawned.
    Reset {
        frees_own_nodes: bool,
    },
    /// The peer has its new id from here on.
    HostChanged(HostChange),
    /// The host is to send the room's settings and state again.
    SettingsLost,
    /// Nothing follows. `Left` means that the game asked for it.
    Ended(Reason),
}

enum Entry {
    Tell(Notice),
    WaitForPoll,
    WaitForFrame,
}

#[derive(Default)]
pub struct Notices {
    queue: VecDeque<Entry>,
    /// For the next poll. Unlike a pause, they hold nothing else up.
    postponed: Vec<Notice>,
}

impl Notices {
    pub fn push(&mut self, notice: Notice) {
        self.queue.push_back(Entry::Tell(notice));
    }

    pub fn postpone(&mut self, notice: Notice) {
        self.postponed.push(notice);
    }

    pub fn wait_for_poll(&mut self) {
        self.queue.push_back(Entry::WaitForPoll);
    }

    pub fn wait_for_frame(&mut self) {
        self.queue.push_back(Entry::WaitForFrame);
    }

    pub fn start_poll(&mut self, is_new_frame: bool) {
        match self.queue.front() {
            Some(Entry::WaitForPoll) => _ = self.queue.pop_front(),
            Some(Entry::WaitForFrame) if is_new_frame => _ = self.queue.pop_front(),
            _ => {}
        }
        self.queue.extend(self.postponed.drain(..).map(Entry::Tell));
    }

    pub fn pop(&mut self) -> Option<Notice> {
        match self.queue.pop_front()? {
            Entry::Tell(notice) => Some(notice),
            pause => {
                self.queue.push_front(pause);
                None
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }
}
