//! Sockets, and the four ways to drive them. Nearly all the `unsafe` is here.
#![allow(unsafe_code)]

mod nap_timer;
mod portable;
mod socket;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod system;
mod waker;

#[cfg(test)]
mod tests;

use std::io;
use std::ops::Range;
use std::time::Duration;

pub use nap_timer::NapTimer;
pub use portable::Portable;
#[cfg(unix)]
pub use socket::poll;
pub use socket::{BUFFER_BYTES, Socket};
pub use system::*;
pub use waker::Waker;

use crate::datagram::{DropReason, Outbox, Path};

/// The most datagrams that one `receive` hands over, so that an empty outbox can answer them all.
pub const RECEIVE_BATCH: usize = Outbox::CAPACITY;

/// The seam between the shard loop and the kernel. An `Err` means that the socket is unusable.
pub trait Backend {
    /// Hands over up to [`RECEIVE_BATCH`] datagrams without blocking. Says whether more may be waiting.
    fn receive(&mut self, deliver: impl FnMut(Incoming<'_>)) -> io::Result<bool>;

    /// Sends the batch without blocking, and reports each datagram's length or why it was dropped.
    fn send(&mut self, out: &Outbox, report: impl FnMut(Result<usize, DropReason>)) -> io::Result<()>;

    /// Blocks until a datagram is waiting, `signal` is raised or `timeout` has passed. It may return early.
    /// A back end must never be given two different signals.
    fn wait(&mut self, timeout: Duration, signal: Option<&Signal>) -> io::Result<()>;

    /// From now on everything takes the socket, whose queue the caller can wait on, and which outlives the process.
    fn stop_bypassing(&mut self) {}
}

/// Which of a group's sockets get datagrams, by their places in it.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Steering {
    /// Those that share whatever names no socket, or one that is not among `named`.
    pub live: Range<usize>,
    pub named: Range<usize>,
}

impl Steering {
    /// For a process that is the only one on its port.
    pub fn alone(own: Range<usize>) -> Self {
        Self { live: own.clone(), named: own }
    }
}

/// A datagram, still in the back end's buffer.
pub struct Incoming<'a> {
    pub path: Path,
    /// False for a broadcast or a multicast, of which every socket in a group gets a copy.
    pub is_unicast: bool,
    /// As much of the payload as the buffer held.
    pub bytes: &'a [u8],
    /// The payload's length as it was sent.
    pub len: usize,
    /// The payload that follows it, if the back end has that already. Otherwise it is empty.
    pub next: &'a [u8],
}

impl Incoming<'_> {
    pub fn is_truncated(&self) -> bool {
        self.bytes.len() < self.len
    }
}
