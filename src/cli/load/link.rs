//! The flags of `load` that set Link up.

use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use super::bots::{self, Bots};
use crate::cli::{Failure, keys};
use crate::impairment::Conditions;
use crate::link::PublicKey;
use crate::load::{LinkSettings, Settings};
use crate::parse::{self, ParseError};
use crate::transport::name;

const ROUND_TRIP: RangeInclusive<Duration> = Duration::ZERO..=Duration::from_secs(2);

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Link and WebSocket (without either, each of these implies --protocol link)")]
pub struct LinkArgs {
    /// What the bots play [default: positions]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = bots::names(&bots::built_in()))]
    game: Option<String>,

    /// How many bots share a room [default: 128 for positions, 4 for relay, 32 for the others]
    #[arg(long, value_name = "N", value_parser = |text: &str| parse::count(text, Settings::CLIENTS, "16"))]
    room_size: Option<u32>,

    /// The first room's name, such as lobby. Later ones are NAME-1 and so on [default: new names for each run]
    #[arg(long, value_name = "NAME", value_parser = room_name)]
    room: Option<String>,

    /// Text that each bot sends as it joins, in place of its own payload
    #[arg(long, value_name = "TEXT", hide = true)]
    join_payload: Option<String>,

    /// The same with the bytes of a file
    #[arg(long, value_name = "FILE", hide = true, conflicts_with = "join_payload")]
    join_payload_file: Option<PathBuf>,

    /// The server's public key, as it logs it. Bots refuse a server that has any other
    #[arg(long, value_name = "KEY", requires = "address", allow_hyphen_values = true)]
    server_key: Option<PublicKey>,

    /// The server's token key, with which each bot makes itself a token. It needs --server-key, or wss://
    #[arg(long, value_name = "FILE")]
    token_key_file: Option<PathBuf>,

    /// Delay each bot's datagrams by half of this each way, such as 100ms
    #[arg(long, value_name = "DURATION", value_parser = |text: &str| parse::seconds(text, ROUND_TRIP, "100ms"))]
    add_round_trip: Option<Duration>,
}

/// An empty name would ask the server for a new join code, and so a room for each bot.
fn room_name(text: &str) -> Result<String, ParseError> {
    match name::trim(text) {
        "" => Err(ParseError::new("the name is blank", "lobby")),
        name => Ok(name.into()),
    }
}

impl LinkArgs {
    pub fn is_used(&self) -> bool {
        *self != Self::default()
    }

    /// Those that `--game` names, or else the first.
    pub fn pick<'a>(&self, kinds: &'a [Bots]) -> &'a Bots {
        let is_named = |bots: &&Bots| self.game.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(bots.name));
        kinds.iter().find(is_named).unwrap_or(&kinds[0])
    }

    pub fn has_join_payload(&self) -> bool {
        self.join_payload.is_some() || self.join_payload_file.is_some()
    }

    pub fn added_round_trip(&self) -> Duration {
        self.add_round_trip.unwrap_or_default()
    }

    pub fn check_for_udp(&self, is_own_server: bool) -> Result<(), Failure> {
        if self.token_key_file.is_some() && self.server_key.is_none() && !is_own_server {
            return Err("an impostor could steal the bots' tokens; pass --server-key too".into());
        }
        Ok(())
    }

    pub fn check_for_web(&self) -> Result<(), Failure> {
        if self.server_key.is_some() {
            return Err(
                "--server-key does not apply to WebSocket, where a certificate proves the server; drop it, \
                        and for an authority of your own pass --tls-ca"
                    .into(),
            );
        }
        if !self.added_round_trip().is_zero() {
            return Err(
                "--add-round-trip does not apply to WebSocket; drop it, and delay the path with tc netem"
                    .into(),
            );
        }
        Ok(())
    }

    fn join_payload(&self) -> Result<Option<Vec<u8>>, Failure> {
        let Some(file) = &self.join_payload_file else {
            return Ok(self.join_payload.clone().map(Into::into));
        };
        // Far more than any join takes, so that the bots refuse it, and a file with no end is no trouble.
        let mut bytes = Vec::new();
        File::open(file)
            .and_then(|file| file.take(u16::MAX.into()).read_to_end(&mut bytes))
            .map_err(|cause| format!("cannot read --join-payload-file {}: {cause}", file.display()))?;
        Ok(Some(bytes))
    }

    pub fn settings(&self, bots: &Bots) -> Result<LinkSettings, Failure> {
        let room_size = self.room_size.unwrap_or(bots.usual_room_size);
        if !bots.room_sizes.contains(&room_size) {
            let (game, least, most) = (bots.name, bots.room_sizes.start(), bots.room_sizes.end());
            return Err(format!("invalid value for --room-size: {game} takes from {least} to {most}").into());
        }
        Ok(LinkSettings {
            room_name: self.room.clone(),
            join_payload: self.join_payload()?,
            server_key: self.server_key,
            token_key: self.token_key_file.as_deref().map(keys::read).transpose()?,
            conditions: Conditions::round_trip(self.added_round_trip()),
            ..LinkSettings::new(room_size)
        })
    }
}
