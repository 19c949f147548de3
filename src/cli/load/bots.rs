//! The kinds of bot that `load` can play over Link: the built-in games', or those of a developer's own server.

use std::ops::RangeInclusive;
use std::sync::Arc;

use clap::builder::{PossibleValue, PossibleValuesParser};

use crate::games::nodes::Nodes;
use crate::games::ships::{Control, Ships};
use crate::games::{positions, relay};
use crate::load::{Bot, Error, LinkSettings, PositionsBot, RelayBot, Settings, Swarm, WorldBot};
use crate::world::{self, Game as _};

/// What `load` tells [a new bot](crate::cli::Program::bots).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BotSetup {
    /// Its number, from 0. It plays in room `player / room_size`.
    pub player: u32,
    /// `--seed`, for whatever it does at random.
    pub seed: u32,
    /// How many bots share a room.
    pub room_size: u32,
}

/// One kind of bot.
pub struct Bots {
    pub name: &'static str,
    help: Option<&'static str>,
    pub usual_room_size: u32,
    pub room_sizes: RangeInclusive<u32>,
    /// In place of `--tick-hz`.
    tick_hz: Option<u32>,
    start: Box<dyn Fn(Settings, LinkSettings) -> Result<Swarm, Error>>,
}

impl Bots {
    pub fn new<B: Bot>(
        name: &'static str,
        usual_room_size: u32,
        new_bot: impl Fn(BotSetup) -> B + Send + Sync + 'static,
    ) -> Self {
        let new_bot = Arc::new(new_bot);
        let start = Box::new(move |settings: Settings, link: LinkSettings| {
            let (seed, room_size, new_bot) = (settings.seed, link.room_size, new_bot.clone());
            Swarm::start_link(settings, link, move |player| new_bot(BotSetup { player, seed, room_size }))
        });
        Self { name, help: None, usual_room_size, room_sizes: Settings::CLIENTS, tick_hz: None, start }
    }

    pub fn start(&self, settings: Settings, link: LinkSettings) -> Result<Swarm, Error> {
        (self.start)(Settings { tick_hz: self.tick_hz.unwrap_or(settings.tick_hz), ..settings }, link)
    }
}

/// The first is the default.
pub fn built_in() -> Vec<Bots> {
    let (grid_seats, world_tick_hz) = (positions::ROOM_SIZE.into(), Some(world::Settings::default().tick_hz));
    vec![
        Bots {
            help: Some("The classic protocol's game, with the same bots"),
            room_sizes: 1..=grid_seats,
            ..Bots::new(positions::NAME, grid_seats, |bot| PositionsBot::new(bot.seed, bot.player))
        },
        Bots {
            help: Some("Matches whose players each send to all the others"),
            room_sizes: 2..=1024,
            ..Bots::new(relay::NAME, 4, |bot| RelayBot::new(bot.room_size as u16))
        },
        Bots {
            help: Some("The objective game, as an authoritative world"),
            room_sizes: 1..=4096,
            tick_hz: world_tick_hz,
            ..Bots::new(Nodes::NAME, 32, |bot| WorldBot::<Nodes>::new(bot.seed, bot.player, None))
        },
        Bots {
            help: Some("3D ships that fire once a second"),
            room_sizes: 1..=4096,
            tick_hz: world_tick_hz,
            ..Bots::new(Ships::NAME, 32, |bot| {
                WorldBot::<Ships>::new(bot.seed, bot.player, Some(Control::Fire))
            })
        },
    ]
}

/// Parses `--game`.
pub fn names(kinds: &[Bots]) -> PossibleValuesParser {
    let value =
        |bots: &Bots| bots.help.iter().fold(PossibleValue::new(bots.name), |value, help| value.help(*help));
    PossibleValuesParser::new(kinds.iter().map(value))
}
