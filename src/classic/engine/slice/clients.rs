//! A shard's clients: found by address for each datagram, and walked by phase for each tick.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use crate::classic::Player;
use crate::classic::engine::roster::{Seat, Standing};
use crate::classic::engine::schedule::{PerPhase, Phase, Slot};
use crate::datagram::{DropReason, Path};

/// A STATE stamped further back than this comes from a clock that was reset, and is applied.
const REORDER_WINDOW_MS: u32 = 1000;

pub struct Client {
    pub path: Path,
    pub seat: Seat,
    pub standing: Standing,
    /// Its entry in the TICK.
    pub player: [u8; Player::LEN],
    pub last_stamp_ms: Option<u32>,
    /// On the slice's own clock, which stops while the server is paused.
    pub last_heard: Duration,
    /// A removal can move a client while its phase is half sent. This keeps it from being sent twice.
    pub last_sent: Option<Slot>,
}

impl Client {
    pub fn new(path: Path, seat: Seat, now: Duration) -> Self {
        let player = Player { id: seat.id, ..Player::default() }.encode();
        Self {
            path,
            seat,
            standing: Standing::Unconfirmed,
            player,
            last_stamp_ms: None,
            last_heard: now,
            last_sent: None,
        }
    }

    pub fn apply_state(&mut self, player: Player, stamp_ms: u32) -> Result<(), DropReason> {
        if self
            .last_stamp_ms
            .is_some_and(|last| (1..=REORDER_WINDOW_MS).contains(&last.wrapping_sub(stamp_ms)))
        {
            return Err(DropReason::Reordered);
        }
        (self.player, self.last_stamp_ms) = (player.encode(), Some(stamp_ms));
        Ok(())
    }
}

#[derive(Default)]
pub struct Clients {
    by_phase: PerPhase<Vec<Client>>,
    /// Senders choose these keys, so the hash must be the standard, keyed one.
    by_address: HashMap<SocketAddr, (Phase, u32)>,
}

impl Clients {
    pub fn get_mut(&mut self, address: SocketAddr) -> Option<&mut Client> {
        let &(phase, index) = self.by_address.get(&address)?;
        Some(&mut self.by_phase[phase][index as usize])
    }

    pub fn in_phase(&mut self, phase: Phase) -> &mut [Client] {
        &mut self.by_phase[phase]
    }

    pub fn insert(&mut self, client: Client) {
        let phase = client.seat.phase();
        self.by_address.insert(client.path.remote, (phase, self.by_phase[phase].len() as u32));
        self.by_phase[phase].push(client);
    }

    /// The last client of the phase moves into the gap.
    pub fn remove(&mut self, address: SocketAddr) -> Option<Client> {
        let (phase, index) = self.by_address.remove(&address)?;
        let client = self.by_phase[phase].swap_remove(index as usize);
        if let Some(moved) = self.by_phase[phase].get(index as usize) {
            self.by_address.insert(moved.path.remote, (phase, index));
        }
        Some(client)
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Client> {
        self.by_address.clear();
        self.by_phase.iter_mut().flat_map(|clients| clients.drain(..))
    }
}
