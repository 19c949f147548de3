//! One room's seats, and the attaching of connections to them.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use super::seat::{Player, Seat};
use super::visitor::{Connections, SeatId};
use crate::transport::server::Slot;
use crate::transport::wire::control::Control;
use crate::transport::{MemberId, Reason};

/// A member that has left, of which the room has yet to be told.
pub struct Departure {
    pub seat: Seat,
    pub reason: Reason,
    /// If not, its address's share is given back when the connection that it had is gone.
    pub was_detached: bool,
}

#[derive(Default)]
pub struct Seats {
    /// In the order of their ids.
    taken: Vec<Seat>,
    last_issued: Option<MemberId>,
    /// Ids that the room's code does not want issued. It keeps their number down.
    reserved_ids: BTreeSet<MemberId>,
    departed: VecDeque<Departure>,
    hold: Duration,
    /// No seat that has no connection expires before this.
    next_expiry: Option<Instant>,
}

impl Seats {
    pub fn all(&self) -> &[Seat] {
        &self.taken
    }

    pub fn get(&self, member: MemberId) -> Option<&Seat> {
        self.position(member).ok().map(|index| &self.taken[index])
    }

    pub fn get_mut(&mut self, member: MemberId) -> Option<&mut Seat> {
        self.position(member).ok().map(|index| &mut self.taken[index])
    }

    pub fn connections(&self) -> impl Iterator<Item = Slot> {
        self.taken.iter().filter_map(Seat::connection)
    }

    pub fn connection_of(&self, member: MemberId) -> Option<Slot> {
        self.get(member)?.connection()
    }

    /// The id for a newcomer that wishes for this one, or with 0 for any. The first is always the creator's.
    pub fn choose_id(&mut self, wish: u32) -> Result<MemberId, Reason> {
        if self.last_issued.is_none() || wish == 0 {
            return Ok(self.issue_id());
        }
        let id = MemberId(wish);
        if id == MemberId::FIRST || self.get(id).is_some() { Err(Reason::IdTaken) } else { Ok(id) }
    }

    /// Counts up, and wraps to 2, so that the creator's id is never given again.
    fn issue_id(&mut self) -> MemberId {
        loop {
            let id = match self.last_issued {
                None => MemberId::FIRST,
                Some(MemberId::MAX) => MemberId(2),
                Some(last) => MemberId(last.0 + 1),
            };
            self.last_issued = Some(id);
            if self.get(id).is_none() && !self.reserved_ids.contains(&id) {
                return id;
            }
        }
    }

    pub fn set_id_reserved(&mut self, id: MemberId, is_reserved: bool) {
        match is_reserved {
            true => self.reserved_ids.insert(id),
            false => self.reserved_ids.remove(&id),
        };
    }

    pub fn insert(&mut self, connections: &mut Connections, seat_id: SeatId, slot: Slot, player: Player) {
        let index = self.position(seat_id.member).expect_err("its id was free");
        self.taken.insert(index, Seat::new(seat_id.member, slot, player));
        self.connect(connections, seat_id, slot);
    }

    /// Takes out a newcomer that the room has refused, and so is not to hear of again.
    pub fn withdraw(&mut self, id: MemberId) {
        self.taken.retain(|seat| seat.id() != id);
        self.departed.retain(|departure| departure.seat.id() != id);
    }

    /// Parts a seat from its connection, which has ended or is about to. The seat is held until it expires.
    pub fn detach(&mut self, connections: &mut Connections, member: MemberId) {
        let hold = self.hold;
        let seat = self.get_mut(member).expect("it is a member");
        let slot = seat.connection().expect("it has a connection");
        seat.detach(connections.peer(slot));
        self.next_expiry = seat.expiry(hold).into_iter().chain(self.next_expiry).min();
        connections.attachment_mut(slot).put_outside(None);
        connections.mark_ready(slot);
    }

    /// Gives a connection to a seat that has none.
    pub fn attach(&mut self, connections: &mut Connections, seat_id: SeatId, slot: Slot) {
        let seat = self.get_mut(seat_id.member).expect("it is a member");
        connections[slot].continue_from(seat.attach(slot));
        connections.attachment_mut(slot).set_paused(seat.is_paused());
        self.connect(connections, seat_id, slot);
    }

    fn connect(&self, connections: &mut Connections, seat_id: SeatId, slot: Slot) {
        connections.attachment_mut(slot).seat_at(seat_id);
        if connections[slot].can_reconnect() {
            connections[slot].set_hold(self.hold);
        }
    }

    pub fn hold(&self) -> Duration {
        self.hold
    }

    /// It goes for those that are away already, too.
    pub fn set_hold(&mut self, now: Instant, connections: &mut Connections, hold: Duration) {
        if std::mem::replace(&mut self.hold, hold) == hold {
            return;
        }
        for slot in self.connections() {
            if connections[slot].can_reconnect() {
                connections[slot].set_hold(hold);
                connections.send_control(now.into(), slot, &Control::Hold(hold));
            }
        }
        self.find_next_expiry();
    }

    pub fn next_expiry(&self) -> Option<Instant> {
        self.next_expiry
    }

    /// Takes out those with no connection whose hold is over. Returns whether there were any.
    pub fn expel_expired(&mut self, now: Instant) -> bool {
        if self.next_expiry.is_none_or(|expiry| now < expiry) {
            return false;
        }
        let (hold, before) = (self.hold, self.departed.len());
        let expired = self.taken.extract_if(.., |seat| seat.expiry(hold).is_some_and(|expiry| expiry <= now));
        self.departed.extend(expired.map(|seat| Departure {
            seat,
            reason: Reason::TimedOut,
            was_detached: true,
        }));
        self.find_next_expiry();
        self.departed.len() > before
    }

    fn find_next_expiry(&mut self) {
        self.next_expiry = self.taken.iter().filter_map(|seat| seat.expiry(self.hold)).min();
    }

    /// Takes a member out, and closes its connection after what it has been sent. Returns whether it was there.
    pub fn expel(
        &mut self,
        now: Instant,
        connections: &mut Connections,
        member: MemberId,
        reason: Reason,
    ) -> bool {
        let Ok(index) = self.position(member) else { return false };
        let mut seat = self.taken.remove(index);
        let connection = seat.connection();
        if let Some(slot) = connection {
            seat.detach(connections.peer(slot));
            connections.attachment_mut(slot).put_outside(Some(seat.player().owner));
            connections[slot].close(now.into(), reason.clone());
            connections.mark_ready(slot);
        }
        self.departed.push_back(Departure { seat, reason, was_detached: connection.is_none() });
        true
    }

    pub fn has_departures(&self) -> bool {
        !self.departed.is_empty()
    }

    pub fn next_departure(&mut self) -> Option<Departure> {
        self.departed.pop_front()
    }

    fn position(&self, member: MemberId) -> Result<usize, usize> {
        self.taken.binary_search_by_key(&member, Seat::id)
    }
}
