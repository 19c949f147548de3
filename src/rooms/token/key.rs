//! The secrets that tokens are signed with, and their file.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::primitives::random::Random;
use crate::transport::key::{self, KeyError};
use crate::transport::name;

/// RFC 7518 asks for a key as long as the hash.
const SHORTEST_KEY: usize = 32;

/// A token with a wrong signature is tried against every key.
const MOST_KEYS: usize = 8;

/// In a file of several keys, this, the format's version and a space go before a secret that `keygen` did not make.
const LINE_TAG: &str = "nodestrike-token-key-";

/// The secret that a backend and its servers share. The bytes of its text are the HMAC key.
///
/// While one secret replaces another it holds both, and it can hold up to 8. The first signs, and a token that
/// any of them signed is valid.
#[derive(Clone, PartialEq, Eq)]
pub struct TokenKey(Vec<String>);

impl TokenKey {
    /// Draws a new key from the operating system.
    pub fn generate() -> Self {
        Self(vec![URL_SAFE_NO_PAD.encode(Random::from_system().bytes::<32>())])
    }

    /// The contents of a key file, which [`parse`](str::parse) reads back.
    pub fn to_file_text(&self) -> String {
        let line = |secret: &String| match self.0.len() == 1 || is_generated(secret) {
            true => format!("{secret}\n"),
            false => format!("{LINE_TAG}1 {secret}\n"),
        };
        self.0.iter().map(line).collect()
    }

    /// How many secrets it holds.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Whether any of its secrets is a public key's text, which every client has.
    #[cfg(feature = "server")]
    pub(crate) fn is(&self, key: crate::transport::PublicKey) -> bool {
        self.0.iter().any(|secret| secret.parse() == Ok(key))
    }

    /// Never empty. The first signs.
    pub(super) fn secrets(&self) -> &[String] {
        &self.0
    }
}

impl FromStr for TokenKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let whole = key::tidy(text);
        if !whole.contains(['\n', '\r']) || whole.starts_with("-----BEGIN") {
            return read_secret(whole).map(|secret| Self(vec![secret])).map_err(KeyError::new);
        }
        let mut secrets = Vec::new();
        for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            if !name::trim(line).is_empty() {
                let on_this_line = |cause| KeyError::new(format!("line {}: {cause}", index + 1));
                secrets.push(read_one_of_several(line).map_err(on_this_line)?);
            }
        }
        match secrets.len() {
            0 => Err(KeyError::new("it is empty; make a key with `keygen --token-key`")),
            1..=MOST_KEYS => Ok(Self(secrets)),
            _ => Err(KeyError::new("a file holds at most 8 token keys; delete the oldest")),
        }
    }
}

/// Any line would make a key that lets players in, even a comment or the end of a wrapped secret. So where there
/// are several, each must show that it is meant as a whole key.
fn read_one_of_several(line: &str) -> Result<String, &'static str> {
    match key::tidy(line) {
        line if line.starts_with(LINE_TAG) => read_secret(line),
        line if is_generated(name::trim(line)) => read_secret(name::trim(line)),
        _ => Err(
            "it is not a key from `keygen --token-key`. A file of several lines holds one key on each, and \
            nothing else. Join a secret that was wrapped, and put `nodestrike-token-key-1` and a space before \
            one from elsewhere",
        ),
    }
}

fn read_secret(line: &str) -> Result<String, &'static str> {
    let secret = match line.strip_prefix(LINE_TAG).map(|rest| rest.split_once(char::is_whitespace)) {
        None => line,
        Some(Some(("1", secret))) => secret.trim(),
        Some(Some(_)) => return Err("the key is in a later release's format; upgrade the server"),
        Some(None) => return Err("`nodestrike-token-key-1` needs a space and the secret after it"),
    };
    if secret.starts_with("nodestrike-secret-key") {
        return Err("that is the server's own key; make a token key with `keygen --token-key`");
    }
    if secret.starts_with("-----BEGIN") {
        return Err("that is a PEM key, but tokens are signed with a shared secret");
    }
    if secret.len() < SHORTEST_KEY {
        return Err("a token key needs at least 32 characters; make one with `keygen --token-key`");
    }
    Ok(secret.into())
}

