//! A user's command. It is split into words once and run without a shell, so nothing that fills a
//! placeholder can become syntax.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const SHELL_OPERATORS: [&str; 9] = ["&&", "||", "|", ";", "&", ">", ">>", "<", "2>&1"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct CommandLine {
    text: String,
    words: Vec<String>,
}

impl CommandLine {
    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn mentions(&self, placeholder: &str) -> bool {
        self.text.contains(&format!("{{{placeholder}}}"))
    }
}

/// Replaces each `{name}` in `words`. Other braces stay, and so do braces inside a value.
pub fn fill(words: &[String], values: &[(&str, String)]) -> Vec<String> {
    let fill_word = |word: &String| {
        let mut pieces = word.split('{');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |filled, piece| {
            let known = values.iter().find_map(|(name, value)| {
                Some((value.as_str(), piece.strip_prefix(name)?.strip_prefix('}')?))
            });
            let (value, rest) = known.unwrap_or(("{", piece));
            filled + value + rest
        })
    };
    words.iter().map(fill_word).collect()
}

impl FromStr for CommandLine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut words = shlex::split(text).ok_or("a quote is not closed")?;
        let program = words.first().ok_or("the command is empty")?;
        if program.split_once('=').is_some_and(|(name, _)| !name.contains('/')) {
            words.insert(0, "env".into());
        }
        if let Some(operator) = words.iter().find(|word| SHELL_OPERATORS.contains(&word.as_str())) {
            return Err(format!("`{operator}` needs a shell, and commands run without one; use sh -c '...'"));
        }
        Ok(Self { text: text.into(), words })
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<CommandLine> for String {
    fn from(command: CommandLine) -> Self {
        command.text
    }
}

impl TryFrom<String> for CommandLine {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filled_value_stays_one_literal_word() {
        let command: CommandLine = r#"'my game' --out={file} {port}{port} '{"a":1}'"#.parse().unwrap();
        let filled = fill(command.words(), &[("file", "a b; $(x) {port}".into()), ("port", "7".into())]);
        assert_eq!(filled, ["my game", "--out=a b; $(x) {port}", "77", r#"{"a":1}"#]);
    }

    #[test]
    fn a_leading_variable_is_set_for_the_program() {
        assert_eq!(
            "PORT={port} ./game".parse::<CommandLine>().unwrap().words(),
            ["env", "PORT={port}", "./game"]
        );
    }

    #[test]
    fn what_cannot_run_is_refused_with_the_cause() {
        for (text, cause) in [(" ", "empty"), ("game 'a", "quote"), ("cd x && ./game", "sh -c")] {
            assert!(text.parse::<CommandLine>().unwrap_err().contains(cause));
        }
    }
}
