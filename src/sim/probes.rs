//! What our own tests see and do beyond a user's: the wire, forged datagrams, and the server's counts.

use std::net::SocketAddr;

use super::network::Tapped;
use super::server::Server;
use super::{ClientId, SHARDS, Sim};
use crate::datagram::DropReason;
use crate::link::endpoint::Shared;
use crate::rooms::Limits;
use crate::tally::Count;
use crate::transport::tally::LinkTally;

impl Sim {
    pub(crate) fn with_limits(mut self, limits: Limits) -> Self {
        self.server =
            Server::new(self.start, self.now, self.settings.clone(), limits, SHARDS, &mut self.random);
        self
    }

    /// What has been sent since the last call. The first call starts the recording.
    pub(crate) fn tap(&mut self) -> Vec<Tapped> {
        self.network.tap.replace(Vec::new()).unwrap_or_default()
    }

    /// Hands the server a datagram at once, from any address.
    pub(crate) fn inject(&mut self, from: SocketAddr, datagram: &[u8]) {
        self.server
            .receive(self.now, from, datagram, |to, reply| self.network.send_down(self.now, to, reply));
    }

    pub(crate) fn address(&self, id: ClientId) -> SocketAddr {
        self.network.clients[id.0].address
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.server.shared
    }

    pub(crate) fn count(&self, field: impl Fn(&LinkTally) -> &Count) -> u64 {
        self.server.shared.tallies().iter().map(|tally| field(tally).get()).sum()
    }

    /// For when every client has gone, and the server has had time to forget them.
    pub(crate) fn assert_empty(&self) {
        self.server.assert_empty();
    }

    pub(crate) fn dropped(&self, reason: DropReason) -> u64 {
        self.count(|tally| tally.shard.dropped(reason))
    }
}
