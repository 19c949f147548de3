//! Which of the guests that the relay has seated a host takes.
//!
//! The relay enforces the lock, but hears of it late, so the host turns away newcomers that came in between. A room that
//! is reopened after a restart must let its guests back in, whom the new server does not know. So it stays unlocked
//! there for a while, and the host alone turns strangers away.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use nodestrike::link::MemberId;

use crate::connection::Command;

/// How long a locked room that was reopened waits for its guests.
const REJOIN_WINDOW: Duration = Duration::from_secs(30);

/// More than a room holds. Past it, one is forgotten.
const MOST_SENT_AWAY: usize = 2048;

#[derive(Default)]
pub struct Admission {
    is_refusing: bool,
    /// What the relay was last told, unless that may have been lost.
    relay_lock: Option<bool>,
    /// Those whose removal the relay has yet to confirm, each with its kick or its ban.
    sent_away: BTreeMap<MemberId, Command>,
    /// The guests from before a restart, each with its player.
    expected: BTreeMap<MemberId, String>,
    expected_until: Option<Instant>,
}

impl Admission {
    pub fn new(is_locked: bool) -> Self {
        Self { is_refusing: is_locked, relay_lock: Some(is_locked), ..Self::default() }
    }

    pub fn set_refusing(&mut self, is_refusing: bool) {
        self.is_refusing = is_refusing;
    }

    pub fn admits(&mut self, guest: MemberId, player: &str, is_return: bool) -> bool {
        let is_expected = self.expected.get(&guest).is_some_and(|expected| expected == player);
        if is_expected {
            self.expected.remove(&guest);
        }
        !self.sent_away.contains_key(&guest) && (!self.is_refusing || is_return || is_expected)
    }

    /// Gives the command to send. A ban that was lost in a fresh start is thus repeated as a ban.
    pub fn send_away(&mut self, guest: MemberId, removal: Command) -> Command {
        if self.sent_away.len() == MOST_SENT_AWAY {
            self.sent_away.pop_first();
        }
        self.sent_away.entry(guest).or_insert(removal).clone()
    }

    pub fn seat_freed(&mut self, guest: MemberId) {
        self.sent_away.remove(&guest);
    }

    /// What was on its way to the relay is lost.
    pub fn start_afresh(&mut self) {
        self.relay_lock = None;
    }

    pub fn reopen(&mut self, guests: impl Iterator<Item = (MemberId, String)>) {
        self.expected.extend(guests);
        self.sent_away.clear();
        (self.relay_lock, self.expected_until) = (Some(false), None);
    }

    pub fn advance(&mut self, now: Instant) {
        if !self.expected.is_empty() && *self.expected_until.get_or_insert(now + REJOIN_WINDOW) <= now {
            self.expected.clear();
        }
    }

    /// The lock to send to the relay, if it has another.
    pub fn take_lock_change(&mut self) -> Option<bool> {
        let is_locked = self.is_refusing && self.expected.is_empty();
        (self.relay_lock.replace(is_locked) != Some(is_locked)).then_some(is_locked)
    }
}
