//! What a room's code can see and do.

mod entrance;

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::member::{Creator, Member};
use super::seat::Seat;
use super::services::Services;
use super::state::RoomState;
use super::storage::StorageQuota;
use super::tasks::{Busy, Task};
use super::visitor::Connections;
use super::warnings::Warning;
use crate::primitives::rate_limit::SharedTokenBucket;
use crate::transport::payload::Payload;
use crate::transport::server::Slot;
use crate::transport::shares::Owner;
use crate::transport::tally::LinkTally;
use crate::transport::wire::control::Control;
use crate::transport::{Delivery, MemberId, Reason, Receipt, SendError, message};

const MOST_TICK_HZ: u32 = 1000;

/// Keeps a room that always asks to be woken at once from holding its shard.
const SHORTEST_SLEEP: Duration = Duration::from_micros(100);

/// A [`Room`](crate::link::Room)'s hold on its members, its clock and its listing.
pub struct Context<'a> {
    state: &'a mut RoomState,
    connections: &'a mut Connections,
    services: &'a mut Services,
    leaver: Option<Seat>,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        state: &'a mut RoomState,
        connections: &'a mut Connections,
        services: &'a mut Services,
    ) -> Self {
        Self { state, connections, services, leaver: None }
    }

    pub(super) fn set_leaver(&mut self, seat: Seat) {
        self.leaver = Some(seat);
    }

    /// The room's name, or its join code.
    pub fn name(&self) -> &str {
        self.state.name()
    }

    /// The version of the game that its members named.
    pub fn version(&self) -> &str {
        &self.state.key().version
    }

    /// Who opened the room, from whose payload and claims it can choose its settings.
    pub fn creator(&self) -> Creator<'_> {
        Creator::new(self.state.opening())
    }

    /// The time. Use this and not the system's, and the room runs in [`sim`](crate::sim) too.
    pub fn now(&self) -> Instant {
        self.services.now()
    }

    /// The server's clock, which clients estimate as [`server_time`](crate::link::ClientEnd::server_time).
    pub fn server_time(&self) -> Duration {
        self.services.server_time()
    }

    /// Whether, in the last 5 s, the room has needed more than its share of its shard's time and been slowed.
    /// Its members are told so too, by [`Event::Throttled`](crate::link::Event::Throttled).
    pub fn is_throttled(&self) -> bool {
        self.state.schedule().is_throttled(self.now())
    }

    /// The members, in the order of their ids. Those that are away are among them.
    pub fn members(&self) -> impl ExactSizeIterator<Item = MemberId> + use<'_> {
        self.state.seats().all().iter().map(|seat| seat.id())
    }

    /// One member, unless it has left.
    pub fn member(&self, id: MemberId) -> Option<Member<'_>> {
        let seat = self.state.seats().get(id)?;
        Some(Member::new(seat, seat.connection().map(|slot| self.connections.peer(slot))))
    }

    /// In [`Room::leave`](crate::link::Room::leave), the member that has left, as it last was.
    pub fn leaver(&self) -> Option<Member<'_>> {
        self.leaver.as_ref().map(|seat| Member::new(seat, None))
    }

    /// Queues a message for one member. See [`set_seat_hold`](Self::set_seat_hold) for one that is away.
    pub fn send(
        &mut self,
        to: MemberId,
        channel: u8,
        delivery: Delivery,
        bytes: &[u8],
    ) -> Result<(), SendError> {
        let Some((slot, payload)) = self.prepare(to, channel, delivery, bytes)? else { return Ok(()) };
        self.connections[slot]
            .send(channel, delivery, &payload)
            .inspect(|()| self.services.tally().messages_sent.add(1))
    }

    /// Queues an unreliable message, whose fate comes to [`Room::receipt`](crate::link::Room::receipt).
    pub fn send_with_receipt(
        &mut self,
        to: MemberId,
        channel: u8,
        delivery: Delivery,
        bytes: &[u8],
    ) -> Result<Receipt, SendError> {
        let (slot, payload) = self.prepare(to, channel, delivery, bytes)?.ok_or(SendError::Away)?;
        let receipt = self.connections[slot].send_with_receipt(channel, delivery, &payload);
        receipt.inspect(|_| self.services.tally().messages_sent.add(1))
    }

    /// Gives `None` for a seat that is held with no connection.
    fn prepare(
        &mut self,
        to: MemberId,
        channel: u8,
        delivery: Delivery,
        bytes: &[u8],
    ) -> Result<Option<(Slot, Payload)>, SendError> {
        message::check(channel, delivery, bytes.len())?;
        let seat = self.state.seats().get(to).ok_or(SendError::Closed)?;
        let Some(slot) = seat.connection() else { return Ok(None) };
        self.connections.mark_ready(slot);
        Ok(Some((slot, self.connections.pool().copy(bytes))))
    }

    /// Queues a message for every member, and stores it once.
    ///
    /// A member whose queue is full misses an unreliable message. For a reliable one it is closed as too slow.
    pub fn broadcast(&mut self, channel: u8, delivery: Delivery, bytes: &[u8]) -> Result<(), SendError> {
        message::check(channel, delivery, bytes.len())?;
        let payload = self.connections.pool().copy(bytes);
        for index in 0..self.state.seats().all().len() {
            // A connection must have arrived in the cache before its queue can be asked for.
            let coming = &self.state.seats().all()[index..];
            coming
                .get(6)
                .and_then(Seat::connection)
                .inspect(|&slot| self.connections.prefetch_for_send(slot));
            coming.get(3).and_then(Seat::connection).inspect(|&slot| self.connections[slot].prefetch_queue());
            if let Some(slot) = coming[0].connection() {
                self.share(slot, channel, delivery, &payload);
            }
        }
        Ok(())
    }

    /// As [`broadcast`](Self::broadcast), for some of the members. Any that have left are passed over.
    pub fn multicast(
        &mut self,
        to: impl IntoIterator<Item = MemberId>,
        channel: u8,
        delivery: Delivery,
        bytes: &[u8],
    ) -> Result<(), SendError> {
        message::check(channel, delivery, bytes.len())?;
        let payload = self.connections.pool().copy(bytes);
        for member in to {
            if let Some(slot) = self.state.seats().connection_of(member) {
                self.share(slot, channel, delivery, &payload);
            }
        }
        Ok(())
    }

    /// A member that has no room for a reliable message is closed, so that none is ever skipped.
    fn share(&mut self, slot: Slot, channel: u8, delivery: Delivery, payload: &Payload) {
        let (connection, tally) = (&mut self.connections[slot], self.services.tally());
        if !delivery.is_reliable() && connection.is_held() {
            return;
        }
        match connection.send(channel, delivery, payload) {
            Ok(()) => tally.messages_sent.add(1),
            Err(_) if !delivery.is_reliable() => tally.messages_stale.add(1),
            Err(SendError::QueueFull) => connection.abort(self.services.moment(), Reason::TooSlow),
            Err(_) => {}
        }
        self.connections.mark_ready(slot);
    }

    /// Leaves a member's reliable messages waiting, or lets them through again.
    ///
    /// Those that wait use up its window, so it slows down. If it goes, it keeps its seat until they have been
    /// let through, or for 3 minutes. If the room removes it, they are dropped.
    pub fn set_paused(&mut self, member: MemberId, is_paused: bool) {
        let Some(seat) = self.state.seats_mut().get_mut(member) else { return };
        let was_paused = seat.is_paused();
        seat.set_paused(is_paused);
        let Some(slot) = seat.connection() else { return };
        self.connections.attachment_mut(slot).set_paused(is_paused);
        if was_paused && !is_paused {
            self.connections.mark_ready(slot);
        }
    }

    /// Counts a message that the room would not act on, for the server's metrics.
    pub fn count_refusal(&mut self) {
        self.services.tally().messages_refused.add(1);
    }

    /// Removes a member, which gets the reliable messages already queued for it, and then `text`.
    pub fn kick(&mut self, member: MemberId, text: &str) {
        self.disconnect(member, Reason::Kicked(text.into()));
    }

    /// As [`kick`](Self::kick), with any reason. For [`Reason::TooSlow`], what is queued is dropped.
    pub fn disconnect(&mut self, member: MemberId, reason: Reason) {
        match self.state.seats().connection_of(member) {
            // It leaves when it is next served, after the messages that it had sent.
            Some(slot) if reason == Reason::TooSlow && !self.connections[slot].is_stream_dropped() => {
                self.connections[slot].abort(self.services.moment(), reason);
                self.connections.mark_ready(slot);
            }
            _ => self.state.expel(self.services.now(), self.connections, member, reason),
        }
    }

    /// Closes the room when this hook returns. Members get their reliable messages, and then `RoomClosed`.
    pub fn close(&mut self) {
        if self.state.closing().is_none() {
            self.state.start_closing(Reason::RoomClosed);
        }
    }

    /// Holds the seat of a member for this long after it has gone [away](crate::link::Room::away), or for the server's
    /// `--max-hold` if that is less. Without this, a silent member leaves at the timeout, as does any client of
    /// release 0.1.
    ///
    /// While a member is away, unreliable messages are dropped both ways, and up to 2 MiB of reliable ones queue for it.
    /// Past that they go nowhere, and it comes [back](crate::link::Room::back) with a fresh start, as it does when its
    /// game is restarted. A return does not pass through [`join`](crate::link::Room::join), so nothing refuses it.
    pub fn set_seat_hold(&mut self, hold: Duration) {
        let hold = hold.min(self.services.shared().config().max_hold);
        self.state.seats_mut().set_hold(self.services.now(), self.connections, hold);
    }

    /// How long the room holds seats, within the server's cap.
    pub fn seat_hold(&self) -> Duration {
        self.state.seats().hold()
    }

    /// Keeps the room open, and ticking, for this long after its last member has left. It closes sooner if the server
    /// stops, or is short of seats.
    pub fn set_empty_timeout(&mut self, timeout: Duration) {
        self.state.vacancy_mut().set_timeout(timeout);
    }

    /// Sets how often the room ticks, up to 1,000 times a second. At 0 it never does.
    pub fn set_tick_rate(&mut self, hertz: u32) {
        let hertz = hertz.min(MOST_TICK_HZ) as u16;
        let (now, schedule) = (self.services.now(), self.state.schedule_mut());
        if hertz != schedule.ticks().hertz {
            schedule.set_tick_rate(now, hertz);
            self.state.tell_everyone(now, self.connections, &Control::Ticks(self.state.schedule().ticks()));
        }
    }

    /// Asks for [`Room::wake`](crate::link::Room::wake) by this time. Of several requests the earliest holds,
    /// and the rest are forgotten. So keep a deadline of your own, and ask again if you are woken before it.
    pub fn wake_at(&mut self, time: Instant) {
        self.state.schedule_mut().wake_by(time.max(self.services.now() + SHORTEST_SLEEP));
    }

    /// Runs `work` on another thread. The room is woken when it has finished, and closed if it panics.
    ///
    /// A server that is stopping waits for the work, up to its `--stop-timeout`, though the room may close first.
    pub fn spawn<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Task<T>, Busy> {
        if !self.services.tasks().has_space_for(self.state.schedule().unfinished_tasks()) {
            return Err(Busy);
        }
        self.state.schedule_mut().count_started_task();
        let owner = format!("{}/{}", self.state.game(), self.state.name());
        Ok(self.services.tasks_mut().spawn(self.state.id(), owner, work))
    }

    /// A random number that no player can predict, to seed a game or shuffle a deck with.
    /// In [`sim`](crate::sim) it follows from the simulation's seed.
    pub fn draw_seed(&mut self) -> u64 {
        self.services.random().number()
    }
}

