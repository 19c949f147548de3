//! The order in which a relay client's events are promised to come.

use std::collections::BTreeMap;

use nodestrike::games::relay::{Event, HOST};
use nodestrike::link::{Continuity, MemberId};

/// What a member of a relay room has been told.
#[derive(Debug, Default)]
pub struct EventOrder {
    id: Option<MemberId>,
    is_away: bool,
    /// Whether each other member is away.
    others: BTreeMap<MemberId, bool>,
}

impl EventOrder {
    pub fn others(&self) -> impl Iterator<Item = MemberId> {
        self.others.keys().copied()
    }

    /// Says whether an honest server could have caused this event now.
    pub fn take(&mut self, event: &Event) -> bool {
        match *event {
            Event::Joined { member, .. } => self.id.replace(member).is_none(),
            Event::Closed(_) | Event::Rooms(_) => true,
            _ if self.id.is_none() => false,
            Event::Away => !std::mem::replace(&mut self.is_away, true),
            Event::Back(continuity) => {
                if continuity == Continuity::FreshStart {
                    self.others.clear();
                }
                std::mem::take(&mut self.is_away)
            }
            Event::MemberJoined { member, .. } => {
                self.others.insert(member, false).is_none() && self.id != Some(member)
            }
            Event::MemberLeft { member, .. } => self.others.remove(&member).is_some(),
            Event::MemberAway { member, .. } => self.others.insert(member, true) == Some(false),
            Event::MemberBack { member, .. } => self.others.insert(member, false) == Some(true),
            Event::HostChanged { successor, member, ref state, ref settings, .. } => {
                if self.id.replace(member) == Some(HOST) || member == HOST {
                    self.others.clear();
                }
                self.others.retain(|&other, _| other != HOST && other != successor);
                settings.is_some() == (member == HOST) && (state.is_empty() || member == HOST)
            }
            Event::Message(ref message) => self.others.contains_key(&message.sender()),
            _ => true,
        }
    }
}
