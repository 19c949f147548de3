//! Sending a client on, which is a refusal whose text says where to go.

use crate::transport::Reason;

/// With two rooms' names, it fits in a reason's text.
#[cfg_attr(not(feature = "fleet"), allow(dead_code))]
pub const MAX_SERVER_ADDRESS: usize = 120;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Redirect<'a> {
    /// `HOST:PORT`, a URL for a web client, or empty for the server that says this.
    pub server: &'a str,
    /// For quick play, the room to ask for, or empty to have one chosen again.
    pub room: &'a str,
    /// For quick play, a room that has just refused the client.
    pub refused_by: &'a str,
}

impl<'a> Redirect<'a> {
    pub fn read(reason: &'a Reason) -> Option<Self> {
        let Reason::SentOn(text) = reason else { return None };
        let mut lines = text.split('\n');
        Some(Self { server: lines.next()?, room: lines.next()?, refused_by: lines.next()? })
    }
}

impl From<Redirect<'_>> for Reason {
    fn from(Redirect { server, room, refused_by }: Redirect) -> Self {
        Self::SentOn(format!("{server}\n{room}\n{refused_by}"))
    }
}
