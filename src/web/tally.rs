//! What one web thread has done.

use crate::tally::Count;

/// Why a socket was closed without its shard's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dismissal {
    /// Too many sockets were waiting, from its address or in all.
    Crowded,
    /// It had not said where it was going in time.
    TimedOut,
    Tls,
    Http,
    Origin,
    /// It was for another version, or for a room or a connection that no process has.
    Refused,
    /// It broke WebSocket's rules, or Link's.
    BadFrame,
    /// It sent a flood of bytes that held no packets.
    TooFast,
    /// It has not read what was sent.
    TooSlow,
}

impl Dismissal {
    pub const ALL: [Self; 9] = [
        Self::Crowded,
        Self::TimedOut,
        Self::Tls,
        Self::Http,
        Self::Origin,
        Self::Refused,
        Self::BadFrame,
        Self::TooFast,
        Self::TooSlow,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Crowded => "crowded",
            Self::TimedOut => "timed_out",
            Self::Tls => "tls",
            Self::Http => "http",
            Self::Origin => "origin",
            Self::Refused => "refused",
            Self::BadFrame => "bad_frame",
            Self::TooFast => "too_fast",
            Self::TooSlow => "too_slow",
        }
    }
}

#[derive(Debug, Default)]
#[repr(align(128))]
pub struct WebTally {
    pub sockets: Count,
    pub bytes_received: Count,
    pub bytes_sent: Count,
    dismissals: [Count; Dismissal::ALL.len()],
}

impl WebTally {
    pub fn dismissed(&self, reason: Dismissal) -> &Count {
        &self.dismissals[reason as usize]
    }
}
