//! The command line of a developer's own server.

use super::*;
use crate::load::RelayBot;

fn command(program: &Program) -> clap::Command {
    own_command(Path::new("bin/arena"), program).unwrap()
}

fn help(program: &Program, subcommand: &str) -> String {
    let error = command(program).try_get_matches_from(["arena", subcommand, "--help"]).unwrap_err();
    error.to_string()
}

fn with_flags<F: clap::Args>() -> Program {
    Program::with_flags(|_: F| Ok(Games::new()))
}

/// It has the name of our own flags' struct, and two of the classic protocol's flags.
#[derive(clap::Args)]
struct Args {
    /// The kills that end a match
    #[arg(long, default_value = "10")]
    frag_limit: u32,
    #[arg(long)]
    tick_hz: Option<u32>,
    #[arg(long)]
    timeout: Option<String>,
}

#[test]
fn it_gives_its_own_name_and_version_and_ours_as_ours() {
    let banner = |version| command(&Program::new(Games::new()).version(version)).render_version();
    let ours = env!("CARGO_PKG_VERSION");
    assert_eq!(banner("2.1.0"), format!("arena 2.1.0 (NodeStrike {ours})\n"));
    assert_eq!(banner(""), format!("arena (NodeStrike {ours})\n"));
}

#[test]
fn its_help_has_the_games_flags_and_nothing_of_the_classic_protocol_or_the_built_in_games() {
    let program = with_flags::<Args>().bots("arena", 8, |_| RelayBot::new(8));
    let (serve, load) = (help(&program, "serve"), help(&program, "load"));
    assert!(
        serve.starts_with("Run the game server") && serve.contains("The kills that end a match"),
        "{serve}"
    );
    assert!(load.contains("--join-payload") && load.contains("GAME_FLAGS"), "{load}");
    assert!(!load.contains("--game ") && !serve.contains("--room-size"));
    for word in ["classic", "relay", "ships", "nodes ", "positions", "objectives"] {
        assert!(!format!("{serve}{load}").to_lowercase().contains(word), "{word}: {serve}{load}");
    }
}

#[test]
fn the_built_in_programs_help_has_no_flag_for_a_games_own_bots() {
    let help =
        program::command().try_get_matches_from(["nodestrike", "load", "--help"]).unwrap_err().to_string();
    assert!(help.contains("--game") && !help.contains("payload") && !help.contains("GAME_FLAGS"), "{help}");
}

#[test]
fn a_game_may_take_the_name_of_a_classic_flag() {
    let line = ["arena", "serve", "--tick-hz=5000", "--timeout=never", "--room-size=4"];
    let matches = command(&with_flags::<Args>()).try_get_matches_from(line).unwrap();
    let flags: Args = clap::FromArgMatches::from_arg_matches(matches.subcommand().unwrap().1).unwrap();
    assert_eq!((flags.frag_limit, flags.tick_hz, flags.timeout), (10, Some(5000), Some("never".into())));
}

#[test]
fn any_other_name_that_serve_uses_is_refused() {
    #[derive(clap::Args)]
    struct SameFlag {
        #[arg(long = "listen")]
        port: u16,
    }
    #[derive(clap::Args)]
    struct SameField {
        #[arg(long = "drain-rate")]
        drain: u16,
    }
    #[derive(clap::Args)]
    struct SameLetter {
        #[arg(short)]
        height: u16,
    }
    for (program, name) in [
        (with_flags::<SameFlag>(), "`--listen`"),
        (with_flags::<SameField>(), "`drain`"),
        (with_flags::<SameLetter>(), "`-h`"),
    ] {
        assert!(own_command(Path::new("arena"), &program).unwrap_err().contains(name), "{name}");
    }
}

#[test]
fn without_bots_it_does_not_load_a_built_in_server_in_place_of_its_own() {
    let program = Program::new(Games::new());
    assert!(!command(&program).render_help().to_string().contains("load"));
    let matches = command(&program).get_matches_from(["arena", "load", "--duration=100ms"]);
    let args = clap::FromArgMatches::from_arg_matches(matches.subcommand().unwrap().1).unwrap();
    let failure = load::run(args, Offer::Own(Box::new(program))).unwrap_err();
    assert!(failure.to_string().contains("Program::bots"), "{failure}");
}
