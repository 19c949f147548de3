//! A shard's connections, and which of them need attention.
//!
//! Each has an attachment of type `A`, which is its user's record of it. That is stored beside the connection, so
//! that one fetch from memory brings both.
//!
//! A connection leaves the cache between its datagrams, and waiting for it would be the largest cost of each. So it is
//! asked for while the one before it is being served: first its entry, and then what that points to.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use slab::Slab;

use super::peer::Peer;
use super::shared::SharedTransport;
use super::sockets::{SocketId, Sockets};
use crate::datagram::{DropReason, Outbox, Path};
use crate::primitives::cache;
use crate::primitives::random::Random;
use crate::primitives::time::{Moment, Span};
use crate::primitives::timer_wheel::TimerWheel;
use crate::transport::connection::{Connection, Plain};
use crate::transport::message::CONTROL_CHANNEL;
use crate::transport::payload::Pool;
use crate::transport::tally::LinkTally;
use crate::transport::wire::control::Control;
use crate::transport::wire::packet::{ConnectionId, Header};
use crate::transport::wire::web::WebPacket;
use crate::transport::{Delivery, Reason, SendError};

/// After its shard, an id holds the connection's slot, and random bits so that a stale id misses.
const SLOT_BITS: u32 = 20;
const SLOT_MASK: u32 = (1 << SLOT_BITS) - 1;

/// Longer than a busy shard sleeps, so that it never wakes for an alarm that has been put off.
const ALARM_LOOKAHEAD: Span = Span::from_millis(10);

/// A connection's place in the table, which a later one may have. Its [`ConnectionId`] is its own for good.
pub type Slot = usize;

struct Entry<A> {
    peer: Peer,
    attachment: A,
    /// Whether it is in the queue to be served, or has been set aside from that.
    is_ready: bool,
    bookkeeping_bytes: usize,
}

#[derive(Clone, Copy, Default)]
pub struct QueuePosition(u64);

pub struct Connections<A> {
    /// Boxed, so that growing the table does not stall a tick.
    slots: Slab<Box<Entry<A>>>,
    ready: VecDeque<Slot>,
    /// How many have ever left `ready`.
    served: u64,
    /// Whose datagram is likely to be next, and whose was.
    expected: Option<Slot>,
    fetched: Option<Slot>,
    plain: Box<Plain>,
    sockets: Sockets,
    alarms: TimerWheel,
    pool: Pool,
    bookkeeping_bytes: usize,
    random: Random,
    shared: Arc<SharedTransport>,
    tally: Arc<LinkTally>,
}

impl<A: Default> Connections<A> {
    pub fn new(now: Moment, shared: Arc<SharedTransport>, tally: Arc<LinkTally>, random: Random) -> Self {
        Self {
            slots: Slab::new(),
            ready: VecDeque::new(),
            served: 0,
            expected: None,
            fetched: None,
            plain: Box::new([0; _]),
            sockets: Sockets::default(),
            alarms: TimerWheel::new(now),
            pool: Pool::default(),
            bookkeeping_bytes: 0,
            random,
            shared,
            tally,
        }
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.slots.iter().map(|(slot, _)| slot)
    }

    pub fn peer(&self, slot: Slot) -> &Peer {
        &self.slots[slot].peer
    }

    pub fn peer_mut(&mut self, slot: Slot) -> &mut Peer {
        &mut self.slots[slot].peer
    }

    pub fn attachment(&self, slot: Slot) -> &A {
        &self.slots[slot].attachment
    }

    pub fn attachment_mut(&mut self, slot: Slot) -> &mut A {
        &mut self.slots[slot].attachment
    }

    /// Where messages' bytes are kept.
    pub fn pool(&mut self) -> &mut Pool {
        &mut self.pool
    }

    pub(super) fn random(&mut self) -> &mut Random {
        &mut self.random
    }

    /// The id for the next peer to be inserted.
    pub(super) fn next_id(&mut self, shard: u8) -> Option<ConnectionId> {
        let slot = u32::try_from(self.slots.vacant_key()).ok().filter(|&slot| slot <= SLOT_MASK)?;
        let [a, b, c, d] = (self.random.number() as u32 & !SLOT_MASK | slot).to_le_bytes();
        Some(ConnectionId([shard, a, b, c, d]))
    }

    pub(super) fn insert(&mut self, now: Moment, peer: Peer) -> Slot {
        let entry = Entry { peer, attachment: A::default(), is_ready: false, bookkeeping_bytes: 0 };
        let slot = self.slots.insert(Box::new(entry));
        self.set_alarm(now, slot, now + Span::from_secs(1));
        slot
    }

