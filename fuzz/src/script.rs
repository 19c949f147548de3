//! An input is a script: a setup and then operations, each of them postcard followed by free bytes.
//!
//! A mark separates the records, and one that cannot be read is skipped, so a mutation spoils no more than it touches.

use std::fmt::Debug;
use std::path::PathBuf;

use libfuzzer_sys::fuzzer_mutate;
use nodestrike::fuzzing::Random;
use serde::Serialize;
use serde::de::DeserializeOwned;

const MARK: &[u8] = b"\xf5\xc1\xf7";

/// Varints and floats that chance would not come up with.
const EXTREMES: [&[u8]; 7] = [
    b"\xff\xff\xff\xff\x0f",
    b"\xff\xff\xff\xff\xff\xff\x3f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
    &f64::NAN.to_le_bytes(),
    &f64::INFINITY.to_le_bytes(),
    &f64::MAX.to_le_bytes(),
    &f64::MIN_POSITIVE.to_le_bytes(),
];

/// An operation, and the free bytes that follow it.
pub type Record<'a, Op> = (Op, &'a [u8]);

pub trait Target {
    type Setup: Serialize + DeserializeOwned + Debug;
    type Op: Serialize + DeserializeOwned + Debug;

    /// Panics on a finding.
    fn run<'a>(setup: Self::Setup, ops: impl Iterator<Item = Record<'a, Self::Op>>);

    fn seeds() -> Vec<Script>;
}

/// Makes a program of a [`Target`].
#[macro_export]
macro_rules! target {
    ($target:ty) => {
        libfuzzer_sys::fuzz_target!(init: $crate::script::write_seeds::<$target>(), |input: &[u8]| {
            $crate::script::play::<$target>(input)
        });
        libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], len: usize, max_len: usize, seed: u32| {
            $crate::script::mutate(input, len, max_len, seed)
        });
    };
}

pub struct Script(Vec<u8>);

impl Script {
    pub fn new(setup: impl Serialize) -> Self {
        Self(postcard::to_allocvec(&setup).unwrap())
    }

    pub fn then(self, op: impl Serialize) -> Self {
        self.with(op, &[])
    }

    pub fn with(mut self, op: impl Serialize, bytes: &[u8]) -> Self {
        self.push(op, bytes);
        self
    }

    /// Adds another script's operations, without its setup.
    pub fn followed_by(mut self, other: Self) -> Self {
        records(&other.0)[1..].iter().for_each(|record| self.0.extend([MARK, record].concat()));
        self
    }

    pub fn push(&mut self, op: impl Serialize, bytes: &[u8]) {
        self.0.extend([MARK, &postcard::to_allocvec(&op).unwrap(), bytes].concat());
    }
}

/// Writes the seeds into the folder that `FUZZ_SEEDS` names.
pub fn write_seeds<T: Target>() {
    let Some(folder) = std::env::var_os("FUZZ_SEEDS").map(PathBuf::from) else { return };
    for (number, Script(bytes)) in T::seeds().into_iter().enumerate() {
        std::fs::write(folder.join(format!("seed-{number}")), bytes).expect("FUZZ_SEEDS names a folder");
    }
}

/// With `FUZZ_SHOW` set, it prints each record as it is taken.
pub fn play<T: Target>(input: &[u8]) {
    let is_shown = std::env::var_os("FUZZ_SHOW").is_some();
    let show = |record: &dyn Debug, bytes: &[u8]| {
        if is_shown {
            eprintln!("{record:?} \"{}\"", bytes.escape_ascii());
        }
    };
    let mut records = records(input).into_iter();
    let Some(Ok(setup)) = records.next().map(postcard::from_bytes::<T::Setup>) else { return };
    show(&setup, &[]);
    let ops = records.filter_map(|record| postcard::take_from_bytes::<T::Op>(record).ok());
    T::run(setup, ops.inspect(|(op, bytes)| show(op, bytes)));
}

/// Changes, adds, copies, moves or removes a record.
pub fn mutate(input: &mut [u8], len: usize, max_len: usize, seed: u32) -> usize {
    let mut random = Random::seeded(seed.into());
    let mut records: Vec<Vec<u8>> = records(&input[..len]).into_iter().map(Vec::from).collect();
    let one = random.below(records.len());
    let gap = 1 + random.below(records.len());
    match random.below(16) {
        // libFuzzer's own changes to the whole include splicing two scripts.
        0 => return fuzzer_mutate(input, len, max_len),
        1 | 2 => records.insert(gap, records[one].clone()),
        3 if one > 0 => _ = records.remove(one),
        4 if one > 0 => records[one.min(gap)..one.max(gap)].rotate_left(usize::from(one != gap)),
        5..=7 => {
            let fields = 1 + random.below(12);
            let record = (0..fields).map(|_| {
                let bound = [2, 4, 16, 256][random.below(4)];
                random.below(bound) as u8
            });
            records.insert(gap, record.collect());
        }
        // Among many free bytes, an operation's own fields would seldom be touched.
        8..=10 => {
            let place = random.below(8);
            let nudges = [1, u8::MAX, random.number() as u8];
            if let Some(field) = records[one].get_mut(place) {
                *field = field.wrapping_add(nudges[random.below(nudges.len())]);
            }
        }
        11 if !records[one].is_empty() => {
            let (len, extreme) = (records[one].len(), EXTREMES[random.below(EXTREMES.len())]);
            let start = random.below(len);
            let replaced = if extreme.len() == size_of::<f64>() { extreme.len() } else { 1 };
            records[one].splice(start..len.min(start + replaced), extreme.iter().copied());
        }
        _ => {
            let len = records[one].len();
            let record = &mut records[one];
            record.resize(len + 16, 0);
            let len = fuzzer_mutate(record, len.max(1), len + 16);
            record.truncate(len);
        }
    }
    let script = records.join(MARK);
    let len = script.len().min(max_len);
    input[..len].copy_from_slice(&script[..len]);
    len
}

fn records(mut input: &[u8]) -> Vec<&[u8]> {
    let mut records = Vec::new();
    while let Some(end) = input.windows(MARK.len()).position(|window| window[0] == MARK[0] && window == MARK)
    {
        records.push(&input[..end]);
        input = &input[end + MARK.len()..];
    }
    records.push(input);
    records
}
