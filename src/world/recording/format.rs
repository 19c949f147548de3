//! A recording's layout, as `docs/worlds-protocol.md` sets it out.
//!
//! It is a row of blocks, each with its length and a check, so whatever a crash has left whole can be played.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::world::wire::{decode, put};
use crate::world::{Game, Settings, World};

pub const MAGIC: &[u8; 8] = b"NSREPLAY";

/// The byte after the magic. It changes with any change to this layout, or to integration.
pub const VERSION: u8 = 1;

pub const EXTENSION: &str = "replay";

/// A recording stops here, so that a world which never closes cannot fill the disk.
pub const LARGEST_FILE: usize = 256 << 20;

/// An input can take one byte in a file and fifty in memory, so without this a small file could use up a viewer's.
pub const MOST_INPUTS_IN_BLOCK: u64 = 1_000_000;

/// The first block. The level follows in a block of its own if there is one, and then the first world.
#[derive(Serialize, Deserialize)]
pub struct Header {
    pub game: String,
    pub version: String,
    pub seed: u64,
    pub settings: Settings,
    pub has_level: bool,
}

/// How each later block starts.
#[derive(Serialize, Deserialize)]
pub enum Block {
    /// Followed by the inputs of so many steps, at most a second's, which lead to a world with this checksum.
    Steps { count: u16, checksum: u64 },
    /// The room closed in good order.
    End,
}

/// The block that has the world as `Game::start` left it, and that hook's events.
pub fn write_first_world<G: Game>(world: &World<G>) -> Vec<u8> {
    let mut block = Vec::new();
    world.save(&mut block);
    put(&mut block, &Vec::from_iter(world.events.iter().map(|(_, event)| event)));
    block
}

pub fn read_first_world<G: Game>(mut block: &[u8], settings: Settings) -> Option<(World<G>, Vec<G::Event>)> {
    let world = World::load(Arc::new(settings), &mut block).filter(|world| world.step_number() == 0)?;
    Some((world, decode(block)?))
}

/// What goes before a block's contents.
pub fn prefix(contents: &[u8]) -> Vec<u8> {
    [&(contents.len() as u32).to_le_bytes(), &Sha256::digest(contents)[..4]].concat()
}

/// Takes a block from the front, unless it is cut short or damaged.
pub fn take_block<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (stated, rest) = bytes.split_first_chunk::<8>()?;
    let (contents, rest) = rest.split_at_checked(u32::from_le_bytes(*stated.first_chunk()?) as usize)?;
    (prefix(contents) == stated).then(|| {
        *bytes = rest;
        contents
    })
}
