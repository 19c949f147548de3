//! Sockets that sit on a server's web port and play nothing.

mod idle_sockets;
mod members;

use std::fmt;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;

use self::idle_sockets::IdleSockets;
use self::members::StuckMembers;
use super::rig::Port;
use crate::testbed::{Server, Spread};
use crate::words;

/// They share a core with the bots, so they wake seldom.
const PASS_INTERVAL: Duration = Duration::from_millis(50);
const LOWEST_PRIORITY: i32 = 19;

/// How many there are of each kind.
#[derive(Clone, Copy)]
pub struct Kinds {
    idle: u32,
    slow_handshakes: u32,
    half_sent_frames: u32,
    never_reading: u32,
}

impl Kinds {
    pub fn in_proportion_to(idle: u32) -> Self {
        let members = idle.div_ceil(100);
        Self { idle, slow_handshakes: idle.div_ceil(20), half_sent_frames: members, never_reading: members }
    }

    /// Those that are members, and their room's host.
    pub fn seats(self) -> u32 {
        self.half_sent_frames + self.never_reading + 1
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kinds = [
            (self.idle, "idle sockets"),
            (self.slow_handshakes, "slow handshakes"),
            (self.half_sent_frames, "half-sent frames"),
            (self.never_reading, "clients that never read"),
        ];
        f.write_str(&words::list(kinds.map(|(count, kind)| format!("{} {kind}", words::count(count)))))
    }
}

pub struct Strangers {
    _members: StuckMembers,
    /// Dropping it stops the thread.
    stay: Sender<()>,
    thread: JoinHandle<Result<Vec<f64>>>,
}

impl Strangers {
    /// Returns once each has tried to connect. The members go first, while the port is still quiet.
    pub fn gather(server: &Server, port: &Port, kinds: Kinds) -> Result<Self> {
        let members = StuckMembers::join(server, port, kinds)?;
        let mut idle_sockets = IdleSockets::new(port, kinds)?;
        while !idle_sockets.have_all_come() {
            idle_sockets.pass(Instant::now())?;
            thread::sleep(PASS_INTERVAL);
        }
        let (stay, told_to_go) = mpsc::channel();
        let thread = thread::spawn(move || {
            // On Linux this lowers only the thread's priority, so that the players' bots do not wait for it.
            rustix::process::nice(LOWEST_PRIORITY)?;
            let mut connected = Vec::new();
            while told_to_go.recv_timeout(PASS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                idle_sockets.pass(Instant::now())?;
                connected.push(idle_sockets.connected() as f64);
            }
            Ok(connected)
        });
        Ok(Self { _members: members, stay, thread })
    }

    /// Gives how many idle sockets and slow handshakes were connected, at the median over time.
    pub fn disperse(self) -> Result<f64> {
        drop(self.stay);
        Ok(Spread::of(self.thread.join().expect("the strangers do not panic")?).median)
    }
}
