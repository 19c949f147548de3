//! A room's level, as it reaches a client.

use crate::world::Level;
use crate::world::level::Digest;
use crate::world::wire::{LARGEST_LEVEL, Up};

#[derive(Default)]
pub struct Download {
    /// The last whole one, which need not be sent again.
    pub known: Option<Level>,
    /// The length and the digest of the one that this connection's server has named.
    offer: Option<(usize, Digest)>,
    bytes: Vec<u8>,
}

impl Download {
    /// Gives the answer to the server. A client that keeps no world says that it has the level.
    pub fn begin(&mut self, length: u32, digest: Digest, is_wanted: bool) -> Option<Up> {
        if self.offer.is_some() || length as usize > LARGEST_LEVEL {
            return None;
        }
        self.offer = Some((length as usize, digest));
        if self.level().is_some() || !is_wanted {
            return Some(Up::HasLevel { bytes: length });
        }
        self.receive(&[])
    }

    /// Takes the next piece, and gives the answer to the server.
    pub fn receive(&mut self, piece: &[u8]) -> Option<Up> {
        let (length, digest) = self.offer?;
        let received = Some(self.bytes.len() + piece.len()).filter(|&received| received <= length)?;
        self.bytes.extend(piece);
        if received == length {
            let level = Level::from_bytes(&std::mem::take(&mut self.bytes));
            self.known = Some(Some(level).filter(|level| level.digest() == digest)?);
        }
        Some(Up::HasLevel { bytes: received as u32 })
    }

    pub fn is_offered(&self) -> bool {
        self.offer.is_some()
    }

    /// The room's level, once it is whole.
    pub fn level(&self) -> Option<&Level> {
        let (_, digest) = self.offer?;
        self.known.as_ref().filter(|level| level.digest() == digest)
    }

    /// The share that has come, while some has not.
    pub fn progress(&self) -> Option<f64> {
        let (length, _) = self.offer.filter(|_| self.level().is_none())?;
        Some(self.bytes.len() as f64 / length.max(1) as f64)
    }

    /// For a new connection, whose server will name its level again.
    pub fn start_afresh(&mut self) {
        *self = Self { known: self.known.take(), ..Self::default() };
    }
}
