//! How a peer asks for its room, and when it asks again.
//!
//! A peer can be seated in a room that closes before its host has taken it. Most often that host was stopped in the
//! editor, and its next run has just taken the name back. The engine has seen nothing yet, so the peer asks again.
//!
//! A peer that is willing to host may itself be that next run. As a guest it would wait for the dead host until the
//! hold ran out, so if it finds that host's ticket, it first tries to take the name back.

use std::time::{Duration, Instant};

use nodestrike::link::{Filter, Reason};

/// How often a peer asks again before it fails.
const MOST_RETRIES: u8 = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Intent {
    Host,
    Join,
    JoinOrHost,
    QuickPlay(Filter),
}

pub struct RoomSearch {
    intent: Intent,
    /// Empty for quick play, and for a host that wants a join code.
    room: String,
    /// The room whose name it is trying to take back, in place of the intent.
    reclaiming: Option<String>,
    has_tried_reclaiming: bool,
    stop_waiting: Instant,
    retries_left: u8,
}

impl RoomSearch {
    pub fn new(now: Instant, intent: Intent, room: &str, wait_for_room: Duration) -> Self {
        Self {
            intent,
            room: room.into(),
            reclaiming: None,
            has_tried_reclaiming: false,
            stop_waiting: now + wait_for_room,
            retries_left: MOST_RETRIES,
        }
    }

    /// What to ask now, and for which room.
    pub fn current(&self) -> (&Intent, &str) {
        match &self.reclaiming {
            Some(room) => (&Intent::Host, room),
            None => (&self.intent, &self.room),
        }
    }

    /// Whether the game lets the server choose the peer's role.
    pub fn takes_either_role(&self) -> bool {
        matches!(self.intent, Intent::JoinOrHost | Intent::QuickPlay(_))
    }

    /// Turns to taking this room's name back, if that is worth a try. Returns whether it has.
    pub fn reclaim(&mut self, room: &str, has_dead_hosts_ticket: impl FnOnce() -> bool) -> bool {
        let is_worth_trying =
            self.takes_either_role() && !self.has_tried_reclaiming && has_dead_hosts_ticket();
        if is_worth_trying {
            (self.reclaiming, self.has_tried_reclaiming) = (Some(room.into()), true);
        }
        is_worth_trying
    }

    /// How much longer to wait for a room that is not open.
    pub fn wait_left(&self, now: Instant) -> Duration {
        self.stop_waiting.saturating_duration_since(now)
    }

    /// For a connection that has ended before any host took the peer. Returns whether to ask again.
    pub fn retry(&mut self, now: Instant, reason: &Reason) -> bool {
        let may_fare_better = match (&self.intent, reason) {
            // The room is alive after all, or this player's token cannot open it.
            (_, Reason::RoomExists | Reason::BadToken(_)) => self.reclaiming.take().is_some(),
            (Intent::Join, Reason::RoomClosed) => now < self.stop_waiting,
            (Intent::JoinOrHost, Reason::RoomClosed) => true,
            // A host sends away a guest that came just before the server heard of its lock.
            (Intent::QuickPlay(_), Reason::RoomClosed | Reason::Kicked(_)) => true,
            _ => false,
        };
        if !may_fare_better || self.retries_left == 0 {
            return false;
        }
        self.retries_left -= 1;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WAIT: Duration = Duration::from_secs(5);

    #[test]
    fn a_guest_asks_again_for_a_room_that_has_closed_only_while_it_would_wait() {
        let start = Instant::now();
        let mut search = RoomSearch::new(start, Intent::Join, "den", WAIT);
        assert!(!search.retry(start, &Reason::Full));
        assert!(search.retry(start + WAIT / 5, &Reason::RoomClosed));
        assert_eq!(search.wait_left(start + WAIT / 5), WAIT * 4 / 5);
        assert!(!search.retry(start + WAIT, &Reason::RoomClosed));
    }

    #[test]
    fn quick_play_gives_up_on_hosts_that_keep_sending_it_away() {
        let now = Instant::now();
        let mut search = RoomSearch::new(now, Intent::QuickPlay(Filter::new()), "", Duration::ZERO);
        let retries = (0..99).take_while(|_| search.retry(now, &Reason::Kicked(String::new())));
        assert_eq!(retries.count(), usize::from(MOST_RETRIES));
    }
}
