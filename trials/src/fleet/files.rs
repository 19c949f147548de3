//! The files that a fleet needs: its key, and a hosts file. They are in a mount namespace, so nothing else on the machine
//! sees them, and they go with this process.

use std::fs;
use std::net::IpAddr;

use anyhow::{Context, Result};
use nix::sched::{CloneFlags, unshare};
use nodestrike::link::PublicKey;

use crate::lab::{Namespace, Program};

/// An empty one is mounted over it.
pub const FOLDER: &str = "/dev/shm";
pub const KEY_FILE: &str = "/dev/shm/server.key";
const HOSTS_FILE: &str = "/dev/shm/hosts";

/// The name that has every server's address.
pub const FRONT_DOOR: &str = "play.fleet.test";

/// Makes them for this thread, and for the threads and processes that it starts from now on. Gives the key to pin.
pub fn make(
    namespace: &Namespace,
    program: &Program,
    servers: impl Iterator<Item = IpAddr>,
) -> Result<PublicKey> {
    unshare(CloneFlags::CLONE_NEWNS).context("cannot make a mount namespace")?;
    // Otherwise the mounts below would spread to the machine's own namespace.
    namespace.run("mount --make-rprivate /")?;
    namespace.run(&format!("mount --no-mtab --types tmpfs trial {FOLDER}"))?;
    fs::write(HOSTS_FILE, servers.map(|address| format!("{address} {FRONT_DOOR}\n")).collect::<String>())?;
    namespace.run(&format!("mount --no-mtab --bind {HOSTS_FILE} /etc/hosts"))?;
    Ok(namespace.run_words(&[&program.binary.to_string_lossy(), "keygen", KEY_FILE])?.trim().parse()?)
}
