//! One thread's bots, as its worker sees them, whichever protocol they speak. No I/O.

use std::time::{Duration, Instant};

use super::web::SocketNews;
use super::{Sample, Wire};

/// Turns between two reads, so that neither replies nor sends wait long behind the other.
pub const TURN_BATCH: usize = 32;

/// Bots, numbered from 0.
pub trait BotGroup {
    fn len(&self) -> usize;

    /// When `play` next has work.
    fn next_due(&self) -> Instant;

    /// Does a bounded batch of what is due.
    fn play(&mut self, now: Instant, wire: &mut Wire, sample: &mut Sample);

    fn receive(&mut self, now: Instant, bot: usize, datagram: &[u8], wire: &mut Wire, sample: &mut Sample);

    /// Only bots on WebSocket get any.
    fn handle_socket_news(
        &mut self,
        _now: Instant,
        _bot: usize,
        _: SocketNews,
        _: &mut Wire,
        _: &mut Sample,
    ) {
    }

    fn status(&self, bot: usize) -> BotStatus;

    fn leave(&mut self, now: Instant, bot: usize, wire: &mut Wire);
}

/// How one bot has fared so far.
#[derive(Clone, Copy, Default)]
pub struct BotStatus {
    pub has_joined: bool,
    /// The updates that it should get in each tick.
    pub updates_due: u32,
    /// The length of that tick, if the bot knows better than the settings.
    pub tick: Option<Duration>,
    pub last_update: Option<Instant>,
}

impl Sample {
    pub(super) fn count_turn(&mut self, lateness: Duration, tick: Duration) {
        self.turns += 1;
        self.late_turns += u64::from(lateness > tick / 2);
    }

    pub(super) fn count_skipped_turns(&mut self, skipped: u64) {
        self.turns += skipped;
        self.late_turns += skipped;
    }
}
