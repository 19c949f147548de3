//! Keeping the server and the bots on different cores.

use anyhow::{Result, ensure};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

use super::Size;

const THIS_THREAD: Pid = Pid::from_raw(0);

/// Keeps this thread, and those that it starts from now on, off the last core. Gives that core's number.
pub fn leave_last() -> Result<usize> {
    let mut allowed = sched_getaffinity(THIS_THREAD)?;
    let cores: Vec<usize> = (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true)).collect();
    ensure!(cores.len() > 1, "this needs two cores: one for the server, and one for the bots");
    let last = cores[cores.len() - 1];
    allowed.unset(last)?;
    sched_setaffinity(THIS_THREAD, &allowed)?;
    Ok(last)
}

/// For a server with one shard: a command to start it under, and its `--cores`. At the full size it gets the last core
/// to itself. Small trials run side by side, so their servers are not pinned, or they would all take one core.
pub fn server_pinning(size: Size) -> Result<(String, &'static str)> {
    Ok(match size {
        Size::Full => (format!("taskset -c {}", leave_last()?), "all"),
        Size::Small => (String::new(), "none"),
    })
}

/// Pins this thread.
pub fn keep_to(core: usize) -> Result<()> {
    let mut only = CpuSet::new();
    only.set(core)?;
    Ok(sched_setaffinity(THIS_THREAD, &only)?)
}
