//! What a shard asks a fleet's directory for a client, and what it is told.

use std::time::Instant;

use crate::transport::Listing;
use crate::transport::shares::Owner;
use crate::transport::wire::enter::Enter;
use crate::transport::wire::packet::ConnectionId;

/// Who gets the answer.
#[derive(Clone, Copy)]
pub struct Asker {
    pub shard: u8,
    pub connection: ConnectionId,
    pub owner: Owner,
    pub asked_at: Instant,
}

/// Where a room may be opened, if none is found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WhereToOpen {
    pub here: bool,
    pub elsewhere: bool,
}

impl WhereToOpen {
    pub const NONE: Self = Self { here: false, elsewhere: false };
}

pub enum Question {
    /// Which server has the room. If none has, the name is claimed, or a server is suggested.
    Locate {
        claim: super::NameClaim,
        where_to_open: WhereToOpen,
        is_web: bool,
    },
    QuickPlay(Box<Enter>, WhereToOpen),
}

/// An address is the one for this client, so a URL for a web client.
pub enum Answer {
    /// The name is this server's.
    Claimed(super::NameClaim),
    /// The room is on the server at this address. `None` is for a web client, if that server has no web address.
    Owner(Option<String>),
    /// There is no room, and this server is the place for one.
    OpenAt(String),
    /// There is no room, and nowhere to open one.
    Nowhere,
    /// A seat is kept in this room. The address is empty if it is on this server.
    Seat {
        server: String,
        room: String,
    },
    /// No room suits it, and it may open one here.
    OpeningPermit(super::OpeningPermit),
    Page(Vec<Listing>),
    /// With a cause for the player.
    Unavailable(&'static str),
}
