//! A thread-per-core io_uring UDP game server for Linux.
//!
//! Write a game's server logic as a [`link::Room`] and run it with `cli::run`, or use one of the built-in
//! [`games`]. Connect with a [`client::Client`], and test both ends on a bad network in [`sim`]. `server`
//! embeds a server, and `load` runs bots against one.
//!
//! On Windows and macOS a server runs one shard on a plain socket, which is enough to develop against.
//! Without the default `server` feature, `cli`, `load` and `server` are left out.
//!
//! What these pages show works in every later release. What they hide may change at any time.

#![cfg_attr(fuzzing, allow(missing_docs))]

// So that the tutorial's game reads the same here as in a crate of its own.
extern crate self as nodestrike;

#[cfg(feature = "server")]
pub mod cli;
pub mod client;
pub mod games;
pub mod link;
#[cfg(feature = "server")]
pub mod load;
#[cfg(feature = "server")]
pub mod server;
pub mod sim;
pub mod world;

/// The version of the `metrics` crate whose macros reach `/metrics`, under [`cli::run`].
#[cfg(feature = "server")]
pub use metrics;

#[doc(hidden)]
pub mod internal;

mod classic;
#[cfg_attr(not(feature = "server"), allow(dead_code))]
mod datagram;
mod embedded;
#[cfg(feature = "server")]
mod expose;
#[cfg(feature = "fleet")]
mod fleet;
mod impairment;
#[cfg(feature = "server")]
mod net;
#[cfg(feature = "server")]
mod os;
#[cfg_attr(not(feature = "server"), allow(dead_code))]
mod parse;
mod primitives;
mod rooms;
#[cfg_attr(not(feature = "server"), allow(dead_code))]
mod tally;
mod transport;
#[cfg(feature = "web")]
mod web;

/// For the targets in `fuzz/`. No other build has it.
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::classic::engine::{Config, Engine};
    pub use crate::datagram::{DropReason, Outbox, Path, Protocol};
    pub use crate::link::fuzzing::*;
    pub use crate::tally::{Count, ShardTally};
    pub use crate::world::fuzzing::*;
}

/// Has the guide's code compiled with the other examples.
#[cfg(all(doctest, feature = "server"))]
#[doc = include_str!("../docs/rooms.md")]
struct Guide;

/// The same for the page on a server of one's own.
#[cfg(all(doctest, feature = "server"))]
#[doc = include_str!("../docs/own-server.md")]
struct OwnServer;

/// The same for the page on reconnecting.
#[cfg(doctest)]
#[doc = include_str!("../docs/reconnecting.md")]
struct Reconnecting;

/// The same for the page on lobbies.
#[cfg(doctest)]
#[doc = include_str!("../docs/lobbies.md")]
struct Lobbies;

/// The same for the page on tokens.
#[cfg(doctest)]
#[doc = include_str!("../docs/tokens.md")]
struct Tokens;
