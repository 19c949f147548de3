//! One socket's TLS records and WebSocket frames, for either end. It is handed bytes, and does no I/O of its own.

use std::io::{self, ErrorKind, Read, Write};

use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{Data, OpCode};
use tungstenite::protocol::{Role, WebSocketConfig, WebSocketContext};
use tungstenite::{Bytes, Message};

use crate::transport::wire::web::MAX_WEB_PACKET;

/// What may wait for the kernel to take it. That is more than a connection ever has in flight.
const MOST_UNSENT: usize = 320 << 10;

/// A buffer keeps this much between bursts.
const KEPT: usize = 2048;

/// What a socket has brought.
pub enum Incoming<'a> {
    Packet(&'a [u8]),
    Pong,
}

/// Why a socket is of no more use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Closed,
    BadRecord,
    BadFrame,
    /// The other end has not read what was sent.
    Overflowed,
}

pub struct Codec {
    role: Role,
    tls: Option<rustls::Connection>,
    frames: WebSocketContext,
    /// Whole frames, until TLS takes them, or without TLS, the kernel.
    unsent: Vec<u8>,
}

impl Codec {
    /// For a socket on which HTTP has just switched protocols.
    pub fn new(role: Role) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(1024)
            .write_buffer_size(0)
            .max_frame_size(Some(MAX_WEB_PACKET))
            .max_message_size(Some(MAX_WEB_PACKET));
        Self { role, tls: None, frames: WebSocketContext::new(role, Some(config)), unsent: Vec::new() }
    }

    /// From now on its bytes pass through a TLS connection, whose handshake is over.
    pub fn add_tls(&mut self, mut tls: rustls::Connection) {
        tls.set_buffer_limit(Some(MOST_UNSENT));
        self.tls = Some(tls);
    }

    /// Takes bytes from the socket. It may leave an answer to [`flush`](Self::flush).
    pub fn receive(&mut self, mut bytes: &[u8], mut take: impl FnMut(Incoming)) -> Result<(), End> {
        let Some(tls) = &mut self.tls else {
            return read_frames(&mut self.frames, Arrived(bytes), &mut self.unsent, &mut take);
        };
        loop {
            if !bytes.is_empty() && tls.read_tls(&mut bytes).map_err(|_| End::BadRecord)? == 0 {
                return Err(End::Closed);
            }
            tls.process_new_packets().map_err(|_| End::BadRecord)?;
            read_frames(&mut self.frames, tls.reader(), &mut self.unsent, &mut take)?;
            if bytes.is_empty() {
                return Ok(());
            }
        }
    }

    pub fn send(&mut self, packet: &[u8]) {
        if self.role == Role::Client {
            return self.send_message(Message::Binary(Bytes::copy_from_slice(packet)));
        }
        // A server's frames have no mask, so they need no copy of their own.
        let header = FrameHeader { opcode: OpCode::Data(Data::Binary), ..FrameHeader::default() };
        header.format(packet.len() as u64, &mut self.unsent).expect("a vector takes anything");
        self.unsent.extend_from_slice(packet);
    }

    pub fn ping(&mut self) {
        self.send_message(Message::Ping(Bytes::new()));
    }

    pub fn close(&mut self) {
        self.send_message(Message::Close(None));
    }

    fn send_message(&mut self, message: Message) {
        // It fails only once either end has closed, and reading tells of that.
        let _ = self.frames.write(&mut Ends(Arrived(&[]), &mut self.unsent), message);
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty() || self.tls.as_ref().is_some_and(|tls| tls.wants_write())
    }

    /// Writes as much as the socket takes without blocking, and returns how many bytes that was.
    pub fn flush(&mut self, socket: &mut impl Write) -> Result<usize, End> {
        if let Some(tls) = &mut self.tls {
            tls.writer().write_all(&self.unsent).map_err(|_| End::Overflowed)?;
            self.unsent.clear();
        }
        let mut total = 0;
        while self.has_unsent() {
            let written = match &mut self.tls {
                Some(tls) => tls.write_tls(socket),
                None => socket.write(&self.unsent).inspect(|&len| drop(self.unsent.drain(..len))),
            };
            match written {
                Ok(len @ 1..) => total += len,
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                _ => return Err(End::Closed),
            }
        }
        if self.unsent.len() > MOST_UNSENT { Err(End::Overflowed) } else { Ok(total) }
    }

    /// Gives back what a burst left behind.
    pub fn trim(&mut self) {
        self.unsent.shrink_to(KEPT);
    }
}

