//! A game's server-only hooks, called in one order for a room and for a `Simulation`, which has no `room`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Host;
use super::authority::{Authority, PendingJoin, Release};
use crate::link::{Context, Continuity, Reason};
use crate::world::input::Input;
use crate::world::recording::Recorder;
use crate::world::state::Audience;
use crate::world::wire::encode_checked;
use crate::world::{Fault, Game, MemberId, Settings, Step, World};

/// An event that nothing can now undo.
pub struct FinalEvent<G: Game> {
    pub audience: Audience,
    pub event: G::Event,
    pub encoded: Vec<u8>,
}

pub struct GameRunner<G: Game> {
    pub game: G,
    pub authority: Authority<G>,
    /// The players who have been admitted, and are not yet in the world.
    pending_joins: BTreeMap<MemberId, PendingJoin<G>>,
}

impl<G: Game> GameRunner<G> {
    pub fn start(mut game: G, settings: Arc<Settings>, room: &str, seed: u64) -> Self {
        let mut world = World::new(settings.clone(), seed);
        game.start(&mut world);
        let recorder = settings.record_to.as_ref().map(|folder| Recorder::new(folder, room, seed, &world));
        let authority = Authority { recorder, ..Authority::new(world) };
        Self { game, authority, pending_joins: BTreeMap::new() }
    }

    /// Asks the game whether it takes a player. If so, [`join`](Self::join) puts that player in the world.
    pub fn admit(
        &mut self,
        room: Option<&mut Context>,
        player: MemberId,
        payload: &[u8],
    ) -> Result<(), Reason> {
        let join = PendingJoin { is_admitted: false, passed_to_join: None, after_join: Vec::new() };
        self.authority.pending_join = Some(join);
        let outcome = self.game.admit(&mut Host::new(room, &mut self.authority), player, payload);
        let join = self.authority.pending_join.take().expect("it was just set");
        outcome?;
        self.pending_joins.insert(player, PendingJoin { is_admitted: true, ..join });
        Ok(())
    }

    /// The player joins in the next step, unless it has already.
    pub fn join(&mut self, player: MemberId) {
        if let Some(join) = self.pending_joins.remove(&player) {
            self.authority.stamp_next(Input::Join(player, join.passed_to_join));
            join.after_join.into_iter().for_each(|input| self.authority.stamp_next(input));
        }
    }

    /// One that was still loading joins and leaves in one step, so that no command of its hooks is lost.
    pub fn leave(&mut self, room: Option<&mut Context>, player: MemberId, reason: &Reason) {
        self.join(player);
        self.game.dismiss(&mut Host::new(room, &mut self.authority), player, reason);
        self.authority.stamp_next(Input::Leave(player));
    }

    /// The release comes first, so that the game can fly what the player has let go of.
    pub fn away(&mut self, room: Option<&mut Context>, player: MemberId) -> Release<G::Action> {
        let release = self.authority.release(player);
        self.call_hook_about(player, room, |game, host| game.away(host, player));
        release
    }

    pub fn back(&mut self, room: Option<&mut Context>, player: MemberId, continuity: Continuity) {
        self.call_hook_about(player, room, |game, host| game.back(host, player, continuity));
    }

    pub fn retiring(&mut self, room: &mut Context, left: Option<std::time::Duration>) {
        self.game.retiring(&mut Host::new(Some(room), &mut self.authority), left);
    }

    /// Gives the number of commands and acts that the message led to.
    pub fn message(&mut self, room: Option<&mut Context>, from: MemberId, message: G::Message) -> usize {
        self.call_hook_about(from, room, |game, host| game.message(host, from, message))
    }

    /// Gives the number of the hook's inputs. If the player has yet to join, they wait for that.
    fn call_hook_about(
        &mut self,
        player: MemberId,
        room: Option<&mut Context>,
        hook: impl FnOnce(&mut G, &mut Host<G>),
    ) -> usize {
        self.authority.pending_join = self.pending_joins.remove(&player);
        let mut host = Host::new(room, &mut self.authority);
        hook(&mut self.game, &mut host);
        let inputs = host.inputs_given();
        self.pending_joins.extend(self.authority.pending_join.take().map(|join| (player, join)));
        inputs
    }

    /// Follows each new step. It makes final the one that has left the window, and gives the events that now are.
    pub fn conclude_step(&mut self, mut room: Option<&mut Context>) -> Result<Vec<FinalEvent<G>>, Fault> {
        self.authority.fault.clone().map_or(Ok(()), Err)?;
        let timeline = &self.authority.timeline;
        let (step, window) = (timeline.present().step_number(), timeline.present().settings().window_steps());
        // Those of `start` have waited for the room's first player.
        let mut events = if step == 1 { timeline.last_final().events.clone() } else { Vec::new() };
        events.extend(self.finalise(step.saturating_sub(window))?);
        let step = self.authority.timeline.last_final().step_number();
        let events = events.into_iter().map(|(audience, event)| {
            let encoded = encode_checked(&event).map_err(|cause| Fault::Undecodable { step, cause })?;
            Ok(FinalEvent { audience, event, encoded })
        });
        let events = events.collect::<Result<Vec<_>, Fault>>()?;
        if let Some(recorder) = &mut self.authority.recorder {
            recorder.write(room.as_deref_mut());
        }
        let mut host = Host::new(room, &mut self.authority);
        events.iter().for_each(|it| self.game.event(&mut host, &it.event));
        self.game.after_step(&mut host);
        Ok(events)
    }

    /// Runs the last hook, and gives the events that became final before it.
    pub fn close(&mut self, mut room: Option<&mut Context>, reason: &Reason) -> Result<Vec<G::Event>, Fault> {
        let events = match reason {
            Reason::RoomFailed => Ok(Vec::new()),
            _ => self.finalise_window(room.as_deref_mut()),
        };
        let reason = if events.is_ok() { reason } else { &Reason::RoomFailed };
        let Authority { recorder, timeline, .. } = &mut self.authority;
        // A room whose creator was refused has had no match, and leaves no file.
        if let Some(recorder) = recorder.as_mut().filter(|_| timeline.present().step_number() > 0) {
            recorder.finish(room.as_deref_mut(), timeline.last_final());
        }
        self.game.closing(&mut Host::new(room, &mut self.authority), reason);
        events
    }

    /// No late act can come any more. Without this, a game would never hear of its last moments, such as the winning goal.
    fn finalise_window(&mut self, mut room: Option<&mut Context>) -> Result<Vec<G::Event>, Fault> {
        self.authority.timeline.roll_back();
        let (mut events, present) = (Vec::new(), self.authority.timeline.present().step_number());
        while self.authority.timeline.last_final().step_number() < present {
            for (_, event) in self.finalise(present)? {
                self.game.event(&mut Host::new(room.as_deref_mut(), &mut self.authority), &event);
                events.push(event);
            }
        }
        Ok(events)
    }

    /// Makes one more step final, unless that would pass `limit`, and gives its events.
    fn finalise(&mut self, limit: Step) -> Result<Vec<(Audience, G::Event)>, Fault> {
        let Some((world, inputs)) = self.authority.timeline.finalise(limit) else { return Ok(Vec::new()) };
        if let Some(recorder) = &mut self.authority.recorder {
            recorder.record(&inputs, world);
        }
        world.fault.clone().map_or_else(|| Ok(world.events.clone()), Err)
    }
}
