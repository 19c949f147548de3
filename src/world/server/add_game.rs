//! Adding a game to a server, and opening each of its rooms.

use std::sync::Arc;

use super::WorldRoom;
use super::quota::WorldQuota;
use crate::link::{Context, Games, MemberId, Message, Reason, Room};
use crate::world::{Game, Opening, Settings, SettingsError};

/// Offers a game on a server. `open` gives each new room its server-only state, which [`Game::open`] can then fit
/// to what the room's creator has asked for.
pub fn add_game<G: Game>(
    games: Games,
    open: impl Fn() -> G + Send + Sync + 'static,
) -> Result<Games, SettingsError> {
    let max_rooms = open().settings().max_rooms;
    add_capped_game(games, max_rooms, open)
}

/// The same, with a cap of the caller's in place of the game's own.
pub(crate) fn add_capped_game<G: Game>(
    games: Games,
    max_rooms: Option<u32>,
    open: impl Fn() -> G + Send + Sync + 'static,
) -> Result<Games, SettingsError> {
    Settings::of(&open())?;
    let quota = WorldQuota::new(max_rooms);
    let open_world = move |room: &mut Context| -> Result<WorldRoom<G>, Reason> {
        let permit = quota.take(room.owner(), room.memory_for_game())?;
        let mut game = open();
        let settings = Opening::of(room).apply(&mut game)?;
        Ok(WorldRoom::open(game, settings, permit, room))
    };
    let open_room = move |room: &mut Context| -> Box<dyn Room> {
        match open_world(room) {
            Ok(world) => Box::new(world),
            Err(reason) => Box::new(Unopened(reason)),
        }
    };
    Ok(games.add(G::NAME, Some(G::VERSION), Arc::new(open_room)))
}

/// Stands in for a room that could not open, so that a refusal builds no world.
struct Unopened(Reason);

impl Room for Unopened {
    fn join(&mut self, _: &mut Context, _: MemberId, _: &[u8]) -> Result<(), Reason> {
        Err(self.0.clone())
    }

    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}
}
