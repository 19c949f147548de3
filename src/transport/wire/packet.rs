//! Whole datagrams: the handshake's, and the header of a connection's.

use std::time::Duration;

use super::{Cursor, Reader, VERSION, Writer};
use crate::datagram::{DropReason, MAX_PAYLOAD};
use crate::transport::cipher::TAG_LEN;
use crate::transport::name::RoomHash;

/// The lowest first byte of a Link datagram. Every higher one from a client has its shard next.
pub const REQUEST: u8 = 0x80;
const RETRY: u8 = 0x81;
const HELLO: u8 = 0x82;
const ACCEPT: u8 = 0x83;
const REFUSAL: u8 = 0x84;
const UNKNOWN: u8 = 0x85;
const DATA: u8 = 0x86;

/// A client's datagrams are padded to the length of their answers, so the server amplifies nothing.
const REQUEST_LEN: usize = 32;
pub const HELLO_LEN: usize = 160;

pub type Datagram = [u8; MAX_PAYLOAD];

/// Opaque to the client.
pub type Cookie = [u8; 24];

/// The end of a datagram's tag, by which its sender knows an answer to it.
pub type Echo = [u8; 8];

/// A server's own id starts with its shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConnectionId(pub [u8; 5]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub version: u8,
    pub client: ConnectionId,
    pub room: RoomHash,
}

impl Request {
    /// Binds the keys to what was sent in the clear.
    pub fn prologue(&self) -> Vec<u8> {
        let mut prologue = b"NodeStrike Link".to_vec();
        self.write(&mut prologue);
        prologue
    }

    pub fn write(&self, out: &mut impl Writer) {
        out.u8(self.version).put(&self.client.0).put(&self.room.0);
    }

