//! Matches in files. The rules are deterministic, so a first world and the final inputs are all that it takes.

mod file;
pub(super) mod format;
mod playback;
mod recorder;
mod steps;

pub use self::playback::{Playback, PlaybackError};
pub(super) use self::recorder::Recorder;
