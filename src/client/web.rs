//! A client on WebSocket. Its caller brings the sockets, so that a game needs no TLS library but its engine's.

use std::time::Instant;

use super::WebAddress;
use crate::link::{ClientEnd, MAX_DATAGRAM, NextServer, Reason};

/// How far a socket has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SocketState {
    /// Its handshakes are under way.
    Opening,
    /// It carries messages.
    Open,
    /// It has failed or closed.
    Closed,
}

/// One WebSocket, which never blocks. Dropping it closes it.
pub trait WebSocket: Send + Sync {
    /// Gives `take` each binary message that has come.
    fn poll(&mut self, take: &mut dyn FnMut(&[u8])) -> SocketState;

    /// Queues a binary message.
    fn send(&mut self, packet: &[u8]);

    /// Writes what is queued.
    fn flush(&mut self);
}

/// Starts to open a socket.
pub type OpenSocket = Box<dyn FnMut(&WebAddress) -> Box<dyn WebSocket> + Send + Sync>;

/// The way to a server's web port, and the socket that is on it now.
pub struct WebRoute {
    first: WebAddress,
    address: WebAddress,
    open: OpenSocket,
    socket: Option<Box<dyn WebSocket>>,
    has_greeted: bool,
}

impl WebRoute {
    /// It opens no socket until a client asks for one.
    pub fn new(address: WebAddress, open: OpenSocket) -> Self {
        Self { first: address.clone(), address, open, socket: None, has_greeted: false }
    }

    pub(super) fn first_address(&self) -> &WebAddress {
        &self.first
    }

    /// Gives the client what has come.
    pub fn receive(&mut self, now: Instant, client: &mut ClientEnd) {
        let Some(socket) = &mut self.socket else { return };
        match socket.poll(&mut |packet| client.handle(now, packet)) {
            SocketState::Open if !std::mem::replace(&mut self.has_greeted, true) => {
                client.socket_opened(now).inspect(|greeting| socket.send(greeting));
            }
            SocketState::Opening | SocketState::Open => {}
            SocketState::Closed => {
                self.socket = None;
                client.socket_closed(now);
            }
        }
    }

    /// Sends what is due, and opens another socket if the client wants one.
    pub fn transmit(&mut self, now: Instant, client: &mut ClientEnd) {
        let mut buffer = [0; MAX_DATAGRAM];
        while let Some(packet) = client.transmit(now, &mut buffer) {
            self.socket.iter_mut().for_each(|socket| socket.send(packet));
        }
        self.socket.iter_mut().for_each(|socket| socket.flush());
        match client.take_next_server() {
            None => {}
            Some(NextServer::First) => self.address = self.first.clone(),
            Some(NextServer::At(address)) => match address.parse::<WebAddress>() {
                Ok(next) if self.first.may_lead_to(&next) => self.address = next,
                _ => client.give_up(Reason::Unavailable(format!(
                    "the room's server, {address}, has no web address that is as safe as the first"
                ))),
            },
        }
        if client.take_socket_request(now) {
            self.socket = None;
            (self.socket, self.has_greeted) = (Some((self.open)(&self.address)), false);
        } else if client.deadline().is_none() {
            self.socket = None;
        }
    }
}
