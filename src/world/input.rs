//! All that reaches a simulation from outside.

use std::sync::Arc;

use super::{Actions, Game, MemberId, ObjectId};

/// One change of one object's controls, which gives the new position of them all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Act<A> {
    pub object: ObjectId,
    /// A player's act has effect only if the object is that player's at its step. The server's always has.
    pub author: Option<MemberId>,
    pub actions: Actions<A>,
    /// How many steps behind its author's view was.
    pub lag: u16,
}

/// A step applies joins, leaves and commands in the order that they came, and then acts in id order.
pub enum Input<G: Game> {
    /// With what `admit` passed to it, encoded.
    Join(MemberId, Option<Arc<[u8]>>),
    Leave(MemberId),
    Command(G::Command),
    Act(Act<G::Action>),
}

impl<G: Game> Input<G> {
    pub fn act(&self) -> Option<&Act<G::Action>> {
        match self {
            Self::Act(act) => Some(act),
            _ => None,
        }
    }
}

impl<G: Game> Clone for Input<G> {
    fn clone(&self) -> Self {
        match self {
            Self::Join(player, admitted) => Self::Join(*player, admitted.clone()),
            Self::Leave(player) => Self::Leave(*player),
            Self::Command(command) => Self::Command(command.clone()),
            Self::Act(act) => Self::Act(*act),
        }
    }
}
