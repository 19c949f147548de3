//! The subcommands, and running the one that was chosen.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use super::{Program, environment, keygen, load, logging, misspelling, operate, serve, token};

/// A thread-per-core io_uring UDP game server, and bots to prove it.
#[derive(Parser)]
#[command(name = "nodestrike", version, propagate_version = true, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the game server.
    Serve(Box<serve::Args>),
    /// Play bots against a server, and report what they saw.
    Load(load::Args),
    /// Make a lasting key for the server, or a key for join tokens.
    Keygen(keygen::Args),
    /// Print a join token.
    Token(token::Args),
    #[command(flatten)]
    Operate(operate::Command),
}

/// Whose games a program serves.
pub(super) enum Offer {
    BuiltIn,
    Own(Box<Program>),
}

/// The command line's definition, for the manual pages.
pub fn command() -> clap::Command {
    Cli::command()
}

/// Runs the `nodestrike` command. The first argument is the program's name.
pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    dispatch(Cli::command(), &arguments.into_iter().map(Into::into).collect::<Vec<_>>(), Offer::BuiltIn)
}

pub(super) fn dispatch(command: clap::Command, arguments: &[OsString], offer: Offer) -> ExitCode {
    let variables = misspelling::variables_of(&command);
    let mut command = environment::ignore_blank_variables(command);
    let parsed = command
        .try_get_matches_from_mut(arguments)
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = parsed.unwrap_or_else(|error| environment::blame_variable(error, &command).exit());
    if matches!(cli.command, Command::Serve(_))
        && let Err(faults) = misspelling::check_environment(&variables, &offer)
    {
        clap::Error::raw(ErrorKind::UnknownArgument, faults).exit();
    }
    let _flush = logging::Flush;
    let outcome = match cli.command {
        Command::Serve(args) => {
            serve::run(*args, offer, matches.subcommand_matches("serve").expect("it was chosen"))
        }
        Command::Load(args) => load::run(args, offer),
        Command::Keygen(args) => keygen::run(args),
        Command::Token(args) => token::run(args),
        Command::Operate(command) => operate::run(command),
    };
    outcome.map_or_else(
        |failure| {
            logging::report_failure(&failure);
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
