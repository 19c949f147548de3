//! The classic protocol's bytes: little-endian, one message a datagram, no other length accepted.

use std::fmt;

const JOIN: u8 = 0x01;
const STATE: u8 = 0x02;
const HEARTBEAT: u8 = 0x03;
const DISCONNECT: u8 = 0x04;

const ACK: u8 = 0x01;
const TICK: u8 = 0x02;
const EVICT: u8 = 0x05;

/// A player's id within its room, from 1 to 255.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PlayerId(pub u8);

impl PlayerId {
    /// No player's id. An EVICT that carries it refuses a JOIN.
    pub const NONE: Self = Self(0);
}

impl fmt::Display for PlayerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A pair of coordinates, which the server passes through unchecked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    /// The column.
    pub x: u16,
    /// The row.
    pub y: u16,
}

impl Point {
    fn decode([x0, x1, y0, y1]: [u8; 4]) -> Self {
        Self { x: u16::from_le_bytes([x0, x1]), y: u16::from_le_bytes([y0, y1]) }
    }

    fn encode(self) -> [u8; 4] {
        let ([x0, x1], [y0, y1]) = (self.x.to_le_bytes(), self.y.to_le_bytes());
        [x0, x1, y0, y1]
    }
}

/// One player, as a STATE reports it and a TICK shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Player {
    /// Who it is.
    pub id: PlayerId,
    /// Where it is.
    pub position: Point,
    /// Where it is heading.
    pub goal: Point,
}

impl Player {
    /// The length of an entry in a TICK.
    pub const LEN: usize = 9;

    /// Reads an entry of a TICK.
    pub fn decode([id, x0, x1, y0, y1, goal @ ..]: [u8; Self::LEN]) -> Self {
        Self { id: PlayerId(id), position: Point::decode([x0, x1, y0, y1]), goal: Point::decode(goal) }
    }

    /// Writes an entry of a TICK.
    pub fn encode(self) -> [u8; Self::LEN] {
        let mut entry = [self.id.0; Self::LEN];
        entry[1..5].copy_from_slice(&self.position.encode());
        entry[5..].copy_from_slice(&self.goal.encode());
        entry
    }
}

/// Why some bytes are not a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// It is empty, or not as long as its type requires.
    #[error("the datagram has the wrong length for its type")]
    BadLength,
    /// Its first byte names no message that travels in this direction.
    #[error("the datagram's type is unknown")]
    UnknownType,
}

/// A message from a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upstream {
    /// Asks for a seat, or for the id of the one already held.
    Join,
    /// Reports the sender's position and goal.
    State {
        /// The sender.
        player: Player,
        /// The sender's own clock, which wraps.
        stamp_ms: u32,
    },
    /// Keeps the seat.
    Heartbeat(PlayerId),
    /// Gives the seat up.
    Disconnect(PlayerId),
}

impl Upstream {
    /// The length of the longest message, STATE.
    pub const MAX_LEN: usize = 14;

    /// Reads a datagram.
    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        match *bytes {
            [JOIN] => Ok(Self::Join),
            [STATE, id, x0, x1, y0, y1, t0, t1, t2, t3, gx0, gx1, gy0, gy1] => Ok(Self::State {
                player: Player::decode([id, x0, x1, y0, y1, gx0, gx1, gy0, gy1]),
                stamp_ms: u32::from_le_bytes([t0, t1, t2, t3]),
            }),
            [HEARTBEAT, id] => Ok(Self::Heartbeat(PlayerId(id))),
            [DISCONNECT, id] => Ok(Self::Disconnect(PlayerId(id))),
            [] | [JOIN | STATE | HEARTBEAT | DISCONNECT, ..] => Err(DecodeError::BadLength),
            _ => Err(DecodeError::UnknownType),
        }
    }

    /// Writes the message into `buffer`, and returns the part that it fills.
    pub fn encode(self, buffer: &mut [u8; Self::MAX_LEN]) -> &[u8] {
        let (kind, id, len) = match self {
            Self::Join => (JOIN, PlayerId::NONE, 1),
            Self::State { player, stamp_ms } => {
                buffer[2..6].copy_from_slice(&player.position.encode());
                buffer[6..10].copy_from_slice(&stamp_ms.to_le_bytes());
                buffer[10..].copy_from_slice(&player.goal.encode());
                (STATE, player.id, Self::MAX_LEN)
            }
            Self::Heartbeat(id) => (HEARTBEAT, id, 2),
            Self::Disconnect(id) => (DISCONNECT, id, 2),
        };
        buffer[..2].copy_from_slice(&[kind, id.0]);
        &buffer[..len]
    }
}

/// A message from the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Downstream<'a> {
    /// Answers a JOIN with the receiver's id.
    Ack(PlayerId),
    /// Everyone in the receiver's room, as entries for [`Player::decode`].
    Tick(&'a [[u8; Player::LEN]]),
    /// Says that the receiver has no seat.
    Evict(PlayerId),
}

impl<'a> Downstream<'a> {
    /// The length of the longest message, a TICK of 255 players.
    pub const MAX_LEN: usize = Self::tick_len(u8::MAX);

    /// Reads a datagram.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        match *bytes {
            [ACK, id] => Ok(Self::Ack(PlayerId(id))),
            [TICK, count, ref entries @ ..] if bytes.len() == Self::tick_len(count) => {
                Ok(Self::Tick(entries.as_chunks().0))
            }
            [EVICT, id] => Ok(Self::Evict(PlayerId(id))),
            [] | [ACK | TICK | EVICT, ..] => Err(DecodeError::BadLength),
            _ => Err(DecodeError::UnknownType),
        }
    }

    /// The bytes of an ACK.
    pub const fn ack(id: PlayerId) -> [u8; 2] {
        [ACK, id.0]
    }

    /// The bytes of an EVICT.
    pub const fn evict(id: PlayerId) -> [u8; 2] {
        [EVICT, id.0]
    }

    /// The bytes of a TICK that precede its entries.
    pub const fn tick_header(players: u8) -> [u8; 2] {
        [TICK, players]
    }

    /// The length of a TICK that shows so many players.
    pub const fn tick_len(players: u8) -> usize {
        2 + Player::LEN * players as usize
    }
}
