//! What Link's rooms get of the machine: its clocks, its memory, threads for slow work, and a way to wake a shard.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use super::Io;
use super::memory::MemoryGauge;
use crate::net::Waker;
use crate::rooms::{Job, Platform};

/// Slow work mostly waits for a database, so there are more workers than cores.
const MOST_WORKERS: usize = 16;

pub struct Machine {
    jobs: Sender<Job>,
    memory: MemoryGauge,
    /// One for each shard.
    wakers: Vec<Arc<Waker>>,
    io: Io,
}

struct WorkerPool {
    jobs: Mutex<Receiver<Job>>,
    started: AtomicUsize,
    idle: AtomicUsize,
}

impl Machine {
    /// The workers end when this is dropped and their jobs are done. Nothing waits for them.
    pub fn start(memory: MemoryGauge, wakers: Vec<Arc<Waker>>, io: Io) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel();
        Arc::new(WorkerPool { jobs: Mutex::new(jobs), started: 1.into(), idle: 0.into() }).start_worker()?;
        Ok(Self { jobs: sender, memory, wakers, io })
    }
}

impl WorkerPool {
    /// Workers start each other, since a thread that a shard started would share the shard's pinned core.
    fn start_worker(self: Arc<Self>) -> io::Result<()> {
        std::thread::Builder::new().name("worker".into()).spawn(move || self.work()).map(drop)
    }

    fn work(self: Arc<Self>) {
        loop {
            self.idle.fetch_add(1, Relaxed);
            let Ok(job) = self.jobs.lock().expect("nothing panics with this lock").recv() else { return };
            if self.idle.fetch_sub(1, Relaxed) == 1 && self.started.fetch_add(1, Relaxed) < MOST_WORKERS {
                // Without another, the next job waits for this one.
                let _ = self.clone().start_worker();
            }
            job();
        }
    }
}

impl Platform for Machine {
    fn date(&self, _: Instant) -> SystemTime {
        SystemTime::now()
    }

    fn stopwatch(&self, _: Instant) -> Instant {
        Instant::now()
    }

    fn can_bypass_socket(&self) -> bool {
        self.io == Io::Xdp
    }

    fn is_memory_short(&self, others_bytes: usize) -> bool {
        self.memory.is_short(others_bytes)
    }

    fn run(&self, job: Job) {
        self.jobs.send(job).expect("the first worker lives as long as we do");
    }

    fn wake(&self, shard: u8) {
        self.wakers[usize::from(shard)].wake();
    }
}