    pub fn remove(&mut self, slot: Slot) -> A {
        let mut entry = self.slots.remove(slot);
        self.bookkeeping_bytes -= entry.bookkeeping_bytes;
        entry.peer.report(&self.tally);
        entry.peer.count_as_web_member(false, &self.tally);
        entry.peer.let_socket_go(&mut self.sockets);
        self.shared.count_disconnection(entry.peer.origin());
        entry.attachment
    }

    pub fn find(&self, id: ConnectionId) -> Option<Slot> {
        let slot = slot_of(id);
        if self.fetched != Some(slot) {
            self.prefetch(slot);
        }
        self.slots.get(slot).filter(|entry| entry.peer.id() == id).map(|_| slot)
    }

    /// Tells whose datagram will follow the one that is about to be received.
    pub fn expect(&mut self, id: ConnectionId) {
        let slot = *self.expected.insert(slot_of(id));
        self.prefetch(slot);
        self.alarms.prefetch(slot);
    }

    fn prefetch(&self, slot: Slot) {
        self.slots.get(slot).inspect(|&entry| cache::prefetch::<Entry<A>>(entry));
    }

    /// Asks for only as much of a connection as queuing a message takes.
    pub fn prefetch_for_send(&self, slot: Slot) {
        if let Some(entry) = self.slots.get(slot) {
            cache::prefetch(&entry.is_ready);
            entry.peer.connection().prefetch_for_send();
        }
    }

    /// Takes a datagram. What it brings waits in the connection.
    pub fn receive(
        &mut self,
        now: Moment,
        slot: Slot,
        from: Path,
        datagram: (Header, &[u8]),
        out: &mut Outbox,
    ) -> Result<(), DropReason> {
        let peer = &mut self.slots[slot].peer;
        if self.fetched != Some(slot) {
            peer.connection().prefetch_for_receive();
        }
        let change = peer.receive(now, from, datagram, &mut self.plain, &mut self.pool, &mut self.random)?;
        peer.follow(now, change, from, out, &self.tally);
        self.fetched = self.expected.take();
        if let Some(next) = self.fetched.and_then(|slot| self.slots.get(slot)) {
            next.peer.connection().prefetch_for_receive();
        }
        Ok(())
    }

    pub fn sockets(&mut self) -> &mut Sockets {
        &mut self.sockets
    }

    /// Takes a packet from a connection's WebSocket. Anything but Data costs it the socket.
    pub fn receive_from_socket(&mut self, now: Moment, slot: Slot, packet: &[u8]) {
        match WebPacket::decode(packet) {
            Some(WebPacket::Data { header, frames }) => {
                let connection = self.slots[slot].peer.connection_mut();
                connection.receive_from_stream(now, header, frames, &mut self.pool);
            }
            _ => self.let_socket_go(slot),
        }
    }

    pub fn let_socket_go(&mut self, slot: Slot) {
        self.slots[slot].peer.let_socket_go(&mut self.sockets);
    }

    /// Moves a connection to a new socket, and tells the client where its stream has got to.
    pub(super) fn resume(
        &mut self,
        now: Moment,
        slot: Slot,
        socket: SocketId,
        from: SocketAddr,
        newest: u32,
    ) {
        let peer = &mut self.slots[slot].peer;
        peer.let_socket_go(&mut self.sockets);
        self.sockets.attach(socket, slot);
        peer.resume(now, socket, from, newest);
        self.sockets
            .send(socket, &WebPacket::Resumed { newest: peer.connection().newest_received() }.encode());
        self.tally.web_resumes.add(1);
    }

    /// Runs a connection's timers, and sends up to `most` datagrams. Returns how many, or `None` for a client
    /// that has yet to show its keys, and so has nothing to be looked at.
    pub fn transmit(&mut self, now: Moment, slot: Slot, most: u32, out: &mut Outbox) -> Option<u32> {
        let peer = &mut self.slots[slot].peer;
        if let Some(until) = peer.run_timers(now, self.shared.config().timeout.into()) {
            self.set_alarm(now, slot, until);
            return None;
        }
        let sent = send_due(peer, now, most, out, &mut self.sockets);
        if peer.is_on_web() {
            peer.count_as_web_member(true, &self.tally);
        }
        peer.report_if_due(now, &self.tally);
        if let Some(next) = self.ready.front().and_then(|&slot| self.slots.get(slot)) {
            next.peer.connection().prefetch_for_transmit();
        }
        Some(sent)
    }

    /// Sends what can go at once and one CLOSE, for a server that cannot stay. Returns whether all of that fitted.
    pub fn say_farewell(&mut self, now: Moment, slot: Slot, out: &mut Outbox) -> bool {
        let peer = &mut self.slots[slot].peer;
        send_due(peer, now, u32::MAX, out, &mut self.sockets);
        if !out.is_full() {
            peer.connection_mut().hang_up(now, Reason::ShuttingDown);
            send_due(peer, now, u32::MAX, out, &mut self.sockets);
        }
        !out.is_full()
    }

