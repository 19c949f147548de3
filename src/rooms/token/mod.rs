//! Join tokens: JWTs signed with a secret that a backend shares with its servers. `docs/link.md` has the rules.

mod claims;
mod grant;
mod jwt;
mod key;

#[cfg(test)]
mod tests;

use std::time::{SystemTime, UNIX_EPOCH};

pub use self::claims::{Claims, TokenError};
pub use self::grant::{GODOT_FORMAT, Grant, read_claim};
pub use self::key::TokenKey;

type Object = serde_json::Map<String, serde_json::Value>;

fn unix_seconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}
