//! Values as people type them.
//!
//! Each function fits clap's `value_parser`, and each error shows a value that would have worked.

mod address;
#[cfg(feature = "server")]
mod list;
#[cfg(feature = "server")]
mod quantity;
mod text;

pub use self::address::*;
pub use self::text::plain_address;
#[cfg(feature = "server")]
pub use self::{list::*, quantity::*, text::decode_text, text::visible};

/// What was wrong with a value, and an example of a good one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}; try {example}")]
pub struct ParseError {
    problem: String,
    example: String,
}

impl ParseError {
    /// An error that reads "`problem`; try `example`".
    pub fn new(problem: impl Into<String>, example: impl Into<String>) -> Self {
        Self { problem: problem.into(), example: example.into() }
    }
}
