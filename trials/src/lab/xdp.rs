//! A server on `xdp` would pass any trial by its socket alone, so it must also show that it sends frames.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Server;
use crate::verdict::Verdict;

const LEAST_SHARE: f64 = 0.99;

/// Waits for a second in which nearly all datagrams are frames. It must begin within `patience`.
/// A server on another back end is not judged.
pub fn check_in_use(
    server: &mut Server,
    when: &str,
    patience: Duration,
    verdict: &mut Verdict,
) -> Result<()> {
    let since = Instant::now();
    let mut before = server.metrics()?;
    if !before.is_on_xdp() {
        return Ok(());
    }
    loop {
        let waited = since.elapsed();
        thread::sleep(Duration::from_secs(1));
        let after = server.metrics()?;
        let rise = |name| anyhow::Ok(after.get(name)? - before.get(name)?);
        let frames = rise("xdp_packets_sent_total")?;
        let all = frames + rise("xdp_detours_total")?;
        let is_in_use = frames > 0.0 && frames >= LEAST_SHARE * all;
        if is_in_use || since.elapsed() > patience {
            let condition = format!("{when}, 99% go through AF_XDP within {patience:?}");
            let seen = format!("after {} s: {frames} of {all}", waited.as_secs());
            verdict.check(condition, is_in_use, seen);
            return Ok(());
        }
        before = after;
    }
}
