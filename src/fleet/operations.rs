//! What a server tells the directory's script, as JSON.

use std::time::Instant;

use serde::Serialize;

use super::lists::BEFORE_SKETCH;
use super::sketch;
use crate::rooms::directory::{Question, SeatClaim, Update, WhereToOpen};
use crate::rooms::lobby::terms::{self, TermRange};
use crate::rooms::lobby::{self, PublicRoom};
use crate::transport::name::RoomKey;
use crate::transport::wire::enter::{Enter, MOST_REFUSALS};

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Operation {
    Twin,
    Join {
        keys: String,
        replaces_twins: bool,
    },
    Renew {
        keys: String,
        /// The games that it takes new rooms of.
        offers: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        web_address: Option<String>,
        earlier_ids: Vec<String>,
        is_refilling: bool,
        is_full: bool,
    },
    Leave,
    Sweep,
    LiveServers,
    Locate {
        key: String,
        #[serde(flatten)]
        placement: Placement,
    },
    Name {
        key: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        room: Option<PublicRoomEntry>,
    },
    Unlist {
        key: String,
    },
    FreeName {
        key: String,
    },
    Seat {
        key: String,
        claim: SeatClaim,
        /// In milliseconds, so that no two servers' clocks need agree.
        age: u64,
    },
    FreeSeat {
        key: String,
    },
    QuickPlay(QuickPlay),
    EndPermit {
        search_key: String,
    },
    Bans {
        /// Each target with its record.
        writes: Vec<(String, String)>,
        forget: Vec<String>,
        seen: u64,
        most: usize,
    },
}

#[derive(Serialize)]
pub struct Placement {
    here: bool,
    elsewhere: bool,
    is_web: bool,
    /// What a server of this version may offer, and one of any version.
    offers: [String; 2],
    /// Chooses among servers that are as light as each other.
    luck: u32,
}

#[derive(Serialize)]
pub struct PublicRoomEntry {
    players: u32,
    quick_arrivals: u32,
    /// 0 for none.
    size: u32,
    is_open: bool,
    is_joinable: bool,
    /// Each has a line feed after it.
    terms: String,
    /// One more such term, for quick play alone, or nothing.
    opened_for: String,
    /// What follows each term in the lists' indexes: its sort key and its sketch.
    listed_as: String,
    /// As JSON, which the script only stores.
    listing: String,
}

#[derive(Serialize)]
pub struct QuickPlay {
    game: String,
    search_key: String,
    ranges: Vec<TermRange>,
    opened_for: TermRange,
    refused_by: Vec<String>,
    is_seeking: bool,
    /// How many players are waiting here with this search key.
    waiting: usize,
    most_examined: usize,
    enough_matches: usize,
    reservation: u128,
    #[serde(flatten)]
    placement: Placement,
}

/// What else an operation follows from.
pub struct OperationContext {
    /// A server that is draining takes no newcomer, so its rooms leave the lists.
    pub is_draining: bool,
    /// How many more are waiting with the same question.
    pub waiting: usize,
    pub luck: u32,
}

impl Operation {
    pub fn of(update: &Update, context: &OperationContext) -> Self {
        match update {
            Update::Name(key, None) => Self::Unlist { key: name_of(key) },
            Update::Name(key, Some(room)) => {
                let public = room.public.as_deref();
                Self::Name {
                    key: name_of(key),
                    room: public.filter(|_| !context.is_draining).map(PublicRoomEntry::new),
                }
            }
            Update::FreeName(key) => Self::FreeName { key: name_of(key) },
            Update::Seat { key, since, claim, .. } => Self::Seat {
                key: key.clone(),
                claim: *claim,
                age: (Instant::now() - *since).as_millis() as u64,
            },
            Update::FreeSeat(key) => Self::FreeSeat { key: key.clone() },
            Update::EndPermit(search_key) => Self::EndPermit { search_key: search_key.clone() },
            Update::Question(_, Question::Locate { claim, where_to_open, is_web }) => {
                let key = claim.key();
                Self::Locate {
                    key: name_of(key),
                    placement: Placement::new(key, *where_to_open, *is_web, context),
                }
            }
            Update::Question(_, Question::QuickPlay(request, where_to_open)) => {
                Self::QuickPlay(QuickPlay::new(request, *where_to_open, context))
            }
        }
    }
}

fn name_of(key: &RoomKey) -> String {
    format!("{}\t{}", key.game_and_version(), key.room())
}

impl Placement {
    fn new(key: &RoomKey, where_to_open: WhereToOpen, is_web: bool, context: &OperationContext) -> Self {
        let WhereToOpen { here, elsewhere } = where_to_open;
        Self {
            here,
            elsewhere,
            is_web,
            offers: [key.game_and_version(), key.game.clone()],
            luck: context.luck,
        }
    }
}

impl PublicRoomEntry {
    fn new(room: &PublicRoom) -> Self {
        let terms = terms::of_room(&room.listing);
        Self {
            players: room.listing.players,
            quick_arrivals: room.quick_arrivals,
            size: room.listing.size.unwrap_or(0),
            is_open: room.is_open_to_quick_play(),
            is_joinable: room.listing.is_joinable(),
            terms: terms.join("\n") + "\n",
            opened_for: room.opened_for.as_ref().map_or_else(String::new, |term| format!("{term}\n")),
            listed_as: format!("{}{BEFORE_SKETCH}{}", room.sort_key(), sketch::of(&terms)),
            listing: serde_json::to_string(&room.listing).expect("its keys are text"),
        }
    }
}

impl QuickPlay {
    fn new(request: &Enter, where_to_open: WhereToOpen, context: &OperationContext) -> Self {
        let (key, search) = (request.key(), &request.search);
        Self {
            game: key.game_and_version(),
            search_key: lobby::search_key(request),
            ranges: terms::ranges(&search.filter),
            opened_for: TermRange::of(&terms::opened_for(&search.filter)),
            refused_by: search.refused_by.clone(),
            is_seeking: search.refused_by.len() < MOST_REFUSALS,
            waiting: context.waiting,
            most_examined: lobby::MOST_EXAMINED,
            enough_matches: lobby::ENOUGH_MATCHES,
            reservation: lobby::RESERVATION.as_millis(),
            placement: Placement::new(&key, where_to_open, search.is_web, context),
        }
    }
}
