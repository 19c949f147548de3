//! A real client, whose room sends each message back.

use nodestrike::fuzzing::seeded_web_client;
use nodestrike::link::{ClientEnd, Delivery, Event, Join, MAX_DATAGRAM};
use nodestrike_fuzz::games::VERSION;

use crate::port::Port;

pub struct Honest {
    client: ClientEnd,
    socket: Option<usize>,
    sent: u32,
    echoed: u32,
    /// Once it has been lied to, it only must not panic.
    is_deceived: bool,
}

impl Honest {
    pub fn new(port: &Port) -> Self {
        let client = seeded_web_client(port.server.now, Join::create("echo", VERSION, "the honest one's"), 1);
        Self { client, socket: None, sent: 0, echoed: 0, is_deceived: false }
    }

    pub fn send(&mut self, len: u16) {
        let message = [&self.sent.to_le_bytes()[..], &vec![0; usize::from(len % 8192)]].concat();
        self.sent += u32::from(self.client.send(0, Delivery::ReliableOrdered, &message).is_ok());
    }

    pub fn deceive(&mut self, port: &Port, packet: &[u8]) {
        self.is_deceived = true;
        self.client.handle(port.server.now, packet);
    }

    /// What it has yet to read is lost.
    pub fn lose_socket(&mut self, port: &mut Port, tells_server: bool) {
        if let Some(socket) = self.socket.take().filter(|_| tells_server) {
            port.break_socket(socket);
        }
        self.client.socket_closed(port.server.now);
    }

    pub fn poll(&mut self, port: &mut Port) {
        let now = port.server.now;
        let mut buffer = [0; MAX_DATAGRAM];
        if let Some(socket) = self.socket.map(|id| &mut port.sockets[id]) {
            socket.received.drain(..).for_each(|packet| self.client.handle(now, &packet));
            if socket.is_closed {
                self.lose_socket(port, true);
            }
        }
        while let Some(event) = self.client.next_event() {
            if let (Event::Message(message), false) = (event, self.is_deceived) {
                assert_eq!(message.bytes()[..4], self.echoed.to_le_bytes(), "a message is lost or doubled");
                self.echoed += 1;
            }
        }
        while let Some(packet) = self.client.transmit(now, &mut buffer) {
            self.socket.inspect(|&socket| port.send(socket, packet));
        }
        if self.client.take_socket_request(now) {
            let socket = *self.socket.insert(port.open());
            port.send(socket, &self.client.socket_opened(now).expect("it asked for a socket"));
        }
    }

    pub fn is_owed_nothing(&self) -> bool {
        self.is_deceived || (self.client.close_reason().is_none() && self.echoed == self.sent)
    }
}
