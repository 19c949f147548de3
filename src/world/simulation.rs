//! A game's rules without a network, for tests and tools.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::input::{Act, Input};
use super::server::GameRunner;
use super::{Actions, Fault, Game, MemberId, ObjectId, Opening, Settings, SettingsError, Step, World};
use crate::link::{Continuity, Reason};

/// Runs a game by hand, and calls its hooks as a room would.
pub struct Simulation<G: Game> {
    settings: Arc<Settings>,
    runner: GameRunner<G>,
    checks_rewinds: bool,
    players: BTreeSet<MemberId>,
    /// The objects whose controls have been set by hand, each with the last step for which they were.
    steered: BTreeMap<ObjectId, Step>,
}

impl<G: Game> Simulation<G> {
    /// A new world, at step 0, of the game as it is: [`Game::open`] is not called.
    pub fn new(game: G, seed: u64) -> Result<Self, SettingsError> {
        let settings = Arc::new(Settings::of(&game)?);
        Ok(Self::start(game, settings, "simulation", seed))
    }

    /// A new world as a server opens one, or the reason that its creator would be refused with.
    /// The creator has yet to [`join`](Self::join).
    pub fn open(mut game: G, seed: u64, opening: &Opening) -> Result<Self, Reason> {
        let settings = opening.apply(&mut game)?;
        Ok(Self::start(game, settings, opening.name(), seed))
    }

    fn start(game: G, settings: Arc<Settings>, room: &str, seed: u64) -> Self {
        let runner = GameRunner::start(game, settings.clone(), room, seed);
        Self { settings, runner, checks_rewinds: false, players: BTreeSet::new(), steered: BTreeMap::new() }
    }

    /// Rolls back the whole window on every step, from memory and from a serialised snapshot, and fails a step
    /// that then comes out differently. Run every game this way in a test.
    pub fn checking_rewinds(self) -> Self {
        Self { checks_rewinds: true, ..self }
    }

    /// The present.
    pub fn world(&self) -> &World<G> {
        self.runner.authority.timeline.present()
    }

    /// The game's server-only state.
    pub fn game(&self) -> &G {
        &self.runner.game
    }

    /// The file that the match is recorded in, with [`Settings::record_to`].
    pub fn recording(&self) -> Option<&Path> {
        self.runner.authority.recording()
    }

    /// A player joins in the next step, if [`Game::admit`] takes it with this payload.
    pub fn join(&mut self, player: MemberId, payload: &[u8]) -> Result<(), Reason> {
        self.runner.admit(None, player, payload)?;
        self.runner.join(player);
        self.players.insert(player);
        Ok(())
    }

    /// A player goes away, so the controls that [`act`](Self::act) has set for its objects are put to rest.
    pub fn away(&mut self, player: MemberId) {
        let next = self.world().step_number() + 1;
        for (&object, &step) in &self.steered {
            // In the player's name, it passes over the objects that are another's.
            let rest = Act { object, author: Some(player), actions: Actions::default(), lag: 0 };
            self.runner.authority.timeline.insert(step.max(next), Input::Act(rest));
        }
        self.runner.away(None, player);
    }

    /// A player is back. [`act`](Self::act) again for the keys that it still holds, as its client would.
    pub fn back(&mut self, player: MemberId, continuity: Continuity) {
        self.runner.back(None, player, continuity);
    }

    /// A player leaves in the next step.
    pub fn leave(&mut self, player: MemberId, reason: &Reason) {
        self.players.remove(&player);
        self.runner.leave(None, player, reason);
    }

    /// Dismisses the players that remain, makes every step final, and calls [`Game::closing`].
    /// Gives the events that have become final.
    pub fn close(&mut self, reason: &Reason) -> Result<Vec<G::Event>, Fault> {
        for player in std::mem::take(&mut self.players) {
            self.runner.leave(None, player, reason);
        }
        self.runner.close(None, reason)
    }

    /// Gives the game a player's message.
    pub fn message(&mut self, from: MemberId, message: G::Message) {
        self.runner.message(None, from, message);
    }

    /// The messages that the game has sent since the last call, each to one player, or with `None` to all.
    pub fn take_messages(&mut self) -> Vec<(Option<MemberId>, G::Message)> {
        std::mem::take(&mut self.runner.authority.outbox)
    }

    /// Carries out a command in the next step.
    pub fn command(&mut self, command: G::Command) {
        self.runner.authority.command(command);
    }

    /// Sets an object's controls from the next step, whoever owns it.
    pub fn act(&mut self, object: ObjectId, actions: Actions<G::Action>) {
        self.act_at(self.world().step_number() + 1, object, actions);
    }

    /// Sets them from any step, or from the window's edge if that one is final. A past step causes a rollback.
    pub fn act_at(&mut self, step: Step, object: ObjectId, actions: Actions<G::Action>) {
        let step = step.max(self.runner.authority.timeline.last_final().step_number() + 1);
        self.steered.entry(object).and_modify(|last| *last = step.max(*last)).or_insert(step);
        self.runner
            .authority
            .timeline
            .insert(step, Input::Act(Act { object, author: None, actions, lag: 0 }));
    }

    /// Rolls back now if an action was late, as `step` would, and gives the number of steps taken again.
    #[doc(hidden)]
    pub fn replay(&mut self) -> Step {
        self.runner.authority.timeline.roll_back()
    }

    /// Takes a step, and gives the events that have become final.
    pub fn step(&mut self) -> Result<Vec<G::Event>, Fault> {
        self.runner.authority.timeline.roll_back();
        self.runner.authority.timeline.step();
        if let Some(fault) = &self.world().fault {
            return Err(fault.clone());
        }
        if self.checks_rewinds {
            self.check_rewind()?;
        }
        self.runner.authority.unsent.clear();
        Ok(self.runner.conclude_step(None)?.into_iter().map(|it| it.event).collect())
    }

    fn check_rewind(&self) -> Result<(), Fault> {
        let (present, start, step) =
            (self.world(), self.runner.authority.timeline.last_final(), self.world().step_number());
        let leads_here = |start| {
            let again = self.runner.authority.timeline.rerun(start);
            let events =
                |world: &World<G>| Vec::from_iter(world.events.iter().map(|(_, event)| event.clone()));
            again.checksum() == present.checksum() && events(&again) == events(present)
        };
        if !leads_here(start.clone()) {
            return Err(Fault::NotRepeatable { step });
        }
        let mut snapshot = Vec::new();
        start.save(&mut snapshot);
        let restored = World::load(self.settings.clone(), &mut &snapshot[..]);
        restored.is_some_and(leads_here).then_some(()).ok_or(Fault::NotRestorable { step })
    }
}

impl<G: Game> fmt::Debug for Simulation<G> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Simulation").field("world", self.world()).finish_non_exhaustive()
    }
}
