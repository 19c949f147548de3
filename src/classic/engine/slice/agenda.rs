//! Which of a slice's phases is next to be published or sent, and the count of ticks kept and missed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::classic::engine::schedule::{PerPhase, Phase, Schedule, Slot, Stage};
use crate::tally::ShardTally;

/// How soon to look again for TICKs that the merge did not have ready.
const MERGE_RETRY: Duration = Duration::from_micros(250);

pub struct Agenda {
    schedule: Schedule,
    /// Only phases in which the slice has clients, so that it never wakes for the others.
    phases: PerPhase<Option<Upcoming>>,
    /// Ticks before these have been counted.
    kept_until: u64,
    missed_until: u64,
    tally: Arc<ShardTally>,
}

struct Upcoming {
    publish: Slot,
    send: Slot,
    send_at: Instant,
    /// Unlike `send_at`, only sending moves this on.
    owed_from: Instant,
}

impl Agenda {
    pub fn new(schedule: Schedule, tally: Arc<ShardTally>) -> Self {
        Self { schedule, phases: PerPhase::default(), kept_until: 0, missed_until: 0, tally }
    }

    pub fn add(&mut self, now: Instant, phase: Phase) {
        self.count_idle_ticks(now);
        let slot = self.schedule.current(Stage::Publish, now).next().onward_to(phase);
        let send_at = self.schedule.time_of(Stage::Send, slot);
        self.phases[phase] = Some(Upcoming { publish: slot, send: slot, send_at, owed_from: send_at });
    }

    pub fn remove(&mut self, phase: Phase) {
        self.phases[phase] = None;
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        let upcoming = || self.phases.iter().flatten();
        let publish = upcoming().map(|phase| phase.publish).min().filter(|_| self.schedule.has_handovers());
        let publish_at = publish.map(|slot| self.schedule.time_of(Stage::Publish, slot));
        upcoming().map(|phase| phase.send_at).chain(publish_at).min()
    }

    /// When the phase that has gone longest without a TICK is, or was, due for one.
    pub fn oldest_owed(&self) -> Option<Instant> {
        self.phases.iter().flatten().map(|phase| phase.owed_from).min()
    }

    /// A slot that is due to be published, which then counts as done.
    pub fn take_publish(&mut self, now: Instant) -> Option<Slot> {
        let phase = self.phases.iter_mut().flatten().min_by_key(|phase| phase.publish)?;
        if !self.schedule.has_handovers() || now < self.schedule.time_of(Stage::Publish, phase.publish) {
            return None;
        }
        let slot = self.schedule.catch_up(Stage::Publish, phase.publish, now);
        phase.publish = slot.ticks_later(1);
        Some(slot)
    }

    /// The slot to send next. The phase that has waited longest goes first, so that overload slows
    /// every room alike. Follow with `note_sent` or `postpone`.
    pub fn due_send(&mut self, now: Instant) -> Option<Slot> {
        let due = self.phases.iter_mut().flatten().filter(|phase| phase.send_at <= now);
        let phase = due.min_by_key(|phase| phase.send)?;
        let slot = self.schedule.catch_up(Stage::Send, phase.send, now);
        let missed = slot.tick().saturating_sub(phase.send.tick().max(self.missed_until));
        if missed > 0 {
            self.tally.missed_ticks.add(missed);
            self.missed_until = slot.tick();
        }
        phase.send = slot;
        Some(slot)
    }

    pub fn postpone(&mut self, now: Instant, slot: Slot) {
        if let Some(phase) = &mut self.phases[slot.phase()] {
            phase.send_at = now + MERGE_RETRY;
        }
    }

    pub fn note_sent(&mut self, now: Instant, slot: Slot) {
        self.tally.tick_lateness.record(now - self.schedule.time_of(Stage::Send, slot));
        // Phases are served in rotation, so the first one counts the rounds for all.
        let is_first = self.phases.iter().flatten().next().is_some_and(|first| first.send == slot);
        if is_first && slot.tick() >= self.kept_until {
            self.tally.ticks.add(1);
            self.kept_until = slot.tick() + 1;
        }
        if let Some(phase) = &mut self.phases[slot.phase()] {
            phase.send = slot.ticks_later(1);
            phase.send_at = self.schedule.time_of(Stage::Send, phase.send);
            phase.owed_from = phase.send_at;
        }
    }

    /// A slice with no clients keeps every tick without waking for it.
    pub fn count_idle_ticks(&mut self, now: Instant) {
        if self.phases.iter().all(Option::is_none) {
            let tick = self.schedule.current(Stage::Send, now).tick().max(self.kept_until);
            self.tally.ticks.add(tick - self.kept_until);
            self.kept_until = tick;
        }
    }
}
