//! The games that `nodestrike serve` offers. They do no I/O. The two worlds use the public API alone, but for a rate limit.

#[allow(clippy::field_reassign_with_default, reason = "other crates must set a non-exhaustive struct so")]
pub mod nodes;
pub(crate) mod positions;
pub mod relay;
#[allow(clippy::field_reassign_with_default, reason = "other crates must set a non-exhaustive struct so")]
pub mod ships;
