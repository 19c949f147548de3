//! The command line, for a server of your own games.

mod environment;
mod keygen;
mod keys;
mod load;
mod logging;
mod misspelling;
mod operate;
mod plain_text;
pub(crate) mod program;
mod serve;
mod token;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use self::program::Offer;
use crate::link::Games;
use crate::os;

type Failure = Box<dyn std::error::Error>;

/// The whole `main` of a server for your own games, with the classic protocol off.
///
/// The program has `nodestrike`'s flags, metrics and signals, its `keygen` and `token`, and the operator's commands,
/// such as `status`. Given no subcommand, it serves. It owns the process: it handles signals, sets the global logger,
/// and exits on a usage error.
///
/// ```no_run
/// # use nodestrike::link::{Context, Games, MemberId, Message, Room};
/// # #[derive(Default)]
/// # struct Arena;
/// # impl Room for Arena {
/// #     fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}
/// # }
/// fn main() -> std::process::ExitCode {
///     nodestrike::cli::run(Games::new().with("arena", "1", |_| Arena::default()))
/// }
/// ```
pub fn run(games: Games) -> ExitCode {
    run_with_version(games, "")
}

/// As [`run`], with the program's own version for `--version`, such as `env!("CARGO_PKG_VERSION")`. The Debian
/// package takes its version from there.
pub fn run_with_version(games: Games, version: &str) -> ExitCode {
    run_with_arguments(games, version, std::env::args_os().collect())
}

/// As [`run_with_version`], for tests. The first argument is the program's name.
#[doc(hidden)]
pub fn run_with_arguments(games: Games, version: &str, mut arguments: Vec<OsString>) -> ExitCode {
    let first = arguments.get(1).map(|word| word.to_string_lossy());
    if first
        .is_none_or(|word| word.starts_with('-') && !["-h", "--help", "-V", "--version"].contains(&&*word))
    {
        arguments.insert(arguments.len().min(1), "serve".into());
    }
    let command = own_command(Path::new(&arguments[0]), version, &games);
    program::dispatch(command, &arguments, Offer::Own(games))
}

fn own_command(program: &Path, version: &str, games: &Games) -> clap::Command {
    // clap keeps a version for the life of the process.
    let version = format!("{version} (NodeStrike {})", env!("CARGO_PKG_VERSION")).leak().trim_start();
    program::command()
        .display_name(program.file_stem().unwrap_or_default().to_string_lossy().into_owned())
        .version(version)
        .about(format!("A NodeStrike server for: {}.", games.names().join(", ")))
        .mut_subcommand("load", |load| load.hide(true))
}

/// Signals of one kind, caught from the moment that this is made.
struct Signals(Box<dyn Iterator<Item = ()> + Send>);

impl Signals {
    /// SIGTERM and Ctrl-C.
    fn interrupts() -> Result<Self, Failure> {
        Self::new(os::interrupts())
    }

    fn hangups() -> Result<Self, Failure> {
        Self::new(os::hangups())
    }

    fn new(caught: std::io::Result<impl Iterator<Item = ()> + Send + 'static>) -> Result<Self, Failure> {
        Ok(Self(Box::new(caught.map_err(|cause| format!("cannot catch signals: {cause}"))?)))
    }

    /// Calls `act` for each of them, on a thread of its own, those already caught included.
    fn forward(self, mut act: impl FnMut() + Send + 'static) -> Result<(), Failure> {
        spawn("signals", move || self.0.for_each(|()| act()))
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<(), Failure> {
    let thread = std::thread::Builder::new().name(name.into()).spawn(|| {
        // The log's thread starts before the server has given those up. A sandbox that forbids it leaves no choice.
        #[cfg(target_os = "linux")]
        let _ = (crate::os::give_up_raw_sockets(), crate::os::give_back_low_ports());
        work()
    });
    Ok(thread.map(drop).map_err(|cause| format!("cannot start a thread: {cause}"))?)
}

/// Writes a command's result.
fn print(line: impl std::fmt::Display) -> Result<(), Failure> {
    Ok(writeln!(std::io::stdout(), "{line}").map_err(|cause| format!("cannot print the result: {cause}"))?)
}

/// Writes a line for people. A closed stderr is no reason to stop, as it would be for `eprintln!`.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_program_gives_its_own_name_and_version_and_ours_as_ours() {
        let banner = |version| own_command(Path::new("bin/arena"), version, &Games::new()).render_version();
        let ours = env!("CARGO_PKG_VERSION");
        assert_eq!(banner("2.1.0"), format!("arena 2.1.0 (NodeStrike {ours})\n"));
        assert_eq!(banner(""), format!("arena (NodeStrike {ours})\n"));
    }

    #[test]
    fn a_users_program_does_not_load_a_built_in_server_in_place_of_its_own() {
        let matches = program::command().get_matches_from(["arena", "load", "--duration=100ms"]);
        let args =
            clap::FromArgMatches::from_arg_matches(matches.subcommand_matches("load").unwrap()).unwrap();
        let failure = load::run(args, &Offer::Own(Games::new())).unwrap_err();
        assert!(failure.to_string().contains("implement nodestrike::load::Bot"), "{failure}");
    }
}
