//! How much memory a connection's messages take.

use super::Connection;
use crate::transport::payload::Payload;

/// About what an entry takes in a queue or a tree that is half full.
const ENTRY_BYTES: usize = 96;

/// What a connection is to blame for, when memory is short.
pub struct MemoryUse {
    /// Its messages both ways, those only promised included. One that it shares with others counts in part.
    pub bytes: usize,
    /// Those of them that came after a message that has not.
    pub behind_gaps: usize,
    /// The longest that a channel has now waited on one message, either way.
    pub stalled_seconds: u32,
}

impl Connection {
    /// What its queues' entries take, apart from the messages' buffers.
    pub fn bookkeeping_bytes(&self) -> usize {
        let incoming = self.inbox.len() + self.inbox.grant.remembered();
        ENTRY_BYTES * (incoming + self.reliable_out.len() + self.unreliable_out.len())
    }

    pub fn holds_messages(&self) -> bool {
        self.bookkeeping_bytes() + self.unreliable_in.most_bytes_held() > 0
    }

    pub fn memory_use(&self) -> MemoryUse {
        let incoming = self.inbox.bytes() + self.unreliable_in.most_bytes_held();
        let outgoing = own_part(self.reliable_out.queued(), self.reliable_out.samples())
            + own_part(self.unreliable_out.queued(), self.unreliable_out.samples());
        let (messages_behind, bytes_behind) = self.reliable_in.behind_gaps();
        MemoryUse {
            bytes: incoming + outgoing + self.bookkeeping_bytes(),
            behind_gaps: bytes_behind + ENTRY_BYTES * messages_behind,
            stalled_seconds: self.reliable_in.stalled_seconds().max(self.reliable_out.stalled_seconds()),
        }
    }
}

/// A broadcast is stored once, so a queue's bytes are scaled by how widely some of its messages are shared.
fn own_part<'a>(queued: usize, samples: impl Iterator<Item = &'a Payload>) -> usize {
    let (own, all) =
        samples.fold((1, 1), |(own, all), payload| (own + payload.share_of_len(), all + payload.len()));
    (queued as f64 * own as f64 / all as f64) as usize
}
