//! A shard's clients: found by address for each datagram, and walked by phase for each tick.

use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::time::Duration;

use hashbrown::HashTable;

use crate::classic::Player;
use crate::classic::engine::roster::{Seat, SeatStatus};
use crate::classic::engine::schedule::{PerPhase, Phase, Slot};
use crate::datagram::{DropReason, Path};

/// A STATE stamped further back than this comes from a clock that was reset, and is applied.
const REORDER_WINDOW_MS: u32 = 1000;

pub struct Client {
    pub path: Path,
    pub seat: Seat,
    pub status: SeatStatus,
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
            status: SeatStatus::Unconfirmed,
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

/// Where a client is kept.
type Index = (Phase, u32);

#[derive(Default)]
pub struct Clients {
    by_phase: PerPhase<Vec<Client>>,
    /// It holds no addresses, which keeps it in the cache. They are compared in the clients.
    by_address: HashTable<Index>,
    /// Senders choose their addresses, so this must be the standard, keyed hash.
    hasher: RandomState,
}

impl Clients {
    pub fn get_mut(&mut self, address: SocketAddr) -> Option<&mut Client> {
        let is_at = |&index: &Index| address_at(&self.by_phase, index) == address;
        let &(phase, index) = self.by_address.find(hash(&self.hasher, address), is_at)?;
        Some(&mut self.by_phase[phase][index as usize])
    }

    pub fn any(&self) -> Option<&Client> {
        self.by_phase.iter().find_map(|clients| clients.last())
    }

    pub fn in_phase(&mut self, phase: Phase) -> &mut [Client] {
        &mut self.by_phase[phase]
    }

    /// The client's address must be new.
    pub fn insert(&mut self, client: Client) {
        let phase = client.seat.phase();
        let index = (phase, self.by_phase[phase].len() as u32);
        self.by_phase[phase].push(client);
        let hash_at = |&index: &Index| hash(&self.hasher, address_at(&self.by_phase, index));
        self.by_address.insert_unique(hash_at(&index), index, hash_at);
    }

    /// The last client of the phase moves into the gap.
    pub fn remove(&mut self, address: SocketAddr) -> Option<Client> {
        let is_at = |&index: &Index| address_at(&self.by_phase, index) == address;
        let ((phase, gap), _) = self.by_address.find_entry(hash(&self.hasher, address), is_at).ok()?.remove();
        let client = self.by_phase[phase].swap_remove(gap as usize);
        if let Some(moved) = self.by_phase[phase].get(gap as usize) {
            let last = (phase, self.by_phase[phase].len() as u32);
            let index =
                self.by_address.find_mut(hash(&self.hasher, moved.path.remote), |&index| index == last);
            *index.expect("every client is indexed") = (phase, gap);
        }
        Some(client)
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Client> {
        self.by_address.clear();
        self.by_phase.iter_mut().flat_map(|clients| clients.drain(..))
    }
}

fn address_at(clients: &PerPhase<Vec<Client>>, (phase, index): Index) -> SocketAddr {
    clients[phase][index as usize].path.remote
}

fn hash(hasher: &RandomState, address: SocketAddr) -> u64 {
    match address {
        // One word is much quicker to hash than the address's three fields.
        SocketAddr::V4(v4) => hasher.hash_one(u64::from(v4.ip().to_bits()) << 16 | u64::from(v4.port())),
        SocketAddr::V6(v6) => hasher.hash_one((v6.ip().to_bits(), v6.port())),
    }
}
