//! What passes between a shard and the thread that has its WebSockets.
//!
//! Each side collects a batch, and they exchange those. A socket's number is given out by that thread, and is not used
//! again until the shard has ordered it closed. So neither side ever mistakes a new socket for an old one.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use super::RequestedRoom;
use crate::transport::wire::packet::ConnectionId;
use crate::transport::wire::web::SessionKey;

pub type SocketId = usize;

/// What the shard is told of a socket.
pub enum SocketEvent {
    /// It is new, and has said this.
    Opened(Box<Greeting>),
    Packet,
    /// It has answered a WebSocket ping.
    Alive,
    Broken,
}

/// What the shard wants done with one.
pub enum SocketOrder {
    Send,
    Close,
}

/// A socket's first packet, and whose it is.
pub struct Greeting {
    pub from: SocketAddr,
    /// When it became a WebSocket. A client opens one socket at a time, so the latest is the one that it reads.
    pub accepted_at: Instant,
    pub first_packet: FirstPacket,
}

pub enum FirstPacket {
    Join(Hello),
    Resume { session: SessionKey, newest: u32 },
}

pub struct Hello {
    pub client: ConnectionId,
    pub timeout: Duration,
    /// With its names folded.
    pub enter: Vec<u8>,
    pub requested_room: RequestedRoom,
}

/// Events or orders, each with its bytes. It keeps its memory when it is emptied.
pub struct Batch<T> {
    entries: Vec<(SocketId, T, usize)>,
    bytes: Vec<u8>,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), bytes: Vec::new() }
    }
}

impl<T> Batch<T> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn push(&mut self, socket: SocketId, entry: T, bytes: &[u8]) {
        self.entries.push((socket, entry, bytes.len()));
        self.bytes.extend_from_slice(bytes);
    }

    /// Leaves the other empty.
    pub fn append(&mut self, other: &mut Self) {
        if self.is_empty() {
            return std::mem::swap(self, other);
        }
        self.entries.append(&mut other.entries);
        self.bytes.append(&mut other.bytes);
    }

    pub fn drain(&mut self, mut take: impl FnMut(SocketId, T, &[u8])) {
        let mut rest = &self.bytes[..];
        for (socket, entry, len) in self.entries.drain(..) {
            take(socket, entry, rest.split_off(..len).expect("each entry's bytes were pushed"));
        }
        self.bytes.clear();
    }
}

/// Which connection each socket carries, and what is to be done with them.
#[derive(Default)]
pub struct Sockets {
    slots: Vec<Option<usize>>,
    orders: Batch<SocketOrder>,
}

impl Sockets {
    pub fn slot_of(&self, socket: SocketId) -> Option<usize> {
        *self.slots.get(socket)?
    }

    pub fn attach(&mut self, socket: SocketId, slot: usize) {
        self.slots.resize(self.slots.len().max(socket + 1), None);
        self.slots[socket] = Some(slot);
    }

    pub fn send(&mut self, socket: SocketId, packet: &[u8]) {
        self.orders.push(socket, SocketOrder::Send, packet);
    }

    /// What has been sent goes first.
    pub fn close(&mut self, socket: SocketId) {
        self.slots.get_mut(socket).map(Option::take);
        self.orders.push(socket, SocketOrder::Close, &[]);
    }

    pub fn orders(&mut self) -> &mut Batch<SocketOrder> {
        &mut self.orders
    }
}
