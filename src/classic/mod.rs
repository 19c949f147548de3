//! The classic protocol, as `docs/classic-protocol.md` specifies it. Does no I/O.

mod wire;

pub use wire::{DecodeError, Downstream, Player, PlayerId, Point, Upstream};
