//! The encodings, and the tutorial.

use super::*;
use crate::world::wire::bits::{Reader, Writer};
use crate::world::wire::{inputs, update};

#[test]
fn numbers_of_every_length_survive_packing() {
    let mut random = Random::new(1);
    let numbers = Vec::from_iter((0..1000).map(|index| random.bits().unbounded_shr(index % 65)));
    let (mut bits, mut bytes) = (Writer::default(), Vec::new());
    for &number in &numbers {
        bits.wide(number);
        bits.small(number >> 8, 2);
        bits.triple([number as i64, -1, 0]);
    }
    bits.finish(&mut bytes);
    let mut bits = Reader::new(&bytes);
    for number in numbers {
        assert_eq!(
            (bits.wide(), bits.small(2), bits.triple()),
            (Some(number), Some(number >> 8), Some([number as i64, -1, 0]))
        );
    }
}

#[test]
fn noise_is_refused_without_a_panic() {
    let (mut random, settings, mut refused) = (Random::new(1), Settings::default(), 0);
    for length in 0..20_000 {
        let noise = Vec::from_iter((0..length % 60).map(|_| random.bits() as u8));
        refused += u32::from(inputs::read_acts::<Key>(&noise).is_none());
        refused += u32::from(inputs::read_log::<Probe>(9, &noise).is_none());
        let entry = update::read_entry::<Probe>(&mut Reader::new(&noise), 9, &mut [].into(), &settings);
        refused += u32::from(entry.is_none());
    }
    assert!(refused > 10_000);
}

#[test]
fn the_tutorial_has_all_the_code_of_nodes_and_of_its_example_and_no_other() {
    let words = |code: &str| {
        let lines = code.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//!"));
        let mut lines = Vec::from_iter(lines.map(String::from));
        lines.sort();
        lines
    };
    // In the tutorial, `nodes` is the reader's own crate.
    let example = include_str!("../../../examples/nodes.rs").replace("use nodestrike::games::nodes;", "");
    let compiled = [include_str!("../../games/nodes.rs"), &example].concat();
    let blocks = include_str!("../../../docs/tutorial.md").split("```rust\n").skip(1);
    let blocks = Vec::from_iter(blocks.map(|block| block.split("```").next().unwrap()));
    assert!(blocks.iter().all(|block| compiled.contains(block)));
    assert_eq!(words(&blocks.concat()), words(&compiled));
}

#[test]
fn the_code_in_the_pages_on_lag_compensation_and_levels_is_the_arenas() {
    let unindented = |code: &str| String::from_iter(code.lines().map(str::trim));
    let arena = [
        include_str!("../../../examples/arena/main.rs"),
        include_str!("../../../examples/arena/rules.rs"),
        include_str!("../../../examples/arena/server.rs"),
    ];
    for page in [include_str!("../../../docs/lag-compensation.md"), include_str!("../../../docs/levels.md")] {
        let blocks = Vec::from_iter(page.split("```rust\n").skip(1).filter_map(|it| it.split("```").next()));
        assert!(!blocks.is_empty());
        for block in blocks {
            assert!(unindented(&arena.concat()).contains(&unindented(block)), "{block}");
        }
    }
}
