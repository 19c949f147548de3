//! The packets of Link over WebSocket, as `docs/web-protocol.md` specifies them.

use std::time::Duration;

use super::enter::MAX_ENTER;
use super::frame::MAX_FRAMES;
use super::packet::{ConnectionId, delay_from_units, delay_to_units};
use super::{Reader, VERSION, Writer};
use crate::transport::{PublicKey, Reason};

const HELLO: u8 = 0x90;
const ACCEPT: u8 = 0x91;
const DATA: u8 = 0x92;
const RESUME: u8 = 0x93;
const RESUMED: u8 = 0x94;
const UNKNOWN: u8 = 0x95;
const REFUSAL: u8 = 0x96;

/// The longest Hello, with room for a later release's fields. No other packet comes near it.
#[cfg(feature = "web")]
pub const MAX_WEB_PACKET: usize = MAX_ENTER + 512;

/// Names a connection, and proves that it is the client's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SessionKey {
    pub id: ConnectionId,
    pub secret: [u8; 16],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WebHeader {
    /// The low bits of this packet's number.
    pub number: u32,
    /// The low bits of the number up to which its sender has had everything.
    pub newest: u32,
    /// How long its sender had held the newest, unless that is too long to say.
    pub delay: Option<Duration>,
}

impl WebHeader {
    pub const LEN: usize = 11;

    pub fn write(&self, out: &mut impl Writer) {
        out.u8(DATA).u32(self.number).u32(self.newest).u16(delay_to_units(self.delay));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WebPacket<'a> {
    Hello {
        client: ConnectionId,
        timeout: Duration,
        enter: &'a [u8],
    },
    Accept {
        session: SessionKey,
        timeout: Duration,
        run: u32,
        key: PublicKey,
    },
    Data {
        header: WebHeader,
        frames: &'a [u8],
    },
    Resume {
        session: SessionKey,
        newest: u32,
    },
    Resumed {
        newest: u32,
    },
    Unknown {
        run: u32,
    },
    Refusal {
        code: u8,
    },
    /// A Hello or a Resume of this other version.
    OtherVersion(u8),
}

impl<'a> WebPacket<'a> {
    pub fn refusal(reason: &Reason) -> Self {
        Self::Refusal { code: reason.code() }
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let from = &mut Reader(bytes);
        let millis = |from: &mut Reader| Some(Duration::from_millis(from.u32()?.into()));
        let session =
            |from: &mut Reader| Some(SessionKey { id: ConnectionId(from.array()?), secret: from.array()? });
        let kind = from.u8()?;
        if matches!(kind, HELLO | RESUME)
            && let version = from.u8()?
            && version != VERSION
        {
            return Some(Self::OtherVersion(version));
        }
        Some(match kind {
            DATA => {
                let (number, newest, delay) = (from.u32()?, from.u32()?, delay_from_units(from.u16()?));
                let frames = Some(from.0).filter(|frames| frames.len() <= MAX_FRAMES)?;
                Self::Data { header: WebHeader { number, newest, delay }, frames }
            }
            HELLO => Self::Hello {
                client: ConnectionId(from.array()?),
                timeout: millis(from)?,
                enter: from.bytes().filter(|enter| enter.len() <= MAX_ENTER)?,
            },
            ACCEPT => Self::Accept {
                session: session(from)?,
                timeout: millis(from).filter(|timeout| !timeout.is_zero())?,
                run: from.u32()?,
                key: PublicKey(from.array()?),
            },
            RESUME => Self::Resume { session: session(from)?, newest: from.u32()? },
            RESUMED => Self::Resumed { newest: from.u32()? },
            UNKNOWN => Self::Unknown { run: from.u32()? },
            REFUSAL => Self::Refusal { code: from.u8()? },
            _ => return None,
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        let millis = |time: Duration| time.as_millis().try_into().unwrap_or(u32::MAX);
        let mut out = Vec::new();
        match *self {
            Self::Hello { client, timeout, enter } => {
                out.u8(HELLO).u8(VERSION).put(&client.0).u32(millis(timeout)).bytes(enter)
            }
            Self::Accept { session, timeout, run, key } => {
                out.u8(ACCEPT).put(&session.id.0).put(&session.secret);
                out.u32(millis(timeout)).u32(run).put(&key.0)
            }
            Self::Data { header, frames } => {
                header.write(&mut out);
                out.put(frames)
            }
            Self::Resume { session, newest } => {
                out.u8(RESUME).u8(VERSION).put(&session.id.0).put(&session.secret).u32(newest)
            }
            Self::Resumed { newest } => out.u8(RESUMED).u32(newest),
            Self::Unknown { run } => out.u8(UNKNOWN).u32(run),
            Self::Refusal { code } => out.u8(REFUSAL).u8(code).u8(VERSION).u8(VERSION),
            Self::OtherVersion(version) => out.u8(HELLO).u8(version),
        };
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_packet_has_the_specified_bytes_and_none_is_read_when_cut_short() {
        let session = SessionKey { id: ConnectionId([1; 5]), secret: [2; 16] };
        let (timeout, key) = (Duration::from_millis(0x0403), PublicKey([6; 32]));
        let header = WebHeader { number: 1, newest: 2, delay: Some(Duration::from_micros(48)) };
        let packets: [(WebPacket, &[&[u8]]); 6] = [
            (
                WebPacket::Hello { client: session.id, timeout, enter: b"hi" },
                &[&[0x90, 1], &[1; 5], &[3, 4, 0, 0, 2], b"hi"],
            ),
            (
                WebPacket::Accept { session, timeout, run: 5, key },
                &[&[0x91], &[1; 5], &[2; 16], &[3, 4, 0, 0, 5, 0, 0, 0], &[6; 32]],
            ),
            (WebPacket::Data { header, frames: &[] }, &[&[0x92, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0]]),
            (WebPacket::Resume { session, newest: 7 }, &[&[0x93, 1], &[1; 5], &[2; 16], &[7, 0, 0, 0]]),
            (WebPacket::Resumed { newest: 7 }, &[&[0x94, 7, 0, 0, 0]]),
            (WebPacket::Unknown { run: 5 }, &[&[0x95, 5, 0, 0, 0]]),
        ];
        for (packet, parts) in packets {
            let bytes = parts.concat();
            assert_eq!((packet.encode(), WebPacket::decode(&bytes)), (bytes.clone(), Some(packet)));
            assert!((0..bytes.len()).all(|len| WebPacket::decode(&bytes[..len]).is_none()), "{packet:?}");
        }
        assert_eq!(WebPacket::refusal(&Reason::WrongVersion).encode(), [0x96, 1, 1, 1]);
        assert_eq!(WebPacket::decode(&[0x93, 2]), Some(WebPacket::OtherVersion(2)));
    }
}
