//! The server's key, and its public half that clients pin.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use snow::params::DHChoice;
use snow::resolvers::{CryptoResolver, DefaultResolver};

use super::name;
use crate::primitives::random::Random;

/// A key file's first word is this, and then the format's version.
const FILE_TAG: &str = "nodestrike-secret-key-";

const DAMAGED: &str = "the key is damaged: it must be 44 characters of base64, with nothing after it";

/// Why some text is not a key. It never repeats the text, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct KeyError(String);

impl KeyError {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self(cause.into())
    }
}

/// What proves a server's identity.
#[derive(Clone, PartialEq, Eq)]
pub struct SecretKey(pub(crate) [u8; 32]);

impl SecretKey {
    /// Draws a new key from the operating system.
    pub fn generate() -> Self {
        Self::draw(&mut Random::from_system())
    }

    pub(crate) fn draw(random: &mut Random) -> Self {
        Self(random.bytes())
    }

    /// The half to give to clients.
    pub fn public(&self) -> PublicKey {
        PublicKey(public_key(&self.0))
    }

    /// The contents of a key file, which [`parse`](str::parse) reads back.
    pub fn to_file_text(&self) -> String {
        format!("{FILE_TAG}1 {}\n", STANDARD.encode(self.0))
    }
}

impl FromStr for SecretKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let words: Vec<&str> = tidy(text).split_whitespace().collect();
        let version = words.first().and_then(|tag| tag.strip_prefix(FILE_TAG));
        let problem = match (version, &words[..]) {
            (Some("1"), [_, key]) => return decode(key).map(Self).ok_or(KeyError::new(DAMAGED)),
            (Some("1"), _) => DAMAGED,
            (Some(_), _) => "the key is in a later release's format; upgrade the server",
            (None, []) => "it is empty; make a key with `keygen`",
            (None, [key]) if decode(key).is_some() => {
                "it looks like a public key or a token key; give the file that `keygen` wrote"
            }
            (None, _) => "it does not start with nodestrike-secret-key-1; make a key with `keygen`",
        };
        Err(KeyError::new(problem))
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SecretKey(of {})", self.public())
    }
}

/// A server's public key. As text it is 44 characters of base64.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PublicKey(pub(crate) [u8; 32]);

impl FromStr for PublicKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let text = name::trim(name::trim(text).trim_matches(['"', '\'']));
        decode(text).map(Self).ok_or(KeyError::new(match text.starts_with(FILE_TAG) {
            true => "that is the secret key; clients get the public one, which the server logs",
            false => "a public key is 44 characters of base64, as the server logs it",
        }))
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&STANDARD.encode(self.0))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({self})")
    }
}

fn public_key(secret: &[u8; 32]) -> [u8; 32] {
    let mut pair = DefaultResolver.resolve_dh(&DHChoice::Curve25519).expect("the feature is on");
    pair.set(secret);
    pair.pubkey().try_into().expect("X25519 keys have 32 bytes")
}

/// Takes off what editors add: a byte-order mark, and space or blank lines at either end.
pub fn tidy(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

/// Either alphabet, padded or not.
pub fn decode(text: &str) -> Option<[u8; 32]> {
    let text = text.trim_end_matches('=').replace('+', "-").replace('/', "_");
    URL_SAFE_NO_PAD.decode(text).ok()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Alice's pair from RFC 7748, section 6.1.
    const VERSION_1: &str = "nodestrike-secret-key-1 dwdtCnMYpX08FsFyUbJmRd9ML4frwJkqsXf7pR25LCo=\n";
    const PUBLIC: &str = "hSDwCYkwp1R0i33ctD73Wg2/Og0mOBr066SpjqqbTmo=";

    #[test]
    fn a_version_1_file_opens_however_an_editor_saved_it() {
        let line = VERSION_1.trim();
        for text in [VERSION_1, line, &format!("\u{feff}{line}\r\n\r\n"), &format!("\n  {line} \t\n")] {
            let key: SecretKey = text.parse().unwrap();
            assert_eq!((key.public().to_string().as_str(), key.to_file_text().as_str()), (PUBLIC, VERSION_1));
        }
    }

    #[test]
    fn a_wrong_file_is_told_apart_and_never_repeated() {
        for (text, cause) in [
            ("", "empty"),
            (PUBLIC, "public key"),
            (&VERSION_1[..60], "damaged"),
            (&VERSION_1.replace("-1 ", "-2 "), "later release"),
            ("hunter2", "does not start with"),
        ] {
            assert!(text.parse::<SecretKey>().unwrap_err().to_string().contains(cause), "{text}");
        }
        assert!(VERSION_1.parse::<PublicKey>().unwrap_err().to_string().contains("secret key"));
    }

    #[test]
    fn a_public_key_is_read_with_invisible_characters_pasted_around_it() {
        for text in [format!("\u{200b}{PUBLIC}\u{200e}\n"), format!("\u{feff}'\u{202a}{PUBLIC}\u{202c}'")] {
            assert_eq!(text.parse::<PublicKey>().unwrap().to_string(), PUBLIC);
        }
    }

    #[test]
    fn a_public_key_is_read_quoted_unpadded_or_url_safe() {
        for text in [format!("\"{PUBLIC}\"\n"), PUBLIC.replace('=', ""), PUBLIC.replace('/', "_")] {
            assert_eq!(text.parse::<PublicKey>().unwrap().to_string(), PUBLIC);
        }
    }
}
