//! Rooms and members, as the operator is shown them. The fields' names are the keys of `--json`.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::rooms::member::Member;
use crate::rooms::open_rooms::OpenRooms;
use crate::rooms::room_id::RoomSlot;
use crate::transport::{MemberId, Stats};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RoomRow {
    /// In a fleet, where it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    pub name: String,
    pub game: String,
    pub version: String,
    pub players: usize,
    /// The part of one core that it has lately taken, from 0 to 1.
    pub cost: f64,
    pub age_s: u64,
    pub shard: u8,
    /// Whether it is in a process that has been taken over.
    pub retiring: bool,
    /// Those that were asked about, or were removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<Vec<MemberRow>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MemberRow {
    pub member: u32,
    pub player: Option<String>,
    pub address: Option<IpAddr>,
    pub port: Option<u16>,
    pub away: bool,
    pub websocket: bool,
    pub round_trip_ms: f64,
    pub loss: f64,
    /// As the server sees it: what is sent goes to the member.
    pub sent_bytes_per_s: u64,
    pub received_bytes_per_s: u64,
    pub sent_bytes: u64,
    pub received_bytes: u64,
}

impl RoomRow {
    pub(super) fn new(rooms: &OpenRooms, room: RoomSlot) -> Self {
        let state = rooms.state(room);
        Self {
            server: None,
            name: state.name().into(),
            game: state.game().into(),
            version: state.key().version.clone(),
            players: state.seats().all().len(),
            cost: rounded(rooms.scheduler().part_of_time(rooms.now(), room), 6),
            age_s: rooms.age(room).as_secs(),
            shard: rooms.services().shard(),
            retiring: rooms.services().linger_end().is_some(),
            members: None,
        }
    }
}

impl MemberRow {
    pub(super) fn new(id: MemberId, member: Member) -> Self {
        let stats = member.stats();
        Self {
            member: id.0,
            player: member.player().map(String::from),
            address: Some(member.address().ip()),
            port: Some(member.address().port()),
            away: member.is_away(),
            websocket: member.is_on_web(),
            round_trip_ms: round_trip_ms(&stats),
            loss: loss(&stats),
            sent_bytes_per_s: stats.send_rate as u64,
            received_bytes_per_s: stats.receive_rate as u64,
            sent_bytes: stats.bytes_sent,
            received_bytes: stats.bytes_received,
        }
    }
}

pub(super) fn measured_round_trip_ms(stats: &Stats) -> Option<f64> {
    (!stats.round_trip.is_zero()).then(|| round_trip_ms(stats))
}

fn round_trip_ms(stats: &Stats) -> f64 {
    rounded(stats.round_trip.as_secs_f64() * 1000.0, 1)
}

pub(super) fn loss(stats: &Stats) -> f64 {
    rounded(stats.loss.into(), 3)
}

fn rounded(value: f64, decimals: i32) -> f64 {
    let scale = 10_f64.powi(decimals);
    (value * scale).round() / scale
}