/// What the built-in kinds of room need beyond the public API, to be measured and to keep to fair shares.
impl Context<'_> {
    /// Who opened the room.
    pub(crate) fn owner(&self) -> Owner {
        self.state.owner()
    }

    /// The memory that all of one game's rooms may take.
    pub(crate) fn memory_for_game(&self) -> usize {
        self.services.shared().room_memory() / self.services.shared().config().games
    }

    /// A part of its game's memory for what members upload, which is charged to whoever opened the room.
    pub(crate) fn open_storage(&self) -> StorageQuota {
        self.services.shared().storage().open(self.owner())
    }

    /// An idle room gets a much smaller share of an overloaded shard.
    pub(crate) fn set_idle(&mut self, is_idle: bool) {
        self.state.set_idle(is_idle);
    }

    /// Keeps an id from being issued to a member that asks for none, or lets it be again.
    pub(crate) fn set_id_reserved(&mut self, id: MemberId, is_reserved: bool) {
        self.state.seats_mut().set_id_reserved(id, is_reserved);
    }

    /// What a member at a remote address shares with all the others there. It takes a lock, so keep it.
    pub(crate) fn address_bucket(&self, member: MemberId) -> Option<Arc<SharedTokenBucket>> {
        let owner = self.state.seats().get(member)?.player().owner;
        self.services.shared().quotas().relayed(self.now(), owner)
    }

    pub(crate) fn tally(&self) -> &LinkTally {
        self.services.tally()
    }

    /// Names the member that may create a room of this name again, once it is silent or leaving. Unless the room ends
    /// with it, all the others must be too.
    pub(crate) fn set_name_holder(&mut self, member: MemberId, room_ends_with_it: bool) {
        self.state.set_name_holder(member, room_ends_with_it);
    }

    pub(crate) fn count_host_migration(&mut self) {
        self.tally().host_migrations.add(1);
    }

    pub(crate) fn count_relay_throttle(&mut self) {
        self.tally().relay_throttles.add(1);
    }

    pub(crate) fn is_warning_due(&mut self, kind: Warning) -> bool {
        self.services.is_warning_due(kind)
    }

    /// A clock for timing code. Unlike [`now`](Self::now) it runs during a hook, except in [`sim`](crate::sim).
    pub(crate) fn stopwatch(&self) -> Instant {
        self.services.stopwatch()
    }
}
