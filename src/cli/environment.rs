//! Makes `NODESTRIKE_*` variables behave as people expect.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::error::{ContextKind, ContextValue};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

/// The flags of `serve` whose variable may not be blank, and what would then happen. A blank is most often a
/// template's placeholder that nothing filled, and it also hides what an image or a unit had set.
const UNSAFE_BLANKS: [(&str, &str); 3] = [
    ("token_key_file", "anyone could join without a token; name the key's file"),
    ("key_file", "the server would draw a key that no client has pinned; name the key's file"),
    ("classic", "the classic protocol might be served unasked; set it to true or false"),
];

/// Settings files and Compose leave a variable blank to mean that it is not set.
pub fn ignore_blank_variables(command: Command) -> Command {
    command.mut_subcommands(ignore_blank_variables).mut_args(|arg| {
        match arg.get_env().and_then(std::env::var_os) {
            Some(value) if is_blank(&value) => arg.env(None),
            _ => arg,
        }
    })
}

pub fn refuse_unsafe_blanks(serve: &ArgMatches) -> Result<(), String> {
    let is_typed = |id| serve.value_source(id) == Some(ValueSource::CommandLine);
    for (id, risk) in UNSAFE_BLANKS {
        let variable = format!("NODESTRIKE_{}", id.to_uppercase());
        let is_overridden = is_typed(id) || (id == "classic" && serve.get_flag("no_classic"));
        if !is_overridden && std::env::var_os(&variable).is_some_and(|value| is_blank(&value)) {
            return Err(format!("{variable} is blank, so {risk}, or unset the variable"));
        }
    }
    Ok(())
}

fn is_blank(value: &OsStr) -> bool {
    value.to_string_lossy().trim().is_empty()
}

/// clap names the flag for a bad value, which puzzles someone who never typed that flag.
pub fn blame_variable(mut error: clap::Error, command: &Command) -> clap::Error {
    let (Some(ContextValue::String(flag)), Some(ContextValue::String(value))) =
        (error.get(ContextKind::InvalidArg), error.get(ContextKind::InvalidValue))
    else {
        return error;
    };
    let long = flag.trim_start_matches('-').split(' ').next();
    let arguments = command.get_subcommands().flat_map(Command::get_arguments);
    let variable = arguments.filter(|arg| arg.get_long() == long).find_map(|arg| {
        let variable = arg.get_env()?.to_str()?;
        (std::env::var(variable).ok()?.trim() == value.trim()).then_some(variable)
    });
    if let Some(variable) = variable {
        error.insert(ContextKind::InvalidArg, ContextValue::String(format!("{flag} (from {variable})")));
    }
    error
}

/// Lets a parser take a value with the space or carriage return that a settings file left on it.
#[derive(Clone)]
pub struct Trimmed<P>(pub P);

impl<P: TypedValueParser> TypedValueParser for Trimmed<P> {
    type Value = P::Value;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<P::Value, clap::Error> {
        self.0.parse_ref(command, arg, value.to_string_lossy().trim().as_ref())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        self.0.possible_values()
    }
}
