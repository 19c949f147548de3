//! The flags of `serve` that set Link up.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::TypedValueParser;

use super::Networks;
use super::key_files::KeyFiles;
use crate::cli::Failure;
use crate::cli::environment::Trimmed;
use crate::games::nodes::Nodes;
use crate::games::positions::{self, Positions};
use crate::games::relay::{self, Relay};
use crate::games::ships::Ships;
use crate::link::{self, Games};
use crate::parse::{self, ParseError};
use crate::server::Settings;
use crate::world::{Mode, add_capped_game};

const CAPS: RangeInclusive<u32> = 1..=1_000_000;

#[derive(clap::Args)]
#[command(next_help_heading = "Link")]
pub struct LinkArgs {
    /// The games to serve over Link, or `all`, or `none`. Repeat it, or separate games with commas
    #[arg(long, env = "NODESTRIKE_GAMES", value_name = "LIST", default_value = "all")]
    games: Vec<String>,

    /// The server's lasting key, from `keygen`. Without it, each run makes a new one. SIGHUP reloads it
    #[arg(long, env = "NODESTRIKE_KEY_FILE", value_name = "FILE", value_parser = path())]
    key_file: Option<PathBuf>,

    /// Require join tokens signed with a key in this file, and turn the classic protocol off. SIGHUP reloads it
    #[arg(long, env = "NODESTRIKE_TOKEN_KEY_FILE", value_name = "FILE", value_parser = path())]
    token_key_file: Vec<PathBuf>,

    /// The silence that ends a Link connection
    #[arg(long, env = "NODESTRIKE_LINK_TIMEOUT", value_name = "DURATION", default_value = "10s")]
    #[arg(value_parser = |text: &str| parse::seconds(text, Settings::LINK_TIMEOUT, "10s or 1m"))]
    link_timeout: Duration,

    /// The longest that a room may hold the seat of a player who is away
    #[arg(long, env = "NODESTRIKE_MAX_HOLD", value_name = "DURATION", default_value = "2m")]
    #[arg(value_parser = |text: &str| parse::seconds(text, Settings::MAX_HOLD, "2m, or 0 to hold none"))]
    max_hold: Duration,

    /// The most Link connections from one address
    #[arg(long, env = "NODESTRIKE_CONNECTIONS_PER_ADDRESS", value_name = "N", default_value = "off")]
    #[arg(value_parser = |text: &str| cap(text, || parse::count(text, CAPS, "32 or off")))]
    connections_per_address: Cap,

    /// The most rooms that one address may open in a minute
    #[arg(long, env = "NODESTRIKE_NEW_ROOMS_PER_ADDRESS", value_name = "N", default_value = "off")]
    #[arg(value_parser = |text: &str| cap(text, || parse::count(text, CAPS, "10 or off")))]
    new_rooms_per_address: Cap,

    /// A network that is free of those two caps, and of a remote address's fair shares. Repeat it, or separate networks with commas
    #[arg(long, env = "NODESTRIKE_UNCAPPED", value_name = "CIDR")]
    #[arg(value_parser = |text: &str| parse::networks(text).map(Networks))]
    uncapped: Vec<Networks>,

    /// The most that the relay sends on behalf of one client, or `off`. A remote address gets 16 times as much
    #[arg(long, env = "NODESTRIKE_RELAY_BANDWIDTH", value_name = "RATE", default_value = "1MB/s")]
    #[arg(value_parser = |text: &str| cap(text, || parse::bytes_per_second(text)))]
    relay_bandwidth: Cap,

    #[command(flatten)]
    worlds: WorldArgs,
}

#[derive(Clone, Default, clap::Args)]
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

    /// Record each match of the ships game in this folder. Nothing deletes old ones
    #[arg(long, env = "NODESTRIKE_SHIPS_RECORDINGS", value_name = "DIR", value_parser = path())]
    ships_recordings: Option<PathBuf>,
}

impl WorldArgs {
    fn ships(&self) -> Ships {
        let mode = if self.ships_mode == ShipsMode::State { Mode::State } else { Mode::Actions };
        let ships = Ships::new(mode).with_drones(self.ships_drones);
        match &self.ships_recordings {
            Some(folder) => ships.with_recordings(folder),
            None => ships,
        }
    }

    /// Fails at start-up, so that no match is played and then found not to have been recorded.
    fn prepare_recordings(&self) -> Result<(), String> {
        let Some(folder) = &self.ships_recordings else { return Ok(()) };
        let trial = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        trial.map(drop).map_err(|cause| {
            format!("cannot write in {}: {cause}; give --ships-recordings another folder", folder.display())
        })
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
    let max_rooms = worlds.max_world_rooms.0.map(u32::from);
    add_capped_game(Games::new(), max_rooms, || Nodes)
        .and_then(|games| add_capped_game(games, max_rooms, move || worlds.ships()))
        .expect("their settings are valid")
        .with_any_version(relay::NAME, move |room| Relay::open(room).with_bandwidth(relay_bandwidth))
        .with(positions::NAME, positions::VERSION, |_| Positions::default())
}

impl LinkArgs {
    pub fn requires_tokens(&self) -> bool {
        !self.token_key_file.is_empty()
    }

    pub fn key_files(&self) -> Result<KeyFiles, Failure> {
        if self.token_key_file.iter().any(|file| *file != self.token_key_file[0]) {
            return Err("--token-key-file names two files; put their keys in one, one a line".into());
        }
        Ok(KeyFiles { key: self.key_file.clone(), token_key: self.token_key_file.first().cloned() })
    }

    pub fn settings(&self, own_games: Option<Games>) -> Result<link::Settings, Failure> {
        if own_games.is_none() {
            self.worlds.prepare_recordings()?;
        }
        let games = own_games.unwrap_or_else(|| built_in_games(self.relay_bandwidth.0, self.worlds.clone()));
        let (key, token_key) = self.key_files()?.read()?;
        Ok(link::Settings {
            games: pick(games, &self.games.join(","))?,
            key,
            token_key,
            timeout: self.link_timeout,
            max_hold: self.max_hold,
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
    let mut words: Vec<&str> = parts
        .flat_map(|part| if is_known(part) { vec![part] } else { part.split_whitespace().collect() })
        .collect();
    words.dedup_by(|a, b| is(a, b));
    let is_keyword = |word: &str| ["all", "none", "off"].iter().any(|keyword| is(keyword, word));
    match (&words[..], words.iter().find(|word| !is_known(word))) {
        ([word], Some(_)) if is(word, "all") => {}
        ([word], Some(_)) if is(word, "none") || is(word, "off") => games.retain(|_| false),
        ([_, ..], None) => games.retain(|name| words.iter().any(|word| is(name, word))),
        (_, Some(word)) if is_keyword(word) => {
            return Err(
                "invalid value for --games: `all` and `none` stand alone; drop that, or the rest".into()
            );
        }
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
    use crate::world::Game;

    #[test]
    fn ships_is_recorded_only_when_asked_and_a_folder_that_cannot_be_written_is_an_error() {
        assert_eq!(WorldArgs::default().ships().settings().record_to, None);

        let recording_in = |folder| WorldArgs { ships_recordings: Some(folder), ..WorldArgs::default() };
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("new");
        assert_eq!(recording_in(folder.clone()).prepare_recordings(), Ok(()));
        assert_eq!(folder.read_dir().unwrap().count(), 0);
        assert_eq!(recording_in(folder.clone()).ships().settings().record_to, Some(folder));

        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(
            recording_in(file.path().into()).prepare_recordings().unwrap_err().contains("another folder")
        );
    }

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
