//! Shares a fixed rate of TICKs among all unconfirmed seats, in turn.
//!
//! A JOIN's source address can be forged, so this caps what JOINs can aim at strangers. The turn
//! moves through the places of each phase as it is merged. Where the credit runs out it stays put,
//! and no other phase is served until that one comes round again.

use std::time::Instant;

use super::roster::Place;
use super::schedule::{Schedule, Slot, Step};
use crate::classic::Downstream;

const BYTES_PER_SECOND: f64 = 64_000.0;

pub struct Ration {
    schedule: Schedule,
    credit: f64,
    /// Two ticks' worth, so that credit which a short turn leaves over is not lost.
    max_credit: f64,
    credited_until: Instant,
    slot: Slot,
    /// The first place of this slot that may be served.
    turn: Option<Place>,
    stopped_at: Option<(Slot, Place)>,
}

impl Ration {
    pub fn new(schedule: Schedule) -> Self {
        let per_tick = BYTES_PER_SECOND * schedule.period().as_secs_f64();
        Self {
            schedule,
            credit: per_tick,
            max_credit: per_tick + per_tick.max(Downstream::MAX_LEN as f64),
            credited_until: schedule.time_of(Step::Send, Slot::default()),
            slot: Slot::default(),
            turn: None,
            stopped_at: None,
        }
    }

    pub fn begin(&mut self, slot: Slot) {
        let now = self.schedule.time_of(Step::Send, slot).max(self.credited_until);
        let earned = BYTES_PER_SECOND * (now - self.credited_until).as_secs_f64();
        (self.credit, self.credited_until) = (self.max_credit.min(self.credit + earned), now);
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
        if self.credit < tick_len as f64 {
            (self.turn, self.stopped_at) = (None, Some((self.slot, place)));
            return false;
        }
        self.credit -= tick_len as f64;
        true
    }
}
