//! Reading key files.

use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use crate::link::KeyError;
use crate::parse;

/// No file of keys is near this long, and `/dev/zero` is endless.
const LONGEST: u64 = 64 << 10;

pub fn read<K: FromStr<Err = KeyError>>(path: &Path) -> Result<K, String> {
    let key = read_text(path).and_then(|text| text.parse().map_err(|cause: KeyError| cause.to_string()));
    key.map_err(|cause| format!("cannot use the key file {path:?}: {cause}"))
}

pub fn read_text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(LONGEST + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| cause.to_string())? as u64 > LONGEST {
        return Err("it is too long to be a key".into());
    }
    parse::decode_text(&bytes)
        .ok_or_else(|| "it is not text; a key is one line, as `keygen` writes it".into())
}
