//! What a game adds to the command line of its own server.

use std::collections::HashMap;
use std::error::Error;
use std::fmt;

use clap::{ArgMatches, Args, Command};

use super::Failure;
use super::load::{BotSetup, Bots};
use crate::link::Games;
use crate::load::Bot;

type MakeGames = Box<dyn FnOnce(&ArgMatches) -> Result<Games, Failure>>;

/// A server of your own, for [`run`](super::run): its games, with any flags and bots that they need.
///
/// ```no_run
/// use nodestrike::cli::{self, Program, clap};
/// use nodestrike::games::nodes::Nodes;
/// use nodestrike::link::Games;
/// use nodestrike::load::WorldBot;
/// use nodestrike::world::add_game;
///
/// #[derive(clap::Args)]
/// struct Flags {
///     /// The file that holds the level
///     #[arg(long, env = "NODES_LEVEL")]
///     level: std::path::PathBuf,
/// }
///
/// fn main() -> std::process::ExitCode {
///     let program = Program::with_flags(|flags: Flags| {
///         let _level = std::fs::read(flags.level)?;
///         Ok(add_game(Games::new(), || Nodes)?)
///     });
///     cli::run(program.bots("nodes", 16, |bot| WorldBot::<Nodes>::new(bot.seed, bot.player, None)))
/// }
/// ```
#[must_use]
pub struct Program {
    pub(super) version: String,
    /// Empty if they depend on the flags.
    pub(super) game_names: Vec<String>,
    pub(super) flags: Command,
    pub(super) bots: Vec<Bots>,
    buckets: HashMap<String, Vec<f64>>,
    make_games: MakeGames,
}

impl Program {
    /// A server for these games, with no flags of its own.
    pub fn new(games: Games) -> Self {
        let game_names = games.names().into_iter().map(Into::into).collect();
        Self { game_names, ..Self::from_parts(Command::new("flags"), Box::new(|_| Ok(games))) }
    }

    /// A server whose `serve` also takes the flags of `F`, which derives [`clap::Args`].
    ///
    /// `make_games` is called once, when the log and the metrics are ready, and only by a command that starts a server.
    /// Its error is logged, and the program exits 1.
    pub fn with_flags<F: Args>(
        make_games: impl FnOnce(F) -> Result<Games, Box<dyn Error>> + 'static,
    ) -> Self {
        let flags = F::augment_args(Command::new("flags"));
        Self::from_parts(flags, Box::new(|matches| make_games(F::from_arg_matches(matches)?)))
    }

    fn from_parts(flags: Command, make_games: MakeGames) -> Self {
        Self {
            version: String::new(),
            game_names: Vec::new(),
            flags,
            bots: Vec::new(),
            buckets: HashMap::new(),
            make_games,
        }
    }

    /// The program's own version for `--version`, such as `env!("CARGO_PKG_VERSION")`. The Debian package takes its
    /// version from there.
    pub fn version(mut self, version: &str) -> Self {
        self.version = version.into();
        self
    }

    /// Gives the program a `load` command, which plays these bots, by default `room_size` to a room.
    ///
    /// `new_bot` is called each time that a bot connects. With several kinds of bot, `load --game NAME` picks one, and
    /// the first is the default.
    pub fn bots<B: Bot>(
        mut self,
        name: &'static str,
        room_size: u32,
        new_bot: impl Fn(BotSetup) -> B + Send + Sync + 'static,
    ) -> Self {
        self.bots.push(Bots::new(name, room_size, new_bot));
        self
    }

    /// The upper bounds of the buckets of the `metrics::histogram!` with this name. By default they are 1, 2 and 5 times
    /// each power of ten, from 0.00001 to 500,000.
    pub fn histogram_buckets(mut self, name: &str, bounds: &[f64]) -> Self {
        // Every histogram ends with a bucket for infinity.
        let mut bounds: Vec<f64> = bounds.iter().copied().filter(|bound| bound.is_finite()).collect();
        bounds.sort_by(f64::total_cmp);
        bounds.dedup();
        self.buckets.insert(name.into(), bounds);
        self
    }

    /// Starts recording the game's metrics, and makes the games. `flags` has the values of [`Self::flags`].
    pub(super) fn start(self, flags: &ArgMatches) -> Result<Games, Failure> {
        crate::expose::game::install(self.buckets);
        (self.make_games)(flags)
    }
}

impl From<Games> for Program {
    fn from(games: Games) -> Self {
        Self::new(games)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("version", &self.version).finish_non_exhaustive()
    }
}
