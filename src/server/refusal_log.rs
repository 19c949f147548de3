//! Tells the operator that a classic client was refused, since the client itself gets no answer.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::warn;

use crate::classic::Upstream;
use crate::primitives::rate_limit::SharedTokenBucket;

/// Between lines, for all senders and shards together, so that nobody can fill the log.
const INTERVAL: Duration = Duration::from_secs(60);

/// Each shard has a clone.
#[derive(Clone)]
pub struct RefusalLog(Arc<SharedTokenBucket>);

impl RefusalLog {
    pub fn new(now: Instant) -> Self {
        Self(Arc::new(SharedTokenBucket::new(now)))
    }

    /// A scanner's probe for some other protocol is no player, and earns no line.
    pub fn should_log(&self, now: Instant, datagram: &[u8]) -> bool {
        Upstream::decode(datagram).is_ok() && self.0.take_if_rested(now, INTERVAL)
    }
}

#[cold]
pub fn log(sender: IpAddr, is_classic_on: bool) {
    if is_classic_on {
        warn!(%sender, "refused a classic client; if it is yours, add it to --classic-allow, as in `local,{sender}`");
    } else {
        warn!(%sender, "refused a classic client, since that protocol is off; to serve it, pass --classic");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const JOIN: &[u8] = &[1];

    #[test]
    fn all_shards_together_log_once_a_minute_and_never_for_junk() {
        let start = Instant::now();
        let mut shards = vec![RefusalLog::new(start); 4];
        assert!(!shards[0].should_log(start, b"\0junk"));
        let mut logged_at = Vec::new();
        for second in 0..150 {
            for shard in &shards {
                if shard.should_log(start + Duration::from_secs(second), JOIN) {
                    logged_at.push(second);
                }
            }
            shards.rotate_left(1);
        }
        assert_eq!(logged_at, [0, 60, 120]);
    }
}
