//! What a room shows to those outside it, and whom it turns away before its code is asked.

use std::collections::VecDeque;

use super::lobby::terms;
use super::seat::Seat;
use super::token::Grant;
use crate::transport::shares::Owner;
use crate::transport::wire::enter::{Enter, Intent, Secret};
use crate::transport::{Listing, Properties, Reason, reason};

/// Past this, a room forgets its oldest ban.
const MOST_BANS: usize = 1024;

#[derive(Default)]
pub struct Entrance {
    /// `None` keeps the room off the list.
    pub label: Option<String>,
    pub properties: Properties,
    pub size: Option<u32>,
    pub is_locked: bool,
    pub has_password: bool,
    /// The relay checks its lock and its size itself, after the password.
    pub is_checked_by_room: bool,
    /// Quick play passes over a relay room whose host is away, where a stranger could only wait.
    pub is_unattended: bool,
    /// For a room that quick play has opened, [the filter's term](terms::opened_for).
    pub opened_for: Option<String>,
    pub quick_arrivals: u32,
    bans: VecDeque<RoomBan>,
}

struct RoomBan {
    target: RoomBanTarget,
    text: String,
}

enum RoomBanTarget {
    Player(String),
    /// Where it joined from and where it was last, unless those are local, and its seat's ticket.
    Anonymous {
        addresses: [Option<Owner>; 2],
        ticket: Option<Secret>,
    },
}

impl Entrance {
    /// Quick play's room is public from the start, and has what its creator's filter asks for.
    pub fn new(creator: &Enter) -> Self {
        if creator.intent != Intent::QuickPlay {
            return Self::default();
        }
        let filter = &creator.search.filter;
        Self {
            label: Some(String::new()),
            properties: filter.properties_for_new_room(&creator.search.properties),
            size: filter.wanted_size(),
            opened_for: Some(terms::opened_for(filter)),
            ..Self::default()
        }
    }

    pub fn listing(&self, name: &str, players: usize) -> Option<Listing> {
        Some(Listing {
            label: self.label.clone()?,
            name: name.into(),
            players: players as u32,
            size: self.size,
            is_locked: self.is_locked,
            has_password: self.has_password,
            properties: self.properties.clone(),
        })
    }

    /// `last_address` is where the member is now.
    pub fn ban(&mut self, member: &Seat, last_address: Owner, text: &str) {
        let player = member.player();
        let target = match &player.grant {
            Some(grant) => RoomBanTarget::Player(grant.player.clone()),
            None => RoomBanTarget::Anonymous {
                addresses: [player.owner, last_address].map(|address| address.is_remote().then_some(address)),
                ticket: player.secret,
            },
        };
        self.bans.truncate(MOST_BANS - 1);
        self.bans.push_front(RoomBan { target, text: reason::shorten(text).into() });
    }

    pub fn check_bans(&self, grant: Option<&Grant>, address: Owner, enter: &Enter) -> Result<(), Reason> {
        let hits = |ban: &&RoomBan| match &ban.target {
            RoomBanTarget::Player(player) => grant.is_some_and(|grant| grant.player == *player),
            RoomBanTarget::Anonymous { addresses, ticket } => {
                addresses.contains(&Some(address)) || (ticket.is_some() && *ticket == enter.ticket)
            }
        };
        self.bans.iter().find(hits).map_or(Ok(()), |ban| Err(Reason::Banned(ban.text.clone())))
    }

    /// A replacement stands in for a member that has only just gone, so the lock lets it pass.
    pub fn check_space(&self, members: usize, is_replacement: bool) -> Result<(), Reason> {
        if self.is_locked && !is_replacement {
            return Err(Reason::Locked);
        }
        if self.size.is_some_and(|size| members >= size as usize) {
            return Err(Reason::Full);
        }
        Ok(())
    }
}
