//! The relay's bytes, as `docs/link-protocol.md` specifies them.

use std::fmt;
use std::time::Duration;

use super::{HEADER_LEN, MAX_STATE};
use crate::link::{Listing, MemberId};
use crate::transport::wire::enter::MAX_JOIN_PAYLOAD;

/// Notices and commands take the last channel, where they are least likely to queue behind a game's bulk.
pub const CHANNEL: u8 = crate::link::CHANNELS - 1;

/// In a header from a client, this bit turns the id into the one member to leave out.
const EXCEPT: u32 = 1 << 31;

const MOST_SIZE: u16 = 1024;

/// All that a guest's join has room for, after the flags, the size and two lengths.
const MAX_PASSWORD: usize = MAX_JOIN_PAYLOAD - 7;

/// The number that stands for a member in a message's header. See [`super::routes`].
pub type Route = MemberId;

/// Who a message is for. It never comes back to its sender.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum To {
    /// Everyone in the room.
    All,
    /// One member.
    One(MemberId),
    /// Everyone but one member.
    AllExcept(MemberId),
}

/// Which of the relay's limits a sender has reached. Its `Display` says what happens, and what to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// The bandwidth of one sender, counting each recipient.
    Sender = 0,
    /// The bandwidth of all the senders at one address.
    Address = 1,
    /// The room's share of the server's time.
    Room = 2,
    /// The share of the server's memory for hosts' states that the room's creator may have.
    State = 3,
}

impl Limit {
    fn from_code(code: u8) -> Option<Self> {
        [Self::Sender, Self::Address, Self::Room, Self::State].into_iter().find(|&limit| limit as u8 == code)
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (cause, remedy) = match self {
            Self::Sender => (
                "this player has reached the relay's bandwidth cap, which counts each recipient",
                "send less, or raise the server's --relay-bandwidth",
            ),
            Self::Address => (
                "the players at this address have together reached the relay's bandwidth cap",
                "send less, or name the address in the server's --uncapped",
            ),
            Self::Room => (
                "this room has used its share of the server's time",
                "send fewer messages, or to fewer players",
            ),
            Self::State => {
                return f.write_str(
                    "the server has no memory to spare for a state this long, so it keeps the last that fitted; \
                     make the state shorter, or give the server more memory",
                );
            }
        };
        write!(f, "{cause}, so unreliable messages are dropped and reliable ones wait; {remedy}")
    }
}

pub fn split_number(bytes: &[u8]) -> Option<(u32, &[u8])> {
    bytes.split_first_chunk::<HEADER_LEN>().map(|(&number, rest)| (u32::from_le_bytes(number), rest))
}

fn split_id(bytes: &[u8]) -> Option<(MemberId, &[u8])> {
    split_number(bytes).map(|(id, rest)| (MemberId(id), rest))
}

fn write(out: &mut Vec<u8>, header: u32, parts: &[&[u8]]) {
    out.clear();
    out.extend(header.to_le_bytes());
    parts.iter().for_each(|part| out.extend_from_slice(part));
}