    /// A client that has no room for it is closed.
    pub fn send_control(&mut self, now: Moment, slot: Slot, control: &Control) {
        let payload = self.pool.copy(&control.encode());
        if self[slot].send(CONTROL_CHANNEL, Delivery::ReliableOrdered, &payload) == Err(SendError::QueueFull)
        {
            self[slot].abort(now, Reason::TooSlow);
        }
        self.mark_ready(slot);
    }

    /// The memory that holds messages, and the queues that they are in.
    pub fn message_bytes(&self) -> usize {
        self.pool.live_bytes() + self.bookkeeping_bytes
    }

    pub fn recount(&mut self, slot: Slot) {
        let entry = &mut self.slots[slot];
        let bytes = entry.peer.connection().bookkeeping_bytes();
        self.bookkeeping_bytes =
            self.bookkeeping_bytes + bytes - std::mem::replace(&mut entry.bookkeeping_bytes, bytes);
    }

    #[cfg(any(test, fuzzing))]
    pub fn counts_no_bytes(&self) -> bool {
        self.bookkeeping_bytes == 0
    }

    /// Has the connection served at the next poll.
    pub fn mark_ready(&mut self, slot: Slot) {
        if self.slots.get_mut(slot).is_some_and(|entry| !std::mem::replace(&mut entry.is_ready, true)) {
            self.ready.push_back(slot);
        }
    }

    /// For one that has just come up, and must wait in another list. Until it is taken back, marking it ready does nothing.
    pub fn set_aside(&mut self, slot: Slot) -> ConnectionId {
        self.slots[slot].is_ready = true;
        self.slots[slot].peer.id()
    }

    /// Gives its slot, if it still waits to be served.
    pub fn take_back(&mut self, id: ConnectionId) -> Option<Slot> {
        self.find(id).filter(|&slot| std::mem::take(&mut self.slots[slot].is_ready))
    }

    pub fn ready_besides(&self, slot: Slot) -> usize {
        self.ready.len().saturating_sub(self.slots[slot].is_ready.into())
    }

    /// Stands for every connection that is waiting to be served now.
    pub fn end_of_queue(&self) -> QueuePosition {
        QueuePosition(self.served + self.ready.len() as u64)
    }

    pub fn has_served(&self, place: QueuePosition) -> bool {
        self.served >= place.0
    }

    pub fn mark_due_ready(&mut self, now: Moment) {
        while let Some(slot) = self.alarms.pop_due(now) {
            self.mark_ready(slot);
        }
        self.alarms.correct_until(now + ALARM_LOOKAHEAD);
    }

    pub fn next_ready(&mut self) -> Option<Slot> {
        loop {
            let slot = self.ready.pop_front()?;
            self.served += 1;
            if let Some(&next) = self.ready.front() {
                self.prefetch(next);
                self.alarms.prefetch(next);
            }
            if self.slots.get_mut(slot).is_some_and(|entry| std::mem::take(&mut entry.is_ready)) {
                return Some(slot);
            }
        }
    }

    /// Has it marked ready a little after `due`, so that alarms share wake-ups.
    pub fn set_alarm(&mut self, now: Moment, slot: Slot, due: Moment) {
        self.alarms.set_loosely(now, slot, due);
    }

    pub fn set_exact_alarm(&mut self, now: Moment, slot: Slot, due: Moment) {
        self.alarms.set(now, slot, due);
    }

    pub fn deadline(&self, now: Moment) -> Option<Moment> {
        if self.ready.is_empty() { self.alarms.next() } else { Some(now) }
    }
}

fn send_due(peer: &mut Peer, now: Moment, most: u32, out: &mut Outbox, sockets: &mut Sockets) -> u32 {
    match peer.is_on_web() {
        true => peer.transmit_on_socket(now, most, sockets),
        false => peer.transmit(now, most, out),
    }
}

fn slot_of(id: ConnectionId) -> Slot {
    let [_shard, rest @ ..] = id.0;
    (u32::from_le_bytes(rest) & SLOT_MASK) as Slot
}

impl<A> Index<Slot> for Connections<A> {
    type Output = Connection;

    fn index(&self, slot: Slot) -> &Connection {
        self.slots[slot].peer.connection()
    }
}

impl<A> IndexMut<Slot> for Connections<A> {
    fn index_mut(&mut self, slot: Slot) -> &mut Connection {
        self.slots[slot].peer.connection_mut()
    }
}
