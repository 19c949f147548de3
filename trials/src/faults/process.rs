//! Faults of the process.

use std::os::unix::process::ExitStatusExt;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::Signal;

use super::Testbed;

pub fn stop(testbed: &mut Testbed) -> Result<()> {
    testbed.server.signal(Signal::SIGSTOP)?;
    thread::sleep(Duration::from_secs(8));
    testbed.server.signal(Signal::SIGCONT)?;
    testbed.check_silence()?;
    // Most of 8 s at 20 Hz, on one shard at least.
    testbed.check_rise("ticks missed", 150, |page| page.get("ticks_missed_total"))
}

pub fn kill(testbed: &mut Testbed) -> Result<()> {
    let status = testbed.server.kill_and_restart()?;
    testbed.verdict.check("it happened: the first server was killed", status.signal() == Some(9), status);
    testbed.watch(1)
}
