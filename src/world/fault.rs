//! What a game's rules can get wrong.

use glam::DVec3;

use super::{ObjectId, Step};

/// A mistake in a game's rules. On a server it closes the room, once its step is final.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum Fault {
    #[error("at step {step}, {object:?} left the bounds for {position}; keep it inside, or raise bounds")]
    #[non_exhaustive]
    OutOfBounds { step: Step, object: ObjectId, position: DVec3 },
    #[error("at step {step}, an integrable of {object:?} became infinite or NaN")]
    #[non_exhaustive]
    NotFinite { step: Step, object: ObjectId },
    /// Found when a tick is sent, so it closes the room at once, and a `Simulation` never meets it.
    #[error("{object:?} is over 16,000 bytes, too large for state mode; split it, or make it a Level")]
    #[non_exhaustive]
    TooLarge { object: ObjectId },
    #[error(
        "step {step} came out differently after a rollback; the rules depend on something outside the world"
    )]
    #[non_exhaustive]
    NotRepeatable { step: Step },
    #[error(
        "step {step} came out differently from a snapshot; a component loses something when serialised, or is \
         past the limits on decoding"
    )]
    #[non_exhaustive]
    NotRestorable { step: Step },
    #[error("clients could not decode an event or a command of step {step}: {cause}")]
    #[non_exhaustive]
    Undecodable { step: Step, cause: &'static str },
    #[error("step {step} emitted over 100,000 events; put many in one")]
    #[non_exhaustive]
    TooManyEvents { step: Step },
    #[error("one hook gave over 100,000 commands and acts for step {step}; put many in one command")]
    #[non_exhaustive]
    TooManyCommands { step: Step },
}
