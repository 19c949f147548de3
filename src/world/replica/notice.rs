//! What a replica tells the application.

use std::fmt;
use std::time::Duration;

use crate::link::{Continuity, Reason};
use crate::world::{Game, MemberId, ObjectId, Refusal, Step};

/// Something that has happened. Play an event's effect on `Event` or `Provisional`, and it plays once.
#[non_exhaustive]
pub enum Notice<G: Game> {
    /// The room has taken this client.
    #[non_exhaustive]
    Joined {
        /// Its id there.
        member: MemberId,
        /// The room's name or join code.
        room: String,
        /// Whether it has taken back a seat that was held for it, with that seat's id and objects.
        is_return: bool,
    },
    /// The server has been silent for about 2 s, and holds this player's seat. The client keeps trying.
    Away,
    /// It has reached the server again. After a [`Continuity::FreshStart`] the world is sent again, and the events
    /// and messages of the gap are lost.
    Back(Continuity),
    /// A new build has taken the server over, and closes the room if it lasts longer than this. `None` takes that back.
    Retiring(Option<Duration>),
    /// A final event that has not been told before.
    Event(G::Event),
    /// A predicted event, if early ones were asked for. One of the next two follows.
    Provisional(G::Event),
    /// A provisional event has become final.
    Confirmed(G::Event),
    /// A provisional event did not happen after all, or a fresh start has left that unknown.
    Cancelled(G::Event),
    /// From the server's own code.
    Message(G::Message),
    /// An action came too late for its step, and took effect at another.
    #[non_exhaustive]
    Moved {
        /// The object that it was for.
        object: ObjectId,
        /// The step that it was meant for.
        from: Step,
        /// The one that the server gave it.
        to: Step,
    },
    /// The server did not take an action, or its object was no longer this player's at its step.
    #[non_exhaustive]
    Refused {
        /// The object that it was for.
        object: ObjectId,
        /// Why.
        reason: Refusal,
    },
    /// In action mode, a snapshot has replaced a world that had diverged, whose events may have been wrong.
    #[non_exhaustive]
    Resynced {
        /// The steps whose events were never told. There are none unless the client had stalled for over 10 s.
        missed_steps: Step,
    },
    /// The delay given to [`set_view_delay`](super::Replica::set_view_delay) reaches further back than the server's
    /// lag compensation, so every shot would miss. Shorten it, or raise the game's `window`.
    #[non_exhaustive]
    ViewDelayTooLong {
        /// The longest that works, which is used instead.
        limit: Duration,
    },
    /// A final step's, with [`with_checksums`](super::Replica::with_checksums).
    #[non_exhaustive]
    Checksum {
        /// The step.
        step: Step,
        /// Its [`World::checksum`](crate::world::World::checksum).
        checksum: u64,
    },
    /// The client was refused, or the connection has ended.
    Closed(Reason),
}

/// A derived one would need the game itself to be `Debug`.
impl<G: Game> fmt::Debug for Notice<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Joined { member, room, is_return } => {
                write!(f, "Joined {{ member: {member:?}, room: {room:?}, is_return: {is_return} }}")
            }
            Self::Away => write!(f, "Away"),
            Self::Back(continuity) => write!(f, "Back({continuity:?})"),
            Self::Retiring(left) => write!(f, "Retiring({left:?})"),
            Self::Event(event) => write!(f, "Event({event:?})"),
            Self::Provisional(event) => write!(f, "Provisional({event:?})"),
            Self::Confirmed(event) => write!(f, "Confirmed({event:?})"),
            Self::Cancelled(event) => write!(f, "Cancelled({event:?})"),
            Self::Message(message) => write!(f, "Message({message:?})"),
            Self::Moved { object, from, to } => {
                write!(f, "Moved {{ object: {object:?}, from: {from}, to: {to} }}")
            }
            Self::Refused { object, reason } => {
                write!(f, "Refused {{ object: {object:?}, reason: {reason:?} }}")
            }
            Self::Resynced { missed_steps } => write!(f, "Resynced {{ missed_steps: {missed_steps} }}"),
            Self::ViewDelayTooLong { limit } => write!(f, "ViewDelayTooLong {{ limit: {limit:?} }}"),
            Self::Checksum { step, checksum } => {
                write!(f, "Checksum {{ step: {step}, checksum: {checksum} }}")
            }
            Self::Closed(reason) => write!(f, "Closed({reason:?})"),
        }
    }
}

/// What a replica has done in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplicaStats {
    /// The server's ticks that it has heard of.
    pub ticks: u64,
    /// The server's step at the latest of them.
    pub server_step: Step,
    /// Its rollbacks. In state mode that is every tick.
    pub rewinds: u64,
    /// Steps that it took again in them.
    pub replayed_steps: u64,
    /// Snapshots that resynced it.
    pub resyncs: u64,
    /// Its actions that the server moved to a later step.
    pub moved: u64,
    /// Its actions that were refused, here or by the server.
    pub refused: u64,
}
