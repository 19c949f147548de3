//! Which room a client means.

use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};
use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;
use sha2::{Digest, Sha256};

use crate::primitives::random::Random;

/// The longest name of a game, a version or a room, in bytes.
pub const MAX_NAME: usize = 64;

/// What [`is_valid`] asks, for an error.
pub const RULE: &str = "a game, version or room name has at most 64 bytes, and no control characters";

/// No two of these are easily mistaken, in either case: 0/O/Q, 1/I/L, 2/Z, 5/S, 6/G, 8/B and U/V are out.
const CODE_ALPHABET: &[u8] = b"ACDEFHJKMNPRTWXY3479";
const CODE_LEN: usize = 6;

/// Stands for a room in the clear, so that the server can name the room's shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct RoomHash(pub [u8; 8]);

impl RoomHash {
    /// For a client that names no room, and so can go to any shard.
    pub const ANYWHERE: Self = Self([0; 8]);

    pub fn shard(self, shards: usize) -> Option<u8> {
        (self != Self::ANYWHERE).then(|| (u64::from_le_bytes(self.0) % shards as u64) as u8)
    }
}

/// A room's whole name, as the wire's rule has it: only ASCII case is ignored. Clients [`fold`] the rest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct RoomKey {
    pub game: String,
    pub version: String,
    room: String,
}

impl RoomKey {
    pub fn new(game: &str, version: &str, room: &str) -> Self {
        Self { game: game.into(), version: version.into(), room: room.to_ascii_uppercase() }
    }

    /// With its ASCII letters in upper case.
    pub fn room(&self) -> &str {
        &self.room
    }

    /// As one text, which no other game or version has.
    pub fn game_and_version(&self) -> String {
        format!("{}\t{}", self.game, self.version)
    }

    pub fn hash(&self) -> RoomHash {
        if self.room.is_empty() {
            return RoomHash::ANYWHERE;
        }
        let mut digest = Sha256::new();
        for name in [&self.game, &self.version, &self.room] {
            digest.update([name.len() as u8]);
            digest.update(name);
        }
        RoomHash(*digest.finalize().first_chunk().expect("a digest has 32 bytes"))
    }
}

/// Names reach logs and other players' screens, so they hold no control characters.
pub fn is_valid(name: &str) -> bool {
    name.len() <= MAX_NAME && !name.contains(char::is_control)
}

/// The one spelling that all the spellings of a room's name share: Unicode's `toNFKC_Casefold` of its NFD,
/// without space at its ends. That takes out case, width, ligatures and invisible characters.
pub fn fold(name: &str) -> String {
    let mut folded = String::new();
    for character in DecomposingNormalizer::new_nfd().normalize_iter(name.chars()) {
        let plain: String =
            DecomposingNormalizer::new_nfkd().normalize_iter([character].into_iter()).collect();
        folded.extend(CaseMapper::new().fold_string(&plain).chars().filter(|&part| !is_invisible(part)));
    }
    ComposingNormalizer::new_nfc().normalize(folded.trim()).into()
}

/// Takes off the space and the invisible characters that pasting leaves at either end.
pub fn trim(text: &str) -> &str {
    let is_blank = |character: char| character.is_whitespace() || is_invisible(character);
    // Variation selectors and tags are invisible themselves, but choose how the emoji or ideograph before them looks.
    let is_selector = |character| matches!(character, '\u{fe00}'..='\u{fe0f}' | '\u{e0020}'..='\u{e01ef}');
    let text = text.trim_start_matches(is_blank);
    let visible = text.trim_end_matches(is_blank);
    let after = &text[visible.len()..];
    let junk = if visible.ends_with(|last: char| last.is_ascii()) {
        after
    } else {
        after.trim_start_matches(is_selector)
    };
    &text[..text.len() - junk.len()]
}

fn is_invisible(character: char) -> bool {
    CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
}

/// Whether a name has the form of the codes that servers issue.
pub fn is_join_code(name: &str) -> bool {
    name.len() == CODE_LEN && name.bytes().all(|letter| CODE_ALPHABET.contains(&letter.to_ascii_uppercase()))
}

pub fn draw_join_code(random: &mut Random) -> String {
    (0..CODE_LEN).map(|_| char::from(CODE_ALPHABET[random.below(CODE_ALPHABET.len())])).collect()
}
