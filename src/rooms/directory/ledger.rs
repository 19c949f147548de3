//! What this server has that its fleet's directory must know of, and what of that has yet to be sent.
//!
//! It holds how things stand, not what has happened. So it is bounded by the rooms and members that there are, however
//! long the directory is away, and a directory that has lost everything is filled again from it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::time::Instant;

use super::questions::{Asker, Question};
use crate::rooms::lobby::PublicRoom;
use crate::rooms::room_id::RoomId;
use crate::rooms::token::Grant;
use crate::rooms::token_seats::Holder;
use crate::transport::name::RoomKey;

/// A room that is open here.
#[derive(Clone)]
pub struct OwnRoom {
    pub shard: u8,
    pub id: RoomId,
    pub public: Option<Arc<PublicRoom>>,
}

/// Why this server claims a token's seat, from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SeatClaim {
    /// Another server has said that it has taken the seat, which may no longer be so.
    Doubted,
    /// It is being sent again, and the later of two members keeps it.
    Repeated,
    /// A member has just taken it.
    Fresh,
}

/// One thing for the directory, in the order that it must hear them.
pub enum Update {
    /// With `None`, it has no room, and a client is asking for it.
    Name(RoomKey, Option<OwnRoom>),
    FreeName(RoomKey),
    Seat {
        key: String,
        holder: Holder,
        since: Instant,
        claim: SeatClaim,
    },
    FreeSeat(String),
    EndPermit(String),
    Question(Asker, Question),
}

#[derive(Default)]
struct Name {
    /// Its room, and the clients that are asking for it.
    holders: u32,
    room: Option<OwnRoom>,
    is_queued: bool,
    /// Whether the directory may have it as ours. One that clients only look for is not worth giving back.
    may_be_ours: bool,
}

struct Seat {
    holder: Option<(Holder, Instant)>,
    /// `None` unless it is queued.
    unsent: Option<SeatClaim>,
}

enum Unsent {
    Name(RoomKey),
    Seat(String),
    Other(Update),
}

/// How far everything has been sent again.
#[derive(Default)]
enum Repeat {
    #[default]
    Done,
    Names(Option<RoomKey>),
    Seats(String),
}

#[derive(Default)]
pub struct Ledger {
    names: BTreeMap<RoomKey, Name>,
    seats: BTreeMap<String, Seat>,
    queue: VecDeque<Unsent>,
    /// How many in the queue are questions, or permits that are given back.
    awaited: usize,
    repeat: Repeat,
}

impl Ledger {
    pub fn hold_name(&mut self, key: &RoomKey) {
        self.names.entry(key.clone()).or_default().holders += 1;
    }

    /// For a name that is held.
    pub fn note_grant(&mut self, key: &RoomKey) {
        self.names.get_mut(key).expect("it is held").may_be_ours = true;
    }

    /// `room` is the one that held it, if a room did.
    pub fn let_name_go(&mut self, key: &RoomKey, room: Option<RoomId>) {
        let name = self.names.get_mut(key).expect("it is held");
        name.holders -= 1;
        let has_closed = name.room.take_if(|its| Some(its.id) == room).is_some();
        if name.holders == 0 && !name.may_be_ours {
            self.names.remove(key);
        } else if has_closed || name.holders == 0 {
            self.queue_name(key);
        }
    }

    pub fn set_room(&mut self, key: &RoomKey, room: OwnRoom) {
        let name = self.names.get_mut(key).expect("it is held");
        (name.room, name.may_be_ours) = (Some(room), true);
        self.queue_name(key);
    }

    fn queue_name(&mut self, key: &RoomKey) {
        if self.names.get_mut(key).is_some_and(|name| !std::mem::replace(&mut name.is_queued, true)) {
            self.queue.push_back(Unsent::Name(key.clone()));
        }
    }

    pub fn take_seat(&mut self, now: Instant, holder: Holder) {
        let key = holder.grant.seat_name();
        self.seats.entry(key.clone()).or_insert(Seat { holder: None, unsent: None }).holder =
            Some((holder, now));
        self.queue_seat(key, SeatClaim::Fresh);
    }

