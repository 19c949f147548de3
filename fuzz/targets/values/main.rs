//! A game's own types, as either end of a world decodes them.

#![no_main]

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use nodestrike::fuzzing::{decode_message, encode_message, take};
use nodestrike::world::Data;
use nodestrike_fuzz::heap;
use nodestrike_fuzz::script::{Record, Script, Target};
use serde::{Deserialize, Serialize};

nodestrike_fuzz::target!(Values);

/// As long as the longest message.
const LONGEST: usize = 1 << 20;

/// The smallest stack that a game is likely to have.
const STACK_BYTES: usize = 1 << 20;

/// The limits count elements and boxes. A collection's spare room and its nodes take up to so many times that.
const SLACK: usize = 12;

struct Values;

/// 2 kB in memory, and one byte on the wire when it is `None`.
type Sparse = Option<[[u64; 32]; 8]>;

/// Recursive in every way that serde has, with elements that take no bytes and elements that take much memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Msg {
    Ping,
    Batch(Vec<Msg>),
    Pair(u8, Box<Msg>),
    Named { inner: Option<Box<Msg>> },
    Table(BTreeMap<u8, Msg>),
    Chain(Chain),
    Heavy(Box<Heavy>),
    Units(Vec<Vec<()>>, BTreeSet<()>, BTreeMap<(), ()>),
    Sparse(VecDeque<Sparse>, Vec<(Box<Sparse>, bool)>, BTreeMap<u16, Sparse>),
    Text(String, char, Vec<i64>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
struct Chain(Option<Box<Chain>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Heavy(Msg, Sparse);

/// Adds its free bytes to the value so many times over, since depth and length take more than an input has.
#[derive(Debug, Serialize, Deserialize)]
struct Repeat(u16);

impl Target for Values {
    /// Whether it is read as a message, or else as a component, an event or a command.
    type Setup = bool;
    type Op = Repeat;

    fn run<'a>(is_message: bool, ops: impl Iterator<Item = Record<'a, Repeat>>) {
        let mut bytes = Vec::new();
        for (Repeat(times), part) in ops {
            let most = (LONGEST - bytes.len()) / part.len().max(1);
            bytes.extend(part.repeat(most.min(times.into())));
        }
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn(move || check::<Msg>(is_message, &bytes)).unwrap().join().unwrap();
    }

    fn seeds() -> Vec<Script> {
        let levels: [&[u8]; 5] = [&[1, 1], &[2, 0], &[3, 1], &[4, 1, 0], &[6]];
        let mut values = Vec::new();
        for (level, times) in levels.into_iter().flat_map(|level| [3, 60, 120, 60_000].map(|it| (level, it)))
        {
            let closing = if level == [6] { times } else { 0 };
            values.push(vec![(times, level), (closing + 1, &[0])]);
        }
        values.push(vec![(1, &[5]), (100, &[1]), (1, &[0])]);
        values.push(vec![(1, &[7, 1, 200, 1, 9, 9])]);
        values.push(vec![(1, &[8, 20]), (20, &[0]), (1, &[1, 0, 0, 1, 7, 0])]);
        values.push(vec![(1, &[1, 0x90, 0x4e]), (10_000, &[0])]);
        values.push(vec![(1, b"\x09\x02hi\x01x\x02\x05\x06")]);
        let script = |is_message: bool, parts: &[(u16, &[u8])]| {
            parts
                .iter()
                .fold(Script::new(is_message), |script, &(times, part)| script.with(Repeat(times), part))
        };
        values.iter().flat_map(|parts| [script(true, parts), script(false, parts)]).collect()
    }
}

fn check<T: Data>(is_message: bool, bytes: &[u8]) {
    let (before, mut rest) = (heap::in_use(), bytes);
    let value: Option<T> = if is_message { decode_message(bytes) } else { take(&mut rest) };
    let Some(value) = value else { return };
    let len = if is_message { bytes.len() } else { bytes.len() - rest.len() };

    let allowed = ((64 << 10) + 256 * len).min(32 << 20) * if is_message { 1 } else { 2 };
    let used = heap::in_use().saturating_sub(before);
    assert!(used <= SLACK * allowed, "{len} bytes became {used}");

    assert!(value.clone() == value);
    let again = postcard::to_allocvec(&value).unwrap();
    assert!(again.len() <= len, "it grew from {len} to {} bytes", again.len());
    // Padded numbers and repeated keys make a value longer than it need be, and so allow it more.
    if is_message && again == bytes {
        let is_near_the_stacks_limit =
            size_of::<Heavy>() * bytes.iter().filter(|&&it| it == 6).count() > 8 << 10;
        assert!(
            is_near_the_stacks_limit || encode_message(&value) == Ok(again),
            "its sender would be refused"
        );
    }
}
