//! The flags of `serve` that choose its protocols, and set Link up.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::ArgMatches;
use clap::builder::{BoolishValueParser, TypedValueParser};

use super::Networks;
use crate::cli::environment::Trimmed;
use crate::cli::{Failure, Offer, keys};
use crate::games::nodes::Nodes;
use crate::games::positions::{self, Positions};
use crate::games::relay::{self, Relay};
use crate::games::ships::Ships;
use crate::link::{self, Games};
use crate::parse::{self, ParseError};
use crate::server::Settings;
use crate::world::{self, Mode, add_capped_game};

const CAPS: RangeInclusive<u32> = 1..=1_000_000;

#[derive(clap::Args)]
#[command(next_help_heading = "Link")]
pub struct LinkArgs {
    /// The games to serve over Link, separated by commas; or `all`, or `none`
    #[arg(long, env = "NODESTRIKE_GAMES", value_name = "LIST", default_value = "all")]
    games: String,

    /// The server's lasting key, from `keygen`. Without it, each run makes a new one
    #[arg(long, env = "NODESTRIKE_KEY_FILE", value_name = "FILE", value_parser = path())]
    key_file: Option<PathBuf>,

    /// Require join tokens signed with this key. It turns the classic protocol off
    #[arg(long, env = "NODESTRIKE_TOKEN_KEY_FILE", value_name = "FILE", value_parser = path())]
    token_key_file: Option<PathBuf>,

    /// Turn the classic protocol off
    #[arg(long, env = "NODESTRIKE_NO_CLASSIC", value_parser = Trimmed(BoolishValueParser::new()))]
    no_classic: bool,

    /// Serve the classic protocol even where it would be off. It checks no token
    #[arg(long, env = "NODESTRIKE_CLASSIC", value_parser = Trimmed(BoolishValueParser::new()))]
    classic: bool,

    /// The silence that ends a Link connection
    #[arg(long, env = "NODESTRIKE_LINK_TIMEOUT", value_name = "DURATION", default_value = "10s")]
    #[arg(value_parser = |text: &str| parse::seconds(text, Settings::LINK_TIMEOUT, "10s or 1m"))]
    link_timeout: Duration,

    /// The most Link connections from one address
    #[arg(long, env = "NODESTRIKE_CONNECTIONS_PER_ADDRESS", value_name = "N", default_value = "off")]
    #[arg(value_parser = |text: &str| cap(text, || parse::count(text, CAPS, "32 or off")))]
    connections_per_address: Cap,

    /// The most rooms that one address may open in a minute
    #[arg(long, env = "NODESTRIKE_NEW_ROOMS_PER_ADDRESS", value_name = "N", default_value = "off")]
    #[arg(value_parser = |text: &str| cap(text, || parse::count(text, CAPS, "10 or off")))]
    new_rooms_per_address: Cap,

    /// A network that is free of those two caps. Repeat it, or separate networks with commas
    #[arg(long, env = "NODESTRIKE_UNCAPPED", value_name = "CIDR")]
    #[arg(value_parser = |text: &str| parse::networks(text).map(Networks))]
    uncapped: Vec<Networks>,

    /// The most that the relay sends on behalf of one client, such as 500kB/s
    #[arg(long, env = "NODESTRIKE_RELAY_BANDWIDTH", value_name = "RATE", default_value = "off")]
    #[arg(value_parser = |text: &str| cap(text, || parse::bytes_per_second(text)))]
    relay_bandwidth: Cap,

    #[command(flatten)]
    worlds: WorldArgs,
}

#[derive(Clone, Copy, Default, clap::Args)]
pub struct WorldArgs {
    /// The most open rooms of the nodes game, and again of ships. Each takes about 1 MB
    #[arg(long, env = "NODESTRIKE_MAX_WORLD_ROOMS", value_name = "N", default_value = "500")]
    #[arg(value_parser = |text: &str| cap(text, || parse::count(text, CAPS, "500 or off")))]
    max_world_rooms: Cap,

    /// How the ships game replicates
    #[arg(
        long,
        env = "NODESTRIKE_SHIPS_MODE",
        value_name = "MODE",
        default_value = "state",
        ignore_case = true
    )]
    #[arg(value_parser = Trimmed(clap::builder::EnumValueParser::<ShipsMode>::new()))]
    ships_mode: ShipsMode,

    /// The ships that the server flies in each room of the ships game
    #[arg(long, env = "NODESTRIKE_SHIPS_DRONES", value_name = "N", default_value = "0")]
    #[arg(value_parser = |text: &str| parse::count(text, 0..=1000, "24"))]
    ships_drones: u32,
}

