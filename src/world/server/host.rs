//! What a game's server-only code can see and do.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::authority::Authority;
use crate::link::{Busy, Context, Delivery, Reason, SendError, Task};
use crate::world::input::{Act, Input};
use crate::world::wire::{MESSAGES, encode_checked, encode_message};
use crate::world::{Actions, Fault, Game, MemberId, ObjectId, World};

/// Inputs are kept for the whole window, so a hook that runs away must end in an error before it uses up memory.
const MOST_INPUTS_FROM_HOOK: usize = 100_000;

/// What a game's hooks can do on the server. It changes the world only through inputs, so that a rollback repeats them.
pub struct Host<'a, 'room, G: Game> {
    room: Option<&'a mut Context<'room>>,
    authority: &'a mut Authority<G>,
    inputs_given: usize,
}

impl<'a, 'room, G: Game> Host<'a, 'room, G> {
    pub(super) fn new(room: Option<&'a mut Context<'room>>, authority: &'a mut Authority<G>) -> Self {
        Self { room, authority, inputs_given: 0 }
    }

    /// How many commands and acts the hook has given.
    pub(super) fn inputs_given(&self) -> usize {
        self.inputs_given
    }

    /// Says whether there is room for one more.
    fn count_input(&mut self) -> bool {
        self.inputs_given += 1;
        let fits = self.inputs_given <= MOST_INPUTS_FROM_HOOK;
        if !fits {
            let step = self.world().step_number() + 1;
            self.authority.fault.get_or_insert(Fault::TooManyCommands { step });
        }
        fits
    }

    /// The present, which a late action may yet change.
    pub fn world(&self) -> &World<G> {
        self.authority.timeline.present()
    }

    /// The latest world that nothing can change.
    pub fn final_world(&self) -> &World<G> {
        self.authority.timeline.last_final()
    }

    /// Sets an object's controls from the next step, as a computer's player would.
    ///
    /// It is for objects that no player steers, or whose player is [away](Game::away), since a client goes on
    /// predicting its own controls. To stop a player, [`command`](Self::command) a component that the rules obey.
    pub fn act(&mut self, object: ObjectId, actions: Actions<G::Action>) {
        if self.count_input() {
            self.authority.stamp_next(Input::Act(Act { object, author: None, actions, lag: 0 }));
        }
    }

    /// Has [`Game::command`] carry this out in the next step. Clients in action mode see it, and so
    /// does a recording, so there one that cannot be decoded is a [`Fault`].
    ///
    /// From a hook about a player who is still loading the level, it waits for that player's [`Game::join`].
    pub fn command(&mut self, command: G::Command) {
        if self.count_input() {
            self.authority.command(command);
        }
    }

    /// In [`Game::admit`], hands the player's [`Game::join`] what has been accepted, such as a name or a team.
    /// It reads that with [`World::admitted`]. In action mode every client does, so leave out passwords.
    ///
    /// It fails in any other hook, and for a value that cannot be decoded.
    pub fn pass_to_join<T: Serialize + DeserializeOwned>(&mut self, value: &T) -> Result<(), Reason> {
        let refuse = |cause| Reason::Refused(format!("the game cannot pass a value to join: {cause}"));
        let join = self.authority.pending_join.as_mut().filter(|join| !join.is_admitted);
        let join = join.ok_or_else(|| refuse("only admit can"))?;
        join.passed_to_join = Some(encode_checked(value).map_err(refuse)?.into());
        Ok(())
    }

    /// The file that this match is recorded in, with [`Settings::record_to`](crate::world::Settings::record_to).
    pub fn recording(&self) -> Option<&Path> {
        self.authority.recording()
    }

    /// Sends one player a message, reliably and in order.
    pub fn send(&mut self, to: MemberId, message: &G::Message) -> Result<(), SendError> {
        self.post(Some(to), message)
    }

    /// Sends every player a message, reliably and in order.
    pub fn broadcast(&mut self, message: &G::Message) -> Result<(), SendError> {
        self.post(None, message)
    }

    fn post(&mut self, to: Option<MemberId>, message: &G::Message) -> Result<(), SendError> {
        let bytes = encode_message(message)?;
        let Some(room) = &mut self.room else {
            self.authority.outbox.push((to, message.clone()));
            return Ok(());
        };
        match to {
            Some(to) => room.send(to, MESSAGES, Delivery::ReliableOrdered, &bytes),
            None => room.broadcast(MESSAGES, Delivery::ReliableOrdered, &bytes),
        }
    }

    /// Counts a message that the game would not act on, for the server's metrics.
    pub fn count_refusal(&mut self) {
        self.room().into_iter().for_each(Context::count_refusal);
    }

    /// Runs slow work on another thread, as [`Context::spawn`] does. Look for its answer in [`Game::after_step`].
    /// A [`Simulation`](crate::world::Simulation) runs it at once.
    pub fn spawn<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Task<T>, Busy> {
        match self.room() {
            Some(room) => room.spawn(work),
            None => Ok(Task::finished(work())),
        }
    }

    /// The room, to kick, to list, or to read a member's address. Its tick rate, wakes and channels 0 to 2 are taken.
    /// A [`Simulation`](crate::world::Simulation) has none.
    pub fn room(&mut self) -> Option<&mut Context<'room>> {
        self.room.as_deref_mut()
    }
}
