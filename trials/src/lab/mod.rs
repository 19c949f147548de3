//! What every trial is made of: a closed network, the server in it, and honest clients.

pub mod clients;
pub mod cores;
mod game;
mod honest_bots;
mod internet;
mod log;
mod metrics;
mod namespace;
mod network;
mod period;
mod server;
mod talker;
pub mod web;
pub mod xdp;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

pub use self::game::{BotGroup, Game};
pub use self::honest_bots::{HonestBots, ServiceLevel};
pub use self::internet::Internet;
pub use self::metrics::Metrics;
pub use self::namespace::Namespace;
pub use self::network::{Network, PORT, Router, SERVER};
pub use self::period::Period;
pub use self::server::{Program, Server};
pub use self::talker::{Stamp, Talker};

/// How long anything that must happen may take, even on a crowded machine.
pub const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    Full,
    /// For a busy machine: it judges what happens, and not how fast.
    Small,
}

impl Size {
    pub fn pick<T>(self, full: T, small: T) -> T {
        if self == Self::Full { full } else { small }
    }

    pub fn service_level(self) -> ServiceLevel {
        self.pick(ServiceLevel::PROMPT, ServiceLevel::EVENTUAL)
    }
}

/// Whether `condition` came true within [`PATIENCE`].
pub fn eventually(mut condition: impl FnMut() -> Result<bool>) -> Result<bool> {
    let deadline = Instant::now() + PATIENCE;
    while !condition()? {
        if Instant::now() > deadline {
            return Ok(false);
        }
        thread::sleep(Duration::from_millis(100));
    }
    Ok(true)
}

/// Waits for a thread, and passes its panic on.
pub fn join<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
