//! Which peers are away, and who has been told so.
//!
//! The relay tells a guest only of its host. So the host passes on what it hears of each guest to the others, as far
//! as the engine has introduced them to each other. A game hears of a peer only while the engine lists it.

use std::collections::{BTreeMap, BTreeSet};

use nodestrike::games::relay::HOST;
use nodestrike::link::MemberId;

use super::Notice;
use super::wire::{self, NEWS_CHANNEL, Presence};
use crate::connection::Message;

/// More than a room holds. A host that names more as away is no copy of this addon.
pub const MOST_AWAY: usize = 2048;

#[derive(Default)]
pub struct Absences {
    away: BTreeSet<MemberId>,
    /// Those that the game has been told are away.
    announced: BTreeSet<MemberId>,
    /// On the host: the guests that have been offered news.
    offered: BTreeSet<MemberId>,
    /// Each guest that has accepted, with those that it has been told are away.
    listeners: BTreeMap<MemberId, BTreeSet<MemberId>>,
    /// The peers at the last review, unless something has changed since.
    reviewed: Option<Vec<MemberId>>,
    /// To be sent.
    news: Vec<Message>,
}

impl Absences {
    pub fn is_announced(&self, peer: MemberId) -> bool {
        self.announced.contains(&peer)
    }

    /// Takes a message on the news channel. Returns whether it is one that this addon could have sent.
    pub fn receive(&mut self, message: &Message) -> bool {
        match (message.member, wire::decode_news(&message.bytes)) {
            (HOST, _) if message.bytes.is_empty() => self.news.push(wire::empty(HOST, NEWS_CHANNEL)),
            (HOST, Some((peer, presence))) => self.set(peer, presence),
            (HOST, None) => {}
            (guest, _) => {
                self.listeners.entry(guest).or_default();
                self.reviewed = None;
            }
        }
        self.away.len() <= MOST_AWAY
    }

    pub fn set(&mut self, peer: MemberId, presence: Presence) {
        self.reviewed = None;
        match presence {
            Presence::Away => _ = self.away.insert(peer),
            Presence::Back => _ = self.away.remove(&peer),
            Presence::Gone => self.forget(peer),
        }
    }

    fn forget(&mut self, peer: MemberId) {
        self.away.remove(&peer);
        self.announced.remove(&peer);
        self.offered.remove(&peer);
        self.listeners.remove(&peer);
        for (&listener, told) in &mut self.listeners {
            self.news.extend(told.remove(&peer).then(|| wire::news(listener, peer, Presence::Gone)));
        }
    }

    pub fn take_news(&mut self) -> impl Iterator<Item = Message> {
        self.news.drain(..)
    }

    pub fn needs_review(&self) -> bool {
        !self.away.is_empty() || !self.announced.is_empty()
    }

    /// Gives what the game is to be told. `peers` is sorted.
    pub fn review(&mut self, peers: Vec<MemberId>, do_guests_meet: bool) -> Vec<Notice> {
        if self.reviewed.as_ref() == Some(&peers) {
            return Vec::new();
        }
        let is_listed = |peer: &MemberId| peers.binary_search(peer).is_ok();
        let away: BTreeSet<_> = self.away.iter().copied().filter(is_listed).collect();
        for &guest in peers.iter().filter(|&&guest| do_guests_meet && self.offered.insert(guest)) {
            self.news.push(wire::empty(guest, NEWS_CHANNEL));
        }
        for (&listener, told) in self.listeners.iter_mut().filter(|(id, _)| do_guests_meet && is_listed(id)) {
            let mut others = away.clone();
            others.remove(&listener);
            let changes = update(told, others, is_listed);
            self.news
                .extend(changes.into_iter().map(|(peer, presence)| wire::news(listener, peer, presence)));
        }
        let changes = update(&mut self.announced, away, is_listed);
        self.reviewed = Some(peers);
        let notices = changes.into_iter().filter_map(|(peer, presence)| match presence {
            Presence::Away => Some(Notice::PeerAway(peer)),
            Presence::Back => Some(Notice::PeerBack(peer)),
            Presence::Gone => None,
        });
        notices.collect()
    }
}

/// Makes `told` equal to `away`, and gives the differences.
fn update(
    told: &mut BTreeSet<MemberId>,
    away: BTreeSet<MemberId>,
    is_listed: impl Fn(&MemberId) -> bool,
) -> Vec<(MemberId, Presence)> {
    let presence = |peer| match (away.contains(peer), is_listed(peer)) {
        (true, _) => Presence::Away,
        (false, true) => Presence::Back,
        (false, false) => Presence::Gone,
    };
    let changes = told.symmetric_difference(&away).map(|peer| (*peer, presence(peer))).collect();
    *told = away;
    changes
}
