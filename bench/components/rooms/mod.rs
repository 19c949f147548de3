//! The public rooms of a made-up game, and what its players look for. Each follows from its number alone.

use std::hash::{DefaultHasher, Hash, Hasher};

use nodestrike::link::{Filter, Properties};

const MODES: [&str; 4] = ["ctf", "duel", "race", "siege"];
const MAPS: usize = 12;
const RANKS: usize = 3000;

/// Spreads numbers evenly below `bound`, and differently for each purpose.
pub fn draw(number: usize, purpose: &str, bound: usize) -> usize {
    let mut hasher = DefaultHasher::new();
    (number, purpose).hash(&mut hasher);
    hasher.finish() as usize % bound
}

pub fn name(room: usize) -> String {
    format!("{room:06}")
}

pub fn number(name: &str) -> usize {
    name.parse().expect("it is one of ours")
}

pub fn properties(room: usize) -> Properties {
    Properties::new()
        .with("mode", MODES[draw(room, "mode", MODES.len())])
        .with("map", format!("map {}", draw(room, "map", MAPS)))
        .with("rank", draw(room, "rank", RANKS) as u32)
}

pub const FILTERS: [&str; 4] = ["none", "mode", "mode and map", "mode and rank"];

/// A player asks for ranks within 100 of its own.
pub fn filter(kind: &str, player: usize) -> Filter {
    let mode = Filter::new().equal("mode", MODES[draw(player, "wanted mode", MODES.len())]);
    let rank = draw(player, "own rank", RANKS) as i32;
    match kind {
        "none" => Filter::new(),
        "mode" => mode,
        "mode and map" => mode.equal("map", format!("map {}", draw(player, "wanted map", MAPS))),
        "mode and rank" => mode.range("rank", rank - 100..=rank + 100),
        _ => mode.equal("map", "unheard of"),
    }
}
