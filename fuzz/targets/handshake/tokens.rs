//! Making tokens, and judging them from the rules in `docs/link.md`, with none of the server's code but its
//! handling of Unicode.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use nodestrike::fuzzing::{Enter, Intent};
use nodestrike::internal::{fold_name, trim_name};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Sha256, Sha384, Sha512};

pub const SECRET: &str = "a secret that is long enough to use";

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Signing {
    /// The bytes are a header and claims, with a line break between.
    Genuine,
    OtherKey,
    /// The signature has only so many bytes.
    Cut(u8),
    /// The bytes are the token.
    None,
}

impl Signing {
    pub fn token(self, bytes: &[u8]) -> String {
        let parts = bytes.splitn(2, |&byte| byte == b'\n').map(|part| URL_SAFE_NO_PAD.encode(part));
        let signed = Vec::from_iter(parts).join(".");
        let signature = match self {
            Self::Genuine => sign(SECRET, &signed).unwrap_or_default(),
            Self::OtherKey => sign("another", &signed).unwrap_or_default(),
            Self::Cut(len) => sign(SECRET, &signed).into_iter().flatten().take(len.into()).collect(),
            Self::None => return String::from_utf8_lossy(bytes).into(),
        };
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
    }
}

/// With the algorithm that the header names.
fn sign(secret: &str, signed: &str) -> Option<Vec<u8>> {
    fn with<M: Mac + KeyInit>(secret: &str, signed: &str) -> Vec<u8> {
        M::new_from_slice(secret.as_bytes()).unwrap().chain_update(signed).finalize().into_bytes().to_vec()
    }
    match json(signed.split('.').next()?)?["alg"].as_str()? {
        "HS256" => Some(with::<Hmac<Sha256>>(secret, signed)),
        "HS384" => Some(with::<Hmac<Sha384>>(secret, signed)),
        "HS512" => Some(with::<Hmac<Sha512>>(secret, signed)),
        _ => None,
    }
}

fn decode(part: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(part.trim_end_matches('=')).ok()
}

fn json(part: &str) -> Option<Value> {
    serde_json::from_slice(&decode(part)?).ok()
}

pub fn permits(enter: &Enter, date: Duration) -> Option<()> {
    let [header, claims, signature] = Vec::from_iter(trim_name(&enter.token).split('.'))[..] else {
        return None;
    };
    let is_signed = decode(signature)? == sign(SECRET, &format!("{header}.{claims}"))?;
    let (claims, now) = (json(claims)?, date.as_secs_f64());
    let name = |claim: &Value| claim.as_str().map_or_else(|| claim.to_string(), String::from);
    let [game, version] =
        ["game", "version"].map(|claim| Some(trim_name(&name(claims.get(claim)?)).to_owned()));
    let is_relayed =
        |game: &str| enter.game == "relay" && [game.into(), format!("gd1 {game}")].contains(&enter.version);
    let is_its_game = match (game, version) {
        (Some(game), None) if game != enter.game => is_relayed(&game),
        (Some(game), Some(version)) if game != enter.game => is_relayed(&format!("{game} {version}")),
        (_, version) => version.is_none_or(|version| version == enter.version || is_relayed(&version)),
    };
    let rules = [
        is_signed && enter.token.len() <= 1000,
        !name(claims.get("sub")?).is_empty(),
        fold_name(&name(claims.get("room")?)) == fold_name(&enter.room) || enter.intent == Intent::List,
        now < claims["exp"].as_f64()?,
        claims.get("nbf").is_none_or(|start| start.as_f64().is_some_and(|start| start <= now + 60.0)),
        is_its_game,
        claims
            .get("guest")
            .is_none_or(|guest| guest == false || (guest == true && enter.intent != Intent::Create)),
        claims.get("aud").is_none_or(|all| {
            all == "nodestrike" || all.as_array().is_some_and(|all| all.iter().any(|one| one == "nodestrike"))
        }),
    ];
    (rules == [true; _]).then_some(())
}
