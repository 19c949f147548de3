//! What passes between the game's thread and a connection's.

use std::time::Duration;

use nodestrike::games::relay::Limit;
use nodestrike::link::{Continuity, Delivery, Listing, MemberId, Properties, Reason, Ticket};

use super::queue::Item;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// In the relay, who it is for or from.
    pub member: MemberId,
    pub channel: u8,
    pub delivery: Delivery,
    pub bytes: Vec<u8>,
}

/// Until the client has joined, unreliable messages are dropped and every other command waits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Send(Message),
    Lock(bool),
    List(Option<String>),
    Password(String),
    Size(u16),
    Properties(Properties),
    Kick(MemberId),
    Ban(MemberId, String),
    AskRoundTrips,
    ApproveSuccessor(MemberId),
    HandOver(Option<MemberId>),
}

#[derive(Clone, Debug)]
pub enum Event {
    /// It comes just before `Joined`, and before a fresh start.
    Ticket(Ticket),
    Joined {
        member: MemberId,
        room: String,
        is_return: bool,
    },
    Away,
    Back(Continuity),
    /// `is_return` unless it is a newcomer, to whom the lock applies.
    MemberJoined {
        member: MemberId,
        player: Option<String>,
        is_return: bool,
    },
    MemberLeft {
        member: MemberId,
        is_replaced: bool,
    },
    MemberAway(MemberId),
    MemberBack(MemberId),
    HostChanged(Box<HostChange>),
    Message(Message),
    Throttled(Limit),
    Retiring(Option<Duration>),
    RoundTrips(Vec<(MemberId, Duration)>),
    Rooms(Vec<Listing>),
    Closed(Reason),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostChange {
    /// The id that the new host had.
    pub successor: MemberId,
    /// The old host's id as a guest, if it still has a seat.
    pub former_host: Option<MemberId>,
    /// This client's id from now on.
    pub member: MemberId,
    /// These two are for the new host only.
    pub state: Vec<u8>,
    pub settings: Option<RoomSettings>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RoomSettings {
    pub password: String,
    pub size: u16,
    pub label: Option<String>,
    pub properties: Properties,
    pub is_locked: bool,
    pub hold: Duration,
    pub migration_grace: Option<Duration>,
}

impl Item for Command {
    fn message(&self) -> Option<&Message> {
        if let Self::Send(message) = self { Some(message) } else { None }
    }
}

impl Item for Event {
    fn message(&self) -> Option<&Message> {
        if let Self::Message(message) = self { Some(message) } else { None }
    }

    fn other_len(&self) -> usize {
        if let Self::HostChanged(change) = self { change.state.len() } else { 0 }
    }
}
