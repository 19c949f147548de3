//! Clients can cause any number of warnings, so each kind is logged only now and then. The metrics count them all.

use std::time::{Duration, Instant};

use crate::primitives::rate_limit::{Rate, TokenBucket};

const FOR_EACH_KIND: Rate = Rate { gap: Duration::from_secs(10), burst: 1 };

#[derive(Clone, Copy)]
pub enum Warning {
    Overrun,
    Throttled,
    ClosedForMemory,
    RefusedForShare,
    MemoryShort,
    Yielded,
    NameLost,
    SilentServer,
    Unfindable,
    RelayCap,
    IdleWorld,
}

const KINDS: usize = Warning::IdleWorld as usize + 1;

pub struct Warnings([TokenBucket; KINDS]);

impl Warnings {
    pub fn new(now: Instant) -> Self {
        Self([TokenBucket::new(now); KINDS])
    }

    pub fn is_due(&mut self, now: Instant, kind: Warning) -> bool {
        self.0[kind as usize].take(now, FOR_EACH_KIND)
    }
}
