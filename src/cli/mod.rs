//! The command line, for a server of your own games.

mod environment;
mod keygen;
mod keys;
mod load;
mod logging;
mod misspelling;
mod operate;
mod own;
mod plain_text;
pub(crate) mod program;
mod serve;
mod token;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

/// The version of `clap` whose `Args` a game's flags derive.
pub use clap;

pub use self::load::BotSetup;
pub use self::own::Program;

use self::program::Offer;
use crate::link::Games;
use crate::os;

type Failure = Box<dyn std::error::Error>;

/// The whole `main` of a server for your own games, with the classic protocol off.
///
/// The program has `nodestrike`'s flags, metrics and signals, its `keygen` and `token`, and the operator's commands,
/// such as `status`. Given no subcommand, it serves. It owns the process: it handles signals, sets the global logger and
/// the recorder of [`metrics`], and exits on a usage error.
///
/// Give it your [`Games`], or a [`Program`] to add flags and bots.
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
pub fn run(program: impl Into<Program>) -> ExitCode {
    run_with_arguments(program, std::env::args_os().collect())
}

/// As [`run`], with a [version](Program::version).
pub fn run_with_version(games: Games, version: &str) -> ExitCode {
    run(Program::new(games).version(version))
}

/// As [`run`], for tests. The first argument is the program's name.
#[doc(hidden)]
pub fn run_with_arguments(program: impl Into<Program>, mut arguments: Vec<OsString>) -> ExitCode {
    let first = arguments.get(1).map(|word| word.to_string_lossy());
    if first
        .is_none_or(|word| word.starts_with('-') && !["-h", "--help", "-V", "--version"].contains(&&*word))
    {
        arguments.insert(arguments.len().min(1), "serve".into());
    }
    let program = program.into();
    match own_command(Path::new(&arguments[0]), &program) {
        Ok(command) => program::dispatch(command, &arguments, Offer::Own(Box::new(program))),
        Err(clash) => {
            logging::report_failure(&clash.into());
            ExitCode::FAILURE
        }
    }
}

fn own_command(file: &Path, program: &Program) -> Result<clap::Command, String> {
    // clap keeps a version for the life of the process.
    let version =
        format!("{} (NodeStrike {})", program.version, env!("CARGO_PKG_VERSION")).leak().trim_start();
    let about = match &program.game_names[..] {
        [] => "A NodeStrike server.".into(),
        names => format!("A NodeStrike server for: {}.", names.join(", ")),
    };
    let command = program::command();
    let serve = command.find_subcommand("serve").expect("it is one of ours").clone();
    let serve = serve::own_flags::adapt(serve, &program.flags)?;
    Ok(command
        .display_name(file.file_stem().unwrap_or_default().to_string_lossy().into_owned())
        .version(version)
        .about(about)
        .mut_subcommands(|subcommand| match subcommand.get_name() {
            "serve" => serve.clone(),
            "load" => load::own_flags::adapt(subcommand, program),
            _ => subcommand,
        }))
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
mod tests;
