//! Keeping a shard's messages under their cap, at the expense of whoever caused them.
//!
//! Each connection's bytes are charged to its room and, unless that is local, to its address. What waits behind a
//! message that never came is charged to all such connections as one, since they may be spread over any number of
//! rooms. Whoever is charged with more than remains free loses connections until that is no longer so. That cannot be
//! anyone while half is free, so the shard looks only when it is fuller.

use std::collections::{BTreeMap, BinaryHeap};
use std::time::{Duration, Instant};

use tracing::warn;

use super::open_rooms::OpenRooms;
use super::room_id::RoomSlot;
use super::visitor::Connections;
use super::warnings::Warning;
use crate::transport::Reason;
use crate::transport::connection::MemoryUse;
use crate::transport::server::Slot;
use crate::transport::shares::Owner;

/// Whoever is charged with less is never blamed.
const BLAMELESS_BYTES: usize = 16 << 10;

/// Looking takes a pass over every connection. It is done this often, and whenever this part of the cap has filled.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);
const CHECKS_A_CAP: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Debtor {
    Room(RoomSlot),
    /// A remote address, or a local connection that is in no room.
    Address(Owner),
    Gaps,
}

#[derive(Default)]
struct Debt {
    bytes: usize,
    /// The first to go on top: those that are away, then by the seconds that each has been stuck, and then by bytes.
    connections: BinaryHeap<(bool, u32, usize, Slot)>,
}

/// What one connection holds, and what each debtor owes for it.
struct Charge {
    bytes: usize,
    debts: Vec<(Debtor, usize)>,
}

/// When a shard that is over half full last looked, and what it held then.
#[derive(Default)]
pub struct MemoryWatch(Option<(Instant, usize)>);

impl MemoryWatch {
    fn is_due(&mut self, now: Instant, used: usize, cap: usize) -> bool {
        let is_due = used > cap / 2
            && self
                .0
                .is_none_or(|(then, held)| then + CHECK_INTERVAL <= now || held + cap / CHECKS_A_CAP <= used);
        if is_due {
            self.0 = Some((now, used));
        }
        is_due
    }

    pub fn limit(&mut self, rooms: &mut OpenRooms, connections: &mut Connections) {
        let (services, used) = (rooms.services(), connections.message_bytes());
        let cap = services.shared().limits().shard_memory;
        let others = services.shared().other_process().message_bytes(services.shard());
        services.tally().buffered_bytes.set(used as u64);
        if self.is_due(rooms.now(), used + others, cap) {
            connections.pool().release_spares();
            collect_debts(rooms, connections, cap as isize - (connections.message_bytes() + others) as isize);
        }
    }
}

fn collect_debts(rooms: &mut OpenRooms, connections: &mut Connections, mut free: isize) {
    let (mut debts, mut charges) = charge_everyone(rooms, connections);
    let mut largest: BinaryHeap<_> = debts.iter().map(|(&debtor, debt)| (debt.bytes, debtor)).collect();
    while let Some((bytes, debtor)) = largest.pop()
        && bytes > BLAMELESS_BYTES
        && bytes as isize > free
    {
        let debt = debts.get_mut(&debtor).expect("it was charged");
        // Its debt may have fallen, with a connection that was closed for another.
        if debt.bytes == bytes
            && let Some((.., slot)) = debt.connections.pop()
            && let Some(charge) = charges.remove(&slot)
        {
            for (debtor, bytes) in charge.debts {
                debts.get_mut(&debtor).expect("it was charged").bytes -= bytes;
            }
            free += charge.bytes as isize;
            close_for_memory(rooms, connections, slot, debtor);
        }
        largest.push((debts[&debtor].bytes, debtor));
    }
}

/// Gives each debtor's debt, and each connection's charge by its slot.
fn charge_everyone(
    rooms: &OpenRooms,
    connections: &Connections,
) -> (BTreeMap<Debtor, Debt>, BTreeMap<Slot, Charge>) {
    let (mut debts, mut charges) = (BTreeMap::<Debtor, Debt>::new(), BTreeMap::new());
    for slot in connections.slots().filter(|&slot| connections[slot].holds_messages()) {
        let MemoryUse { bytes, behind_gaps, stalled_seconds } = connections[slot].memory_use();
        let owner = rooms.services().shared().owner(connections.peer(slot).origin());
        let room = connections.attachment(slot).seat_id().map(|seat_id| seat_id.room);
        let address = (owner.is_remote() || room.is_none()).then(|| Debtor::Address(owner.widest()));
        let debtors = room.map(Debtor::Room).into_iter().chain(address).map(|debtor| (debtor, bytes));
        let shares: Vec<_> =
            debtors.chain((behind_gaps > 0).then_some((Debtor::Gaps, behind_gaps))).collect();
        for &(debtor, bytes) in &shares {
            let debt = debts.entry(debtor).or_default();
            debt.bytes += bytes;
            debt.connections.push((
                connections[slot].is_held(),
                if bytes > BLAMELESS_BYTES { stalled_seconds } else { 0 },
                bytes,
                slot,
            ));
        }
        charges.insert(slot, Charge { bytes, debts: shares });
    }
    (debts, charges)
}

/// What the room had yet to take of its messages is dropped with it. One that is away loses only its queues,
/// and can come back afresh, unless its own paused messages are then still too much.
fn close_for_memory(rooms: &mut OpenRooms, connections: &mut Connections, slot: Slot, debtor: Debtor) {
    if connections[slot].is_held() && connections[slot].outcome().is_none() {
        rooms.services().tally().yields.add(1);
        connections[slot].drop_stream();
        return connections.mark_ready(slot);
    }
    let cause = match debtor {
        Debtor::Room(_) => "memory is short, and this room's messages hold the most",
        Debtor::Address(_) => "memory is short, and this address's messages hold the most",
        Debtor::Gaps => "memory is short, and this connection's messages wait for one that has not come",
    };
    let (reason, seat_id) = (Reason::OverShare(cause.into()), connections.attachment(slot).seat_id());
    connections[slot].abort(rooms.services().moment(), reason.clone());
    if rooms.services_mut().is_warning_due(Warning::ClosedForMemory) {
        let address = connections.peer(slot).origin();
        let room = seat_id.map_or("", |seat_id| rooms.state(seat_id.room).name());
        warn!(%address, room, cause, "a connection held more than its share of memory, so it is closed");
    }
    if let Some(seat_id) = seat_id {
        rooms.dismiss(connections, seat_id.room, seat_id.member, reason);
    }
    connections.mark_ready(slot);
}
