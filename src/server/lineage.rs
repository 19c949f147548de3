//! What the server's other processes add to this one's figures: those that it has replaced, and one that still runs.
//!
//! To whoever watches, a server is one thing through all its upgrades. No shard takes this lock.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::census::Headcount;
use crate::expose::page::Samples;

#[derive(Default)]
pub struct Lineage(Mutex<Records>);

#[derive(Default)]
pub struct Records {
    /// The last counts of all that have ended.
    pub ended: Samples,
    /// The latest figures of the one that runs beside this one.
    pub other: Samples,
    /// Who is playing in an older process, and which of its threads have stopped ticking.
    pub old_headcount: Headcount,
    pub old_stalled_threads: Vec<String>,
    pub old_linger_end: Option<Instant>,
    pub unit: Unit,
}

/// How this process stands with a systemd unit that it shares, or has shared, with another.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Own,
    /// Only a unit's first process is told of the watchdog.
    Inherited {
        watchdog: Option<Duration>,
    },
    LeftToSuccessor,
}

impl Lineage {
    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.0.lock().expect("nothing panics with this lock")
    }

    /// What to add to this process's own metrics.
    pub fn samples(&self) -> Samples {
        let records = self.records();
        let mut samples = records.other.clone();
        samples.add_earlier(&records.ended);
        samples
    }
}
