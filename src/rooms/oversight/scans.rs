//! A scan walks over one shard's rooms, to describe them or to act on them.
//!
//! A walk over thousands of rooms would make their ticks late. So the shard does one short slice, reports what that
//! found, and puts the scan back in its own inbox, behind whatever else is due.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::bans;
use super::rows::{MemberRow, RoomRow};
use crate::rooms::SharedRooms;
use crate::rooms::inbox::Notice;
use crate::rooms::member::Member;
use crate::rooms::open_rooms::OpenRooms;
use crate::rooms::room_id::RoomId;
use crate::rooms::seat::Seat;
use crate::rooms::services::Services;
use crate::rooms::state::RoomState;
use crate::rooms::token::GODOT_FORMAT;
use crate::rooms::visitor::Connections;
use crate::transport::{Reason, name};

/// A slice ends at the first of these. A step is one room, or one member.
const SLICE_TIME: Duration = Duration::from_micros(50);
const SLICE_STEPS: usize = 256;

/// Which rooms are meant. What is left out matches all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RoomFilter {
    /// In any of its spellings.
    pub name: Option<String>,
    pub game: Option<String>,
    pub version: Option<String>,
}

/// Which members are meant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Who {
    Player(String),
    Network(IpNet),
    Socket(SocketAddr),
    Member(u32),
}

pub enum Action {
    List,
    ListWithMembers,
    Close(Reason),
    Remove(Who, Reason),
    RemoveBanned,
}

pub struct Order {
    filter: RoomFilter,
    folded_name: Option<String>,
    action: Action,
}

impl Order {
    pub fn new(filter: RoomFilter, action: Action) -> Arc<Self> {
        Arc::new(Self { folded_name: filter.name.as_deref().map(name::fold), filter, action })
    }

    fn is_for(&self, room: &RoomState) -> bool {
        let (RoomFilter { name, game, version }, key) = (&self.filter, room.key());
        // A client of someone else's making may not have folded the name.
        let is_named = |(typed, folded): (&String, &String)| {
            key.room().eq_ignore_ascii_case(folded) || room.name().eq_ignore_ascii_case(typed)
        };
        let is_godot_game = |typed: &str| {
            key.version.strip_prefix(GODOT_FORMAT).is_some_and(|it| it.eq_ignore_ascii_case(typed))
        };
        name.as_ref().zip(self.folded_name.as_ref()).is_none_or(is_named)
            && game.as_ref().is_none_or(|game| game.eq_ignore_ascii_case(&key.game) || is_godot_game(game))
            && version.as_ref().is_none_or(|version| *version == key.version || is_godot_game(version))
    }
}

/// What one slice has found.
pub struct Findings {
    pub shard: u8,
    pub rooms: Vec<RoomRow>,
    pub is_last: bool,
}

/// A room whose members are being gone through.
struct Visit {
    room: RoomId,
    next_member: u32,
    /// Made when it is first needed, since a ban concerns few of the rooms that it visits.
    row: Option<RoomRow>,
}

pub struct RoomScan {
    order: Arc<Order>,
    next_room: usize,
    visit: Option<Visit>,
    findings: Sender<Findings>,
    /// By counting these, the sender knows how many scans a shard has.
    _permit: Arc<()>,
}

impl RoomScan {
    /// One that changes anything goes on to its end, even if nobody takes its findings.
    pub fn send(
        shared: &SharedRooms,
        shard: u8,
        order: Arc<Order>,
        findings: Sender<Findings>,
        permit: Arc<()>,
    ) {
        let scan = Self { order, next_room: 0, visit: None, findings, _permit: permit };
        shared.post(shard, Notice::RoomScan(Box::new(scan)));
    }

    pub fn run_slice(mut self: Box<Self>, rooms: &mut OpenRooms, connections: &mut Connections) {
        let (end, mut found) = (rooms.services().stopwatch() + SLICE_TIME, Vec::new());
        for _ in 0..SLICE_STEPS {
            found.extend(match self.visit.take() {
                Some(visit) => self.visit_next_member(rooms, connections, visit),
                None if self.next_room < rooms.slot_limit() => self.visit_next_room(rooms, connections),
                None => break,
            });
            if rooms.services().stopwatch() >= end {
                break;
            }
        }
        let (shard, is_last) =
            (rooms.services().shard(), self.visit.is_none() && self.next_room >= rooms.slot_limit());
        let is_heard = self.findings.send(Findings { shard, rooms: found, is_last }).is_ok();
        let only_looks = matches!(self.order.action, Action::List | Action::ListWithMembers);
        if !is_last && (is_heard || !only_looks) {
            rooms.services().shared().post(shard, Notice::RoomScan(self));
        }
    }

    fn visit_next_room(&mut self, rooms: &mut OpenRooms, connections: &mut Connections) -> Option<RoomRow> {
        self.next_room += 1;
        let room =
            rooms.id_at(self.next_room - 1).filter(|room| self.order.is_for(rooms.state(room.slot)))?;
        let row = match &self.order.action {
            Action::List => return Some(RoomRow::new(rooms, room.slot)),
            Action::Close(reason) => {
                let row = RoomRow::new(rooms, room.slot);
                rooms.state_mut(room.slot).start_closing(reason.clone());
                rooms.settle(connections, room.slot);
                return Some(row);
            }
            Action::ListWithMembers => {
                Some(RoomRow { members: Some(Vec::new()), ..RoomRow::new(rooms, room.slot) })
            }
            Action::Remove(..) | Action::RemoveBanned => None,
        };
        self.visit = Some(Visit { room, next_member: 0, row });
        None
    }

    /// Gives the room's row once it has no more members.
    fn visit_next_member(
        &mut self,
        rooms: &mut OpenRooms,
        connections: &mut Connections,
        mut visit: Visit,
    ) -> Option<RoomRow> {
        if !rooms.is_open(visit.room) {
            return visit.row;
        }
        let (room, seats) = (visit.room.slot, rooms.state(visit.room.slot).seats().all());
        let Some(seat) = seats.get(seats.partition_point(|seat| seat.id().0 < visit.next_member)) else {
            return visit.row;
        };
        let (id, member) =
            (seat.id(), Member::new(seat, seat.connection().map(|slot| connections.peer(slot))));
        let removal = match &self.order.action {
            Action::Remove(who, reason) => who.is(rooms.services(), seat, member).then(|| reason.clone()),
            Action::RemoveBanned => bans::check(rooms.services(), member.address(), None, Some(seat)).err(),
            _ => None,
        };
        if removal.is_some() || matches!(self.order.action, Action::ListWithMembers) {
            let row = visit.row.get_or_insert_with(|| RoomRow::new(rooms, room));
            row.members.get_or_insert_default().push(MemberRow::new(id, member));
        }
        if let Some(reason) = removal {
            rooms.dismiss(connections, room, id, reason);
        }
        self.visit = Some(Visit { next_member: id.0.saturating_add(1), ..visit });
        None
    }
}

impl Who {
    fn is(&self, services: &Services, seat: &Seat, member: Member) -> bool {
        let address = member.address();
        match self {
            Self::Player(player) => member.player() == Some(player),
            // A local address may be a proxy for everyone.
            Self::Network(network) => {
                network.contains(&address.ip()) && services.shared().owner(address).is_remote()
            }
            Self::Socket(socket) => (socket.ip(), socket.port()) == (address.ip(), address.port()),
            Self::Member(id) => seat.id().0 == *id,
        }
    }
}
