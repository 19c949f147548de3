//! The flags of `serve` for the classic protocol.

use std::time::Duration;

use clap::ArgMatches;
use clap::builder::BoolishValueParser;
use clap::parser::ValueSource;

use super::Networks;
use crate::cli::environment::Trimmed;
use crate::parse;
use crate::server::Settings;

#[derive(clap::Args)]
#[command(next_help_heading = "Classic protocol")]
pub struct ClassicArgs {
    /// The networks that may use the classic protocol, among them `local` or `all`. Repeat it, or use commas
    #[arg(long, env = "NODESTRIKE_CLASSIC_ALLOW", value_name = "CIDR", default_value = "local")]
    #[arg(value_parser = |text: &str| parse::networks(text).map(Networks))]
    pub(super) classic_allow: Vec<Networks>,

    /// Seats in a classic room, up to 255. Above 133 a full room's TICK may be fragmented
    #[arg(long = "room-size", env = "NODESTRIKE_ROOM_SIZE", value_name = "N", default_value = "128")]
    #[arg(value_parser = |text: &str| parse::count(text, Settings::ROOM_SIZE, "128"))]
    pub classic_room_size: u32,

    /// Classic TICKs a second
    #[arg(long = "tick-hz", env = "NODESTRIKE_TICK_HZ", value_name = "HZ", default_value = "20")]
    #[arg(value_parser = |text: &str| parse::hertz(text, Settings::TICK_HZ))]
    pub classic_tick_hz: u32,

    /// The silence after which a classic client is evicted
    #[arg(long = "timeout", env = "NODESTRIKE_TIMEOUT", value_name = "DURATION", default_value = "5s")]
    #[arg(value_parser = |text: &str| parse::seconds(text, Settings::TIMEOUT, "5s or 500ms"))]
    pub classic_timeout: Duration,

    /// Turn the classic protocol off
    #[arg(long, env = "NODESTRIKE_NO_CLASSIC", value_parser = Trimmed(BoolishValueParser::new()))]
    no_classic: bool,

    /// Serve the classic protocol even where it would be off. It checks no token. A false variable turns it off
    #[arg(long, env = "NODESTRIKE_CLASSIC", value_parser = Trimmed(BoolishValueParser::new()))]
    classic: bool,
}

#[derive(Clone, Copy)]
enum Switch {
    Unset,
    Variable(bool),
    Flag,
}

impl ClassicArgs {
    /// `is_usual` is whether it would be on with neither switch.
    pub fn is_on(&self, is_usual: bool, matches: &ArgMatches) -> Result<bool, &'static str> {
        let switch = |id, value| match matches.value_source(id) {
            Some(ValueSource::CommandLine) => Switch::Flag,
            Some(ValueSource::EnvVariable) => Switch::Variable(value),
            _ => Switch::Unset,
        };
        decide(switch("classic", self.classic), switch("no_classic", self.no_classic), is_usual)
    }
}

fn decide(classic: Switch, no_classic: Switch, is_usual: bool) -> Result<bool, &'static str> {
    use Switch::{Flag, Unset, Variable};
    match (classic, no_classic) {
        (Flag, Flag) => Err("--classic and --no-classic are both set; drop one"),
        (Flag, _) => Ok(true),
        (_, Flag) => Ok(false),
        (Variable(true), Variable(true)) => {
            Err("NODESTRIKE_CLASSIC and NODESTRIKE_NO_CLASSIC are both true; unset one")
        }
        (Variable(false), Variable(false)) if is_usual => {
            Err("NODESTRIKE_CLASSIC and NODESTRIKE_NO_CLASSIC are both false; \
             to serve the classic protocol set NODESTRIKE_CLASSIC=true, or else unset NODESTRIKE_NO_CLASSIC")
        }
        (Variable(is_on), _) => Ok(is_on),
        (Unset, Variable(true)) => Ok(false),
        // Not turning it off is no request to open a server that requires tokens.
        (Unset, Variable(false) | Unset) => Ok(is_usual),
    }
}

#[cfg(test)]
mod tests {
    use super::Switch::{Unset, Variable};
    use super::*;

    #[test]
    fn where_classic_is_usually_off_no_false_variable_turns_it_on() {
        for classic in [Unset, Variable(false)] {
            for no_classic in [Unset, Variable(false)] {
                assert_eq!(decide(classic, no_classic, false), Ok(false));
            }
        }
    }
}
