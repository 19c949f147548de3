//! Giving up the rights to open raw sockets and to bind low ports.
//!
//! Linux keeps capabilities for each thread, and a new one inherits them.

use std::io;

use rustix::thread::{self, CapabilitySet};

/// For this thread, and those that it starts.
pub fn give_up_raw_sockets() -> io::Result<()> {
    give_up(CapabilitySet::NET_RAW)
}

/// Likewise for ports below 1024, if a supervisor has lent that right, as the package's unit does for port 443.
pub fn give_back_low_ports() -> io::Result<()> {
    match thread::capability_is_in_ambient_set(CapabilitySet::NET_BIND_SERVICE) {
        Ok(true) => give_up(CapabilitySet::NET_BIND_SERVICE),
        _ => Ok(()),
    }
}

fn give_up(capability: CapabilitySet) -> io::Result<()> {
    let mut sets = thread::capabilities(None)?;
    if sets.permitted.contains(capability) {
        for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
            set.remove(capability);
        }
        thread::set_capabilities(None, sets)?;
    }
    Ok(())
}

/// Whether a supervisor has lent this thread the right to open raw sockets, as the package's unit does in case it is needed.
pub fn was_lent_raw_sockets() -> bool {
    thread::capability_is_in_ambient_set(CapabilitySet::NET_RAW).unwrap_or(false)
}
