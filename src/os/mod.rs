//! What differs among systems, apart from sockets.

#[cfg(target_os = "linux")]
mod capability;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod family;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(unix)]
mod peer;

use std::io;
use std::path::PathBuf;

use rustix::io::Errno;

#[cfg(target_os = "linux")]
pub use self::capability::{give_back_low_ports, give_up_raw_sockets, was_lent_raw_sockets};
pub use self::family::*;
#[cfg(target_os = "linux")]
pub use self::memory::{conserve_address_space, spare_memory};
#[cfg(target_os = "linux")]
pub use self::peer::peer_pid_and_user;
#[cfg(unix)]
pub use self::peer::peer_user;

/// Shards, pinning and the fast back ends are Linux's. Other systems get one plain socket.
pub const IS_LINUX: bool = cfg!(target_os = "linux");

/// Only Linux is asked, since elsewhere a server is for development.
#[cfg(not(target_os = "linux"))]
pub fn spare_memory() -> Option<usize> {
    None
}

/// Makes this thread, and any that it starts, take only a tenth of a core that another thread wants. A sandbox may refuse,
/// and then nothing changes. Only Linux is asked, since elsewhere a priority is the whole process's.
pub fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

/// The first of the folders that a variable such as `STATE_DIRECTORY` lists.
pub fn folder_from_systemd(variable: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os(variable)?).next().filter(|folder| folder.is_absolute())
}

/// A socket's error by its POSIX name, which on Windows stands for Winsock's number.
pub fn errno(error: &io::Error) -> Option<Errno> {
    Errno::from_io_error(error)
}
