//! Gives the system back the memory of rooms and connections that have gone.
//!
//! glibc keeps what a thread frees for that thread, so otherwise each shard would hold its busiest moment's
//! memory for good. The heap is the whole process's, which is why a bare `Server` leaves it alone.

use std::convert::Infallible;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use crate::cli::{Failure, spawn};
use crate::os;

/// A shard that allocates waits while its heap is trimmed, so it is done often, and a little at a time.
const INTERVAL: Duration = Duration::from_secs(1);

/// It works until it is dropped.
pub struct Trimmer {
    _leash: Sender<Infallible>,
}

impl Trimmer {
    pub fn start() -> Result<Self, Failure> {
        let (leash, held) = mpsc::channel();
        spawn("trim", move || {
            while held.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                os::release_free_memory();
            }
        })?;
        Ok(Self { _leash: leash })
    }
}
