//! Finding a room's next host.
//!
//! The old host is deposed first, so there are never two. A candidate is then asked to [stand by](super::standby),
//! and is sent the state. The first candidate to be ready is the host. A host that starts afresh is its own candidate.
//!
//! A guest that joins while everyone is away is a *latecomer*, and has had no part in the match. Often the whole game
//! was stopped in an editor, and is being run again. So it does not take the room from a host that still has a seat.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::roster::Roster;
use crate::link::{Context, Member, MemberId, Reason};
use crate::rooms::storage::StorageQuota;

/// How long a candidate has to take the state and answer, before another is asked as well.
const CANDIDATE_PATIENCE: Duration = Duration::from_secs(5);

/// How long the change waits for the old host to be ready, so that the others meet it as a guest only once.
const OLD_HOST_PATIENCE: Duration = Duration::from_secs(1);

/// The time without a host.
struct Vacancy {
    since: Instant,
    /// In the order in which they were asked.
    candidates: Vec<MemberId>,
    last_asked: Instant,
    is_announced: bool,
}

pub struct Succession {
    /// `None` in a room that does not migrate.
    grace: Option<Duration>,
    state: Vec<u8>,
    storage: StorageQuota,
    /// While the host is away.
    grace_end: Option<Instant>,
    /// They are guests like any other once someone is back, or the host has gone.
    latecomers: BTreeSet<MemberId>,
    /// Until a host approves its first successor, this is `None`, and every guest may succeed.
    approved: Option<BTreeSet<MemberId>>,
    vacancy: Option<Vacancy>,
}

impl Succession {
    pub fn new(room: &Context, grace: Option<Duration>) -> Self {
        Self {
            grace,
            state: Vec::new(),
            storage: room.open_storage(),
            grace_end: None,
            latecomers: BTreeSet::new(),
            approved: None,
            vacancy: None,
        }
    }

    pub fn state_len(&self) -> usize {
        self.state.len()
    }

    /// Says whether there was memory for it. If not, the last one stays.
    pub fn set_state(&mut self, room: &Context, state: &[u8]) -> bool {
        let fits = self.storage.grow_to(state.len(), room.memory_for_game());
        if fits {
            self.state = state.to_vec();
        }
        fits
    }

    pub fn set_host_away(&mut self, room: &Context, is_away: bool) {
        self.grace_end = self.grace.filter(|_| is_away).map(|grace| room.now() + grace);
    }

    pub fn joined(&mut self, room: &mut Context, roster: &Roster, seat: MemberId) {
        let Some(host) = roster.routes().host().filter(|_| self.grace_end.is_some()) else { return };
        let is_playing = |other: MemberId| {
            other != seat && !roster.notices().is_away(other) && !self.latecomers.contains(&other)
        };
        if !room.members().any(is_playing) {
            self.latecomers.insert(seat);
            room.set_name_holder(host, true);
        }
    }

    pub fn back(&mut self, room: &mut Context, roster: &Roster, seat: MemberId) {
        if !self.latecomers.contains(&seat) {
            self.accept_latecomers(room, roster);
        }
    }

    pub fn approve(&mut self, seat: MemberId) {
        self.approved.get_or_insert_default().insert(seat);
    }

    fn may_succeed(&self, seat: MemberId) -> bool {
        self.grace.is_some() && self.approved.as_ref().is_none_or(|approved| approved.contains(&seat))
    }

    pub fn left(&mut self, seat: MemberId) {
        if let Some(approved) = &mut self.approved {
            approved.remove(&seat);
        }
        self.latecomers.remove(&seat);
        self.withdraw(seat);
    }

    fn accept_latecomers(&mut self, room: &mut Context, roster: &Roster) {
        self.latecomers.clear();
        if let Some(host) = roster.routes().host() {
            room.set_name_holder(host, self.grace.is_none());
        }
    }

    /// Whether [`review`](Self::review) has anything to decide.
    pub fn is_in_question(&self) -> bool {
        self.grace_end.is_some() || self.vacancy.is_some()
    }

    /// Says whether there is such a successor. If there is none, the host stays.
    pub fn hand_over(&mut self, room: &mut Context, roster: &mut Roster, to: Option<MemberId>) -> bool {
        let successor = match to {
            Some(seat) => Some(seat).filter(|&seat| self.is_available(room, roster, seat)),
            None => self.choose(room, roster),
        };
        if let Some(successor) = successor {
            self.depose(room, roster);
            self.ask(room, roster, successor);
        }
        successor.is_some()
    }

    /// For a host that has lost track of the room, and is to meet it again.
    pub fn restart_host(&mut self, room: &mut Context, roster: &mut Roster, host: MemberId) {
        self.depose(room, roster);
        if room.member(host).is_some_and(can_host) {
            self.ask(room, roster, host);
        }
    }

