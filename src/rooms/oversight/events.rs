//! What happens to rooms and clients, for the log and for `nodestrike events`.
//!
//! A shard only puts each event in a queue, which takes no lock and wakes nobody. Another thread does the rest.

use std::net::{IpAddr, SocketAddr};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender};

use serde::{Deserialize, Serialize};

use super::{rows, unix_ms};
use crate::rooms::seat::Seat;
use crate::rooms::services::Services;
use crate::rooms::state::RoomState;
use crate::rooms::token::Grant;
use crate::rooms::visitor::Connections;
use crate::transport::Reason;
use crate::transport::connection::Blame;
use crate::transport::reason::shorten;
use crate::transport::server::Slot;
use crate::transport::wire::enter::Enter;

/// More are dropped, and counted. Handshakes are too slow for any sender to fill it.
const MOST_QUEUED: usize = 8192;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    RoomOpened,
    Refused,
    /// Any departure but a plain leave.
    Dropped,
    RoomClosed,
    /// From a later build.
    #[default]
    #[serde(other)]
    Other,
}

impl Kind {
    pub fn label(self) -> &'static str {
        match self {
            Self::RoomOpened => "room_opened",
            Self::Refused => "refused",
            Self::Dropped => "dropped",
            Self::RoomClosed => "room_closed",
            Self::Other => "other",
        }
    }
}

/// A room's events name its creator, whose IPv6 address is only its /64. No text is over 255 bytes, and any may be a player's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    /// In a fleet, where it happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    pub time_ms: u64,
    pub kind: Kind,
    pub game: Option<String>,
    pub version: Option<String>,
    pub room: Option<String>,
    pub member: Option<u32>,
    pub player: Option<String>,
    pub address: Option<IpAddr>,
    pub port: Option<u16>,
    /// A [`Reason`]'s label.
    pub reason: Option<String>,
    pub detail: Option<String>,
    pub round_trip_ms: Option<f64>,
    pub loss: Option<f64>,
}

#[derive(Default)]
pub struct EventQueue {
    sender: OnceLock<SyncSender<Box<Event>>>,
    lost: AtomicU64,
}

impl EventQueue {
    /// Until this is called, as in a simulation, no event is made. Only the first caller gets any.
    pub fn listen(&self) -> Receiver<Box<Event>> {
        let (sender, receiver) = mpsc::sync_channel(MOST_QUEUED);
        let _ = self.sender.set(sender);
        receiver
    }

    /// How many found the queue full.
    pub fn lost(&self) -> u64 {
        self.lost.load(Relaxed)
    }
}

fn report(services: &Services, kind: Kind, describe: impl FnOnce() -> Event) {
    let queue = &services.shared().oversight().events;
    let Some(sender) = queue.sender.get() else { return };
    let time_ms = unix_ms(services.shared().platform().date(services.now()));
    if sender.try_send(Box::new(Event { time_ms, kind, ..describe() })).is_err() {
        queue.lost.fetch_add(1, Relaxed);
    }
}

pub fn room_opened(services: &Services, room: &RoomState) {
    report(services, Kind::RoomOpened, || of_room(room));
}

pub fn room_closed(services: &Services, room: &RoomState, reason: &Reason) {
    report(services, Kind::RoomClosed, || with_reason(of_room(room), reason, None));
}

/// For a seat that has been parted from its connection.
pub fn departed(services: &Services, room: &RoomState, seat: &Seat, reason: &Reason) {
    if is_routine(reason) {
        return;
    }
    report(services, Kind::Dropped, || {
        let seen = seat.last_seen();
        let event = Event {
            member: Some(seat.id().0),
            player: player_of(seat.player().grant.as_deref()),
            address: Some(seen.address.ip()),
            port: Some(seen.address.port()),
            round_trip_ms: rows::measured_round_trip_ms(&seen.stats),
            loss: Some(rows::loss(&seen.stats)),
            ..of_room(room)
        };
        with_reason(event, reason, seen.blame)
    });
}

/// What a client had asked for, to be kept from its refusal until its connection's end is reported.
pub fn of_request(enter: &Enter, grant: Option<&Grant>) -> Box<Event> {
    Box::new(Event {
        game: text(&enter.game),
        version: text(&enter.version),
        room: text(enter.display_name()),
        player: player_of(grant),
        ..Event::default()
    })
}

/// For a connection that has ended with no seat.
pub fn refused(services: &Services, connections: &mut Connections, slot: Slot, reason: &Reason) {
    let visitor = connections.attachment_mut(slot);
    let (refused, unanswered) = (visitor.refused_request.take(), visitor.take_request());
    if is_routine(reason) || visitor.is_refusal_routine {
        return;
    }
    report(services, Kind::Refused, || {
        let request = refused.or_else(|| Some(of_request(&unanswered?.enter, None))).unwrap_or_default();
        let (peer, address) = (connections.peer(slot), connections.peer(slot).address());
        // Until it has shown its keys, its round trip is only a guess.
        let stats = peer.connected_at().map(|_| peer.connection().stats());
        let event = Event {
            address: Some(address.ip()),
            port: Some(address.port()),
            round_trip_ms: stats.as_ref().and_then(rows::measured_round_trip_ms),
            loss: stats.as_ref().map(rows::loss),
            ..*request
        };
        with_reason(event, reason, connections[slot].blame())
    });
}

/// For a client that got no connection.
pub fn refused_at_gate(services: &Services, address: SocketAddr, reason: &Reason) {
    let detail = match reason {
        Reason::RateLimited => "its address has as many connections as --connections-per-address allows",
        _ => "before the handshake, so the address may be forged",
    };
    report(services, Kind::Refused, || Event {
        address: Some(address.ip()),
        port: Some(address.port()),
        reason: text(reason.label()),
        detail: text(detail),
        ..Event::default()
    });
}

/// A client that is sent on has been neither refused nor dropped.
fn is_routine(reason: &Reason) -> bool {
    matches!(reason, Reason::Left | Reason::SentOn(_))
}

fn of_room(room: &RoomState) -> Event {
    Event {
        game: text(room.game()),
        version: text(&room.key().version),
        room: text(room.name()),
        player: player_of(room.opening().grant.as_deref()),
        address: Some(room.owner().address()),
        ..Event::default()
    }
}

fn with_reason(event: Event, reason: &Reason, blame: Option<Blame>) -> Event {
    let detail = match (reason, blame) {
        (Reason::ProtocolViolation, Some(Blame::OtherEnd(violation))) => {
            format!("the client sent {}", violation.text())
        }
        (Reason::ProtocolViolation, Some(Blame::ThisEnd(violation))) => {
            format!("the client says that the server sent {}", violation.text())
        }
        (Reason::ProtocolViolation, None) => "the room's code says so".into(),
        _ => reason.text().into(),
    };
    Event { reason: text(reason.label()), detail: text(&detail), ..event }
}

fn player_of(grant: Option<&Grant>) -> Option<String> {
    text(&grant?.player)
}

fn text(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| shorten(text).into())
}
