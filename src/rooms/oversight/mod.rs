//! The rooms' side of what an operator sees and does. `server::operator` has the commands, the files and the log.
//!
//! | File | Job |
//! | --- | --- |
//! | `bans` | Who may not play |
//! | `events` | Reporting what happens to rooms and clients |
//! | `refusals` | Noting who was refused, and why |
//! | `scans` | Looking at a shard's rooms and acting on them, a slice at a time |
//! | `rows` | What a scan finds |

pub mod bans;
pub mod events;
pub(super) mod refusals;
pub mod rows;
pub mod scans;

use std::time::SystemTime;

use self::bans::Bans;
use self::events::EventQueue;

/// What the shards have in common with the operator's threads.
#[derive(Default)]
pub struct Oversight {
    pub bans: Bans,
    pub events: EventQueue,
}

/// Dates pass between processes and into files as milliseconds since 1970.
pub fn unix_ms(date: SystemTime) -> u64 {
    date.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |time| time.as_millis() as u64)
}
