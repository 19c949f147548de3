//! Whether the server's threads are making progress, and whether they should go on.

use std::sync::atomic::{
    AtomicBool, AtomicU64,
    Ordering::{Relaxed, SeqCst},
};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::tally::Count;

/// The longest that a thread sleeps, and so how soon it notices an order to stop.
pub const LONGEST_SLEEP: Duration = Duration::from_millis(200);

/// The same once a stop has begun, so that the process exits as soon as it can.
const SLEEP_WHILE_STOPPING: Duration = Duration::from_millis(5);

/// A thread whose work is this far behind has stopped ticking.
pub const STALLED_AFTER: Duration = Duration::from_secs(1);

/// Whether this process serves the port, is taking it over, or has handed it over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It is taking over, and the old process still serves.
    Starting,
    Live,
    /// It has been taken over, and finishes its matches by then.
    Retired {
        until: Instant,
    },
}

/// Shards read the role on each pass, so it is kept as one number. Any other than these is the time `until`.
const LIVE: u64 = u64::MAX;
const STARTING: u64 = u64::MAX - 1;

pub struct Vitals {
    origin: Instant,
    role: AtomicU64,
    stop_timeout: Duration,
    /// Set when a stop begins.
    stop_deadline: OnceLock<Instant>,
    is_stop_cut_short: AtomicBool,
    was_asked_to_stop: AtomicBool,
    waits_for_old_process: AtomicBool,
    drain_deadline: OnceLock<Instant>,
    pulses: Mutex<Vec<Arc<Pulse>>>,
}

/// The time up to which one thread has done its work. Coming round its loop is not enough.
#[repr(align(128))]
pub struct Pulse {
    thread: String,
    origin: Instant,
    last_beat: Count,
    has_unfinished_work: AtomicBool,
    is_retired: AtomicBool,
}

impl Pulse {
    pub fn beat(&self, done_until: Instant) {
        self.last_beat.set((done_until - self.origin).as_nanos() as u64);
    }

    /// Whether a stop must wait for this thread, even if it stalls.
    pub fn set_unfinished_work(&self, has_any: bool) {
        self.has_unfinished_work.store(has_any, Relaxed);
    }

    pub fn has_unfinished_work(&self) -> bool {
        self.has_unfinished_work.load(Relaxed)
    }

    pub fn is_retired(&self) -> bool {
        self.is_retired.load(Relaxed)
    }

    /// For a thread that is done while others go on. It is not stalled, and nothing waits for it.
    pub fn retire(&self) {
        self.is_retired.store(true, Relaxed);
        self.set_unfinished_work(false);
    }
}

impl Vitals {
    pub fn new(stop_timeout: Duration) -> Self {
        Self {
            origin: Instant::now(),
            role: AtomicU64::new(LIVE),
            was_asked_to_stop: AtomicBool::new(false),
            waits_for_old_process: AtomicBool::new(false),
            stop_timeout,
            stop_deadline: OnceLock::new(),
            is_stop_cut_short: AtomicBool::new(false),
            drain_deadline: OnceLock::new(),
            pulses: Mutex::default(),
        }
    }

    pub fn watch(&self, now: Instant, thread: &str) -> Arc<Pulse> {
        let pulse = Arc::new(Pulse {
            thread: thread.into(),
            origin: now,
            last_beat: Count::default(),
            has_unfinished_work: AtomicBool::new(false),
            is_retired: AtomicBool::new(false),
        });
        self.pulses.lock().expect("nothing panics with this lock").push(pulse.clone());
        pulse
    }

    pub fn stalled_threads(&self, now: Instant) -> Vec<String> {
        let pulses = self.pulses.lock().expect("nothing panics with this lock");
        let stalled = pulses
            .iter()
            .filter(|pulse| !pulse.is_retired())
            .filter(|pulse| now - (pulse.origin + pulse.last_beat.time()) > STALLED_AFTER);
        stalled.map(|pulse| pulse.thread.clone()).collect()
    }

    pub fn role(&self) -> Role {
        match self.role.load(Relaxed) {
            LIVE => Role::Live,
            STARTING => Role::Starting,
            nanos => Role::Retired { until: self.origin + Duration::from_nanos(nanos) },
        }
    }

    pub fn set_role(&self, role: Role) {
        let number = match role {
            Role::Live => LIVE,
            Role::Starting => STARTING,
            Role::Retired { until } => (until - self.origin).as_nanos() as u64,
        };
        self.role.store(number, Relaxed);
    }

    pub fn linger_end(&self) -> Option<Instant> {
        match self.role() {
            Role::Retired { until } => Some(until),
            Role::Starting | Role::Live => None,
        }
    }

    /// Whether a stop must wait for an old process too.
    pub fn set_waits_for_old_process(&self, waits: bool) {
        self.waits_for_old_process.store(waits, Relaxed);
    }

    /// A stop that was asked for is the whole server's. One that a failure has caused is this process's alone.
    pub fn note_request_to_stop(&self) {
        self.was_asked_to_stop.store(true, SeqCst);
    }

    pub fn was_asked_to_stop(&self) -> bool {
        self.was_asked_to_stop.load(SeqCst)
    }

    /// A drain that has begun keeps its deadline.
    pub fn drain_until(&self, deadline: Instant) {
        self.drain_deadline.get_or_init(|| deadline);
    }

    pub fn drain_deadline(&self) -> Option<Instant> {
        self.drain_deadline.get().copied()
    }

    pub fn is_draining(&self) -> bool {
        self.drain_deadline().is_some()
    }

    /// A stop that has begun keeps its deadline.
    pub fn stop(&self) {
        self.stop_deadline.get_or_init(|| Instant::now() + self.stop_timeout);
    }

    pub fn stop_now(&self) {
        self.is_stop_cut_short.store(true, Relaxed);
        self.stop();
    }

    /// When the stop gives up on unfinished work, if one has begun.
    pub fn stop_deadline(&self, now: Instant) -> Option<Instant> {
        let deadline = *self.stop_deadline.get()?;
        Some(if self.is_stop_cut_short.load(Relaxed) { now } else { deadline })
    }

    pub fn is_stopping(&self) -> bool {
        self.stop_deadline.get().is_some()
    }

    /// Whether a stop has nothing more to wait for, or no more time. Threads other than shards run until then.
    pub fn has_stopped(&self) -> bool {
        let now = Instant::now();
        self.stop_deadline(now).is_some_and(|deadline| {
            let pulses = self.pulses.lock().expect("nothing panics with this lock");
            let has_work = pulses.iter().any(|pulse| pulse.has_unfinished_work());
            now >= deadline || !(has_work || self.waits_for_old_process.load(Relaxed))
        })
    }

    pub fn longest_sleep(&self) -> Duration {
        if self.is_stopping() { SLEEP_WHILE_STOPPING } else { LONGEST_SLEEP }
    }

    /// Ends early if the server has stopped.
    pub fn sleep(&self, time: Duration) {
        let end = Instant::now() + time;
        while !self.has_stopped() && Instant::now() < end {
            std::thread::sleep(self.longest_sleep().min(end - Instant::now()));
        }
    }
}
