//! A room's constant data, which is kept outside the world's state so that no rollback copies it.

use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock, Weak};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest as _, Sha256};
use tracing::error;

use super::wire::{LARGEST_LEVEL, decode, encode_checked};

/// The SHA-256 of a level's bytes, by which a client knows that it has it already.
pub(super) type Digest = [u8; 32];

/// Data that never changes while a room is open, such as its walls. Put it in [`Settings::level`](super::Settings::level),
/// and read it with [`World::level`](super::World::level). Clones share it, so make it once for all rooms.
#[derive(Clone)]
pub struct Level(Arc<Contents>);

struct Contents {
    bytes: Arc<[u8]>,
    digest: Digest,
    /// A client learns the type only when the game first asks.
    decoded: OnceLock<Decoded>,
}

struct Decoded {
    type_id: TypeId,
    type_name: &'static str,
    /// `None` if the bytes were not of that type.
    value: Option<Box<dyn Any + Send + Sync>>,
}

impl Decoded {
    fn new<T: DeserializeOwned + Send + Sync + 'static>(bytes: &[u8]) -> Self {
        let (type_name, value) = (type_name::<T>(), decode::<T>(bytes).map(|value| Box::new(value) as _));
        if value.is_none() {
            error!("the level is not a `{type_name}`; if its type has changed, so must the game's VERSION");
        }
        Self { type_id: TypeId::of::<T>(), type_name, value }
    }
}

/// Why a value cannot be a [`Level`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum LevelError {
    #[error("the level takes {0} bytes, and the most is 16 MiB; leave out what only the renderer needs")]
    TooLarge(usize),
    #[error("clients could not decode the level: {0}")]
    Undecodable(&'static str),
}

impl Level {
    /// Encodes a value, of up to 16 MiB. The server reads back what it has encoded, so it has just what clients have.
    pub fn new<T>(value: &T) -> Result<Self, LevelError>
    where
        T: Serialize + DeserializeOwned + Send + Sync + 'static,
    {
        let bytes = encode_checked(value).map_err(LevelError::Undecodable)?;
        if bytes.len() > LARGEST_LEVEL {
            return Err(LevelError::TooLarge(bytes.len()));
        }
        let level = Self::from_bytes(&bytes);
        // This settles its type, and spares some room's first step the decoding.
        level.get::<T>();
        Ok(level)
    }

    /// The value, or `None` if it came from a server or a recording whose level has another type.
    ///
    /// # Panics
    ///
    /// If this program has made it from another type, or asked for it as one.
    #[track_caller]
    pub fn get<T: DeserializeOwned + Send + Sync + 'static>(&self) -> Option<&T> {
        let decoded = self.0.decoded.get_or_init(|| Decoded::new::<T>(&self.0.bytes));
        assert!(
            decoded.type_id == TypeId::of::<T>(),
            "a level is used both as `{}` and as `{}`; ask only for the type that it was made from",
            decoded.type_name,
            type_name::<T>()
        );
        decoded.value.as_ref()?.downcast_ref()
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Self {
        let digest = Sha256::digest(bytes).into();
        Self(Arc::new(Contents { bytes: bytes.into(), digest, decoded: OnceLock::new() }))
    }

    pub(super) fn bytes(&self) -> &Arc<[u8]> {
        &self.0.bytes
    }

    pub(super) fn digest(&self) -> Digest {
        self.0.digest
    }

    /// Whether the game has asked for a type that the bytes do not hold.
    pub(super) fn is_unreadable(&self) -> bool {
        self.0.decoded.get().is_some_and(|decoded| decoded.value.is_none())
    }

    /// Tells this copy of the level from others, and whether it is still in memory.
    pub(super) fn watch(&self) -> Weak<dyn Any + Send + Sync> {
        Arc::downgrade(&self.0) as _
    }
}

impl PartialEq for Level {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}

impl fmt::Debug for Level {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Level").field("bytes", &self.0.bytes.len()).finish_non_exhaustive()
    }
}

// It is constant, so a panic cannot leave it half changed.
impl UnwindSafe for Level {}
impl RefUnwindSafe for Level {}
