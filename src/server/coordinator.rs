//! The thread that runs the merge when there is more than one shard.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

use super::vitals::{Pulse, Vitals};
use crate::classic::engine::{Merge, SharedEngine};

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

pub fn run(mut merge: Merge, shared: &SharedEngine, pulse: &Pulse, vitals: &Vitals) {
    shared.set_coordinator(Waker::from(Arc::new(Unpark(thread::current()))));
    while !vitals.has_stopped() {
        merge.poll(Instant::now());
        let now = Instant::now();
        pulse.beat(now);
        let longest = vitals.longest_sleep();
        thread::park_timeout(merge.next_deadline().map_or(longest, |due| (due - now).min(longest)));
    }
}
