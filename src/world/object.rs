//! The things in a world.

use std::fmt;
use std::ops::{Deref, DerefMut};

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::random::mix;
use super::wire::{LAST_STEP, put, take};
use super::{Actions, Components, Game, MemberId, Step};

/// An object's name. It derives from the object's cause and not from a counter, so every rollback and every
/// client arrives at the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectId(pub(super) u64);

impl ObjectId {
    /// For the object that stands for a player.
    pub const fn of(player: MemberId) -> Self {
        Self(player.0 as u64)
    }

    /// For something that the game numbers itself, such as the scenery.
    pub const fn numbered(number: u32) -> Self {
        Self(1 << 32 | number as u64)
    }

    /// For something that this object causes. Tell its children apart by a count of its own, or by the step.
    pub fn child(self, number: u64) -> Self {
        Self(1 << 63 | mix(mix(self.0).wrapping_add(number)))
    }

    /// As a number, for an engine to key its nodes by.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// Undoes [`to_bits`](Self::to_bits).
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

/// An id with components, which it dereferences to.
pub struct Object<G: Game> {
    pub(super) id: ObjectId,
    pub(super) born: Step,
    /// Zero if no update has reported it.
    pub(super) reported: Step,
    pub(super) actions: Option<Actions<G::Action>>,
    /// How many steps behind its owner's view was, when it last acted.
    pub(super) lag: u16,
    /// Whether its last act was a player's. Only the server asks, so it is neither saved nor sent.
    pub(super) is_steered_by_player: bool,
    /// The only player that may act for it.
    pub owner: Option<MemberId>,
    /// What it has.
    pub components: G::Components,
}

impl<G: Game> Object<G> {
    pub(super) fn new(id: ObjectId, born: Step, owner: Option<MemberId>, components: G::Components) -> Self {
        Self { id, born, reported: 0, actions: None, lag: 0, is_steered_by_player: false, owner, components }
    }

    /// Its id.
    pub fn id(&self) -> ObjectId {
        self.id
    }

    /// The step that spawned it, which tells it from an earlier object with the same id.
    pub fn born(&self) -> Step {
        self.born
    }

    /// On a client in state mode, the step of the server's last news of it. The rest is extrapolation, so its
    /// error is bounded by the time since. The rules must not depend on it.
    pub fn reported_at(&self) -> Option<Step> {
        (self.reported > 0).then_some(self.reported)
    }

    /// Its controls, once someone has acted for it. A client in state mode knows only its own objects': leave
    /// the others alone, and they carry on as the server last had them.
    pub fn actions(&self) -> Option<Actions<G::Action>> {
        self.actions
    }

    /// The value of its first vector or body.
    pub fn position(&self) -> Option<DVec3> {
        self.components.position()
    }

    /// A copy as it would be so many seconds later, or earlier, if nothing happened to it.
    pub(super) fn moved_on(&self, seconds: f64) -> Self {
        let mut object = self.clone();
        if seconds != 0.0 {
            object.components.integrate(seconds);
        }
        object
    }

    pub(super) fn is_still(&self) -> bool {
        self.components.parts().all(|part| part.rate() == DVec3::ZERO && part.acceleration() == DVec3::ZERO)
    }

    /// Whether it is at rest just where `other` is.
    pub(super) fn is_still_at(&self, other: &Self) -> bool {
        const NEGLIGIBLE: f64 = 1e-9;
        let mut pairs = self.components.parts().zip(other.components.parts());
        self.is_still() && pairs.all(|(ours, theirs)| ours.offset_from(theirs).length() < NEGLIGIBLE)
    }

    pub(super) fn save(&self, out: &mut Vec<u8>) {
        put(out, &(self.id, self.born, self.owner, self.actions, self.lag));
        self.components.save(out);
    }

    pub(super) fn load(bytes: &mut &[u8]) -> Option<Self> {
        let (id, born, owner, actions, lag) = take(bytes)?;
        let object = Self { actions, lag, ..Self::new(id, born, owner, Components::load(bytes)?) };
        (born <= LAST_STEP).then_some(object)
    }

    /// Writes what state mode tells clients of it, apart from its id and its motion.
    pub(super) fn describe(&self, out: &mut Vec<u8>) {
        put(out, &(self.born, self.owner));
        self.components.describe(out);
    }

    pub(super) fn from_description(id: ObjectId, mut bytes: &[u8]) -> Option<Self> {
        let (born, owner) = take(&mut bytes)?;
        let components = Components::from_description(&mut bytes)?;
        (bytes.is_empty() && born <= LAST_STEP).then(|| Self::new(id, born, owner, components))
    }
}

impl<G: Game> Clone for Object<G> {
    fn clone(&self) -> Self {
        Self { components: self.components.clone(), ..*self }
    }
}

impl<G: Game> fmt::Debug for Object<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Object").field(&self.id).field(&self.owner).field(&self.components).finish()
    }
}

impl<G: Game> Deref for Object<G> {
    type Target = G::Components;

    fn deref(&self) -> &G::Components {
        &self.components
    }
}

impl<G: Game> DerefMut for Object<G> {
    fn deref_mut(&mut self) -> &mut G::Components {
        &mut self.components
    }
}
