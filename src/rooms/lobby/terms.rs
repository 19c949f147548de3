//! The words under which public rooms are indexed, here and in a fleet's directory.
//!
//! A room has a *term* for each thing that a filter can ask of it. An index is a sorted set of a term, a line feed and
//! whatever orders that term's rooms. Numbers are spelt so that they sort as text, which makes each of a filter's
//! conditions one *range* of the index. No name or text has a control character, so those can stand between them.

use sha2::{Digest, Sha256};

use crate::transport::lobby::Condition;
use crate::transport::{Filter, Listing, Property};

/// Every public room has it.
pub const PUBLIC: &str = "\tpublic";

/// The terms from `first` to `last`, both included.
#[derive(Clone, serde::Serialize)]
pub struct TermRange {
    pub first: String,
    pub last: String,
}

impl TermRange {
    pub fn of(term: &str) -> Self {
        Self { first: term.into(), last: term.into() }
    }

    pub fn is_one_term(&self) -> bool {
        self.first == self.last
    }

    /// No entry of the range is before this.
    pub fn start(&self) -> String {
        format!("{}\n", self.first)
    }

    /// All of its entries are before this.
    pub fn end(&self) -> String {
        format!("{}\u{b}", self.last)
    }
}

pub fn of_room(room: &Listing) -> Vec<String> {
    let properties = room.properties.iter().map(|(name, value)| property(name, value));
    properties.chain(room.size.map(size)).chain([PUBLIC.into()]).collect()
}

/// A room that passes the filter is in every one of these. There is at least one.
pub fn ranges(filter: &Filter) -> Vec<TermRange> {
    let conditions = filter.conditions().map(|(name, condition)| match condition {
        Condition::Equal(value) => TermRange::of(&property(name, value)),
        Condition::Between(least, most) => {
            TermRange { first: number(name, *least), last: number(name, *most) }
        }
    });
    let ranges: Vec<_> = conditions.chain(filter.wanted_size().map(|it| TermRange::of(&size(it)))).collect();
    if ranges.is_empty() { vec![TermRange::of(PUBLIC)] } else { ranges }
}

/// The term of the rooms that quick play has opened for this very filter, by which it always finds them again.
pub fn opened_for(filter: &Filter) -> String {
    let mut bytes = Vec::new();
    filter.clone().joinable().write(&mut bytes);
    let digest = *Sha256::digest(bytes).first_chunk().expect("a digest has 32 bytes");
    format!("\tfor {:016x}", u64::from_le_bytes(digest))
}

fn size(size: u32) -> String {
    format!("\tsize {size}")
}

fn property(name: &str, value: &Property) -> String {
    match value {
        Property::Text(text) => format!("{name}\tt{text}"),
        Property::Number(value) => number(name, *value),
        Property::Flag(flag) => format!("{name}\tf{flag}"),
    }
}

fn number(name: &str, value: f64) -> String {
    const SIGN: u64 = 1 << 63;
    // Adding zero makes -0 into 0, which it equals.
    let bits = (value + 0.0).to_bits();
    format!("{name}\tn{:016x}", if bits & SIGN == 0 { bits | SIGN } else { !bits })
}

/// Splits a number's term before its digits. Any other term has none.
#[cfg(feature = "fleet")]
pub fn split_number(term: &str) -> (&str, &str) {
    term.split_at(term.find("\tn").map_or(term.len(), |start| start + 2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_sort_as_their_terms_do() {
        let numbers = [f64::NEG_INFINITY, -1e9, -2.0, -0.5, 0.0, 1e-300, 1.0, 9.0, 10.0, f64::INFINITY];
        assert!(numbers.map(|value| number("rank", value)).is_sorted_by(|one, next| one < next));
        assert_eq!(number("rank", -0.0), number("rank", 0.0));
    }
}