    /// Does nothing if a later member has the seat.
    pub fn free_seat(&mut self, grant: &Arc<Grant>) {
        let key = grant.seat_name();
        let seat = self.seats.get_mut(&key);
        if seat.and_then(|it| it.holder.take_if(|(holder, _)| Arc::ptr_eq(&holder.grant, grant))).is_some() {
            self.queue_seat(key, SeatClaim::Doubted);
        }
    }

    pub fn queue_seat(&mut self, key: String, claim: SeatClaim) {
        let Some(seat) = self.seats.get_mut(&key) else { return };
        if seat.unsent.is_none() {
            self.queue.push_back(Unsent::Seat(key));
        }
        seat.unsent = seat.unsent.max(Some(claim));
    }

    pub fn push(&mut self, update: Update) {
        self.awaited += 1;
        self.queue.push_back(Unsent::Other(update));
    }

    pub fn repeat_everything(&mut self) {
        self.repeat = Repeat::Names(None);
    }

    pub fn is_repeating(&self) -> bool {
        !matches!(self.repeat, Repeat::Done)
    }

    /// Whether a client is waiting, or there is enough for a batch.
    pub fn is_pressing(&self, batch: usize) -> bool {
        self.awaited > 0 || self.queue.len() >= batch || self.is_repeating()
    }

    pub fn is_all_sent(&self) -> bool {
        self.queue.is_empty() && !self.is_repeating()
    }

    /// Up to `most` new ones, and as many that are being sent again.
    pub fn take_updates(&mut self, most: usize) -> Vec<Update> {
        let mut updates: Vec<_> = (0..most).map_while(|_| self.take_next()).collect();
        updates.extend((0..most).map_while(|_| self.repeat_next()));
        updates
    }

    fn take_next(&mut self) -> Option<Update> {
        Some(match self.queue.pop_front()? {
            Unsent::Name(key) => self.take_name_update(key),
            Unsent::Seat(key) => self.take_seat_update(key),
            Unsent::Other(update) => {
                self.awaited -= 1;
                update
            }
        })
    }

    fn take_name_update(&mut self, key: RoomKey) -> Update {
        let name = self.names.get_mut(&key).expect("it stays while it is queued");
        name.is_queued = false;
        if name.holders > 0 {
            return Update::Name(key, name.room.clone());
        }
        self.names.remove(&key);
        Update::FreeName(key)
    }

    fn take_seat_update(&mut self, key: String) -> Update {
        let seat = self.seats.get_mut(&key).expect("it stays while it is queued");
        if let Some(((holder, since), claim)) = seat.holder.clone().zip(seat.unsent.take()) {
            return Update::Seat { key, holder, since, claim };
        }
        self.seats.remove(&key);
        Update::FreeSeat(key)
    }

    fn repeat_next(&mut self) -> Option<Update> {
        match &self.repeat {
            Repeat::Done => None,
            Repeat::Names(last) => {
                let mut rest = self.names.range((last.as_ref().map_or(Unbounded, Excluded), Unbounded));
                let Some((key, room)) = rest.find_map(|(key, name)| Some((key.clone(), name.room.clone()?)))
                else {
                    self.repeat = Repeat::Seats(String::new());
                    return self.repeat_next();
                };
                self.repeat = Repeat::Names(Some(key.clone()));
                Some(Update::Name(key, Some(room)))
            }
            Repeat::Seats(last) => {
                let mut rest = self.seats.range::<str, _>((Excluded(last.as_str()), Unbounded));
                let next = rest.find_map(|(key, seat)| Some((key.clone(), seat.holder.clone()?)));
                self.repeat = next.as_ref().map_or(Repeat::Done, |(key, _)| Repeat::Seats(key.clone()));
                next.map(|(key, (holder, since))| Update::Seat {
                    key,
                    holder,
                    since,
                    claim: SeatClaim::Repeated,
                })
            }
        }
    }
}
