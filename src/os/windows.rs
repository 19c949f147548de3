//! Windows. `unix.rs` says what each of these is for.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::sync::mpsc;
use std::time::Duration;

pub const PRIVACY_CAVEAT: Option<&str> =
    Some("On Windows a key file has its folder's permissions, so keep it under your user folder.");

pub const FORBIDDEN_PORTS: &str =
    "Windows reserves some ports, which `netsh int ipv4 show excludedportrange udp` (or tcp) lists";

/// Ctrl-C and Ctrl-Break.
pub fn interrupts() -> io::Result<impl Iterator<Item = ()> + Send> {
    let (sender, caught) = mpsc::channel();
    ctrlc::set_handler(move || _ = sender.send(())).map_err(io::Error::other)?;
    Ok(caught.into_iter())
}

/// Windows has no such signal.
pub fn hangups() -> io::Result<impl Iterator<Item = ()> + Send> {
    Ok(std::iter::empty())
}

pub fn private_file() -> OpenOptions {
    File::options()
}

pub fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.recursive(true);
    builder
}

pub fn process_cpu_time() -> Option<Duration> {
    None
}

/// It is not measured on Windows.
pub fn thread_cpu_time() -> Option<Duration> {
    None
}

pub fn resident_bytes() -> Option<usize> {
    None
}

pub fn release_free_memory() {}

pub fn open_file_limit() -> Option<u64> {
    None
}

/// Windows has no such limit.
pub fn raise_open_file_limit() {}