/// A message to the relay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upward<'a> {
    /// `To::One` holds a route, and `To::AllExcept` an id.
    Forward(To, &'a [u8]),
    Lock(bool),
    Kick(MemberId, &'a str),
    List(Option<&'a str>),
    /// Empty for none.
    Password(&'a str),
    /// 0 for the default.
    Size(u16),
    State(&'a [u8]),
    HandOver(Option<MemberId>),
    /// Answers the `StandBy` with this number.
    Ready(u32),
    Ban(MemberId, &'a str),
    /// As a join carries them.
    Properties(&'a [u8]),
    AskRoundTrips,
    ApproveSuccessor(MemberId),
}

impl<'a> Upward<'a> {
    /// Fails for a setting that is over its limit, and names the limit.
    pub fn check(self) -> Result<(), &'static str> {
        match self {
            Self::List(Some(label)) if label.len() > Listing::MAX_LABEL => {
                Err("a label has at most 500 bytes")
            }
            Self::Password(password) if password.len() > MAX_PASSWORD => {
                Err("a password has at most 1,017 bytes")
            }
            Self::Size(size) if size > MOST_SIZE => Err("a room holds at most 1024"),
            Self::State(state) if state.len() > MAX_STATE => Err("a room's state has at most 262,144 bytes"),
            _ => Ok(()),
        }
    }

    fn is_within_limits(&self) -> bool {
        self.check().is_ok()
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (MemberId(header), body) = split_id(bytes)?;
        Some(match (header, body) {
            (0, _) => Self::Forward(To::All, body),
            (EXCEPT, [1, is_locked]) => Self::Lock(*is_locked != 0),
            (EXCEPT, [2, rest @ ..]) => {
                let (member, text) = split_id(rest)?;
                Self::Kick(member, str::from_utf8(text).ok()?)
            }
            (EXCEPT, [3, label @ ..]) => Self::List(Some(str::from_utf8(label).ok()?)),
            (EXCEPT, [4]) => Self::List(None),
            (EXCEPT, [5, password @ ..]) => {
                Some(Self::Password(str::from_utf8(password).ok()?)).filter(Self::is_within_limits)?
            }
            (EXCEPT, &[6, low, high]) => {
                Some(Self::Size(u16::from_le_bytes([low, high]))).filter(Self::is_within_limits)?
            }
            (EXCEPT, [7, state @ ..]) => Some(Self::State(state)).filter(Self::is_within_limits)?,
            (EXCEPT, [8]) => Self::HandOver(None),
            (EXCEPT, [8, rest @ ..]) => Self::HandOver(Some(split_id(rest)?.0)),
            (EXCEPT, [9, rest @ ..]) => Self::Ready(split_number(rest)?.0),
            (EXCEPT, [10, rest @ ..]) => {
                let (member, text) = split_id(rest)?;
                Self::Ban(member, str::from_utf8(text).ok()?)
            }
            (EXCEPT, [11, properties @ ..]) => Self::Properties(properties),
            (EXCEPT, [12]) => Self::AskRoundTrips,
            (EXCEPT, [13, rest @ ..]) => Self::ApproveSuccessor(split_id(rest)?.0),
            (EXCEPT, _) => return None,
            (..EXCEPT, _) => Self::Forward(To::One(MemberId(header)), body),
            _ => Self::Forward(To::AllExcept(MemberId(header - EXCEPT)), body),
        })
    }

    /// Returns false for a message that is addressed to an id that no member can have, and so is for nobody.
    pub fn encode(self, out: &mut Vec<u8>) -> bool {
        let is_possible = |id: MemberId| (MemberId::FIRST..=MemberId::MAX).contains(&id);
        match self {
            Self::Forward(To::One(id), _) if !is_possible(id) => return false,
            Self::Forward(To::One(id), body) => write(out, id.0, &[body]),
            Self::Forward(To::AllExcept(id), body) if is_possible(id) => write(out, EXCEPT | id.0, &[body]),
            Self::Forward(_, body) => write(out, 0, &[body]),
            Self::Lock(is_locked) => write(out, EXCEPT, &[&[1, is_locked.into()]]),
            Self::Kick(member, text) => write(out, EXCEPT, &[&[2], &member.0.to_le_bytes(), text.as_bytes()]),
            Self::List(Some(label)) => write(out, EXCEPT, &[&[3], label.as_bytes()]),
            Self::List(None) => write(out, EXCEPT, &[&[4]]),
            Self::Password(password) => write(out, EXCEPT, &[&[5], password.as_bytes()]),
            Self::Size(size) => write(out, EXCEPT, &[&[6], &size.to_le_bytes()]),
            Self::State(state) => write(out, EXCEPT, &[&[7], state]),
            Self::HandOver(None) => write(out, EXCEPT, &[&[8]]),
            Self::HandOver(Some(member)) => write(out, EXCEPT, &[&[8], &member.0.to_le_bytes()]),
            Self::Ready(request) => write(out, EXCEPT, &[&[9], &request.to_le_bytes()]),
            Self::Ban(member, text) => write(out, EXCEPT, &[&[10], &member.0.to_le_bytes(), text.as_bytes()]),
            Self::Properties(properties) => write(out, EXCEPT, &[&[11], properties]),
            Self::AskRoundTrips => write(out, EXCEPT, &[&[12]]),
            Self::ApproveSuccessor(member) => write(out, EXCEPT, &[&[13], &member.0.to_le_bytes()]),
        }
        true
    }
}

/// A message from the relay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Downward<'a> {
    From(Route, &'a [u8]),
    /// A member whose route is its id, with the player that its token names, or nothing.
    Joined(Route, &'a str),
    /// With the reason's code.
    Left(Route, u8),
    /// To a sender whose messages are being held back.
    Throttled(Limit),
    /// In place of `Joined`, when there is more to say.
    JoinedAs {
        route: Route,
        member: MemberId,
        is_return: bool,
        player: &'a str,
    },
    Away(Route),
    Back(Route),
    /// To a member that was itself away: all that are away now, for [`read_routes`].
    AllAway(&'a [u8]),
    /// The client is to forget everyone, send nothing more, and answer `Ready`. A possible host gets the state.
    StandBy {
        request: u32,
        state: &'a [u8],
    },
    Position(Position<'a>),
    /// For [`read_round_trips`].
    RoundTrips(&'a [u8]),
}

/// Where a client stands, after a change of host or a fresh start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position<'a> {
    /// Whether `successor` and `former_host` are news, and not just the last change that there was.
    pub has_host_changed: bool,
    pub is_host_only: bool,
    pub is_locked: bool,
    pub member: MemberId,
    pub host_route: Route,
    pub successor: MemberId,
    pub former_host: Option<MemberId>,
    /// For a new host, the room's options as a join carries them.
    pub options: &'a [u8],
}

impl<'a> Position<'a> {
    fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (flags, rest) = bytes.split_first()?;
        let (member, rest) = split_id(rest)?;
        let (host_route, rest) = split_id(rest)?;
        let (successor, rest) = split_id(rest)?;
        let (former_host, options) = split_id(rest)?;
        Some(Self {
            has_host_changed: flags & 1 != 0,
            is_host_only: flags & 2 != 0,
            is_locked: flags & 4 != 0,
            member,
            host_route,
            successor,
            former_host: (former_host.0 != 0).then_some(former_host),
            options,
        })
    }

    fn encode(self, out: &mut Vec<u8>) {
        let flags = u8::from(self.has_host_changed)
            | u8::from(self.is_host_only) << 1
            | u8::from(self.is_locked) << 2;
        let ids = [self.member, self.host_route, self.successor, self.former_host.unwrap_or(MemberId(0))];
        write(out, 0, &[&[9, flags], ids.map(|id| id.0.to_le_bytes()).as_flattened(), self.options]);
    }
}

pub fn read_routes(bytes: &[u8]) -> impl Iterator<Item = Route> {
    bytes.as_chunks().0.iter().map(|&route| MemberId(u32::from_le_bytes(route)))
}

pub fn write_round_trips(guests: impl Iterator<Item = (Route, Duration)>) -> Vec<u8> {
    let micros = |time: Duration| u32::try_from(time.as_micros()).unwrap_or(u32::MAX);
    guests.flat_map(|(route, time)| [route.0, micros(time)]).flat_map(u32::to_le_bytes).collect()
}

pub fn read_round_trips(bytes: &[u8]) -> impl Iterator<Item = (Route, Duration)> {
    bytes.as_chunks::<8>().0.iter().filter_map(|entry| {
        let (route, rest) = split_id(entry)?;
        Some((route, Duration::from_micros(split_number(rest)?.0.into())))
    })
}

impl<'a> Downward<'a> {
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (sender, body) = split_id(bytes)?;
        if sender.0 != 0 {
            return Some(Self::From(sender, body));
        }
        let (kind, rest) = body.split_first()?;
        match (kind, split_id(rest)) {
            (1, Some((route, player))) => Some(Self::Joined(route, str::from_utf8(player).ok()?)),
            (2, Some((route, [code, ..]))) => Some(Self::Left(route, *code)),
            (3, _) => Limit::from_code(*rest.first()?).map(Self::Throttled),
            (4, Some((route, rest))) => {
                let (member, [flags, player @ ..]) = split_id(rest)? else { return None };
                let player = str::from_utf8(player).ok()?;
                Some(Self::JoinedAs { route, member, is_return: flags & 1 != 0, player })
            }
            (5, Some((route, _))) => Some(Self::Away(route)),
            (6, Some((route, _))) => Some(Self::Back(route)),
            (7, _) => Some(Self::AllAway(rest)),
            (8, _) => split_number(rest).map(|(request, state)| Self::StandBy { request, state }),
            (9, _) => Position::decode(rest).map(Self::Position),
            (10, _) => Some(Self::RoundTrips(rest)),
            _ => None,
        }
    }

    pub fn encode(self, out: &mut Vec<u8>) -> &[u8] {
        match self {
            Self::From(sender, body) => write(out, sender.0, &[body]),
            Self::Joined(route, player) => write(out, 0, &[&[1], &route.0.to_le_bytes(), player.as_bytes()]),
            Self::Left(route, code) => write(out, 0, &[&[2], &route.0.to_le_bytes(), &[code]]),
            Self::Throttled(limit) => write(out, 0, &[&[3, limit as u8]]),
            Self::JoinedAs { route, member, is_return, player } => {
                let (route, member) = (route.0.to_le_bytes(), member.0.to_le_bytes());
                write(out, 0, &[&[4], &route, &member, &[is_return.into()], player.as_bytes()])
            }
            Self::Away(route) => write(out, 0, &[&[5], &route.0.to_le_bytes()]),
            Self::Back(route) => write(out, 0, &[&[6], &route.0.to_le_bytes()]),
            Self::AllAway(routes) => write(out, 0, &[&[7], routes]),
            Self::StandBy { request, state } => write(out, 0, &[&[8], &request.to_le_bytes(), state]),
            Self::Position(position) => position.encode(out),
            Self::RoundTrips(entries) => write(out, 0, &[&[10], entries]),
        }
        out
    }
}