fn read_frames(
    frames: &mut WebSocketContext,
    plain: impl Read,
    answers: &mut Vec<u8>,
    take: &mut impl FnMut(Incoming),
) -> Result<(), End> {
    use tungstenite::error::{Error, ProtocolError};
    let mut ends = Ends(plain, answers);
    loop {
        match frames.read(&mut ends) {
            Ok(Message::Binary(packet)) => take(Incoming::Packet(&packet)),
            Ok(Message::Pong(_)) => take(Incoming::Pong),
            Ok(Message::Ping(_)) => {}
            Ok(Message::Close(_)) => {
                let _answered = frames.flush(&mut ends);
                return Err(End::Closed);
            }
            Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
            Err(
                Error::Io(_)
                | Error::ConnectionClosed
                | Error::AlreadyClosed
                | Error::Protocol(ProtocolError::ResetWithoutClosingHandshake),
            ) => return Err(End::Closed),
            Ok(Message::Text(_) | Message::Frame(_)) | Err(_) => return Err(End::BadFrame),
        }
    }
}

/// Bytes that more may follow.
struct Arrived<'a>(&'a [u8]);

impl Read for Arrived<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.is_empty() { Err(ErrorKind::WouldBlock.into()) } else { self.0.read(buffer) }
    }
}

/// What `tungstenite` takes for a socket.
struct Ends<'a, R>(R, &'a mut Vec<u8>);

impl<R: Read> Read for Ends<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl<R> Write for Ends<'_, R> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes_of(codec: &mut Codec) -> Vec<u8> {
        let mut wire = Vec::new();
        codec.flush(&mut wire).unwrap();
        wire
    }

    fn packets_in(codec: &mut Codec, wire: &[u8]) -> Result<Vec<Vec<u8>>, End> {
        let mut packets = Vec::new();
        let mut take = |incoming: Incoming| match incoming {
            Incoming::Packet(packet) => packets.push(packet.to_vec()),
            Incoming::Pong => packets.push(b"pong".into()),
        };
        wire.chunks(1).try_for_each(|byte| codec.receive(byte, &mut take)).map(|()| packets)
    }

    #[test]
    fn packets_and_pings_pass_both_ways_a_byte_at_a_time() {
        let [mut client, mut server] = [Role::Client, Role::Server].map(Codec::new);
        let packets = [vec![], vec![1; 125], vec![2; 126], vec![3; MAX_WEB_PACKET]];
        packets.iter().for_each(|packet| client.send(packet));
        assert_eq!(packets_in(&mut server, &bytes_of(&mut client)).unwrap(), packets);
        packets.iter().for_each(|packet| server.send(packet));
        server.ping();
        assert_eq!(packets_in(&mut client, &bytes_of(&mut server)).unwrap(), packets);
        assert_eq!(packets_in(&mut server, &bytes_of(&mut client)).unwrap(), [b"pong"]);
        client.close();
        assert_eq!(packets_in(&mut server, &bytes_of(&mut client)), Err(End::Closed));
        assert_eq!(packets_in(&mut client, &bytes_of(&mut server)), Err(End::Closed));
    }

    #[test]
    fn text_an_unmasked_frame_and_the_header_of_a_long_one_are_refused() {
        let too_long = [0x82, 0xfe, 0xff, 0xff, 0, 0, 0, 0];
        for wire in [&[0x81, 0x80, 0, 0, 0, 0][..], &[0x82, 0], &too_long] {
            assert_eq!(packets_in(&mut Codec::new(Role::Server), wire), Err(End::BadFrame));
        }
    }

    #[test]
    fn what_is_not_read_piles_up_only_so_far() {
        struct Full;
        impl Write for Full {
            fn write(&mut self, _: &[u8]) -> io::Result<usize> {
                Err(ErrorKind::WouldBlock.into())
            }
            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
        let mut server = Codec::new(Role::Server);
        let kept = (0..1000).take_while(|_| {
            server.send(&[0; 1020]);
            server.flush(&mut Full) == Ok(0)
        });
        assert_eq!(kept.count(), 320);
    }
}
