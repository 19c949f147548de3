//! The classic protocol, as `docs/classic-protocol.md` specifies it. Does no I/O.

#[cfg(feature = "server")]
pub(crate) mod engine;
mod wire;

pub use wire::{DecodeError, Downstream, Player, PlayerId, Point, Upstream};
