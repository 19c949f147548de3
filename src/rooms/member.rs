//! What a room's code can learn of one member, and of its creator.

use std::net::SocketAddr;

use serde::de::DeserializeOwned;

use super::seat::Seat;
use super::state::Opening;
use super::token::Grant;
use crate::transport::connection::Connection;
use crate::transport::server::Peer;
use crate::transport::{Mark, Properties, Reason, Stats};

/// A member, as the server knows it.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    seat: &'a Seat,
    peer: Option<&'a Peer>,
}

impl<'a> Member<'a> {
    pub(super) fn new(seat: &'a Seat, peer: Option<&'a Peer>) -> Self {
        Self { seat, peer }
    }

    fn connection(self) -> Option<&'a Connection> {
        self.peer.map(Peer::connection)
    }

    /// The `sub` of its token, on a server that asks for tokens.
    pub fn player(self) -> Option<&'a str> {
        self.seat.player().grant.as_ref().map(|grant| grant.player.as_str())
    }

    /// A claim of its token, as any type that serde can read from it. Ask for an `Option` if the claim, or the
    /// token, may be missing.
    ///
    /// Otherwise a missing claim is a [`Reason::BadToken`] that names it, as is one of another type. So in
    /// [`Room::join`](crate::link::Room::join), `?` refuses the client and tells it why.
    pub fn claim<T: DeserializeOwned>(self, name: &str) -> Result<T, Reason> {
        Grant::claim(self.seat.player().grant.as_deref(), name).map_err(Reason::BadToken)
    }

    /// Whether it took over from the same player's earlier connection to this room, which has just left as `Replaced`.
    pub fn is_replacement(self) -> bool {
        self.seat.player().is_replacement
    }

    /// Whether the room has been told that it is [away](crate::link::Room::away), and not yet that it is back.
    pub fn is_away(self) -> bool {
        self.seat.is_away()
    }

    /// Whether its token lets it join rooms, and never lead one.
    pub(crate) fn is_guest_only(self) -> bool {
        self.seat.player().grant.as_ref().is_some_and(|grant| grant.is_guest)
    }

    /// A client of release 0.1 cannot.
    pub(crate) fn can_reconnect(self) -> bool {
        self.seat.player().secret.is_some()
    }

    pub(crate) fn is_on_web(self) -> bool {
        self.peer.is_some_and(Peer::is_on_web)
    }

    /// Where it is now, or was last.
    pub fn address(self) -> SocketAddr {
        self.peer.map_or_else(|| self.seat.last_seen().address, Peer::address)
    }

    /// Its round trip, jitter, loss and bandwidth.
    pub fn stats(self) -> Stats {
        self.connection().map_or_else(|| self.seat.last_seen().stats, Connection::stats)
    }

    /// How many more bytes could be sent to it now, and not wait for an acknowledgement.
    pub fn send_budget(self) -> usize {
        self.connection().map_or(0, Connection::send_budget)
    }

    /// The reliable messages that it has yet to acknowledge, at their length and 64 bytes each. The cap is 4 MiB.
    pub fn backlog(self) -> usize {
        self.connection().map_or(0, Connection::backlog)
    }

    /// Whether its path seems to drop large datagrams. If it does, Link closes it within a few seconds.
    pub(crate) fn is_path_suspect(self) -> bool {
        self.connection().is_some_and(Connection::is_path_suspect)
    }

    /// Whether it has lately acknowledged a large datagram, and nothing has put that length in doubt.
    pub(crate) fn is_path_wide(self) -> bool {
        self.connection().is_some_and(Connection::is_path_wide)
    }

    /// Stands for every reliable message that has been queued for it so far.
    pub fn mark(self) -> Mark {
        self.connection().map_or_else(|| self.seat.last_seen().position.mark, Connection::mark)
    }

    /// Whether it has acknowledged all that one of its marks stands for.
    pub fn has_reached(self, mark: Mark) -> bool {
        self.connection()
            .is_some_and(|connection| !connection.is_stream_dropped() && connection.has_reached(mark))
    }
}

/// What the client that opened a room brought with it. The room has this from its opening on.
#[derive(Clone, Copy)]
pub struct Creator<'a>(&'a Opening);

impl<'a> Creator<'a> {
    pub(super) fn new(opening: &'a Opening) -> Self {
        Self(opening)
    }

    /// The payload of its join.
    pub fn payload(self) -> &'a [u8] {
        &self.0.payload
    }

    /// The properties that its join [asked for](crate::link::Join::properties), and for quick play, those that its
    /// filter implies. A client chose them, so check any that matter.
    pub fn properties(self) -> &'a Properties {
        &self.0.properties
    }

    /// Whether quick play opened the room. It is then public from the start, with those properties and the filter's size.
    pub fn is_quick_play(self) -> bool {
        self.0.is_quick_play
    }

    /// As [`Member::player`].
    pub fn player(self) -> Option<&'a str> {
        self.0.grant.as_ref().map(|grant| grant.player.as_str())
    }

    /// As [`Member::claim`].
    pub fn claim<T: DeserializeOwned>(self, name: &str) -> Result<T, Reason> {
        Grant::claim(self.0.grant.as_deref(), name).map_err(Reason::BadToken)
    }
}
