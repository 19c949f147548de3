//! What a script is told when something goes wrong.

use std::ops::RangeInclusive;

use nodestrike::client;
use nodestrike::link::{JoinError, Reason, SendError};

/// The code of a call that was refused on the spot. The others are the numbers of Link's reasons.
pub const BAD_CALL: i64 = -1;

/// Why a call was refused on the spot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BadCall {
    Argument(String),
    AlreadyConnected,
    NotConnected,
    QueueFull,
    TooManyListings,
    NotHost,
    /// The system gave no socket or thread.
    System(String),
}

impl BadCall {
    pub fn text(&self) -> &str {
        match self {
            Self::Argument(text) | Self::System(text) => text,
            Self::AlreadyConnected => "it is connected or connecting already; call close() first",
            Self::NotConnected => "it is not connected",
            Self::QueueFull => "64 MiB of reliable messages are waiting to be sent; send less",
            Self::TooManyListings => "32 calls are waiting for their answers; wait for rooms_listed",
            Self::NotHost => "it is not the host, and only the host can change a room",
        }
    }
}

impl From<client::Error> for BadCall {
    fn from(error: client::Error) -> Self {
        match error {
            client::Error::Io(_) => Self::System(error.to_string()),
            _ => Self::Argument(error.to_string()),
        }
    }
}

impl From<JoinError> for BadCall {
    fn from(error: JoinError) -> Self {
        Self::Argument(error.to_string())
    }
}

impl From<SendError> for BadCall {
    fn from(error: SendError) -> Self {
        Self::Argument(error.to_string())
    }
}

/// Refuses a number outside its range, and NaN.
pub fn within<T>(name: &str, value: T, range: RangeInclusive<T>) -> Result<T, BadCall>
where
    T: PartialOrd + std::fmt::Display,
{
    if range.contains(&value) {
        return Ok(value);
    }
    Err(BadCall::Argument(format!("{name} is {value}; it must be from {} to {}", range.start(), range.end())))
}

/// The arguments of a `failed` signal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Failure {
    pub code: i64,
    pub reason: String,
}

impl From<&Reason> for Failure {
    fn from(reason: &Reason) -> Self {
        let text = match reason {
            Reason::Kicked(text) if text.is_empty() => "removed from the room".into(),
            Reason::NoSuchRoom => format!("{reason}; check its name, and that both ends name the same game"),
            _ => reason.to_string(),
        };
        Self { code: reason.code().into(), reason: text }
    }
}

impl From<&BadCall> for Failure {
    fn from(bad: &BadCall) -> Self {
        Self { code: BAD_CALL, reason: bad.text().into() }
    }
}
