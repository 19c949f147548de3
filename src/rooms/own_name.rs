//! A room's hold on its name, and what others have been told of the room.

use std::sync::Arc;
use std::time::Instant;

use super::directory::{NameClaim, OwnRoom};
use super::lobby::PublicRoom;
use super::services::Services;
use super::state::RoomState;
use crate::primitives::rate_limit::{Rate, TokenBucket};
use crate::transport::name::RoomKey;
use crate::transport::server::NameHold;

/// Each takes the lobby's lock, and in a fleet the directory's time, for which no room is charged.
const CHANGES: Rate = Rate::per_second(10, 16);

/// Keeps the name from another process on the port, and from the fleet's other servers.
pub struct OwnName {
    _hold: NameHold,
    claim: Option<NameClaim>,
    shown: Option<Arc<PublicRoom>>,
    changes: TokenBucket,
    is_stale: bool,
}

impl OwnName {
    pub fn new(now: Instant, hold: NameHold, claim: Option<NameClaim>) -> Self {
        Self { _hold: hold, claim, shown: None, changes: TokenBucket::new(now), is_stale: false }
    }

    pub fn note_change(&mut self) {
        self.is_stale = true;
    }

    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    /// Tells the lobby and the directory how the room stands. If it is too soon for that, gives the time to try again.
    pub fn publish(&mut self, services: &Services, room: &RoomState) -> Option<Instant> {
        let now = services.now();
        if !self.changes.allows(now, CHANGES.slack()) {
            return Some(self.changes.allows_at(now, CHANGES.slack()));
        }
        self.is_stale = false;
        let public = room.as_public();
        let is_news = public.as_ref() != self.shown.as_deref();
        if is_news {
            self.changes.spend(now, CHANGES.gap);
            self.shown = public.map(Arc::new);
            services.shared().lobby().set(room.key(), self.shown.clone());
        }
        if let Some(claim) = self.claim.as_mut().filter(|claim| is_news || !claim.is_published()) {
            claim.publish(OwnRoom { shard: services.shard(), id: room.id(), public: self.shown.clone() });
        }
        None
    }

    /// Takes the room off the list, and gives its name back to the fleet.
    pub fn withdraw(&mut self, services: &Services, key: &RoomKey) {
        if self.shown.take().is_some() {
            services.shared().lobby().set(key, None);
        }
        self.claim = None;
    }
}
