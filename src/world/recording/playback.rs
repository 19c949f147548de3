//! A recording, played through the game's rules again.

use std::collections::VecDeque;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::format::{Block, Header, LARGEST_FILE, MAGIC, VERSION, read_first_world, take_block};
use super::steps::StepCodec;
use crate::world::input::Input;
use crate::world::wire::bits::Reader;
use crate::world::wire::{decode, take};
use crate::world::{Fault, Game, Level, Object, Step, World};

/// Why a recording cannot be played, or played further.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum PlaybackError {
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("this is not a NodeStrike recording")]
    NotARecording,
    #[error("the recording has format {0}, and this build reads format {VERSION}; use a newer NodeStrike")]
    OtherFormat(u8),
    #[error(
        "the recording is of {game:?} version {version:?}, and this is {this_game:?} version {this_version:?}; \
         play it with the build that made it"
    )]
    #[non_exhaustive]
    OtherGame { game: String, version: String, this_game: &'static str, this_version: &'static str },
    #[error("the recording ends before its first world")]
    Empty,
    #[error("the recording does not fit this game's types; if they have changed, so must the game's VERSION")]
    Undecodable,
    #[error(
        "by step {step} the world differs from the recorded one; the rules have changed without VERSION, or depend \
         on something outside the world"
    )]
    #[non_exhaustive]
    Diverged { step: Step },
    #[error("the match ended in a fault: {0}")]
    Fault(Fault),
}

/// Plays a match that [`Settings::record_to`](crate::world::Settings::record_to) recorded. It has the server's
/// whole world, with whatever was hidden from players.
pub struct Playback<G: Game> {
    bytes: Vec<u8>,
    blocks: Vec<StepBlock>,
    is_complete: bool,
    seed: u64,
    first: World<G>,
    world: World<G>,
    /// The blocks that have been begun, and what is left of the last of them.
    blocks_begun: usize,
    inputs: VecDeque<Vec<Input<G>>>,
    /// Events that have yet to be given. At first they are those of `Game::start`.
    events: Vec<G::Event>,
    /// In steps.
    time: f64,
    /// The step whose checksum was wrong.
    diverged: Option<Step>,
}

/// Up to a second's steps.
struct StepBlock {
    count: u16,
    /// Of the world after them.
    checksum: u64,
    /// Where their inputs are in the file.
    inputs: Range<usize>,
}

impl<G: Game> Playback<G> {
    /// Reads a file, and stands at its start. One that was cut short plays up to its last whole second.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, PlaybackError> {
        let read = || {
            let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
            (&mut file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
            if bytes == MAGIC {
                // The blocks' prefixes come on top of the limit.
                file.take(2 * LARGEST_FILE as u64).read_to_end(&mut bytes)?;
            }
            Ok(bytes)
        };
        Self::from_bytes(
            read().map_err(|cause| PlaybackError::Unreadable { path: path.as_ref().into(), cause })?,
        )
    }

    /// As [`open`](Self::open), for a file that is in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, PlaybackError> {
        let mut rest = match bytes.strip_prefix(MAGIC) {
            Some([VERSION, rest @ ..]) => rest,
            Some([other, ..]) => return Err(PlaybackError::OtherFormat(*other)),
            _ if MAGIC.starts_with(&bytes) => return Err(PlaybackError::Empty),
            _ => return Err(PlaybackError::NotARecording),
        };
        let mut next_block = || take_block(&mut rest).ok_or(PlaybackError::Empty);
        let Header { game, version, seed, mut settings, has_level } =
            decode(next_block()?).ok_or(PlaybackError::Undecodable)?;
        if game != G::NAME || version != G::VERSION {
            return Err(PlaybackError::OtherGame {
                game,
                version,
                this_game: G::NAME,
                this_version: G::VERSION,
            });
        }
        settings.check::<G>().map_err(|_| PlaybackError::Undecodable)?;
        if has_level {
            settings.level = Some(Level::from_bytes(next_block()?));
        }
        let (first, events) =
            read_first_world::<G>(next_block()?, settings).ok_or(PlaybackError::Undecodable)?;

