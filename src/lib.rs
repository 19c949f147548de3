//! A thread-per-core io_uring UDP game server for Linux.

pub mod classic;
#[cfg(feature = "server")]
mod datagram;
#[cfg(feature = "server")]
pub mod load;
#[cfg(feature = "server")]
mod net;
#[cfg(feature = "server")]
pub mod parse;
