//! Who has held each member id, so that what a game keeps under an id does not pass to another player.

use std::collections::VecDeque;

use sha2::{Digest, Sha256};

use crate::link::{Context, Member, MemberId};

/// At this many, a player who has had other ids gives up the oldest of them. Otherwise the oldest of all is
/// forgotten, and is then guarded only as an id is on a server without tokens.
const MOST_REMEMBERED: usize = if cfg!(test) { 16 } else { 4096 };

/// A digest of a token's `sub`, which may be long. `None` on a server without tokens.
type Player = Option<[u8; 16]>;

/// Who last had the id that a member is joining with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EarlierHolder {
    Nobody,
    SamePlayer,
    AnotherPlayer,
    /// Perhaps somebody, but the server has no tokens to tell who, or has forgotten.
    Unknown,
}

#[derive(Default)]
pub struct IdHistory {
    /// The one that joined longest ago is first.
    ids: VecDeque<(MemberId, Player)>,
    has_forgotten: bool,
}

impl IdHistory {
    pub fn earlier_holder(&self, room: &Context, member: MemberId) -> EarlierHolder {
        match self.ids.iter().find(|&&(id, _)| id == member) {
            None if self.has_forgotten => EarlierHolder::Unknown,
            None => EarlierHolder::Nobody,
            Some((_, None)) => EarlierHolder::Unknown,
            Some((_, holder)) if *holder == player_of(room, member) => EarlierHolder::SamePlayer,
            Some(_) => EarlierHolder::AnotherPlayer,
        }
    }

    /// Notes a member that has been admitted, and keeps Link from issuing its id to one that asks for none.
    pub fn record(&mut self, room: &mut Context, member: MemberId) {
        let player = player_of(room, member);
        self.ids.retain(|&(id, _)| id != member);
        if self.ids.len() == MOST_REMEMBERED {
            let own = self.ids.iter().position(|&(_, holder)| holder == player);
            let (forgotten, _) = self.ids.remove(own.unwrap_or(0)).expect("the list is full");
            room.set_id_reserved(forgotten, false);
            self.has_forgotten = true;
        }
        self.ids.push_back((member, player));
        room.set_id_reserved(member, true);
    }
}

fn player_of(room: &Context, member: MemberId) -> Player {
    let name = room.member(member).and_then(Member::player)?;
    Sha256::digest(name).first_chunk().copied()
}
