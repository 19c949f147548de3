//! A level on its way to one client.
//!
//! A level can be larger than Link will queue, and a whole room may join at once. So the client says how much it
//! has, and the server stays only a little ahead of that.

use super::tick_sender::tell;
use crate::link::Context;
use crate::world::wire::{Down, encode};
use crate::world::{Level, MemberId};

const PIECE: usize = 16 << 10;

/// The most bytes under way to one client, and to all of a room's. Each client may have one piece in any case.
const AHEAD_FOR_CLIENT: usize = 256 << 10;
const AHEAD_FOR_ROOM: usize = 2 << 20;

pub struct Upload {
    level: Level,
    is_offered: bool,
    sent: usize,
    is_complete: bool,
}

impl Upload {
    pub fn new(level: &Level) -> Self {
        Self { level: level.clone(), is_offered: false, sent: 0, is_complete: false }
    }

    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Names the level to the client, the first time that it is called.
    pub fn offer(&mut self, room: &mut Context, member: MemberId) {
        if !std::mem::replace(&mut self.is_offered, true) {
            let (length, digest) = (self.level.bytes().len(), self.level.digest());
            tell(room, &[member], &encode(&Down::Level { length: length as u32, digest }));
        }
    }

    /// The client has the first `received` bytes, and is one of `loading` that are still being sent the level.
    pub fn resume(
        &mut self,
        room: &mut Context,
        member: MemberId,
        received: usize,
        loading: usize,
    ) -> Option<()> {
        let bytes = self.level.bytes();
        if !self.is_offered || received > bytes.len() {
            return None;
        }
        self.is_complete |= received == bytes.len();
        self.sent = self.sent.max(received);
        let ahead = (AHEAD_FOR_ROOM / loading.max(1)).min(AHEAD_FOR_CLIENT);
        while self.sent < bytes.len().min(received + ahead) {
            let piece = &bytes[self.sent..bytes.len().min(self.sent + PIECE)];
            tell(room, &[member], &[&encode(&Down::LevelPiece), piece].concat());
            self.sent += piece.len();
        }
        Some(())
    }
}
