//! What a developer writes.

use std::fmt::Debug;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Action, Components, DVec3, Host, MemberId, Object, Opening, Settings, World};
use crate::link::{Continuity, Reason};

/// A value that can be saved and sent: derive `Clone`, `Debug`, `PartialEq`, `Serialize` and `Deserialize`.
pub trait Data: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + 'static {}

impl<T: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + 'static> Data for T {}

/// Says whether an object is hidden from a player.
pub type Hide<G> = fn(&World<G>, MemberId, &Object<G>) -> bool;

/// A game's rules.
///
/// The functions without `self` are the simulation. They run on the server and on clients, many times for one
/// step, so they must depend on nothing but the world and change nothing else. Those with `self` run once, on
/// the server, and `self` is the room's server-only state.
#[allow(unused_variables)]
pub trait Game: Sized + Send + 'static {
    /// What an object can have, from [`components!`](crate::components).
    type Components: Components;
    /// What a player can do, from [`actions!`](crate::actions).
    type Action: Action;
    /// What a step reports, such as an explosion. Equal events are taken for the same one, so name the objects.
    type Event: Data;
    /// What clients and the server tell each other reliably, outside the simulation, such as chat.
    type Message: Data;
    /// How the server's own code changes the world: see [`Host::command`].
    type Command: Data;

    /// The name that clients give.
    const NAME: &'static str;
    /// Change it with any change to the rules or the types, so that old clients are refused.
    const VERSION: &'static str;
    /// Keeps objects from players altogether. It needs [`Mode::State`](super::Mode::State).
    const HIDE: Option<Hide<Self>> = None;

    /// Applies the rules once. The integrables then move on by one step.
    fn step(world: &mut World<Self>);

    /// A player enters the world, once its client has the room's level. [`World::admitted`] has what
    /// [`admit`](Self::admit) accepted, such as its name.
    fn join(world: &mut World<Self>, player: MemberId) {}

    /// A player has gone. By default, so does all that it owned.
    fn leave(world: &mut World<Self>, player: MemberId) {
        world.retain(|object| object.owner != Some(player));
    }

    /// Carries out a [`Host::command`].
    fn command(world: &mut World<Self>, command: &Self::Command) {}

    /// How soon an object's news goes when a client's budget is short, from 0.01 to 100.
    fn importance(object: &Object<Self>) -> f32 {
        1.0
    }

    /// A client is opening a room of this game. It comes before [`settings`](Self::settings) and
    /// [`start`](Self::start), so what it keeps in `self`, such as a level or a tick rate, can decide both.
    /// An error refuses the client, as settings that are out of range do, and no other hook runs.
    fn open(&mut self, opening: &Opening) -> Result<(), Reason> {
        Ok(())
    }

    /// Rates, bounds, precision, the level and the way to replicate. Clients learn them from the server.
    fn settings(&self) -> Settings {
        Settings::default()
    }

    /// Fills a new room's world. The events that it emits reach the room's first players.
    fn start(&mut self, world: &mut World<Self>) {}

    /// In state mode, where a player sees from, such as a spectator's camera. It is asked at each tick. `None`
    /// stands for the first of the player's objects that has a position, or else the origin.
    fn viewpoint(&self, world: &World<Self>, player: MemberId) -> Option<DVec3> {
        None
    }

    /// A client asks to join, with the payload of its [`Join`](crate::link::Join). An error refuses it.
    /// [`Host::pass_to_join`] hands on what it has accepted. Commands given here follow its [`join`](Self::join) in
    /// the same step, and a refusal cancels them.
    fn admit(&mut self, host: &mut Host<Self>, player: MemberId, payload: &[u8]) -> Result<(), Reason> {
        Ok(())
    }

    /// A player has been silent for about 2 s, and the controls that it had set are put to rest. It keeps its
    /// objects until it is [`back`](Self::back) or [dismissed](Self::dismiss), and [`Host::act`] can fly them meanwhile.
    fn away(&mut self, host: &mut Host<Self>, player: MemberId) {}

    /// A player that was [`away`](Self::away) is back. After a [`Continuity::FreshStart`] it is sent the world
    /// again, but not the events and messages that it has missed, so send what it needs from here.
    fn back(&mut self, host: &mut Host<Self>, player: MemberId, continuity: Continuity) {}

    /// A player that was admitted has gone, so what `self` holds for it can go too. Commands given here come
    /// just before its [`leave`](Self::leave). Its address and figures are in the room's
    /// [`leaver`](crate::link::Context::leaver).
    fn dismiss(&mut self, host: &mut Host<Self>, player: MemberId, reason: &Reason) {}

    /// A player's message has arrived.
    fn message(&mut self, host: &mut Host<Self>, from: MemberId, message: Self::Message) {}

    /// An event has become final, so it is safe to act on.
    fn event(&mut self, host: &mut Host<Self>, event: &Self::Event) {}

    /// Runs after each new step, and never for one that a rollback takes again.
    fn after_step(&mut self, host: &mut Host<Self>) {}

    /// A new build has taken the server over, as in [`Room::retiring`](crate::link::Room::retiring).
    fn retiring(&mut self, host: &mut Host<Self>, left: Option<Duration>) {}

    /// The last hook: every player has been dismissed, and every step is final and has had its events told.
    /// A server that is stopping waits for what this gives to [`Host::spawn`], such as saving the result.
    ///
    /// The reason is `RoomClosed`, `ShuttingDown`, `OverShare` for a world that has had to make way, or `RoomFailed`
    /// after a [`Fault`](super::Fault). Then the world is not to be trusted, and its last events are not told.
    fn closing(&mut self, host: &mut Host<Self>, reason: &Reason) {}
}
