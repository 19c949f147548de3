//! One end of a connection, played by hand. It has the keys, and keeps to no rule that it is not told to.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use nodestrike::fuzzing::{
    self, Cipher, ConnectionId, Cookie, Ephemeral, Frame, HandshakeTerms, Header, Initiator, MAX_FRAMES,
    Packet, Piece, Reader, Request, RoomHash, TAG_LEN, VERSION, piece_count,
};
use nodestrike::link::{Delivery, MAX_DATAGRAM, SecretKey};

use crate::player::Player;
use crate::server::Server;
use crate::wire::{self, datagram, encode_frames};
use crate::{MS, SECOND};

pub const CONTROL_CHANNEL: u8 = 255;
pub const TERMS: HandshakeTerms =
    HandshakeTerms { features: 0, timeout: SECOND.saturating_mul(5), datagram_rate: 4000 };

pub fn terms(can_reconnect: bool, datagram_rate: u16) -> HandshakeTerms {
    let features = if can_reconnect { HandshakeTerms::RECONNECT } else { 0 };
    HandshakeTerms { features, datagram_rate: datagram_rate.max(1), ..TERMS }
}

pub struct Peer {
    cipher: Cipher,
    remote: ConnectionId,
    pub number: u64,
    /// How far before the newest that it has heard it acknowledges, which others, and after what delay.
    pub acks: (u16, u32, Option<Duration>),
    newest_heard: u64,
    pub challenge: [u8; 8],
    /// The channel and the sequence number of each reliable message that it has sent a piece of.
    pub started: BTreeSet<(u8, u32)>,
    /// The next sequence number on each channel. Split unreliable messages have `None`.
    sequences: BTreeMap<Option<u8>, u64>,
}

pub fn impostors_key() -> SecretKey {
    format!("nodestrike-secret-key-1 {}", "A".repeat(43)).parse().unwrap()
}

/// Fetches a cookie, as only one who reads at `from` can.
pub fn ask(server: &mut Server, from: SocketAddr, room: RoomHash) -> (Request, u8, Cookie) {
    let request = Request { version: VERSION, client: ConnectionId([from.port() as u8; _]), room };
    server.listeners.insert(from);
    server.receive(from, &datagram(Packet::Request(request)));
    match Packet::decode(&server.sent.pop().expect("a request is answered").1) {
        Ok(Packet::Retry { shard, cookie, .. }) => (request, shard, cookie),
        other => panic!("a request got {other:?}"),
    }
}

impl Peer {
    fn new(cipher: Cipher, remote: ConnectionId) -> Self {
        Self {
            cipher,
            remote,
            number: 0,
            acks: (0, u32::MAX, Some(Duration::ZERO)),
            newest_heard: 0,
            challenge: [0; 8],
            started: BTreeSet::new(),
            sequences: BTreeMap::new(),
        }
    }

    /// As a client, with a Hello that has this payload. Gives the Hello too.
    pub fn connect(
        server: &mut Server,
        from: SocketAddr,
        room: RoomHash,
        offer: &[u8],
    ) -> (Option<Self>, Vec<u8>) {
        let (request, shard, cookie) = ask(server, from, room);
        let secret = Ephemeral([server.count(|it| &it.handshakes) as u8; _]);
        let (mut initiator, noise) = Initiator::start(&request, offer, secret);
        let hello = datagram(Packet::Hello { shard, request, cookie, noise: &noise });
        let before = server.sent.len();
        server.receive(from, &hello);
        server.run(MS);
        let answer = server.sent[before..].iter().find_map(|(_, bytes)| match Packet::decode(bytes) {
            Ok(Packet::Accept { noise, .. }) => initiator
                .read(noise)
                .inspect(|_| assert!(bytes.len() <= hello.len(), "an Accept is longer than its Hello")),
            _ => None,
        });
        let peer = answer.map(|(key, payload)| {
            assert_eq!(key, server.shared.transport().key().public());
            let (terms, id, _) =
                HandshakeTerms::read_answer(&mut Reader(&payload)).expect("its terms can be read");
            assert!((SECOND..=10 * SECOND).contains(&terms.timeout), "{terms:?}");
            Self::new(initiator.finish(), id)
        });
        (peer, hello)
    }

