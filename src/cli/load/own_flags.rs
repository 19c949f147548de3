//! How `load` differs in a developer's own server: it plays that program's bots, on that program's games.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{ArgMatches, Command};

use super::bots;
use super::flags::Protocol;
use crate::cli::{Program, environment};

pub fn adapt(load: Command, program: &Program) -> Command {
    let Some(first) = program.bots.first() else { return load.hide(true) };
    let room_sizes = match &program.bots[..] {
        [only] => only.usual_room_size.to_string(),
        all => {
            Vec::from_iter(all.iter().map(|it| format!("{} for {}", it.usual_room_size, it.name))).join(", ")
        }
    };
    load.mut_args(|flag| {
        let flag = if flag.is_positional() { flag } else { flag.help_heading(None) };
        match flag.get_id().as_str() {
            "protocol" => flag
                .help("What the bots speak [default: link, or websocket for a ws:// or wss:// address]")
                .value_parser(protocols()),
            "game" => flag
                .help(format!("Which bots play [default: {}]", first.name))
                .value_parser(bots::names(&program.bots))
                .hide(program.bots.len() == 1),
            "room_size" => flag.help(format!("How many bots share a room [default: {room_sizes}]")),
            "seed" => flag.help("Fixes what the bots do at random"),
            "tick_hz" => flag.help("The rooms' tick rate, for bots that do not learn it from their room"),
            "join_payload" | "join_payload_file" => flag.hide(false),
            "games_flags" => flag.hide(program.flags.get_arguments().next().is_none()),
            _ => flag,
        }
    })
}

fn protocols() -> impl TypedValueParser<Value = Protocol> {
    PossibleValuesParser::new([PossibleValue::new("link"), PossibleValue::new("websocket").alias("ws")])
        .map(|name| if name.eq_ignore_ascii_case("link") { Protocol::Link } else { Protocol::Websocket })
}

/// Parses what follows `--`, and exits on a usage error.
pub fn parse_games_flags(program: &Program, words: &[std::ffi::OsString]) -> ArgMatches {
    let flags = program.flags.clone().bin_name("load --").no_binary_name(true).args_override_self(true);
    environment::ignore_blank_variables(flags).get_matches_from(words)
}
