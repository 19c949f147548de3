//! The peers that the engine has been told of, and the guests that are about to be.

use std::collections::BTreeMap;

use nodestrike::link::MemberId;

use super::remote::{Incoming, Outgoing};
use crate::failure::BadCall;

#[derive(Default)]
struct Remote {
    player: String,
    outgoing: Outgoing,
    incoming: Incoming,
    /// It has gone, or was sent away, and the engine has yet to hear.
    is_leaving: bool,
}

#[derive(Default)]
pub struct Roster {
    remotes: BTreeMap<MemberId, Remote>,
    /// Guests that have their seats again, with their players. Each waits for a frame after its disconnection, in
    /// which the game can free the nodes that are named for its id.
    returning: BTreeMap<MemberId, String>,
}

impl Roster {
    pub fn contains(&self, id: MemberId) -> bool {
        self.remotes.contains_key(&id)
    }

    pub fn check(&self, id: MemberId) -> Result<(), BadCall> {
        match self.contains(id) {
            true => Ok(()),
            false => Err(BadCall::Argument(format!("no peer with the id {} is connected to this one", id.0))),
        }
    }

    pub fn ids(&self) -> Vec<MemberId> {
        self.remotes.keys().copied().collect()
    }

    pub fn player(&self, id: MemberId) -> Option<&str> {
        self.remotes.get(&id).map(|remote| remote.player.as_str())
    }

    /// Everyone who has a seat, and is to keep it.
    pub fn players(&self) -> impl Iterator<Item = (MemberId, String)> {
        let staying = self.remotes.iter().filter(|(_, remote)| !remote.is_leaving);
        staying.map(|(&id, remote)| (id, remote.player.clone())).chain(self.returning.clone())
    }

    pub fn add(&mut self, id: MemberId, player: String) {
        self.remotes.insert(id, Remote { player, ..Remote::default() });
    }

    pub fn expect_return(&mut self, id: MemberId, player: String) {
        self.returning.insert(id, player);
    }

    /// The returning guests whose disconnection the engine has heard of.
    pub fn take_returned(&mut self) -> Vec<(MemberId, String)> {
        self.returning.extract_if(.., |id, _| !self.remotes.contains_key(id)).collect()
    }

    /// Returns whether the engine is to be told, and was not to be before.
    pub fn part_from(&mut self, id: MemberId) -> bool {
        self.returning.remove(&id);
        self.remotes.get_mut(&id).is_some_and(|remote| !std::mem::replace(&mut remote.is_leaving, true))
    }

    pub fn part_from_all(&mut self) -> Vec<MemberId> {
        self.returning.clear();
        self.remotes.values_mut().for_each(|remote| remote.is_leaving = true);
        self.ids()
    }

    /// Forgets a peer that is leaving. Returns whether there was one.
    pub fn remove(&mut self, id: MemberId) -> bool {
        self.remotes.get(&id).is_some_and(|remote| remote.is_leaving) && self.remotes.remove(&id).is_some()
    }

    pub fn incoming(&mut self, id: MemberId) -> Option<&mut Incoming> {
        self.remotes.get_mut(&id).filter(|remote| !remote.is_leaving).map(|remote| &mut remote.incoming)
    }

    /// `target` is a peer's id, 0 for all, or minus an id for all but that one.
    pub fn recipients(
        &mut self,
        target: i32,
    ) -> Result<impl Iterator<Item = (MemberId, &mut Outgoing)>, BadCall> {
        let named = MemberId(target.unsigned_abs());
        if target != 0 {
            self.check(named)?;
        }
        let remotes = self.remotes.iter_mut().filter(|(_, remote)| !remote.is_leaving);
        let remotes = remotes.filter(move |(id, _)| (**id == named) == (target > 0));
        Ok(remotes.map(|(&id, remote)| (id, &mut remote.outgoing)))
    }
}
