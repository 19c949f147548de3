//! The server's timeline, and what has been stamped into it since the last tick.

use crate::world::input::Input;
use crate::world::timeline::Timeline;
use crate::world::{Game, MemberId, Step, World};

pub struct Authority<G: Game> {
    pub timeline: Timeline<G>,
    pub fresh: Vec<(Step, Input<G>)>,
    /// While a player is being admitted, what must follow its join.
    pub deferred: Option<Vec<Input<G>>>,
    /// What the game has sent, when there is no room to send it in.
    pub outbox: Vec<(Option<MemberId>, G::Message)>,
}

impl<G: Game> Authority<G> {
    pub fn new(world: World<G>) -> Self {
        Self { timeline: Timeline::new(world), fresh: Vec::new(), deferred: None, outbox: Vec::new() }
    }

    /// Whether this player's leaving, or an act of its, has yet to become final.
    pub fn has_traces_of(&self, player: MemberId) -> bool {
        self.timeline.inputs().any(|(_, input)| match input {
            Input::Leave(leaver) => *leaver == player,
            Input::Act(act) => act.author == Some(player),
            _ => false,
        })
    }

    pub fn stamp(&mut self, step: Step, input: Input<G>) {
        self.fresh.push((step, input.clone()));
        self.timeline.insert(step, input);
    }

    pub fn stamp_next(&mut self, input: Input<G>) {
        match &mut self.deferred {
            Some(deferred) => deferred.push(input),
            None => self.stamp(self.timeline.present().step_number() + 1, input),
        }
    }
}