    pub fn depose(&mut self, room: &mut Context, roster: &mut Roster) {
        self.accept_latecomers(room, roster);
        roster.depose_host(room);
        let now = room.now();
        self.grace_end = None;
        self.vacancy =
            Some(Vacancy { since: now, candidates: Vec::new(), last_asked: now, is_announced: false });
        // A released client cannot be told of another host.
        let is_released = |&seat: &MemberId| room.member(seat).is_some_and(|member| !member.can_reconnect());
        for seat in room.members().filter(is_released).collect::<Vec<_>>() {
            room.disconnect(seat, Reason::RoomClosed);
        }
    }

    fn ask(&mut self, room: &Context, roster: &mut Roster, seat: MemberId) {
        let vacancy = self.vacancy.as_mut().expect("the host has been deposed");
        vacancy.candidates.push(seat);
        vacancy.last_asked = room.now();
        roster.ask_to_stand_by(room, seat, &self.state);
    }

    /// For one that has left, or that no longer has the state that it was sent.
    pub fn withdraw(&mut self, seat: MemberId) {
        if let Some(vacancy) = &mut self.vacancy {
            vacancy.candidates.retain(|&candidate| candidate != seat);
        }
    }

    /// Whether a guest could be asked now.
    fn is_available(&self, room: &Context, roster: &Roster, seat: MemberId) -> bool {
        self.may_succeed(seat)
            && room.member(seat).is_some_and(can_host)
            && !roster.notices().is_away(seat)
            && !self.latecomers.contains(&seat)
            && !roster.routes().is_host(seat)
            && roster.outgoing_host() != Some(seat)
            && self.vacancy.as_ref().is_none_or(|vacancy| !vacancy.candidates.contains(&seat))
    }

    fn choose(&self, room: &Context, roster: &Roster) -> Option<MemberId> {
        let available = room.members().filter(|&seat| self.is_available(room, roster, seat));
        available.min_by_key(|&seat| room.member(seat).map(expected_delay))
    }

    /// Moves the succession on, and gives the member that is now to be made the host.
    pub fn review(&mut self, room: &mut Context, roster: &mut Roster) -> Option<MemberId> {
        let now = room.now();
        match self.grace_end {
            Some(end) if now < end => room.wake_at(end),
            Some(_) => _ = self.hand_over(room, roster, None),
            None => {}
        }
        let vacancy = self.vacancy.as_ref()?;
        let is_present = |seat: &MemberId| !roster.notices().is_away(*seat);
        let mut candidates = vacancy.candidates.iter().copied().filter(is_present);
        let outgoing = roster.outgoing_host().filter(is_present);

        if let Some(successor) = candidates.clone().find(|&seat| roster.standby().is_ready(seat)) {
            let patience_end = vacancy.since + OLD_HOST_PATIENCE;
            if now < patience_end && outgoing.is_some_and(|seat| !roster.standby().is_ready(seat)) {
                room.wake_at(patience_end);
                return None;
            }
            self.vacancy = None;
            return Some(successor);
        }
        let patience_end = vacancy.last_asked + CANDIDATE_PATIENCE;
        if now < patience_end && candidates.next().is_some() {
            room.wake_at(patience_end);
            return None;
        }
        let last_resort = outgoing
            .filter(|seat| !vacancy.candidates.contains(seat) && room.member(*seat).is_some_and(can_host));
        match self.choose(room, roster).or(last_resort) {
            Some(seat) => {
                self.ask(room, roster, seat);
                room.wake_at(now + CANDIDATE_PATIENCE);
            }
            None => self.wait_or_close(room, roster),
        }
        None
    }

    /// With nobody to ask, the room waits while it has a member that could yet be the host.
    fn wait_or_close(&mut self, room: &mut Context, roster: &mut Roster) {
        let is_possible = |&seat: &MemberId| self.may_succeed(seat) || roster.outgoing_host() == Some(seat);
        if !room.members().filter(is_possible).any(|seat| room.member(seat).is_some_and(can_host)) {
            return room.close();
        }
        if self.vacancy.as_mut().is_some_and(|vacancy| !std::mem::replace(&mut vacancy.is_announced, true)) {
            roster.announce_host_away(room);
        }
    }
}

fn can_host(member: Member) -> bool {
    member.can_reconnect() && !member.is_guest_only()
}

/// How well a member would serve the others. Each 1% of loss counts as 10 ms.
fn expected_delay(member: Member) -> Duration {
    let stats = member.stats();
    stats.round_trip + 2 * stats.jitter + Duration::from_secs_f32(stats.loss)
}
