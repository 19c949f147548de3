//! Answering a WebSocket's first packet, on its shard.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use super::bypass::Bypass;
use super::connections::{Connections, Slot};
use super::gate::Gate;
use super::peer::Peer;
use super::shared::SharedTransport;
use super::sockets::{FirstPacket, Greeting, Hello, SocketId};
use crate::datagram::Path;
use crate::primitives::time::Moment;
use crate::transport::Reason;
use crate::transport::connection::{Connection, Role};
use crate::transport::wire::packet::ConnectionId;
use crate::transport::wire::web::{SessionKey, WebPacket};

/// A Hello is repeated within seconds, and the door takes in a few thousand a second.
const MOST_REMEMBERED: usize = 4096;

pub struct WebGate {
    /// The connections of the latest clients, by the clients' own ids, and the order in which they came.
    latest: HashMap<[u8; 5], ConnectionId>,
    order: VecDeque<[u8; 5]>,
    shared: Arc<SharedTransport>,
}

impl WebGate {
    pub fn new(shared: Arc<SharedTransport>) -> Self {
        Self { latest: HashMap::new(), order: VecDeque::new(), shared }
    }

    /// A client that missed its Accept says Hello again, and would find itself in its own way. This gives its earlier
    /// connection.
    pub fn earlier_try<A: Default>(&self, greeting: &Greeting, connections: &Connections<A>) -> Option<Slot> {
        let FirstPacket::Join(hello) = &greeting.first_packet else { return None };
        let slot = connections.find(*self.latest.get(&hello.client.0)?)?;
        (connections[slot].stats().bytes_received == 0).then_some(slot)
    }

    /// Gives the connection that the socket now carries, unless it is turned away.
    pub fn greet<A: Default>(
        &mut self,
        now: Moment,
        (socket, Greeting { from, accepted_at, first_packet }): (SocketId, Greeting),
        gate: &mut Gate,
        connections: &mut Connections<A>,
    ) -> Option<Slot> {
        let last_word = match first_packet {
            FirstPacket::Resume { session, newest } => {
                let is_its_own = |&slot: &Slot| connections.peer(slot).has_secret(&session.secret);
                if let Some(slot) = connections.find(session.id).filter(is_its_own) {
                    if !connections.peer_mut(slot).note_socket(accepted_at) {
                        connections.sockets().close(socket);
                        return None;
                    }
                    connections.resume(now, slot, socket, from, newest);
                    return Some(slot);
                }
                WebPacket::Unknown { run: self.shared.run() }
            }
            FirstPacket::Join(hello) => match gate.make_way(connections) {
                Some(id) if self.shared.count_connection(from) => {
                    gate.count_newcomer(id);
                    return Some(self.accept(now, id, (socket, from, accepted_at), hello, connections));
                }
                id => {
                    let reason = if id.is_some() { Reason::RateLimited } else { Reason::Full };
                    gate.count_refusal(from, reason.clone());
                    WebPacket::refusal(&reason)
                }
            },
        };
        connections.sockets().send(socket, &last_word.encode());
        connections.sockets().close(socket);
        None
    }

    fn accept<A: Default>(
        &mut self,
        now: Moment,
        id: ConnectionId,
        (socket, from, accepted_at): (SocketId, SocketAddr, Instant),
        Hello { client, timeout, enter, requested_room }: Hello,
        connections: &mut Connections<A>,
    ) -> Slot {
        let timeout = self.shared.agree_on_timeout(timeout);
        let mut connection =
            Connection::on_stream(now, Role::Server(self.shared.epoch().into()), client, timeout);
        connection.receive_enter(connections.pool().copy(&enter));
        let session = SessionKey { id, secret: connections.random().bytes() };
        let peer = Peer::new(
            now,
            id,
            connection,
            Path { remote: from, local: None },
            requested_room,
            Bypass::Absent,
        );
        let slot = connections.insert(now, peer.on_socket((socket, accepted_at), session.secret));
        let accept =
            WebPacket::Accept { session, timeout, run: self.shared.run(), key: self.shared.public_key() };
        connections.sockets().attach(socket, slot);
        connections.sockets().send(socket, &accept.encode());
        self.remember(client, id);
        slot
    }

    fn remember(&mut self, client: ConnectionId, id: ConnectionId) {
        if self.latest.insert(client.0, id).is_none() {
            self.order.push_back(client.0);
        }
        if self.order.len() > MOST_REMEMBERED {
            self.latest.remove(&self.order.pop_front().expect("it has that many"));
        }
    }
}
