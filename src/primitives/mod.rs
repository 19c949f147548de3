//! Small tools for code that runs for every datagram, whichever protocol it speaks. They do no I/O.

pub mod cache;
pub mod random;
pub mod rate_limit;
pub mod time;
pub mod timer_wheel;

use std::time::Duration;

/// How long a shard may read, or do what is due, before the other has a turn, so that neither starves.
pub const TURN: Duration = Duration::from_millis(3);
