//! Linux and macOS.

use std::ffi::c_int;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Who else can read a [`private_file`], if anyone can.
pub const PRIVACY_CAVEAT: Option<&str> = None;

/// Why binding a port may be denied.
pub const FORBIDDEN_PORTS: &str = "a port below 1024 needs root, or Linux's CAP_NET_BIND_SERVICE";

/// The most open files that macOS grants while it calls the hard limit infinite.
const MACOS_OPEN_MAX: u64 = 10_240;

/// Catches SIGTERM and Ctrl-C from now on. The iterator blocks until the next one.
pub fn interrupts() -> io::Result<impl Iterator<Item = ()> + Send> {
    catch(&[SIGINT, SIGTERM])
}

/// Likewise SIGHUP.
pub fn hangups() -> io::Result<impl Iterator<Item = ()> + Send> {
    catch(&[SIGHUP])
}

fn catch(signals: &'static [c_int]) -> io::Result<impl Iterator<Item = ()> + Send> {
    let mut signals = Signals::new(signals)?;
    Ok(std::iter::from_fn(move || signals.forever().next().map(drop)))
}

/// Options under which a new file is its owner's alone.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// Likewise for a folder, and any above it that are missing. It may be there already.
pub fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(0o700);
    builder
}

pub fn process_cpu_time() -> Option<Duration> {
    clock_gettime(ClockId::ProcessCPUTime).try_into().ok()
}

/// The CPU time that this thread has used, user and system.
pub fn thread_cpu_time() -> Option<Duration> {
    clock_gettime(ClockId::ThreadCPUTime).try_into().ok()
}

/// `None` without `/proc`.
pub fn resident_bytes() -> Option<usize> {
    statm_bytes(1)
}

/// The address space in use.
#[cfg(target_os = "linux")]
pub(super) fn mapped_bytes() -> Option<usize> {
    statm_bytes(0)
}

fn statm_bytes(field: usize) -> Option<usize> {
    let pages: usize =
        std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(field)?.parse().ok()?;
    Some(pages * rustix::param::page_size())
}

/// Returns the free pages of glibc's heap to the system. Without glibc it does nothing.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: it takes no pointer, locks each arena while it works, and discards only pages of free chunks.
    unsafe {
        libc::malloc_trim(0);
    }
}

pub fn open_file_limit() -> Option<u64> {
    getrlimit(Resource::Nofile).current
}

/// Raises the soft limit to the hard one. If this fails, opening too many files says so.
pub fn raise_open_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    let raise_to = |current| setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    let _ = raise_to(limit.maximum).or_else(|_| raise_to(limit.current.max(Some(MACOS_OPEN_MAX))));
}
