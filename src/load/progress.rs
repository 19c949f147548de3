//! What a swarm's threads tell each other while they run.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Instant;

/// What this server does with a JOIN from a client that already has a seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepeatedJoin {
    KeepsId,
    GetsNewId,
}

#[derive(Default)]
pub struct Progress {
    joined: AtomicU32,
    was_refused: AtomicBool,
    has_scout: AtomicBool,
    repeated_join: OnceLock<RepeatedJoin>,
    /// When measuring starts and ends.
    pub window: OnceLock<(Instant, Instant)>,
    is_stopping: AtomicBool,
}

impl Progress {
    pub fn note_join(&self) {
        self.joined.fetch_add(1, Relaxed);
    }

    pub fn joined(&self) -> u32 {
        self.joined.load(Relaxed)
    }

    pub fn note_refusal(&self) {
        self.was_refused.store(true, Relaxed);
    }

    pub fn was_refused(&self) -> bool {
        self.was_refused.load(Relaxed)
    }

    /// True for the first caller alone, so that a server that hands out new ids is asked only once.
    pub fn claim_scouting(&self) -> bool {
        !self.has_scout.swap(true, Relaxed)
    }

    /// The first answer stands: a new id later on only means that the bot had lost its seat.
    pub fn learn(&self, answer: RepeatedJoin) {
        self.repeated_join.get_or_init(|| answer);
    }

    pub fn repeated_join(&self) -> Option<RepeatedJoin> {
        self.repeated_join.get().copied()
    }

    pub fn stop(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }
}
