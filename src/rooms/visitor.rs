//! The room host's record of one connection: which seat it is attached to, and what it waits for.

use std::time::{Duration, Instant};

use super::join_request::JoinRequest;
use super::oversight::events::Event;
use super::room_id::RoomSlot;
use crate::transport::MemberId;
use crate::transport::server::{self, RequestedRoom};
use crate::transport::shares::Owner;
use crate::transport::wire::enter::Enter;

/// How long a member that has gone keeps its seat, for the room to take the messages that it had paused.
const LINGER: Duration = Duration::from_secs(180);

pub type Connections = server::Connections<Visitor>;

/// Names one seat on a shard.
#[derive(Clone, Copy)]
pub struct SeatId {
    pub room: RoomSlot,
    pub member: MemberId,
}

#[derive(Clone, Copy, Default)]
enum VisitorState {
    /// It has not been answered yet.
    #[default]
    Arriving,
    Seated(SeatId),
    /// Refused, or no longer a member, and closing.
    Outside,
}

#[derive(Default)]
pub struct Visitor {
    state: VisitorState,
    request: Option<Box<JoinRequest>>,
    /// Set while it is in a room's backlog, with its messages or its request to join.
    in_backlog_since: Option<Instant>,
    /// Copies of its seat's, which each datagram would otherwise have to look up.
    is_paused: bool,
    is_known_away: bool,
    /// Once it has gone, when its paused messages can wait no longer.
    linger_end: Option<Instant>,
    /// A connection that is closing goes on counting as the seat that it had.
    charged_to: Option<Owner>,
    /// From its refusal until that is reported.
    pub refused_request: Option<Box<Event>>,
    /// It is waiting for a room to open, and will ask again.
    pub is_refusal_routine: bool,
    pub has_taken_seat_back: bool,
}

impl Visitor {
    pub fn is_arriving(&self) -> bool {
        matches!(self.state, VisitorState::Arriving)
    }

    pub fn is_outside(&self) -> bool {
        matches!(self.state, VisitorState::Outside)
    }

    pub fn seat_id(&self) -> Option<SeatId> {
        match self.state {
            VisitorState::Seated(seat_id) => Some(seat_id),
            _ => None,
        }
    }

    pub fn seat_at(&mut self, seat_id: SeatId) {
        self.state = VisitorState::Seated(seat_id);
    }

    /// For one that a room was offered, and refused.
    pub fn unseat(&mut self) {
        (self.state, self.charged_to) = (VisitorState::Arriving, None);
    }

    pub fn put_outside(&mut self, charged_to: Option<Owner>) {
        (self.state, self.request, self.charged_to) = (VisitorState::Outside, None, charged_to);
    }

    pub fn charged_to(&self) -> Option<Owner> {
        self.charged_to
    }

    pub fn apply(&mut self, enter: Enter, requested_room: RequestedRoom) {
        self.request = Some(Box::new(JoinRequest::new(enter, requested_room)));
    }

    pub fn has_request(&self) -> bool {
        self.request.is_some()
    }

    /// Whether it has a request to join that waits for nothing.
    pub fn is_request_due(&self, now: Instant) -> bool {
        self.has_request() && !self.is_in_backlog() && self.retry_time().is_none_or(|time| time <= now)
    }

    pub fn request_mut(&mut self) -> Option<&mut JoinRequest> {
        self.request.as_deref_mut()
    }

    pub fn take_request(&mut self) -> Option<Box<JoinRequest>> {
        self.request.take()
    }

    pub fn put_back_request(&mut self, request: Box<JoinRequest>) {
        self.request = Some(request);
    }

    pub fn retry_time(&self) -> Option<Instant> {
        self.request.as_ref()?.retry_time
    }

    pub fn is_in_backlog(&self) -> bool {
        self.in_backlog_since.is_some()
    }

    pub fn in_backlog_since(&self) -> Option<Instant> {
        self.in_backlog_since
    }

    pub fn enter_backlog(&mut self, now: Instant) {
        self.in_backlog_since = Some(now);
    }

    pub fn leave_backlog(&mut self) {
        self.in_backlog_since = None;
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
    }

    /// Whether its room has been told that it is away.
    pub fn is_known_away(&self) -> bool {
        self.is_known_away
    }

    pub fn set_known_away(&mut self, is_away: bool) {
        self.is_known_away = is_away;
    }

    /// Whether its reliable messages are to be left waiting.
    pub fn holds_reliable(&self, now: Instant) -> bool {
        self.is_paused && self.linger_end.is_none_or(|end| now < end)
    }

    /// For a member whose connection has ended with messages still paused.
    pub fn start_lingering(&mut self, now: Instant) {
        self.linger_end.get_or_insert(now + LINGER);
    }

    pub fn lingers_until(&self, now: Instant) -> Option<Instant> {
        self.linger_end.filter(|&end| self.seat_id().is_some() && now < end)
    }
}
