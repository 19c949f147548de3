//! The cap on a game's rooms. A world is dear, and one stranger is enough to open it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::link::{Context, MemberId, Message, Reason, Room};

/// How many more rooms may open, on all shards together.
pub struct Places(Arc<AtomicU32>);

/// Goes back when its room is dropped, however that ends.
pub struct Place(Arc<AtomicU32>);

impl Places {
    pub fn new(most: Option<u32>) -> Self {
        Self(Arc::new(most.unwrap_or(u32::MAX).into()))
    }

    pub fn take(&self) -> Option<Place> {
        self.0.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(1)).ok().map(|_| Place(self.0.clone()))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// Stands in for a room that got no place, so that a refusal builds no world.
pub struct NoPlace;

impl Room for NoPlace {
    fn join(&mut self, _: &mut Context, _: MemberId, _: &[u8]) -> Result<(), Reason> {
        Err(Reason::Full)
    }

    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}
}