/// Whether it is 32 bytes in base64, as `keygen` writes. No tool wraps its lines at that width.
fn is_generated(secret: &str) -> bool {
    key::decode(secret).is_some()
}

impl fmt::Debug for TokenKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TokenKey(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEW: &str = "q3Zr0mVb7Xn1-Kd_8sLwYt5uHc2EaPjG9fRiN4oTxBk";
    const OLD: &str = "Hw6yD1uJc0Qe/Tz+5nAaLr8VmK3sXb7GfPo2iYdE9tU=";
    const PHRASE: &str = "# a secret from elsewhere, with spaces in it";

    fn secrets(text: &str) -> Vec<String> {
        text.parse::<TokenKey>().unwrap().0
    }

    #[test]
    fn a_file_of_one_line_is_that_secret_whatever_it_holds() {
        for secret in [NEW, PHRASE, "\"quoted, and ending in a zero-width space\"\u{200b}"] {
            let key: TokenKey = format!("\u{feff}\n {secret}\t\r\n\r\n").parse().unwrap();
            assert_eq!((key.to_file_text(), key.0), (format!("{secret}\n"), vec![secret.into()]));
        }
    }

    #[test]
    fn several_keys_are_read_in_order_however_their_files_were_saved_and_joined() {
        for text in [
            format!("{NEW}\n{OLD}\n"),
            format!("\u{feff}{NEW}\r\n\u{feff}{OLD}\r\n"),
            format!("\n  {NEW}\u{200b} \r\r\t{OLD}"),
        ] {
            assert_eq!(secrets(&text), [NEW, OLD]);
        }
    }

    #[test]
    fn a_secret_from_elsewhere_is_tagged_among_others_and_may_keep_its_tag_alone() {
        let text = format!("{NEW}\nnodestrike-token-key-1 {PHRASE}\n");
        assert_eq!(secrets(&text), [NEW, PHRASE]);
        assert_eq!(text.parse::<TokenKey>().unwrap().to_file_text(), text);
        assert_eq!(secrets(&format!("nodestrike-token-key-1 {PHRASE}\n")), [PHRASE]);
    }

    #[test]
    fn a_wrapped_secret_a_comment_or_a_retired_key_never_becomes_a_key() {
        let long = NEW.repeat(3);
        for (text, cause) in [
            (format!("{}\n{}\n", &long[..64], &long[64..]), "line 1: it is not a key"),
            (format!("nodestrike-token-key-1 {}\n{}\n", &long[..57], &long[57..]), "line 2: it is not a key"),
            (format!("{NEW}\r\n\r\n{PHRASE}\r\n{OLD}"), "line 3: it is not a key"),
            (format!("{NEW}\n#{OLD}\n"), "line 2: it is not a key"),
            (format!("{NEW}\n{}\n{OLD}\n", "-".repeat(43)), "line 2: it is not a key"),
            (format!("{NEW}\nnodestrike-token-key-1 short\n"), "line 2: a token key needs at least 32"),
            (format!("nodestrike-token-key-1\n{NEW}\n"), "line 1: `nodestrike-token-key-1` needs"),
            (format!("nodestrike-token-key-2 {NEW}\n"), "later release"),
            (format!("-----BEGIN PRIVATE KEY-----\n{NEW}\n"), "PEM"),
            ("\u{200b}\n\u{200b}".into(), "empty"),
            (format!("{NEW}\n").repeat(9), "at most 8"),
        ] {
            let error = text.parse::<TokenKey>().unwrap_err().to_string();
            assert!(error.contains(cause) && !error.contains(&NEW[..8]), "{text}: {error}");
        }
        assert_eq!(secrets(&format!("{NEW}\n").repeat(8)).len(), 8);
    }
}
