//! Whether a server has its fleet's keys. A client that is sent on keeps its pin and its token, so all must take both.

use std::time::SystemTime;

use super::{JoinError, ServerStatus};
use crate::rooms::Grant;

/// The server's public key, and after a space, a token that shows which key signs its tokens. It expired in 1970.
pub fn describe(server: &ServerStatus) -> String {
    let sample = server.token_key.as_ref().map(|key| key.mint("fleet", "fleet", SystemTime::UNIX_EPOCH));
    format!("{} {}", server.key.public(), sample.unwrap_or_default())
}

/// One match among the living is enough, so that keys can be changed a server at a time. Tokens can be turned on that
/// way too, but never off.
pub fn check(server: &ServerStatus, others: &[String]) -> Result<(), JoinError> {
    let others: Vec<_> = others.iter().filter_map(|other| other.split_once(' ')).collect();
    let (own_key, Some(&(first_key, _))) = (server.key.public().to_string(), others.first()) else {
        return Ok(());
    };
    if others.iter().all(|&(key, _)| key != own_key) {
        return Err(JoinError::OtherKey(own_key, first_key.into()));
    }
    let samples = || others.iter().map(|&(_, sample)| sample).filter(|sample| !sample.is_empty());
    match &server.token_key {
        _ if samples().next().is_none() => Ok(()),
        Some(key) if samples().any(|sample| Grant::as_signed(key, sample).is_some()) => Ok(()),
        Some(_) => Err(JoinError::OtherTokenKey),
        None => Err(JoinError::NoTokenKey),
    }
}
