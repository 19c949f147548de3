//! Finds variables that were meant as settings and are none. The server would otherwise run on a default that
//! nobody chose, such as admitting everyone.

use clap::Command;
use strsim::{jaro_winkler, osa_distance};

use super::Offer;

const PREFIX: &str = "NODESTRIKE_";

/// The variables of all its subcommands, but for any of a game's own that lack our prefix.
pub fn variables_of(command: &Command) -> Vec<String> {
    let arguments = command.get_subcommands().flat_map(Command::get_arguments);
    let variables = arguments.filter_map(|arg| arg.get_env()?.to_str());
    variables.filter(|name| name.starts_with(PREFIX)).map(Into::into).collect()
}

/// The error has a line for each fault. It shows no value, which may be secret.
pub fn check_environment(settings: &[String], offer: &Offer) -> Result<(), String> {
    let mut faults: Vec<String> = std::env::vars_os()
        .filter_map(|(name, value)| {
            let name = name.to_string_lossy();
            // Windows finds a variable in any case.
            let name = if cfg!(windows) { name.to_uppercase() } else { name.into() };
            fault(&name, &value.to_string_lossy(), settings, offer)
        })
        .collect();
    faults.sort();
    if faults.is_empty() { Ok(()) } else { Err(faults.concat()) }
}

fn fault(name: &str, value: &str, settings: &[String], offer: &Offer) -> Option<String> {
    if settings.iter().any(|setting| setting == name) || is_from_kubernetes(name, value) {
        return None;
    }
    let advice = match intended_setting(name, settings) {
        Some(setting) => format!("did you mean {setting}? If not, unset or rename it"),
        // A developer's own server may have variables of its own.
        None if !name.starts_with(PREFIX) || matches!(offer, Offer::Own(_)) => return None,
        None => {
            let likeness = |setting: &String| jaro_winkler(&name[PREFIX.len()..], &setting[PREFIX.len()..]);
            let nearest = match name {
                "NODESTRIKE_PORT" | "NODESTRIKE_HOST" | "NODESTRIKE_ADDRESS" => "NODESTRIKE_LISTEN",
                _ => settings.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?,
            };
            format!("the nearest is {nearest}, and `serve --help` lists all. Unset or rename it")
        }
    };
    Some(format!("{} is not a setting; {advice}\n", name.escape_debug()))
}

/// The setting that a name is too like to be anything else.
fn intended_setting<'a>(name: &str, settings: &'a [String]) -> Option<&'a str> {
    let letters = |name: &str| name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let (typed, settings) = (letters(name), settings.iter().map(String::as_str));
    let (slips, nearest) = settings.clone().map(|it| (osa_distance(&typed, &letters(it)), it)).min()?;
    // One slip in a short name makes another word, as IO becomes ID.
    if slips <= ((nearest.len() - PREFIX.len()) / 5).min(2) {
        return Some(nearest);
    }
    let words: Vec<&str> = name.strip_prefix(PREFIX)?.split('_').collect();
    let has_every_word = |setting: &&str| words.iter().all(|word| setting.split('_').any(|it| it == *word));
    match words[..] {
        // However it goes on, a guess at this one must not leave the server open.
        ["TOKEN" | "TOKENS" | "JWT", ..] => Some("NODESTRIKE_TOKEN_KEY_FILE"),
        [_, _, ..] => settings.filter(has_every_word).min_by_key(|setting| setting.len()),
        _ => None,
    }
}

