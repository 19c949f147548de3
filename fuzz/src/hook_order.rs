//! The order in which a room's hooks are promised to come.

use std::collections::BTreeMap;

use nodestrike::link::{Context, Continuity, Fate, MemberId, Message, Reason, Receipt, Room};

/// Who is in a room, as its hooks have told.
#[derive(Default)]
pub struct HookOrder {
    is_away: BTreeMap<MemberId, bool>,
    is_closed: bool,
}

impl HookOrder {
    pub fn join(&mut self, member: MemberId) {
        assert_eq!(self.is_away.insert(member, false), None, "two hold the seat {member}");
    }

    pub fn away(&mut self, member: MemberId) {
        assert_eq!(self.is_away.insert(member, true), Some(false), "{member} went away");
    }

    pub fn back(&mut self, member: MemberId) {
        assert_eq!(self.is_away.insert(member, false), Some(true), "{member} came back");
    }

    pub fn leave(&mut self, room: &Context, member: MemberId) {
        assert!(self.is_away.remove(&member).is_some(), "{member} left, and had not joined");
        assert!(room.leaver().is_some() && room.member(member).is_none());
    }

    pub fn close(&mut self) {
        assert!(self.is_away.is_empty(), "it closes with {:?} still in it", self.is_away);
        assert!(!std::mem::replace(&mut self.is_closed, true), "it closes twice");
    }

    /// For any hook that concerns a member.
    pub fn expect(&self, member: MemberId) {
        assert!(self.is_away.contains_key(&member), "{member} is not in the room");
    }

    /// The room may have fewer members, since one that has been removed has its hook later.
    pub fn compare(&self, room: &Context) {
        assert!(!self.is_closed, "a hook came after the last");
        for member in room.members() {
            let is_away = room.member(member).unwrap().is_away();
            assert_eq!(self.is_away.get(&member), Some(&is_away), "the hooks told otherwise of {member}");
        }
    }
}

/// Any room, with its hooks checked.
pub struct Watched<R> {
    inner: R,
    hook_order: HookOrder,
}

impl<R> Watched<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, hook_order: HookOrder::default() }
    }
}

impl<R: Room> Room for Watched<R> {
    fn join(&mut self, room: &mut Context, member: MemberId, payload: &[u8]) -> Result<(), Reason> {
        self.inner.join(room, member, payload)?;
        self.hook_order.join(member);
        self.hook_order.compare(room);
        Ok(())
    }

    fn message(&mut self, room: &mut Context, from: MemberId, message: &Message) {
        self.hook_order.expect(from);
        self.inner.message(room, from, message);
    }

    fn tick(&mut self, room: &mut Context) {
        self.hook_order.compare(room);
        self.inner.tick(room);
    }

    fn wake(&mut self, room: &mut Context) {
        self.hook_order.compare(room);
        self.inner.wake(room);
    }

    fn receipt(&mut self, room: &mut Context, member: MemberId, receipt: Receipt, fate: Fate) {
        self.hook_order.expect(member);
        self.inner.receipt(room, member, receipt, fate);
    }

    fn away(&mut self, room: &mut Context, member: MemberId) {
        self.hook_order.away(member);
        self.hook_order.compare(room);
        self.inner.away(room, member);
    }

    fn back(&mut self, room: &mut Context, member: MemberId, continuity: Continuity) {
        self.hook_order.back(member);
        self.hook_order.compare(room);
        self.inner.back(room, member, continuity);
    }

    fn leave(&mut self, room: &mut Context, member: MemberId, reason: &Reason) {
        self.hook_order.leave(room, member);
        self.hook_order.compare(room);
        self.inner.leave(room, member, reason);
    }

    fn closing(&mut self, room: &mut Context, reason: &Reason) {
        self.hook_order.close();
        self.inner.closing(room, reason);
    }
}