    fn read(from: &mut Reader) -> Option<Self> {
        Some(Self { version: from.u8()?, client: ConnectionId(from.array()?), room: RoomHash(from.array()?) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub receiver: ConnectionId,
    /// The low bits of this datagram's number.
    pub number: u16,
    /// The low bits of the newest number that its sender acknowledges.
    pub newest: u16,
    /// Bit `n` acknowledges the number `n + 1` before the newest.
    pub earlier: u32,
    /// How long its sender had held the newest, unless that is too long to say.
    pub delay: Option<Duration>,
}

impl Header {
    pub const LEN: usize = 16;

    pub fn encode(&self) -> [u8; Self::LEN] {
        let delay = delay_to_units(self.delay);
        let mut bytes = [0; Self::LEN];
        let mut out = Cursor::new(&mut bytes);
        out.u8(DATA).put(&self.receiver.0).u16(self.number).u16(self.newest).u32(self.earlier).u16(delay);
        bytes
    }

    fn read(from: &mut Reader) -> Option<Self> {
        let (receiver, number) = (ConnectionId(from.array()?), from.u16()?);
        let (newest, earlier, delay) = (from.u16()?, from.u32()?, delay_from_units(from.u16()?));
        Some(Self { receiver, number, newest, earlier, delay })
    }
}

const DELAY_UNIT_MICROS: u64 = 16;

pub(super) fn delay_to_units(delay: Option<Duration>) -> u16 {
    let units = delay.map(|delay| delay.as_micros() / u128::from(DELAY_UNIT_MICROS));
    units.and_then(|units| units.try_into().ok()).unwrap_or(u16::MAX)
}

pub(super) fn delay_from_units(units: u16) -> Option<Duration> {
    (units != u16::MAX).then(|| Duration::from_micros(u64::from(units) * DELAY_UNIT_MICROS))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packet<'a> {
    Request(Request),
    Retry {
        client: ConnectionId,
        shard: u8,
        cookie: Cookie,
    },
    Hello {
        shard: u8,
        request: Request,
        cookie: Cookie,
        noise: &'a [u8],
    },
    Accept {
        client: ConnectionId,
        noise: &'a [u8],
    },
    /// With the oldest and the newest version that the server speaks.
    Refusal {
        client: ConnectionId,
        code: u8,
        versions: [u8; 2],
    },
    /// The server, in this run of it, has no such connection.
    Unknown {
        echo: Echo,
        run: u32,
    },
    Data {
        header: Header,
        sealed: &'a [u8],
    },
}

impl<'a> Packet<'a> {
    pub fn refusal(client: ConnectionId, code: u8) -> Self {
        Self::Refusal { client, code, versions: [VERSION; 2] }
    }

    /// The connection that a datagram says it is for, if it is one with data.
    pub fn receiver_of(bytes: &[u8]) -> Option<ConnectionId> {
        bytes.strip_prefix(&[DATA])?.first_chunk().copied().map(ConnectionId)
    }

    pub fn decode(bytes: &'a [u8]) -> Result<Self, DropReason> {
        let (&kind, rest) = bytes.split_first().ok_or(DropReason::BadLength)?;
        let lengths = match kind {
            REQUEST => REQUEST_LEN..=MAX_PAYLOAD,
            RETRY => 31..=31,
            HELLO => HELLO_LEN..=MAX_PAYLOAD,
            ACCEPT => 0..=MAX_PAYLOAD,
            REFUSAL => 9..=9,
            UNKNOWN => 13..=13,
            DATA => Header::LEN + TAG_LEN..=MAX_PAYLOAD,
            _ => return Err(DropReason::UnknownType),
        };
        let packet = Self::read(kind, &mut Reader(rest)).filter(|_| lengths.contains(&bytes.len()));
        packet.ok_or(DropReason::BadLength)
    }

    fn read(kind: u8, from: &mut Reader<'a>) -> Option<Self> {
        Some(match kind {
            REQUEST => Self::Request(Request::read(from)?),
            RETRY => {
                Self::Retry { client: ConnectionId(from.array()?), shard: from.u8()?, cookie: from.array()? }
            }
            HELLO => Self::Hello {
                shard: from.u8()?,
                request: Request::read(from)?,
                cookie: from.array()?,
                noise: from.0,
            },
            ACCEPT => Self::Accept { client: ConnectionId(from.array()?), noise: from.0 },
            REFUSAL => Self::Refusal {
                client: ConnectionId(from.array()?),
                code: from.u8()?,
                versions: from.array()?,
            },
            UNKNOWN => Self::Unknown { echo: from.array()?, run: from.u32()? },
            _ => Self::Data { header: Header::read(from)?, sealed: from.0 },
        })
    }

    /// Returns the length.
    pub fn encode(&self, buffer: &mut [u8]) -> usize {
        let mut out = Cursor::new(buffer);
        match *self {
            Self::Request(request) => {
                request.write(out.u8(REQUEST));
                let padding = REQUEST_LEN - out.len();
                out.put(&[0; REQUEST_LEN][..padding])
            }
            Self::Retry { client, shard, cookie } => out.u8(RETRY).put(&client.0).u8(shard).put(&cookie),
            Self::Hello { shard, request, cookie, noise } => {
                request.write(out.u8(HELLO).u8(shard));
                out.put(&cookie).put(noise)
            }
            Self::Accept { client, noise } => out.u8(ACCEPT).put(&client.0).put(noise),
            Self::Refusal { client, code, versions } => {
                out.u8(REFUSAL).put(&client.0).u8(code).put(&versions)
            }
            Self::Unknown { echo, run } => out.u8(UNKNOWN).put(&echo).u32(run),
            Self::Data { header, sealed } => out.put(&header.encode()).put(sealed),
        }
        .len()
    }
}

/// What each end says inside its handshake message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HandshakeTerms {
    /// The client's offer, and of those the server's choice.
    pub features: u32,
    /// The client's wish, or zero for none; and the server's ruling.
    pub timeout: Duration,
    /// The most datagrams a second that this end takes, bare acknowledgements aside.
    pub datagram_rate: u16,
}

impl HandshakeTerms {
    /// The feature of held seats: tickets, holds and the LEAVING frame.
    pub const RECONNECT: u32 = 1;

    /// The feature of properties, filters and quick play, which a client offers only if it needs them.
    pub const LOBBIES: u32 = 2;

    /// The feature of a handshake in the longest datagrams both ways, which a narrow path does not let through.
    pub const WIDE: u32 = 4;

    /// How much longer an Accept is than a Hello with as long a payload.
    const ACCEPT_EXCESS: usize = (6 + 32 + 48 + 16) - (40 + 32);

    /// What is left of a Hello after its fields and the ephemeral key.
    const CLIENT_PAYLOAD_LEN: usize = HELLO_LEN - 40 - 32;

    pub fn offer(&self) -> Vec<u8> {
        let mut payload = self.encode();
        let padding = if self.features & Self::WIDE == 0 { 0 } else { MAX_PAYLOAD - HELLO_LEN };
        payload.resize(Self::CLIENT_PAYLOAD_LEN + padding, 0);
        payload
    }

    pub fn answer(&self, server: ConnectionId, run: u32) -> Vec<u8> {
        let mut payload = self.encode();
        payload.put(&server.0).u32(run);
        payload
    }

    /// Makes an Accept as long as the Hello that had this offer.
    pub fn pad_answer(answer: &mut Vec<u8>, offer: &[u8]) {
        answer.resize(answer.len().max(offer.len().saturating_sub(Self::ACCEPT_EXCESS)), 0);
    }

    pub fn read(from: &mut Reader) -> Option<Self> {
        let (features, timeout) = (from.u32()?, Duration::from_millis(from.u32()?.into()));
        Some(Self { features, timeout, datagram_rate: from.u16().filter(|&rate| rate > 0)? })
    }

    pub fn read_answer(from: &mut Reader) -> Option<(Self, ConnectionId, u32)> {
        Some((Self::read(from)?, ConnectionId(from.array()?), from.u32()?))
    }

    fn encode(&self) -> Vec<u8> {
        let mut payload = Vec::new();
        let timeout_ms = self.timeout.as_millis().try_into().unwrap_or(u32::MAX);
        payload.u32(self.features).u32(timeout_ms).u16(self.datagram_rate);
        payload
    }
}