    /// As a server, with an Accept that has this payload.
    pub fn accept(hello: &[u8], key: &SecretKey, answer: &[u8]) -> Option<(Self, Vec<u8>)> {
        let Ok(Packet::Hello { request, noise, .. }) = Packet::decode(hello) else { return None };
        let (cipher, noise) =
            fuzzing::respond(&request, key, noise, Ephemeral([3; _]), |_| Some(answer.into()))?;
        let accept = datagram(Packet::Accept { client: request.client, noise: &noise });
        Some((Self::new(cipher, request.client), accept))
    }

    /// As a server, takes a new client as far as its keys.
    pub fn serve(now: Instant, client: &mut Player, terms: HandshakeTerms) -> Self {
        let Ok(Packet::Request(request)) = Packet::decode(&client.transmit(now)[0]) else { unreachable!() };
        client
            .link
            .handle(now, &datagram(Packet::Retry { client: request.client, shard: 0, cookie: [0; _] }));
        let answer = terms.answer(ConnectionId([0; _]), 0);
        let (peer, accept) = Self::accept(&client.transmit(now)[0], &impostors_key(), &answer).unwrap();
        client.link.handle(now, &accept);
        peer
    }

    /// A datagram with as much of these frames as fits.
    pub fn seal(&mut self, frames: &[u8]) -> Vec<u8> {
        let frames = &frames[..frames.len().min(MAX_FRAMES)];
        for frame in wire::frames(frames) {
            if let Frame::Piece(piece) = frame
                && piece.delivery.is_reliable()
            {
                self.started.insert((piece.channel, piece.sequence));
            }
        }
        self.number += 1;
        let (back, earlier, delay) = self.acks;
        let number = self.number as u16;
        let newest = (self.newest_heard as u16).wrapping_sub(back);
        let header = Header { receiver: self.remote, number, newest, earlier, delay }.encode();
        let mut datagram = [&header, frames, &[0; TAG_LEN]].concat();
        self.cipher.seal(self.number, &header, &mut datagram[Header::LEN..]);
        datagram
    }

    /// The datagrams of a well-formed message, which is cut if it is too long.
    pub fn message(&mut self, channel: u8, delivery: Delivery, bytes: &[u8]) -> Vec<Vec<u8>> {
        let bytes = &bytes[..bytes.len().min(delivery.max_len())];
        let sequence = self.take_sequence(channel, delivery);
        let piece = |index| Frame::Piece(Piece::of(bytes, index, channel, delivery, sequence));
        (0..piece_count(bytes.len())).map(|index| self.seal(&encode_frames([piece(index)]))).collect()
    }

    pub fn take_sequence(&mut self, channel: u8, delivery: Delivery) -> u64 {
        let next = self.sequences.entry(delivery.is_reliable().then_some(channel)).or_default();
        std::mem::replace(next, *next + 1)
    }

    /// Takes the next datagram that the real end has sent, and checks that it is well made.
    pub fn hear(&mut self, datagram: &[u8]) {
        let Ok(Packet::Data { header, sealed }) = Packet::decode(datagram) else { return };
        self.newest_heard += 1;
        let mut plain = [0; MAX_DATAGRAM];
        let frames = self.cipher.open(self.newest_heard, &header.encode(), sealed, &mut plain);
        let frames = frames.expect("each datagram is sealed with the next number, so no nonce is used twice");
        assert!(wire::check_frames(frames), "it sent {frames:?}");
        for frame in wire::frames(frames) {
            if let Frame::Challenge(challenge) = frame {
                self.challenge = challenge;
            }
        }
    }
}
