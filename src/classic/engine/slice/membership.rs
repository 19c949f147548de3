//! Joining and leaving, the only work that touches the shared seating.
//!
//! The seating's lock is tried and never waited for. Work that finds it taken joins a backlog, so a
//! shard that stalls while holding it delays newcomers, and no one's TICKs.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{MutexGuard, TryLockError};
use std::time::{Duration, Instant};

use super::{Client, Slice};
use crate::classic::engine::SharedEngine;
use crate::classic::engine::roster::{Seat, SeatStatus};
use crate::classic::engine::seating::Seating;
use crate::classic::{Downstream, PlayerId};
use crate::datagram::{DropReason, Outbox, Path};

const MAX_WAITING_JOINS: usize = 1024;
const LOCK_RETRY: Duration = Duration::from_micros(100);

#[derive(Default)]
pub struct Backlog {
    joins: VecDeque<Path>,
    /// Vacated seats, so never more than there are seats.
    releases: Vec<Seat>,
}

impl Backlog {
    pub fn retry_at(&self, now: Instant) -> Option<Instant> {
        (!self.joins.is_empty() || !self.releases.is_empty()).then(|| now + LOCK_RETRY)
    }

    /// The seating, if it is free, with this slice's vacated seats returned to it.
    fn try_seating<'a>(&mut self, shared: &'a SharedEngine) -> Option<MutexGuard<'a, Seating>> {
        let mut seating = match shared.seating.try_lock() {
            Ok(seating) => seating,
            Err(TryLockError::WouldBlock) => return None,
            Err(TryLockError::Poisoned(_)) => panic!("another shard failed while seating a client"),
        };
        self.releases.drain(..).for_each(|seat| seating.release(&seat, &shared.roster));
        Some(seating)
    }
}

fn refuse(newcomer: Path, reason: DropReason, out: &mut Outbox) -> Result<(), DropReason> {
    out.push(newcomer, &Downstream::evict(PlayerId::NONE));
    Err(reason)
}

impl Slice {
    pub(super) fn join(&mut self, now: Instant, from: Path, out: &mut Outbox) -> Result<(), DropReason> {
        if let Some(client) = self.clients.get_mut(from.remote) {
            if self.shared.roster.is_held(&client.seat) {
                (client.path, client.last_heard, client.last_stamp_ms) = (from, self.clock.elapsed, None);
                out.push(from, &Downstream::ack(client.seat.id));
                return Ok(());
            }
            self.remove(now, from.remote);
        }
        if !self.is_admitting {
            return refuse(from, DropReason::Draining, out);
        }
        let Some(mut seating) = self.backlog.try_seating(&self.shared) else {
            return self.defer_join(now, from);
        };
        let admitted = seating.admit(now, &self.shared.roster);
        drop(seating);
        let Some(seat) = admitted else { return refuse(from, DropReason::ServerFull, out) };
        out.push(from, &Downstream::ack(seat.id));
        self.add(now, from, seat);
        Ok(())
    }

    fn defer_join(&mut self, now: Instant, from: Path) -> Result<(), DropReason> {
        if self.backlog.joins.len() == MAX_WAITING_JOINS {
            return Err(DropReason::JoinBacklog);
        }
        self.backlog.joins.push_back(from);
        self.poll_by(Some(now));
        Ok(())
    }

    fn add(&mut self, now: Instant, from: Path, seat: Seat) {
        if self.clients.in_phase(seat.phase()).is_empty() {
            self.agenda.add(now, seat.phase());
            self.poll_by(self.agenda.next_deadline());
            self.shared.coordinator.get().inspect(|coordinator| coordinator.wake_by_ref());
        }
        self.farewells.swap_remove(&from.remote);
        self.clients.insert(Client::new(from, seat, self.clock.elapsed));
        self.newest_ticket = seat.serial;
        self.tally.joins.add(1);
        self.tally.clients.add(1);
        self.tally.unconfirmed.add(1);
    }

    pub(super) fn disconnect(&mut self, now: Instant, from: Path, id: PlayerId) -> Result<(), DropReason> {
        self.identify(from, id)?;
        self.remove(now, from.remote);
        self.tally.disconnects.add(1);
        Ok(())
    }

    pub(super) fn evict_everyone(&mut self, now: Instant) {
        while let Some(&Client { path, seat, .. }) = self.clients.any() {
            self.farewells.insert(path.remote, (path, seat.id));
            self.remove(now, path.remote);
            self.poll_by(Some(now));
        }
    }

    /// Forgets a client. Returns whether it still had its seat, which it has not after a takeover.
    pub(super) fn remove(&mut self, now: Instant, address: SocketAddr) -> bool {
        let Client { seat, status, .. } = self.clients.remove(address).expect("the client is known");
        if self.clients.in_phase(seat.phase()).is_empty() {
            self.agenda.remove(seat.phase());
        }
        self.tally.clients.sub(1);
        self.tally.unconfirmed.sub(u64::from(status == SeatStatus::Unconfirmed));
        let had_seat = self.shared.roster.vacate(&seat, status);
        if had_seat {
            self.backlog.releases.push(seat);
            if self.backlog.try_seating(&self.shared).is_none() {
                self.poll_by(Some(now));
            }
        } else {
            self.tally.takeovers.add(1);
        }
        had_seat
    }

    pub(super) fn work_off_backlog(&mut self, now: Instant, out: &mut Outbox) {
        if self.backlog.retry_at(now).is_none() || self.backlog.try_seating(&self.shared).is_none() {
            return;
        }
        for _ in 0..self.backlog.joins.len() {
            let Some(from) = self.backlog.joins.pop_front_if(|_| !out.is_full()) else { break };
            if let Err(reason) = self.join(now, from, out) {
                self.tally.dropped(reason).add(1);
            }
        }
    }

    fn poll_by(&mut self, deadline: Option<Instant>) {
        self.deadline = self.deadline.into_iter().chain(deadline).min();
    }
}
