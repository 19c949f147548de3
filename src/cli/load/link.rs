//! The flags of `load` that set Link up, and the games that its bots can play.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use crate::cli::{Failure, keys};
use crate::games::nodes::Nodes;
use crate::games::ships::{Control, Ships};
use crate::games::{positions, relay};
use crate::impairment::Conditions;
use crate::link::PublicKey;
use crate::load::{self, LinkSettings, PositionsBot, RelayBot, Settings, Swarm, WorldBot};
use crate::parse::{self, ParseError};
use crate::transport::name;
use crate::world::{self, Game as _};

const ROUND_TRIP: RangeInclusive<Duration> = Duration::ZERO..=Duration::from_secs(2);

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Link and WebSocket (without either, each of these implies --protocol link)")]
pub struct LinkArgs {
    /// What the bots play [default: positions]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    game: Option<Game>,

    /// How many bots share a room [default: 128 for positions, 4 for relay, 32 for the others]
    #[arg(long, value_name = "N", value_parser = |text: &str| parse::count(text, Settings::CLIENTS, "16"))]
    room_size: Option<u32>,

    /// The first room's name, such as lobby. Later ones are NAME-1 and so on [default: new names for each run]
    #[arg(long, value_name = "NAME", value_parser = room_name)]
    room: Option<String>,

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

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Game {
    /// The classic protocol's game, with the same bots.
    #[default]
    Positions,
    /// Matches whose players each send to all the others.
    Relay,
    /// The objective game, as an authoritative world.
    Nodes,
    /// 3D ships that fire once a second.
    Ships,
}

impl Game {
    pub fn name(self) -> &'static str {
        match self {
            Self::Positions => positions::NAME,
            Self::Relay => relay::NAME,
            Self::Nodes => Nodes::NAME,
            Self::Ships => Ships::NAME,
        }
    }

    /// The usual number of bots in a room, and the numbers that the game can take.
    fn room_sizes(self) -> (u32, RangeInclusive<u32>) {
        match self {
            Self::Positions => (positions::ROOM_SIZE.into(), 1..=positions::ROOM_SIZE.into()),
            Self::Relay => (4, 2..=1024),
            Self::Nodes | Self::Ships => (32, 1..=4096),
        }
    }

    pub fn start(self, settings: Settings, link: LinkSettings) -> Result<Swarm, load::Error> {
        let (seed, room_size) = (settings.seed, link.room_size);
        let in_world = |settings| Settings { tick_hz: world::Settings::default().tick_hz, ..settings };
        match self {
            Self::Nodes => Swarm::start_link(in_world(settings), link, move |bot| {
                WorldBot::<Nodes>::new(seed, bot, None)
            }),
            Self::Ships => Swarm::start_link(in_world(settings), link, move |bot| {
                WorldBot::<Ships>::new(seed, bot, Some(Control::Fire))
            }),
            Self::Positions => Swarm::start_link(settings, link, move |bot| PositionsBot::new(seed, bot)),
            Self::Relay => Swarm::start_link(settings, link, move |_| RelayBot::new(room_size as u16)),
        }
    }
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

    pub fn game(&self) -> Game {
        self.game.unwrap_or_default()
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

    pub fn settings(&self) -> Result<LinkSettings, Failure> {
        let (usual, sizes) = self.game().room_sizes();
        let room_size = self.room_size.unwrap_or(usual);
        if !sizes.contains(&room_size) {
            let (game, (least, most)) = (self.game().name(), sizes.into_inner());
            return Err(format!("invalid value for --room-size: {game} takes from {least} to {most}").into());
        }
        Ok(LinkSettings {
            room_name: self.room.clone(),
            server_key: self.server_key,
            token_key: self.token_key_file.as_deref().map(keys::read).transpose()?,
            conditions: Conditions::round_trip(self.added_round_trip()),
            ..LinkSettings::new(room_size)
        })
    }
}
