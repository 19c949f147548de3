//! What a world is opened with.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Game, Settings};
use crate::link::{Context, Creator, Reason};
use crate::rooms::read_claim;

/// A new room's name, and what its creator came with. [`Game::open`] is given it.
pub struct Opening<'a> {
    name: &'a str,
    payload: &'a [u8],
    player: Option<&'a str>,
    claims: Claims<'a>,
}

enum Claims<'a> {
    OfToken(Creator<'a>),
    OfTest(Map<String, Value>),
}

impl<'a> Opening<'a> {
    /// For [`Simulation::open`](super::Simulation::open): a creator with no payload and no token.
    pub fn new(name: &'a str) -> Self {
        Self { name, payload: &[], player: None, claims: Claims::OfTest(Map::new()) }
    }

    /// Gives a test's creator a payload.
    pub fn with_payload(self, payload: &'a [u8]) -> Self {
        Self { payload, ..self }
    }

    /// Gives a test's creator a token for this player, with the claims of a map, a struct or a JSON object.
    ///
    /// # Panics
    ///
    /// If the claims are anything else.
    pub fn with_token(self, player: &'a str, claims: impl Serialize) -> Self {
        let Ok(Value::Object(mut claims)) = serde_json::to_value(claims) else {
            panic!("a token's claims are names with values; give a map, a struct or a JSON object");
        };
        claims.insert("sub".into(), player.into());
        Self { player: Some(player), claims: Claims::OfTest(claims), ..self }
    }

    pub(super) fn of(room: &'a Context) -> Self {
        let creator = room.creator();
        let (payload, player) = (creator.payload(), creator.player());
        Self { name: room.name(), payload, player, claims: Claims::OfToken(creator) }
    }

    /// The room's name, or its join code.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The payload of the creator's [`Join`](crate::link::Join), which [`Game::admit`] gets too.
    /// Any client can send any payload, so check what you take from it.
    pub fn payload(&self) -> &'a [u8] {
        self.payload
    }

    /// The `sub` of the creator's token, on a server that asks for tokens.
    pub fn player(&self) -> Option<&'a str> {
        self.player
    }

    /// A claim of the creator's token, as [`Member::claim`](crate::link::Member::claim) reads one.
    pub fn claim<T: DeserializeOwned>(&self, name: &str) -> Result<T, Reason> {
        match &self.claims {
            Claims::OfToken(creator) => creator.claim(name),
            Claims::OfTest(claims) => read_claim(claims.get(name), name).map_err(Reason::BadToken),
        }
    }

    /// Lets a game fit itself to this opening, and gives the settings that it then has.
    pub(super) fn apply<G: Game>(&self, game: &mut G) -> Result<Arc<Settings>, Reason> {
        game.open(self)?;
        Settings::of(game).map(Arc::new).map_err(|error| Reason::Refused(error.to_string()))
    }
}

/// A payload may hold a password, so it is left out.
impl fmt::Debug for Opening<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Opening")
            .field("name", &self.name)
            .field("player", &self.player)
            .finish_non_exhaustive()
    }
}
