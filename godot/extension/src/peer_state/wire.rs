//! The header on each message between a host and a guest.
//!
//! | Field | Meaning |
//! | --- | --- |
//! | `u32` | The packet's number in the high 30 bits, and in the low 2 its [`Mode`], or 3 for a piece with more to come. |
//! | `u32` | Only if reliable and not on channel 0: the number of the last reliable packet on channel 0, or 0. |
//!
//! Numbers count from 1 for each sender and recipient.
//!
//! An empty message on channel 0 is the host's welcome. On channel 254 it is the host's offer of news of other guests,
//! and a guest's acceptance. That news follows there, as a `u8` [`Presence`] and a `u32` id. Release 0.1 ignores the offer.

use nodestrike::games::relay;
use nodestrike::link::{Delivery, MemberId};

use crate::connection::Message;

/// Goes before the game's name in the relay's version, so that other formats never meet this one.
const FORMAT: &str = "gd1 ";
pub const LONGEST_GAME: usize = 64 - FORMAT.len();

/// As ENet's.
pub const LAST_CHANNEL: u8 = 253;
/// It has the relay's notices too.
pub const NEWS_CHANNEL: u8 = 254;
pub const LONGEST_PACKET: usize = 1 << 24;

pub const LONGEST_UNRELIABLE: usize = Delivery::Unreliable.max_len() - relay::HEADER_LEN - 4;

/// The relay forwards only whole messages, so short pieces cross its two legs at once.
pub const PIECE: usize = 32 << 10;

const MORE: u32 = 3;
const NUMBER_BITS: u32 = 30;

pub fn version(game: &str) -> String {
    format!("{FORMAT}{game}")
}

pub fn empty(to: MemberId, channel: u8) -> Message {
    Message { member: to, channel, delivery: Delivery::ReliableOrdered, bytes: Vec::new() }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Away,
    Back,
    /// It was away, and has lost its seat or started afresh.
    Gone,
}

pub fn news(to: MemberId, peer: MemberId, presence: Presence) -> Message {
    let bytes = [presence as u8].into_iter().chain(peer.0.to_le_bytes()).collect();
    Message { bytes, ..empty(to, NEWS_CHANNEL) }
}

/// `None` for news of a kind that a later release has added.
pub fn decode_news(bytes: &[u8]) -> Option<(MemberId, Presence)> {
    let (&kind, rest) = bytes.split_first()?;
    let presence = [Presence::Away, Presence::Back, Presence::Gone].get(usize::from(kind))?;
    Some((MemberId(split_word(rest)?.0), *presence))
}

/// Godot's transfer modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    Unreliable,
    UnreliableOrdered,
    #[default]
    Reliable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub number: u64,
    /// `None` for every piece but a packet's last.
    pub mode: Option<Mode>,
    pub after: Option<u64>,
}

impl Header {
    pub fn encode(self, body: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(8 + body.len());
        bytes.extend(((self.number as u32) << 2 | self.mode.map_or(MORE, |mode| mode as u32)).to_le_bytes());
        bytes.extend(self.after.iter().flat_map(|&after| (after as u32).to_le_bytes()));
        bytes.extend(body);
        bytes
    }

    /// `near` is a recent number from the same sender, which supplies the bits that the wire leaves out.
    pub fn decode(bytes: &[u8], has_after: bool, near: u64) -> Option<(Self, &[u8])> {
        let (first, body) = split_word(bytes)?;
        let offset = ((first & !MORE).wrapping_sub((near as u32) << 2) as i32) >> (32 - NUMBER_BITS);
        let number = near.checked_add_signed(offset.into())?;
        let mode = [Mode::Unreliable, Mode::UnreliableOrdered, Mode::Reliable].get((first & MORE) as usize);
        let header = Self { number, mode: mode.copied(), after: None };
        if !has_after {
            return Some((header, body));
        }
        let (after, body) = split_word(body)?;
        let after = number.checked_sub((number as u32).wrapping_sub(after).into())?;
        Some((Self { after: Some(after), ..header }, body))
    }
}

fn split_word(bytes: &[u8]) -> Option<(u32, &[u8])> {
    bytes.split_first_chunk().map(|(&word, rest)| (u32::from_le_bytes(word), rest))
}
