//! Authoritative worlds: write a game's rules once, and get a server that owns the truth and clients that
//! respond at once.
//!
//! The rules are a [`Game`], which [`add_game`] offers on a server. A client keeps a [`Replica`], and a test
//! runs a [`Simulation`]. A [`Playback`] plays a recorded match.
//! `docs/tutorial.md` builds a game, and `docs/worlds.md` is the manual.

mod action_limit;
mod actions;
mod components;
mod fault;
mod game;
mod input;
mod integrable;
mod level;
mod nearby;
mod object;
mod opening;
mod parts;
mod random;
mod recording;
mod replica;
mod revision;
mod server;
mod settings;
mod simulation;
mod state;
mod timeline;
mod wire;

#[cfg(test)]
mod tests;

#[doc(no_inline)]
pub use glam::{self, DQuat, DVec3};
#[doc(no_inline)]
pub use libm;

pub use self::actions::{Action, Actions, Refusal};
pub use self::components::Components;
pub use self::fault::Fault;
pub use self::game::{Data, Game, Hide};
pub use self::integrable::{Body, Frame, Integrable, Orientation, Scalar, Vector};
pub use self::level::{Level, LevelError};
pub use self::nearby::Nearby;
pub use self::object::{Object, ObjectId};
pub use self::opening::Opening;
pub use self::random::Random;
pub use self::recording::{Playback, PlaybackError};
pub use self::replica::{Notice, Replica, ReplicaStats};
#[cfg(feature = "server")]
pub(crate) use self::server::add_capped_game;
pub use self::server::{Host, add_game};
pub use self::settings::{Mode, Precision, Settings, SettingsError};
pub use self::simulation::Simulation;
pub use self::state::World;
pub use crate::link::MemberId;
pub use crate::{actions, components};

/// How many steps a world has taken. What is stamped *n* takes effect on the way from *n* − 1 to *n*.
pub type Step = u64;

/// Has the manual's code compiled and run with the other examples.
#[cfg(doctest)]
#[doc = include_str!("../../docs/worlds.md")]
struct Manual;

/// The same for the page on replays.
#[cfg(doctest)]
#[doc = include_str!("../../docs/replays.md")]
struct Replays;

#[cfg(fuzzing)]
pub(crate) mod fuzzing {
    pub use super::wire::{decode_message, encode_message, take};
}

/// What the macros expand to. It is no part of the public API.
#[doc(hidden)]
pub mod expansion {
    pub use super::parts::{Part, PartMut, Replicated};
    pub use super::wire::{put, take};
}
