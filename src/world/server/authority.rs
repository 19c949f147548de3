//! The server's timeline, and what has been stamped into it since the last tick.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::world::input::{Act, Input};
use crate::world::recording::Recorder;
use crate::world::timeline::Timeline;
use crate::world::wire::encode_checked;
use crate::world::{Actions, Fault, Game, MemberId, Mode, Step, World};

/// What a player was holding when its controls were put to rest, and the step in which they were.
pub struct Release<A> {
    pub step: Step,
    pub held: Vec<Act<A>>,
}

/// A player's join before it is stamped, which waits for `admit` to take the player, and then for the player to have
/// the level. The inputs that its hooks give meanwhile may be about its objects, so they wait too.
pub struct PendingJoin<G: Game> {
    pub is_admitted: bool,
    pub passed_to_join: Option<Arc<[u8]>>,
    pub after_join: Vec<Input<G>>,
}

pub struct Authority<G: Game> {
    pub timeline: Timeline<G>,
    pub unsent: Vec<(Step, Input<G>)>,
    /// That of the player whose hook is running, if it has yet to join.
    pub pending_join: Option<PendingJoin<G>>,
    pub recorder: Option<Recorder<G>>,
    /// What the game has sent, when there is no room to send it in.
    pub outbox: Vec<(Option<MemberId>, G::Message)>,
    /// From a hook's commands. The next step reports it.
    pub fault: Option<Fault>,
}

impl<G: Game> Authority<G> {
    pub fn new(world: World<G>) -> Self {
        Self {
            timeline: Timeline::new(world),
            unsent: Vec::new(),
            pending_join: None,
            recorder: None,
            outbox: Vec::new(),
            fault: None,
        }
    }

    pub fn recording(&self) -> Option<&Path> {
        self.recorder.as_ref().map(Recorder::path)
    }

    /// Whether this player's leaving, or an act of its, has yet to become final, or an object is still its own.
    pub fn has_traces_of(&self, player: MemberId) -> bool {
        let has_acted = |input: &Input<G>| input.act().is_some_and(|act| act.author == Some(player));
        let has_objects = |world: &World<G>| world.objects().any(|object| object.owner == Some(player));
        self.timeline.is_leaving(player)
            || self.timeline.inputs().any(|(_, input)| has_acted(input))
            || has_objects(self.timeline.last_final())
            || self.timeline.provisional().any(has_objects)
    }

    /// Puts to rest all the controls that a player has set, after the last of its acts. Those that the game's own
    /// code has set stay as they are, though the object is the player's.
    pub fn release(&mut self, player: MemberId) -> Release<G::Action> {
        let (present, author) = (self.timeline.present(), Some(player));
        let mut latest = BTreeMap::new();
        for object in present.objects().filter(|object| object.owner == author && object.is_steered_by_player)
        {
            let actions = object.actions.unwrap_or_default();
            latest.insert(object.id, Act { object: object.id, author, actions, lag: object.lag });
        }
        // The present lacks the acts that are early, and those that have just come late.
        let mut step = present.step_number() + 1;
        for (at, act) in self.timeline.inputs().filter_map(|(at, input)| Some((at, input.act()?))) {
            if act.author == author {
                latest.insert(act.object, *act);
                step = step.max(at);
            } else if act.author.is_none() {
                latest.remove(&act.object);
            }
        }
        let held = Vec::from_iter(latest.into_values().filter(|act| act.actions != Actions::default()));
        for &act in &held {
            self.stamp(step, Input::Act(Act { actions: Actions::default(), ..act }));
        }
        Release { step, held }
    }

    pub fn command(&mut self, command: G::Command) {
        let present = self.timeline.present();
        if (present.settings().mode == Mode::Actions || self.recorder.is_some())
            && let Err(cause) = encode_checked(&command)
        {
            self.fault.get_or_insert(Fault::Undecodable { step: present.step_number() + 1, cause });
            return;
        }
        self.stamp_next(Input::Command(command));
    }

    pub fn stamp(&mut self, step: Step, input: Input<G>) {
        self.unsent.push((step, input.clone()));
        self.timeline.insert(step, input);
    }

    pub fn stamp_next(&mut self, input: Input<G>) {
        match &mut self.pending_join {
            Some(join) => join.after_join.push(input),
            None => self.stamp(self.timeline.present().step_number() + 1, input),
        }
    }
}