/// Each pod gets these for every Service in its namespace, under the Service's name.
fn is_from_kubernetes(name: &str, value: &str) -> bool {
    let words: Vec<&str> = name.split('_').collect();
    match words[..] {
        [.., "SERVICE", "HOST"] => true,
        // A person who sets `NODESTRIKE_PORT` gives a number, and expects it to count.
        [.., "PORT"] if value.contains("://") => true,
        [.., "PORT", _, "TCP" | "UDP" | "SCTP"] => true,
        [.., "PORT", _, "TCP" | "UDP" | "SCTP", "PROTO" | "PORT" | "ADDR"] => true,
        // A port's own name may follow.
        _ => words.windows(2).any(|pair| pair == ["SERVICE", "PORT"]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::program;
    use crate::link::Games;

    /// What `nodestrike` says of a variable, and what a developer's own server says.
    fn faults(name: &str, value: &str) -> [Option<String>; 2] {
        let settings = variables_of(&program::command());
        [Offer::BuiltIn, Offer::Own(Box::new(Games::new().into()))]
            .map(|offer| fault(name, value, &settings, &offer))
    }

    #[test]
    fn a_misspelt_name_is_refused_by_every_server_with_the_one_that_was_meant() {
        for (typed, meant) in [
            ("NODESTRIKE_TOKEN_KEYFILE", "TOKEN_KEY_FILE"),
            ("NODESTRIKE_TOKEN_KEY", "TOKEN_KEY_FILE"),
            ("NODESTRIKE_TOKEN_SECRET_PATH", "TOKEN_KEY_FILE"),
            ("NODESTRIKE_KEY_TOKEN_FILE", "TOKEN_KEY_FILE"),
            ("nodestrike_token_key_file", "TOKEN_KEY_FILE"),
            ("NODE_STRIKE_TOKEN-KEY-FILE", "TOKEN_KEY_FILE"),
            ("NODESTIRKE_TOKEN_KEY_FILE", "TOKEN_KEY_FILE"),
            ("\u{feff}NODESTRIKE_TOKEN_KEY_FILE ", "TOKEN_KEY_FILE"),
            ("NODESTRIKE_KEYFILE", "KEY_FILE"),
            ("NODESTRIKE_GAME", "GAMES"),
            ("NODESTRIKE_ALLOW_CLASSIC", "CLASSIC_ALLOW"),
        ] {
            for fault in faults(typed, "hunter2") {
                let fault = fault.expect(typed);
                assert!(
                    fault.contains(&format!("mean {PREFIX}{meant}?")) && !fault.contains("hunter2"),
                    "{fault}"
                );
            }
        }
    }

    #[test]
    fn a_name_like_no_setting_is_left_to_a_developers_own_server_and_refused_by_ours() {
        for word in ["DATABASE_URL", "ID", "NAME", "MAX_PLAYERS", "DB_KEY_FILE", "PORT", "METRICS_PORT", ""] {
            let [ours, theirs] = faults(&format!("{PREFIX}{word}"), "9000");
            assert!(ours.is_some() && theirs.is_none(), "{word}: {theirs:?}");
        }
        for (typed, nearest) in
            [("PORT", "LISTEN"), ("METRICS_PORT", "METRICS_LISTEN"), ("TICK_RATE", "TICK_HZ")]
        {
            let [ours, _] = faults(&format!("{PREFIX}{typed}"), "9000");
            assert!(ours.unwrap().contains(&format!("nearest is {PREFIX}{nearest}")), "{typed}");
        }
    }

    #[test]
    fn settings_and_the_variables_of_kubernetes_and_of_other_programs_pass() {
        let mut names = variables_of(&program::command());
        names.extend(["PATH", "NODE_ENV", "TOKEN_KEY_FILE", "NODESTRIKE"].map(String::from));
        for service in ["NODESTRIKE", "NODESTRIKE_METRICS", "NODESTRIKE_TOKEN"] {
            let endings = "SERVICE_HOST SERVICE_PORT SERVICE_PORT_GAME_UDP PORT PORT_7777_UDP \
                           PORT_7777_UDP_ADDR PORT_9777_TCP_PORT PORT_9777_TCP_PROTO";
            names.extend(endings.split(' ').map(|ending| format!("{service}_{ending}")));
        }
        for name in names {
            let value = if name.ends_with("_PORT") && !name.contains("SERVICE") {
                "udp://10.0.0.9:7777"
            } else {
                "7"
            };
            assert_eq!(faults(&name, value), [None, None], "{name}");
        }
    }
}
