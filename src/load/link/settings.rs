//! How a swarm's bots reach their rooms.

use std::time::{Duration, SystemTime};

use crate::impairment::Conditions;
use crate::link::{Join, PublicKey, TokenKey};
use crate::load::{Error, WebTarget};
use crate::primitives::random::Random;

/// Each connection gets a new token, so this only has to cover a server whose clock is ahead.
const TOKEN_LIFETIME: Duration = Duration::from_secs(600);

/// The Link part of a [`Swarm`](crate::load::Swarm)'s settings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LinkSettings {
    /// How many bots share a room. Player *p* goes to room *p* ÷ `room_size`.
    pub room_size: u32,
    /// What the rooms' names start with. It is random by default, so that swarms keep apart. Swarms with
    /// the same prefix and different [`first_player`](crate::load::Settings::first_player)s fill rooms together.
    pub room_prefix: String,
    /// The first room's exact name, in place of the prefix, so that bots can meet people there.
    pub(crate) room_name: Option<String>,
    /// What every bot sends as it joins, in place of the payload of its own [`join`](crate::load::Bot::join).
    pub join_payload: Option<Vec<u8>>,
    /// The server's public key. Bots refuse a server that has any other.
    pub server_key: Option<PublicKey>,
    /// With this, each bot brings a token of its own. It needs `server_key`.
    pub token_key: Option<TokenKey>,
    /// Delay, jitter and loss to add to each bot's datagrams, both ways.
    pub conditions: Conditions,
    /// The time from one bot starting to connect to the next. At zero, all connect at once.
    pub join_gap: Duration,
}

impl LinkSettings {
    /// Rooms of this size, with 2,000 bots connecting a second.
    pub fn new(room_size: u32) -> Self {
        Self {
            room_size,
            room_prefix: format!("load-{:08x}", Random::from_system().number() as u32),
            room_name: None,
            join_payload: None,
            server_key: None,
            token_key: None,
            conditions: Conditions::default(),
            join_gap: Duration::from_micros(500),
        }
    }

    pub(in crate::load) fn check(&self, web: Option<&WebTarget>) -> Result<(), Error> {
        let is_server_proven = match web {
            Some(web) => web.address.is_secure || web.address.is_loopback(),
            None => self.server_key.is_some(),
        };
        let problem = match self {
            _ if self.room_size == 0 => "a room must hold at least one bot",
            _ if self.join_gap > Duration::from_secs(3600) => "the gap between joins must be an hour or less",
            _ if web.is_some() && self.server_key.is_some() => {
                "WebSocket checks no pin, since the certificate proves the server; give no public key"
            }
            _ if web.is_some() && self.conditions != Conditions::default() => {
                "bots on WebSocket cannot simulate delay or loss; use tc netem"
            }
            _ if self.token_key.is_some() && !is_server_proven => match web {
                Some(_) => "anyone on the path could steal the bots' tokens; use wss://",
                None => "an impostor could steal the bots' tokens; give the server's public key too",
            },
            _ => return Ok(()),
        };
        Err(Error::Settings(problem.into()))
    }

    /// A player's request for its room, with its credentials.
    pub(super) fn join(&self, player: u32, request: impl FnOnce(&str) -> Join) -> Join {
        let room = match (&self.room_name, player / self.room_size) {
            (Some(name), 0) => name.clone(),
            (name, number) => format!("{}-{number}", name.as_ref().unwrap_or(&self.room_prefix)),
        };
        let mut join = request(&room);
        if let Some(payload) = &self.join_payload {
            join = join.payload(payload.clone());
        }
        if let Some(key) = self.server_key {
            join = join.pin(key);
        }
        if let Some(key) = &self.token_key {
            let name = format!("{}-bot-{player}", self.room_prefix);
            join = join.token(&key.mint(&name, &room, SystemTime::now() + TOKEN_LIFETIME));
        }
        join
    }
}
