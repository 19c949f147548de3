//! Whether the server's threads are making progress, and whether they should go on.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::tally::Count;

/// The longest that a thread sleeps, and so how soon it notices an order to stop.
pub const LONGEST_SLEEP: Duration = Duration::from_millis(200);

/// A thread that has not come round its loop for this long has stopped ticking.
const STALLED_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Vitals {
    is_stopping: AtomicBool,
    pulses: Mutex<Vec<Arc<Pulse>>>,
}

/// When one thread last came round its loop.
#[repr(align(128))]
pub struct Pulse {
    thread: String,
    origin: Instant,
    last_beat: Count,
}

impl Pulse {
    pub fn beat(&self, now: Instant) {
        self.last_beat.set((now - self.origin).as_nanos() as u64);
    }
}

impl Vitals {
    pub fn watch(&self, now: Instant, thread: &str) -> Arc<Pulse> {
        let pulse = Arc::new(Pulse { thread: thread.into(), origin: now, last_beat: Count::default() });
        self.pulses.lock().expect("nothing panics with this lock").push(pulse.clone());
        pulse
    }

    pub fn stalled_threads(&self, now: Instant) -> Vec<String> {
        let pulses = self.pulses.lock().expect("nothing panics with this lock");
        let stalled =
            pulses.iter().filter(|pulse| now - (pulse.origin + pulse.last_beat.time()) > STALLED_AFTER);
        stalled.map(|pulse| pulse.thread.clone()).collect()
    }

    pub fn stop(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }
}
