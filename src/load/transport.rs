//! What carries a bot's messages, so that the same bots can measure other kinds of server.

use std::ops::Range;

use super::web::SocketOrder;

/// Carries one bot's classic messages over that bot's UDP address.
pub trait Transport {
    /// Sends one classic message. A transport that is still connecting may drop it: JOIN is retried.
    fn send(&mut self, message: &[u8], wire: &mut Wire);

    /// Takes a datagram from the server, and delivers each classic message in it.
    fn receive(&mut self, datagram: &[u8], wire: &mut Wire, deliver: &mut dyn FnMut(&[u8]));

    /// Runs the transport's own timers. Called once a tick, after the bot's turn.
    fn poll(&mut self, _wire: &mut Wire) {}

    /// Ends the connection. Called once, after the bot's DISCONNECT.
    fn close(&mut self, _wire: &mut Wire) {}
}

/// The classic protocol itself: one message a datagram.
#[derive(Clone, Copy, Debug, Default)]
pub struct Classic;

impl Transport for Classic {
    fn send(&mut self, message: &[u8], wire: &mut Wire) {
        wire.send(message);
    }

    fn receive(&mut self, datagram: &[u8], _: &mut Wire, deliver: &mut dyn FnMut(&[u8])) {
        deliver(datagram);
    }
}

/// Where a [`Transport`] puts its datagrams for the server.
#[derive(Debug, Default)]
pub struct Wire {
    sender: usize,
    bytes: Vec<u8>,
    datagrams: Vec<(usize, Range<usize>)>,
    socket_orders: Vec<(usize, SocketOrder)>,
}

impl Wire {
    /// Sends a datagram from this bot's address.
    pub fn send(&mut self, datagram: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(datagram);
        self.datagrams.push((self.sender, start..self.bytes.len()));
    }

    /// Makes this bot the sender of what follows.
    pub(super) fn for_bot(&mut self, bot: usize) -> &mut Self {
        self.sender = bot;
        self
    }

    pub(super) fn datagrams(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.datagrams.iter().map(|(bot, part)| (*bot, &self.bytes[part.clone()]))
    }

    pub(super) fn order(&mut self, order: SocketOrder) {
        self.socket_orders.push((self.sender, order));
    }

    #[cfg(feature = "web")]
    pub(super) fn socket_orders(&self) -> &[(usize, SocketOrder)] {
        &self.socket_orders
    }

    pub(super) fn clear(&mut self) {
        self.socket_orders.clear();
        self.bytes.clear();
        self.datagrams.clear();
    }
}
