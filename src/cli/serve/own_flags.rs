//! How `serve` differs in a developer's own server: it gains the game's flags, and hides those that would do nothing.
//!
//! The hidden ones are still accepted, so that one file of settings suits every server.

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use tracing::warn;

const CLASSIC_SWITCHES: [&str; 2] = ["classic", "no_classic"];

/// Each flag's id, and its name. A game may well want these names for itself.
const FOR_CLASSIC: [(&str, &str); 4] = [
    ("classic_allow", "classic-allow"),
    ("classic_room_size", "room-size"),
    ("classic_tick_hz", "tick-hz"),
    ("classic_timeout", "timeout"),
];

const FOR_BUILT_IN_GAMES: [&str; 6] =
    ["relay_bandwidth", "max_world_rooms", "ships_mode", "ships_drones", "ships_recordings", "web_demo"];

pub fn adapt(serve: Command, games_flags: &Command) -> Result<Command, String> {
    let theirs = || games_flags.get_arguments();
    let serve = serve.mut_args(|ours| {
        let id = ours.get_id().to_string();
        let is_for_classic = FOR_CLASSIC.iter().any(|(its_id, _)| *its_id == id);
        if is_for_classic && theirs().any(|flag| flag.get_long() == ours.get_long()) {
            ours.long(&*id.replace('_', "-").leak()).env(None).hide(true)
        } else if is_for_classic || CLASSIC_SWITCHES.contains(&&*id) || FOR_BUILT_IN_GAMES.contains(&&*id) {
            ours.hide(true)
        } else if id == "token_key_file" {
            ours.help("Require join tokens signed with a key in this file. SIGHUP reloads it")
        } else if id == "max_clients" {
            ours.help("Seats in all")
        } else {
            ours
        }
    });
    refuse_clashes(&serve, games_flags)?;
    let headed = |flag: &Arg| match flag.get_help_heading() {
        Some(_) => flag.clone(),
        None => flag.clone().help_heading("Game"),
    };
    Ok(serve.args(theirs().map(headed)).groups(games_flags.get_groups().cloned()))
}

/// clap notices a clash only in a debug build. In a release build, one of the two flags would silently be lost.
fn refuse_clashes(serve: &Command, games_flags: &Command) -> Result<(), String> {
    let mut taken = names_in(serve);
    taken.extend(["--help", "-h", "help", "--version", "-V", "version"].map(String::from));
    match names_in(games_flags).into_iter().find(|name| taken.contains(name)) {
        Some(name) => {
            Err(format!("the game's flags use the name `{name}`, which is one of serve's own; rename it"))
        }
        None => Ok(()),
    }
}

/// Each spelling of each flag, and then the names of the fields and structs that hold them.
fn names_in(command: &Command) -> Vec<String> {
    let mut names = Vec::new();
    for flag in command.get_arguments() {
        let longs = flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default());
        names.extend(longs.map(|long| format!("--{long}")));
        names.extend(flag.get_short().map(|short| format!("-{short}")));
    }
    names.extend(command.get_arguments().map(|flag| flag.get_id().to_string()));
    names.extend(command.get_groups().map(|group| group.get_id().to_string()));
    names
}

pub fn warn_of_flags_that_do_nothing(matches: &ArgMatches, is_classic_on: bool) {
    // A build without the feature `web` lacks one of them.
    let is_set = |id: &str| {
        matches.ids().any(|it| it == id) && matches.value_source(id) != Some(ValueSource::DefaultValue)
    };
    for id in FOR_BUILT_IN_GAMES.into_iter().filter(|id| is_set(id)) {
        warn!("--{} is for a built-in game, which this program does not serve", id.replace('_', "-"));
    }
    for (_, name) in FOR_CLASSIC.into_iter().filter(|(id, _)| !is_classic_on && is_set(id)) {
        warn!("--{name} is for the classic protocol, which is off");
    }
}
