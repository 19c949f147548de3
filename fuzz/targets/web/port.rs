//! The web threads' part, played in memory.

use std::collections::VecDeque;

use nodestrike::fuzzing::{Destination, Frame, Reader, SocketEvent, SocketOrder, WebPacket, route_socket};
use nodestrike_fuzz::address;
use nodestrike_fuzz::server::Server;

#[derive(Default)]
pub struct Socket {
    /// Once its first packet has placed it.
    shard: Option<usize>,
    is_broken: bool,
    pub is_closed: bool,
    /// What the server has sent, for the caller to take.
    pub received: VecDeque<Vec<u8>>,
}

pub struct Port {
    pub server: Server,
    pub sockets: Vec<Socket>,
}

impl Port {
    pub fn open(&mut self) -> usize {
        self.sockets.push(Socket::default());
        self.sockets.len() - 1
    }

    pub fn send(&mut self, id: usize, packet: &[u8]) {
        let socket = &mut self.sockets[id];
        let server = &mut self.server;
        match socket.shard {
            _ if socket.is_broken || socket.is_closed => {}
            Some(shard) => server.tell_of_socket((shard, id), SocketEvent::Packet, packet),
            None => match route_socket(
                server.shared.transport(),
                server.now,
                (address(id as u16), server.now),
                packet,
            ) {
                Some(Destination::Shard(shard, greeting)) => {
                    socket.shard = Some(shard.into());
                    server.tell_of_socket((shard.into(), id), SocketEvent::Opened(greeting), &[]);
                }
                _ => socket.is_closed = true,
            },
        }
        self.poll();
    }

    pub fn answer_ping(&mut self, id: usize) {
        if let Socket { shard: Some(shard), is_broken: false, .. } = self.sockets[id] {
            self.server.tell_of_socket((shard, id), SocketEvent::Alive, &[]);
        }
    }

    pub fn break_socket(&mut self, id: usize) {
        let socket = &mut self.sockets[id];
        if let (Some(shard), false) = (socket.shard, std::mem::replace(&mut socket.is_broken, true)) {
            self.server.tell_of_socket((shard, id), SocketEvent::Broken, &[]);
        }
    }

    pub fn poll(&mut self) {
        self.server.poll();
        self.server.take_socket_orders(|id, order, packet| {
            let socket = &mut self.sockets[id];
            assert!(socket.shard.is_some() && !socket.is_closed, "the pump has no such socket");
            match order {
                SocketOrder::Close => socket.is_closed = true,
                SocketOrder::Send => {
                    check(packet);
                    socket.received.push_back(packet.into());
                }
            }
        });
    }

    pub fn are_all_closed(&self) -> bool {
        self.sockets.iter().all(|socket| socket.is_closed || socket.shard.is_none())
    }
}

fn check(packet: &[u8]) {
    let decoded = WebPacket::decode(packet).expect("what is sent can be read");
    assert_eq!(decoded.encode(), packet);
    if let WebPacket::Data { frames, .. } = decoded {
        let mut frames = Reader(frames);
        while !frames.0.is_empty() {
            let frame = Frame::read(&mut frames).expect("its frames can be read");
            assert!(!matches!(frame, Frame::Padding | Frame::OlderAcks(_) | Frame::Challenge(_)));
        }
    }
}
