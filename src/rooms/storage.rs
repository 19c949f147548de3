//! Fair shares of the memory in which rooms keep what their members upload, as the relay keeps its host's state.
//!
//! It is counted in blocks, across all shards. A room only ever takes more, until it closes, so the lock is taken a few
//! times in a room's life and not for each upload.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::transport::shares::{Holdings, Owner};

const BLOCK_BYTES: usize = 4 << 10;

#[derive(Default)]
struct Blocks {
    by_owner: Holdings,
    taken: usize,
}

#[derive(Clone, Default)]
pub struct Storage(Arc<Mutex<Blocks>>);

impl Storage {
    /// A room's part, of nothing as yet.
    pub fn open(&self, owner: Owner) -> StorageQuota {
        StorageQuota { storage: self.clone(), owner, blocks: 0 }
    }

    #[cfg(any(test, fuzzing))]
    pub fn is_empty(&self) -> bool {
        self.blocks().taken == 0
    }

    fn blocks(&self) -> MutexGuard<'_, Blocks> {
        self.0.lock().expect("nothing panics with this lock")
    }
}

/// What one room may keep. Dropping it gives that back.
pub struct StorageQuota {
    storage: Storage,
    owner: Owner,
    blocks: usize,
}

impl StorageQuota {
    /// Says whether the room may keep this much, and takes more if its owner's share allows all of it. All rooms'
    /// parts together stay within `capacity` bytes.
    pub fn grow_to(&mut self, bytes: usize, capacity: usize) -> bool {
        let more = bytes.div_ceil(BLOCK_BYTES).saturating_sub(self.blocks);
        if more == 0 {
            return true;
        }
        let mut all = self.storage.blocks();
        for taken in 0..more {
            if !all.by_owner.may_take(self.owner, (capacity / BLOCK_BYTES).saturating_sub(all.taken + taken))
            {
                (0..taken).for_each(|_| all.by_owner.give_back(self.owner));
                return false;
            }
            all.by_owner.take(self.owner);
        }
        all.taken += more;
        self.blocks += more;
        true
    }
}

impl Drop for StorageQuota {
    fn drop(&mut self) {
        if self.blocks > 0 {
            let mut all = self.storage.blocks();
            (0..self.blocks).for_each(|_| all.by_owner.give_back(self.owner));
            all.taken -= self.blocks;
        }
    }
}
