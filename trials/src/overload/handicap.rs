//! Holds the server to a share of one core, so that bots on the other cores can overload it.
//!
//! It is pinned beside a thread that never sleeps, at a lower priority. Unlike a cgroup, that leaves nothing
//! to remove.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;

use anyhow::Result;

use super::bots::ROOM_SIZE;
use crate::lab::{Program, Server, cores};

const NICENESS: u32 = 8;

/// The scheduler's weights for that niceness and for none.
pub const SHARE: f64 = 172.0 / (172.0 + 1024.0);

pub struct Handicap {
    core: usize,
    is_over: Arc<AtomicBool>,
}

impl Handicap {
    /// Takes the last core, and keeps this thread, and those that it starts from now on, to the others.
    pub fn start() -> Result<Self> {
        let core = cores::leave_last()?;
        let handicap = Self { core, is_over: Arc::default() };
        let is_over = handicap.is_over.clone();
        let (pinned, has_pinned) = mpsc::channel();
        thread::spawn(move || {
            let _ = pinned.send(cores::keep_to(core));
            while !is_over.load(Relaxed) {
                std::hint::spin_loop();
            }
        });
        has_pinned.recv()??;
        Ok(handicap)
    }

    pub fn start_server(&self, program: &Program) -> Result<Server> {
        let wrapper = format!("taskset -c {} nice -n {NICENESS}", self.core);
        Server::start_under(&wrapper, program, &format!("--shards=1 --room-size={ROOM_SIZE}"))
    }
}

impl Drop for Handicap {
    fn drop(&mut self) {
        self.is_over.store(true, Relaxed);
    }
}
