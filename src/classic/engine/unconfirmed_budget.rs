//! Shares a fixed rate of TICKs among all unconfirmed seats, in turn.
//!
//! A JOIN's source address can be forged, so this caps what JOINs can aim at strangers. The turn
//! moves through the places of each phase as it is merged. Where the credit runs out it stays put,
//! and no other phase is served until that one comes round again.

use std::time::{Duration, Instant};

use super::roster::Place;
use super::schedule::{Schedule, Slot, Stage};
use crate::classic::Downstream;
use crate::primitives::rate_limit::TokenBucket;

/// That is 64,000 bytes a second.
const TIME_FOR_A_BYTE: Duration = Duration::from_nanos(15_625);

pub struct UnconfirmedBudget {
    schedule: Schedule,
    bytes: TokenBucket,
    /// Two ticks' worth, so that credit which a short turn leaves over is not lost.
    burst: Duration,
    /// When the latest slot is to be sent.
    now: Instant,
    slot: Slot,
    /// The first place of this slot that may be served.
    turn: Option<Place>,
    stopped_at: Option<(Slot, Place)>,
}

impl UnconfirmedBudget {
    pub fn new(schedule: Schedule) -> Self {
        let (now, tick) = (schedule.time_of(Stage::Send, Slot::default()), schedule.period());
        let spare = tick.max(TIME_FOR_A_BYTE * Downstream::MAX_LEN as u32);
        // It starts with one tick's worth.
        let bytes = TokenBucket::new(now + spare);
        Self {
            schedule,
            bytes,
            burst: tick + spare,
            now,
            slot: Slot::default(),
            turn: None,
            stopped_at: None,
        }
    }

    pub fn begin(&mut self, slot: Slot) {
        self.now = self.schedule.time_of(Stage::Send, slot).max(self.now);
        self.slot = slot;
        self.turn = match self.stopped_at {
            Some((stopped, place)) if stopped.phase() == slot.phase() => Some(place),
            Some((stopped, _)) if slot < stopped.ticks_later(1) => None,
            // Either nobody is waiting, or their phase has emptied.
            _ => Some(0),
        };
        if self.turn.is_some() {
            self.stopped_at = None;
        }
    }

    /// Whether this seat gets this TICK. Ask about a slot's places in rising order.
    pub fn grant(&mut self, place: Place, tick_len: usize) -> bool {
        if self.turn.is_none_or(|turn| place < turn) {
            return false;
        }
        let cost = TIME_FOR_A_BYTE * tick_len as u32;
        if !self.bytes.allows(self.now, self.burst - cost) {
            (self.turn, self.stopped_at) = (None, Some((self.slot, place)));
            return false;
        }
        self.bytes.spend(self.now, cost);
        true
    }
}
