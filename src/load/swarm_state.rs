//! What a swarm's threads tell each other while they run.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use crate::link::{JoinError, Reason};

#[derive(Default)]
pub struct SwarmState {
    joined: AtomicU32,
    /// Whether the server has answered any Link bot's handshake.
    has_answer: AtomicBool,
    pub server_behaviour: ServerBehaviour,
    pub refusals: Reasons,
    pub closes: Reasons,
    /// How many WebSockets have broken or failed to open, and the cause of the latest.
    socket_failures: Mutex<Option<(u64, String)>>,
    /// A request that no server could take.
    pub bad_join: OnceLock<JoinError>,
    /// When measuring starts and ends.
    pub window: OnceLock<(Instant, Instant)>,
    is_stopping: AtomicBool,
}

impl SwarmState {
    pub fn note_join(&self) {
        self.joined.fetch_add(1, Relaxed);
    }

    pub fn joined(&self) -> u32 {
        self.joined.load(Relaxed)
    }

    pub fn note_answer(&self) {
        self.has_answer.store(true, Relaxed);
    }

    pub fn has_answer(&self) -> bool {
        self.has_answer.load(Relaxed)
    }

    pub fn note_socket_failure(&self, cause: String) {
        let mut failures = self.socket_failures.lock().unwrap_or_else(PoisonError::into_inner);
        *failures = Some((failures.take().map_or(1, |(count, _)| count + 1), cause));
    }

    pub fn socket_failures(&self) -> Option<(u64, String)> {
        self.socket_failures.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn give_up(&self, error: JoinError) {
        self.bad_join.get_or_init(|| error);
        self.stop();
    }

    pub fn stop(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }

    pub fn is_over(&self, now: Instant) -> bool {
        self.is_stopping() || self.window.get().is_some_and(|&(_, end)| end <= now)
    }
}

/// What this server does with a JOIN from a client that already has a seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepeatedJoin {
    KeepsId,
    GetsNewId,
}

/// What classic bots have found out about their server.
#[derive(Default)]
pub struct ServerBehaviour {
    was_refused: AtomicBool,
    has_prober: AtomicBool,
    repeated_join: OnceLock<RepeatedJoin>,
}

impl ServerBehaviour {
    pub fn note_refusal(&self) {
        self.was_refused.store(true, Relaxed);
    }

    pub fn was_refused(&self) -> bool {
        self.was_refused.load(Relaxed)
    }

    /// True for the first caller alone, so that a server that hands out new ids is asked only once.
    pub fn claim_probing(&self) -> bool {
        !self.has_prober.swap(true, Relaxed)
    }

    /// The first answer stands: a new id later on only means that the bot had lost its seat.
    pub fn learn(&self, answer: RepeatedJoin) {
        self.repeated_join.get_or_init(|| answer);
    }

    pub fn repeated_join(&self) -> Option<RepeatedJoin> {
        self.repeated_join.get().copied()
    }
}

/// How often each kind of reason came, with the text of its first.
#[derive(Default)]
pub struct Reasons(Mutex<Vec<(Reason, u64)>>);

impl Reasons {
    pub fn add(&self, reason: &Reason) {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match counts.iter_mut().find(|(known, _)| known.label() == reason.label()) {
            Some((_, count)) => *count += 1,
            None => counts.push((reason.clone(), 1)),
        }
    }

    pub fn commonest_first(&self) -> Vec<(Reason, u64)> {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts
    }
}
