//! Taking events from the shards' queue, to the history and the log.

use std::sync::mpsc::Receiver;
use std::time::Instant;

use super::event_log::EventLog;
use super::history::EventHistory;
use super::protocol::{Event, Kind};
use crate::transport::shares::Owner;

/// Whose share of the history and of the log an event takes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sender {
    /// Players behind one address then have a share each.
    Player(String),
    Address(Option<Owner>),
}

impl Sender {
    pub fn of(event: &Event) -> Self {
        match &event.player {
            Some(player) => Self::Player(player.clone()),
            // Without the port, since a sender can have any number of those.
            None => Self::Address(event.address.map(|address| Owner::of((address, 0).into(), &[]).widest())),
        }
    }
}

/// Each has its own history and its own limits, so that a flood of refusals hides no departure.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Departures,
    Refusals,
    Rooms,
}

impl Topic {
    pub const COUNT: usize = 3;

    pub fn of(event: &Event) -> Self {
        match event.kind {
            Kind::Dropped => Self::Departures,
            Kind::Refused => Self::Refusals,
            Kind::RoomOpened | Kind::RoomClosed | Kind::Other => Self::Rooms,
        }
    }
}

pub struct Journal {
    queue: Receiver<Box<Event>>,
    histories: [EventHistory; Topic::COUNT],
    log: EventLog,
}

impl Journal {
    pub fn new(queue: Receiver<Box<Event>>) -> Self {
        Self {
            queue,
            histories: [4096, 2048, 2048].map(EventHistory::new),
            log: EventLog::new(Instant::now()),
        }
    }

    /// Returns whether there were any.
    pub fn catch_up(&mut self, now: Instant) -> bool {
        // Only so many at once, since the shards may add more as fast as they are taken.
        let events: Vec<Box<Event>> = self.queue.try_iter().take(16_384).collect();
        let has_any = !events.is_empty();
        for event in events {
            self.log.write(now, &event);
            self.keep(*event);
        }
        self.log.report_omissions_if_due(now);
        has_any
    }

    pub fn keep(&mut self, event: Event) {
        self.histories[Topic::of(&event) as usize].add(event);
    }

    /// All that are kept, oldest first.
    pub fn latest(&mut self, now: Instant) -> Vec<Event> {
        self.catch_up(now);
        let mut events: Vec<Event> = self.histories.iter().flat_map(EventHistory::events).cloned().collect();
        events.sort_by_key(|event| (event.time_ms, event.kind));
        events
    }

    pub fn finish(&mut self, now: Instant) {
        self.catch_up(now);
        self.log.report_omissions();
    }
}
