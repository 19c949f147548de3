//! Limits the EVICTs that answer unknown addresses, in all and for each address.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_millis(250);

/// About 2% of a core, and enough to tell a full shard's clients of a restart within two seconds.
const ANSWERS_PER_WINDOW: usize = 1000;

/// So that one noisy address cannot use up the others' answers.
const ANSWERS_PER_ADDRESS: u8 = 3;

pub struct Strangers {
    window_start: Instant,
    answers: usize,
    answered: HashMap<SocketAddr, u8>,
}

impl Strangers {
    pub fn new(now: Instant) -> Self {
        Self { window_start: now, answers: 0, answered: HashMap::with_capacity(ANSWERS_PER_WINDOW) }
    }

    pub fn may_answer(&mut self, now: Instant, address: SocketAddr) -> bool {
        if now - self.window_start >= WINDOW {
            (self.window_start, self.answers) = (now, 0);
            self.answered.clear();
        }
        if self.answers == ANSWERS_PER_WINDOW {
            return false;
        }
        let answered = self.answered.entry(address).or_default();
        if *answered == ANSWERS_PER_ADDRESS {
            return false;
        }
        *answered += 1;
        self.answers += 1;
        true
    }
}