        let (mut blocks, mut is_complete) = (Vec::new(), false);
        while !is_complete && let Some(mut block) = take_block(&mut rest) {
            match take(&mut block) {
                Some(Block::Steps { count, checksum })
                    if (1..=first.settings().step_hz).contains(&count.into()) =>
                {
                    let end = bytes.len() - rest.len();
                    blocks.push(StepBlock { count, checksum, inputs: end - block.len()..end });
                }
                Some(Block::End) => is_complete = true,
                _ => return Err(PlaybackError::Undecodable),
            }
        }
        Ok(Self {
            bytes,
            blocks,
            is_complete,
            seed,
            world: first.clone(),
            first,
            blocks_begun: 0,
            inputs: VecDeque::new(),
            events,
            time: 0.0,
            diverged: None,
        })
    }

    /// How long it lasts.
    pub fn duration(&self) -> Duration {
        let steps = self.blocks.iter().map(|block| u64::from(block.count)).sum();
        Duration::from_secs(steps) / self.first.settings().step_hz
    }

    /// Whether it goes on to the room's closing. It does not after a crash, or while the match is still on.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The seed of the world's chance.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The world at the latest step that has been taken.
    pub fn world(&self) -> &World<G> {
        &self.world
    }

    /// The objects as they should be drawn at the time that it has been brought to, as
    /// [`Replica::sample`](crate::world::Replica::sample) gives them.
    pub fn sample(&self) -> Vec<Object<G>> {
        self.world.objects_at(self.time).collect()
    }

    /// Goes to a time since the match began, or to its end, and gives the events on the way. Going back plays
    /// from the start again, and gives none.
    pub fn seek(&mut self, time: Duration) -> Result<Vec<G::Event>, PlaybackError> {
        let time = self.first.settings().exact_steps_in(time);
        let is_backwards = time.ceil() < self.world.step_number() as f64;
        if is_backwards {
            self.world.copy(&self.first);
            (self.blocks_begun, self.diverged) = (0, None);
            self.inputs.clear();
        }
        while (self.world.step_number() as f64) < time && self.take_step()? {}
        self.time = time.min(self.world.step_number() as f64);
        if is_backwards {
            self.events.clear();
        }
        Ok(std::mem::take(&mut self.events))
    }

    /// Takes one step and gives its events, or `None` at the end.
    pub fn step(&mut self) -> Result<Option<Vec<G::Event>>, PlaybackError> {
        Ok(self.take_step()?.then(|| std::mem::take(&mut self.events)))
    }

    /// Says whether there was one.
    fn take_step(&mut self) -> Result<bool, PlaybackError> {
        self.check()?;
        if self.inputs.is_empty() {
            let Some(block) = self.blocks.get(self.blocks_begun) else { return Ok(false) };
            let (mut bits, mut codec) = (Reader::new(&self.bytes[block.inputs.clone()]), StepCodec::new());
            let inputs = (0..block.count).map(|_| codec.read(&mut bits)).collect::<Option<_>>();
            self.inputs = inputs.ok_or(PlaybackError::Undecodable)?;
            self.blocks_begun += 1;
        }
        self.world.advance(&self.inputs.pop_front().unwrap_or_default(), std::iter::empty());
        self.time = self.world.step_number() as f64;
        self.events.extend(self.world.events.iter().map(|(_, event)| event.clone()));
        let checksum = self.blocks[self.blocks_begun - 1].checksum;
        if self.inputs.is_empty() && checksum != self.world.checksum() {
            self.diverged = Some(self.world.step_number());
        }
        self.check().map(|()| true)
    }

    fn check(&self) -> Result<(), PlaybackError> {
        match (&self.world.fault, self.diverged) {
            _ if self.world.has_unreadable_level() => Err(PlaybackError::Undecodable),
            (Some(fault), _) => Err(PlaybackError::Fault(fault.clone())),
            (None, Some(step)) => Err(PlaybackError::Diverged { step }),
            (None, None) => Ok(()),
        }
    }
}

impl<G: Game> fmt::Debug for Playback<G> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Playback").field("world", &self.world).finish_non_exhaustive()
    }
}