impl WorldArgs {
    fn max_rooms(self) -> Option<u32> {
        self.max_world_rooms.0.map(u32::from)
    }
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum ShipsMode {
    /// Each client gets the state of what is near it.
    #[default]
    State,
    /// Each client gets everyone's actions.
    #[value(alias = "action")]
    Actions,
}

#[derive(Clone, Copy, Default)]
struct Cap(Option<NonZeroU32>);

fn cap(text: &str, number: impl Fn() -> Result<u32, ParseError>) -> Result<Cap, ParseError> {
    match text.trim().to_lowercase().as_str() {
        "off" | "none" | "unlimited" => Ok(Cap(None)),
        _ => number().map(|number| Cap(NonZeroU32::new(number))),
    }
}

fn path() -> impl TypedValueParser<Value = PathBuf> {
    Trimmed(clap::builder::PathBufValueParser::new())
}

pub fn built_in_games(relay_bandwidth: Option<NonZeroU32>, worlds: WorldArgs) -> Games {
    let mode = if worlds.ships_mode == ShipsMode::State { Mode::State } else { Mode::Actions };
    let ships = move || Ships::new(mode).with_drones(worlds.ships_drones);
    add_capped_game(Games::new(), worlds.max_rooms(), || Nodes)
        .and_then(|games| add_capped_game(games, worlds.max_rooms(), ships))
        .expect("their settings are valid")
        .with_any_version(relay::NAME, move |room| Relay::open(room).with_bandwidth(relay_bandwidth))
        .with(positions::NAME, positions::VERSION, |_| Positions::default())
}

impl LinkArgs {
    pub fn is_classic_on(&self, offer: &Offer, matches: &ArgMatches) -> Result<bool, Failure> {
        let source = |id| matches.value_source(id);
        match (self.classic, self.no_classic) {
            (true, true) if source("classic") == source("no_classic") => {
                Err("--classic and --no-classic are both set; drop one".into())
            }
            (true, true) => Ok(source("classic") > source("no_classic")),
            (false, false) => Ok(matches!(offer, Offer::BuiltIn) && self.token_key_file.is_none()),
            (is_asked_for, _) => Ok(is_asked_for),
        }
    }

    pub fn settings(&self, offer: Offer) -> Result<link::Settings, Failure> {
        let games = match offer {
            Offer::BuiltIn => built_in_games(self.relay_bandwidth.0, self.worlds),
            Offer::Own(games) => {
                if self.relay_bandwidth.0.is_some() {
                    tracing::warn!(
                        "--relay-bandwidth is for the built-in relay, which this program does not serve"
                    );
                }
                if self.worlds.max_rooms() != world::Settings::default().max_rooms {
                    tracing::warn!("--max-world-rooms is for the built-in worlds; set your game's max_rooms");
                }
                games
            }
        };
        Ok(link::Settings {
            games: pick(games, &self.games)?,
            key: self.key_file.as_deref().map(keys::read).transpose()?,
            token_key: self.token_key_file.as_deref().map(keys::read).transpose()?,
            timeout: self.link_timeout,
            connections_per_address: self.connections_per_address.0,
            new_rooms_per_address: self.new_rooms_per_address.0,
            uncapped: self.uncapped.iter().flat_map(|networks| networks.0.clone()).collect(),
        })
    }
}

fn pick(mut games: Games, list: &str) -> Result<Games, String> {
    let is = |a: &str, b: &str| a.eq_ignore_ascii_case(b);
    let is_known = |word: &str| games.names().iter().any(|name| is(name, word));
    // A game's own name may have a space in it.
    let parts = list.split(',').map(str::trim);
    let words: Vec<&str> = parts
        .flat_map(|part| if is_known(part) { vec![part] } else { part.split_whitespace().collect() })
        .collect();
    match (&words[..], words.iter().find(|word| !is_known(word))) {
        ([word], Some(_)) if is(word, "all") => {}
        ([word], Some(_)) if is(word, "none") || is(word, "off") => games.retain(|_| false),
        ([_, ..], None) => games.retain(|name| words.iter().any(|word| is(name, word))),
        (_, unknown) => {
            let (unknown, names) = (unknown.unwrap_or(&""), games.names().join(", "));
            return Err(format!(
                "invalid value for --games: no game is called {unknown:?}; choose from {names}, or all or none"
            ));
        }
    }
    Ok(games)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn games_are_picked_in_ordinary_spellings_and_an_unknown_one_lists_the_choices() {
        let picked =
            |list| pick(built_in_games(None, Default::default()), list).map(|games| games.names().join(" "));
        assert_eq!(picked(" Relay\r"), Ok("relay".into()));
        assert_eq!(picked("relay positions"), picked("positions, relay,"));
        assert_eq!(picked("ALL"), Ok(built_in_games(None, Default::default()).names().join(" ")));
        assert_eq!(picked("none"), Ok(String::new()));
        assert!(picked("relay,chess").unwrap_err().contains(r#"called "chess"; choose from "#));
    }
}
