//! The ways to give each bot an address of its own: two on UDP, and WebSocket.

mod per_client;
#[cfg(target_os = "linux")]
mod shared;
#[cfg(feature = "web")]
mod web;

use std::io;
use std::time::Duration;

pub use per_client::PerClient;
#[cfg(target_os = "linux")]
pub use shared::Shared;
#[cfg(feature = "web")]
pub use web::WebSockets;

use super::web::SocketNews;
use super::{Sample, Wire};

/// More than the longest TICK, so that an overlong datagram is seen to be wrong.
const RECEIVE_LEN: usize = 2560;

/// The sockets of one thread's bots, which are numbered from 0.
pub trait Sockets: Sized {
    /// Sends everything on the wire, and counts it in `sample`.
    fn send(&mut self, wire: &Wire, sample: &mut Sample) -> io::Result<()>;

    /// Waits up to `timeout` for datagrams, and delivers a bounded batch with each one's bot.
    fn receive(&mut self, timeout: Duration, deliver: impl FnMut(usize, &[u8])) -> io::Result<()>;

    /// The datagrams that found a receive buffer full since the last call.
    fn take_drops(&mut self) -> u64;

    /// The next bot whose socket has opened or failed. UDP's do neither.
    fn next_news(&mut self) -> Option<(usize, SocketNews)> {
        None
    }

    /// For when the bots have said their farewells.
    fn close(self) -> io::Result<()> {
        Ok(())
    }
}
