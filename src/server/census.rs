//! How many are playing, whatever their protocol. Draining and the supervisors know no other count.

use std::sync::Arc;

use super::Settings;
use super::fleet::Membership;
use super::lineage::Lineage;
use crate::classic::engine::SharedEngine;
use crate::link::endpoint;
use crate::tally::ShardTally;

#[derive(Clone)]
pub struct Census {
    /// Each shard's counters, to which both protocols add.
    pub shards: Vec<Arc<ShardTally>>,
    /// `None` while that protocol is off.
    pub classic: Option<Arc<SharedEngine>>,
    pub link: Arc<endpoint::Shared>,
    pub fleet: Membership,
    pub lineage: Arc<Lineage>,
    /// The most that there can be.
    pub capacity: Headcount,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Headcount {
    pub clients: u64,
    pub rooms: u64,
}

impl Census {
    pub fn new(
        settings: &Settings,
        shards: Vec<Arc<ShardTally>>,
        classic: Option<Arc<SharedEngine>>,
        link: Arc<endpoint::Shared>,
        fleet: Membership,
    ) -> Self {
        let clients = u64::from(settings.max_clients);
        // Any Link client may open a room of its own.
        let rooms = if settings.link.games.is_empty() {
            clients.div_ceil(settings.room_size.into())
        } else {
            clients
        };
        Self { shards, classic, link, fleet, lineage: Arc::default(), capacity: Headcount { clients, rooms } }
    }

    /// With those of an old process that is finishing its matches.
    pub fn take(&self) -> Headcount {
        let (own, old) = (self.in_this_process(), self.lineage.records().old_headcount);
        Headcount { clients: own.clients + old.clients, rooms: own.rooms + old.rooms }
    }

    pub fn in_this_process(&self) -> Headcount {
        Headcount {
            clients: self.shards.iter().map(|shard| shard.clients.get()).sum(),
            rooms: self.classic.as_ref().map_or(0, |classic| classic.open_rooms().into())
                + self.link.open_rooms(),
        }
    }
}
