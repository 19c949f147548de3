//! One shard's part of the classic protocol. This file takes messages; `membership` seats and
//! unseats clients, and `ticking` does what the clock asks for.

mod agenda;
mod clients;
mod membership;
mod strangers;
mod ticking;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use self::agenda::Agenda;
use self::clients::{Client, Clients};
use self::membership::Backlog;
use self::strangers::Strangers;
use self::ticking::Sending;
use super::SharedEngine;
use super::merge::{Merge, Publisher};
use super::roster::{SeatSerial, SeatStatus};
use crate::classic::{DecodeError, Downstream, PlayerId, Upstream};
use crate::datagram::{DropReason, Outbox, Path, Protocol};
use crate::tally::ShardTally;

pub struct Slice {
    shared: Arc<SharedEngine>,
    shard: usize,
    tally: Arc<ShardTally>,
    clients: Clients,
    is_admitting: bool,
    newest_ticket: SeatSerial,
    strangers: Strangers,
    backlog: Backlog,
    /// EVICTs that wait for room in the outbox. A new seat cancels its address's, which would follow the ACK.
    farewells: IndexMap<SocketAddr, (Path, PlayerId)>,
    agenda: Agenda,
    publisher: Publisher,
    inline_merge: Option<Merge>,
    sending: Option<Sending>,
    deadline: Option<Instant>,
    clock: AwakeClock,
}

/// Time that passes only while the server runs, by which silence is measured.
struct AwakeClock {
    last_seen: Instant,
    elapsed: Duration,
    /// A slice with clients runs at least once a tick. The rest of a longer gap was a pause.
    longest_gap: Duration,
}

impl AwakeClock {
    fn advance(&mut self, now: Instant) {
        if now > self.last_seen {
            self.elapsed += (now - self.last_seen).min(self.longest_gap);
            self.last_seen = now;
        }
    }
}

impl Slice {
    pub(super) fn new(
        now: Instant,
        shared: Arc<SharedEngine>,
        shard: usize,
        tally: Arc<ShardTally>,
        publisher: Publisher,
        inline_merge: Option<Merge>,
    ) -> Self {
        Self {
            shard,
            clients: Clients::default(),
            is_admitting: true,
            newest_ticket: SeatSerial::default(),
            strangers: Strangers::new(now),
            backlog: Backlog::default(),
            farewells: IndexMap::new(),
            agenda: Agenda::new(shared.schedule, tally.clone()),
            publisher,
            inline_merge,
            sending: None,
            deadline: None,
            clock: AwakeClock {
                last_seen: now,
                elapsed: Duration::ZERO,
                longest_gap: shared.schedule.period(),
            },
            tally,
            shared,
        }
    }

    fn is_allowed(&self, from: Path) -> bool {
        let allow = &self.shared.config.allow;
        allow.is_empty() || allow.iter().any(|network| network.contains(&from.remote.ip()))
    }

    /// The sender of a message that carries an id. Knowing its id confirms its seat and keeps it alive.
    fn identify(&mut self, from: Path, id: PlayerId) -> Result<&mut Client, DropReason> {
        let client = self.clients.get_mut(from.remote).ok_or(DropReason::UnknownSender)?;
        if client.seat.id != id {
            return Err(DropReason::WrongId);
        }
        if client.status == SeatStatus::Unconfirmed {
            if !self.shared.roster.confirm(&client.seat) {
                return Err(DropReason::UnknownSender);
            }
            client.status = SeatStatus::Confirmed;
            self.tally.unconfirmed.sub(1);
        }
        (client.path, client.last_heard) = (from, self.clock.elapsed);
        Ok(client)
    }

    fn answer_stranger(&mut self, now: Instant, from: Path, claimed: PlayerId, out: &mut Outbox) {
        if self.strangers.may_answer(now, from.remote) {
            out.push(from, &Downstream::evict(claimed));
        }
    }
}

impl Protocol for Slice {
    fn handle(&mut self, now: Instant, from: Path, bytes: &[u8], out: &mut Outbox) -> Result<(), DropReason> {
        if !self.is_allowed(from) {
            return Err(DropReason::NotAllowed);
        }
        self.clock.advance(now);
        let (id, outcome) = match Upstream::decode(bytes)? {
            Upstream::Join => return self.join(now, from, out),
            Upstream::Disconnect(id) => return self.disconnect(now, from, id),
            Upstream::Heartbeat(id) => (id, self.identify(from, id).map(drop)),
            Upstream::State { player, stamp_ms } => (
                player.id,
                self.identify(from, player.id).and_then(|client| client.apply_state(player, stamp_ms)),
            ),
        };
        if outcome == Err(DropReason::UnknownSender) {
            self.answer_stranger(now, from, id, out);
        }
        outcome
    }

    fn poll(&mut self, now: Instant, out: &mut Outbox) {
        self.clock.advance(now);
        self.agenda.count_idle_ticks(now);
        if self.deadline.is_none_or(|deadline| now < deadline) {
            return;
        }
        self.work_off_backlog(now, out);
        self.tick(now, out);
        let unfinished = out.is_full().then_some(now);
        self.deadline =
            [unfinished, self.backlog.retry_at(now), self.agenda.next_deadline()].into_iter().flatten().min();
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.deadline
    }

    fn ticked_until(&self, now: Instant) -> Instant {
        self.agenda.oldest_owed().map_or(now, |due| due.min(now))
    }

    fn stop_admitting(&mut self) {
        self.is_admitting = false;
    }

    /// Its clients' datagrams now go to the new process, and an EVICT makes them join there.
    fn set_linger_end(&mut self, now: Instant, end: Option<Instant>) {
        if end.is_some() {
            self.evict_everyone(now);
        }
    }

    fn close(&mut self, out: &mut Outbox) {
        self.farewells
            .extend(self.clients.drain().map(|Client { path, seat, .. }| (path.remote, (path, seat.id))));
        self.send_farewells(out);
    }
}

impl From<DecodeError> for DropReason {
    fn from(error: DecodeError) -> Self {
        match error {
            DecodeError::BadLength => Self::BadLength,
            DecodeError::UnknownType => Self::UnknownType,
        }
    }
}
