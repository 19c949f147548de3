//! One shard's Link server. It moves connections between the transport and the room host, and has no rules of its own.

use std::sync::Arc;
use std::time::Instant;

use crate::datagram::{DropReason, Outbox, Path, Protocol};
use crate::primitives::TURN;
use crate::primitives::random::Random;
use crate::primitives::time::Moment;
use crate::rooms::{Connections, Limits, Platform, RoomHost, Settings, SharedRooms};
use crate::tally::ShardTally;
use crate::transport::Reason;
use crate::transport::server::sockets::{Batch, Greeting, SocketEvent, SocketOrder};
use crate::transport::server::{Gate, SharedTransport, Slot, TransportConfig, WebGate};
use crate::transport::tally::LinkTally;
use crate::transport::wire::packet::Packet;

/// What a server's endpoints have in common, for whoever runs them.
pub struct Shared {
    transport: Arc<SharedTransport>,
    rooms: Arc<SharedRooms>,
    tallies: Vec<Arc<LinkTally>>,
}

impl Shared {
    pub fn transport(&self) -> &SharedTransport {
        &self.transport
    }

    pub fn rooms(&self) -> &SharedRooms {
        &self.rooms
    }

    /// One for each shard.
    pub fn tallies(&self) -> &[Arc<LinkTally>] {
        &self.tallies
    }

    pub fn open_rooms(&self) -> u64 {
        self.tallies.iter().map(|shard| shard.rooms.get()).sum()
    }
}

pub struct Endpoint {
    gate: Gate,
    web_gate: WebGate,
    connections: Connections,
    host: RoomHost,
    /// Whether the last poll filled the outbox.
    is_behind: bool,
    tally: Arc<LinkTally>,
}

impl Endpoint {
    /// One for each of `shards`, which also count Link's clients.
    pub fn group(
        now: Instant,
        settings: Settings,
        limits: Limits,
        platform: Box<dyn Platform>,
        shards: &[Arc<ShardTally>],
        random: &mut Random,
    ) -> (Arc<Shared>, Vec<Self>) {
        let config = TransportConfig {
            shards: shards.len(),
            is_serving: !settings.games.is_empty(),
            has_bypass: platform.can_bypass_socket(),
            timeout: settings.timeout,
            connections_per_address: settings.connections_per_address,
            uncapped: settings.uncapped.clone(),
            most_newcomers: limits.newcomers,
        };
        let transport = Arc::new(SharedTransport::new(now, config, settings.key.clone(), random));
        let rooms = Arc::new(SharedRooms::new(now, settings.room_config(shards.len()), limits, platform));
        let tallies: Vec<_> = shards.iter().map(|shard| Arc::new(LinkTally::new(shard.clone()))).collect();
        let endpoints = tallies.iter().enumerate().map(|(shard, tally)| {
            let (shard, random) = (shard as u8, random.fork());
            let games = settings.games.clone();
            Self {
                gate: Gate::new(now, shard, transport.clone(), tally.clone()),
                web_gate: WebGate::new(transport.clone()),
                host: RoomHost::new(now, shard, games, rooms.clone(), tally.clone(), random.sibling()),
                connections: Connections::new(now.into(), transport.clone(), tally.clone(), random),
                is_behind: false,
                tally: tally.clone(),
            }
        });
        let endpoints = endpoints.collect();
        (Arc::new(Shared { transport, rooms, tallies }), endpoints)
    }

    /// For when every client has gone. It looks at what no gauge shows.
    #[cfg(any(test, fuzzing))]
    pub fn assert_empty(&self, shared: &Shared) {
        assert!(
            self.connections.is_empty()
                && self.connections.counts_no_bytes()
                && shared.transport.counts_no_connection()
        );
        self.host.assert_empty();
    }

    /// Takes what has happened on the shard's WebSockets. A poll must follow.
    #[cfg_attr(not(feature = "web"), allow(dead_code))]
    pub fn handle_sockets(&mut self, now: Instant, events: &mut Batch<SocketEvent>) {
        self.host.set_time(now);
        let now = self.host.moment();
        events.drain(|socket, event, packet| {
            let slot = match event {
                SocketEvent::Opened(greeting) => {
                    self.end_earlier_try(&greeting);
                    self.web_gate.greet(now, (socket, *greeting), &mut self.gate, &mut self.connections)
                }
                event => self.connections.sockets().slot_of(socket).inspect(|&slot| match event {
                    SocketEvent::Packet => self.read_from_socket(slot, packet),
                    SocketEvent::Alive => self.connections[slot].excuse_silence(now),
                    _ => self.connections.let_socket_go(slot),
                }),
            };
            if let Some(slot) = slot {
                self.follow_up(slot);
            }
        });
    }

    /// One that took a held seat back is left for the next to replace, since its leaving would give that seat up.
    fn end_earlier_try(&mut self, greeting: &Greeting) {
        if let Some(earlier) = self.web_gate.earlier_try(greeting, &self.connections)
            && !self.connections.attachment(earlier).has_taken_seat_back
        {
            self.connections[earlier].end(Reason::Left);
            self.follow_up(earlier);
        }
    }

    fn read_from_socket(&mut self, slot: Slot, packet: &[u8]) {
        let started = self.host.times_reading(&self.connections, slot).then(|| self.host.stopwatch());
        self.connections.receive_from_socket(self.host.moment(), slot, packet);
        if let Some(started) = started {
            self.host.charge_reading(&self.connections, slot, started);
        }
    }

    /// What is to be done with the WebSockets. The caller empties it.
    #[cfg_attr(not(feature = "web"), allow(dead_code))]
    pub fn socket_orders(&mut self) -> &mut Batch<SocketOrder> {
        self.connections.sockets().orders()
    }

    /// Hands over what a connection has just received, and arranges its next visit.
    fn follow_up(&mut self, slot: Slot) {
        let now = self.host.moment();
        self.host.deliver(&mut self.connections, slot);
        match self.connections[slot].deadline(now) {
            Some(due) if due > now => self.set_alarm(slot, due),
            _ => self.connections.mark_ready(slot),
        }
    }

    /// Returns whether all have been served.
    fn serve_ready(&mut self, out: &mut Outbox) -> bool {
        while !out.is_full() {
            let Some(slot) = self.connections.next_ready() else { return true };
            if !self.host.puts_off_sending(&mut self.connections, slot) {
                self.serve(slot, out);
            }
        }
        false
    }

    /// Sends a connection's datagrams, hands over what it has, and arranges its next visit, or its end.
    fn serve(&mut self, slot: Slot, out: &mut Outbox) {
        let (now, most) = (self.host.moment(), self.host.most_datagrams_at_once(&self.connections, slot));
        let Some(sent) = self.connections.transmit(now, slot, most, out) else { return };
        self.host.charge_datagrams(&self.connections, slot, sent);
        self.host.deliver(&mut self.connections, slot);
        let visitor = self.connections.attachment(slot);
        match self.connections[slot]
            .deadline(now)
            .or(visitor.lingers_until(self.host.now()).map(Moment::from))
        {
            Some(_) if out.is_full() => self.connections.mark_ready(slot),
            Some(due) => self.set_alarm(slot, due),
            // Its room has yet to hear it out, and will then mark it ready.
            None if visitor.seat_id().is_some() => {}
            None => self.host.forget(self.connections.remove(slot)),
        }
    }

    fn set_alarm(&mut self, slot: Slot, due: Moment) {
        let now = self.host.moment();
        match self.connections.attachment(slot).retry_time() {
            // Rooms' openings are spaced on purpose, and must not share a wake-up.
            Some(retry) => self.connections.set_exact_alarm(now, slot, due.min(retry.into())),
            None => self.connections.set_alarm(now, slot, due),
        }
    }

    /// The datagrams that waited for a room go before its code runs again.
    fn run_turn(&mut self, room: usize, out: &mut Outbox) {
        let Some(room) = self.host.begin_turn(room) else { return };
        while !out.is_full()
            && let Some(id) = self.host.next_unsent(room)
        {
            if let Some(slot) = self.connections.take_back(id) {
                self.serve(slot, out);
            }
        }
        self.host.finish_turn(&mut self.connections, room);
    }

    fn shake_hands(&mut self, out: &mut Outbox) {
        let other_work = || (self.host.stopwatch(), self.host.scheduler().next_within_share());
        self.gate.shake_hands(self.host.now(), &mut self.connections, out, other_work);
    }
}

impl Protocol for Endpoint {
    fn handle(&mut self, now: Instant, from: Path, bytes: &[u8], out: &mut Outbox) -> Result<(), DropReason> {
        self.host.set_time(now);
        let packet = Packet::decode(bytes)?;
        if let Packet::Data { header, sealed } = packet
            && let Some(slot) = self.connections.find(header.receiver)
        {
            let now = self.host.moment();
            let started = self.host.times_reading(&self.connections, slot).then(|| self.host.stopwatch());
            self.connections.receive(now, slot, from, (header, sealed), out)?;
            if let Some(started) = started {
                self.host.charge_reading(&self.connections, slot, started);
            }
            self.follow_up(slot);
            return Ok(());
        }
        self.gate.handle(now, from, packet, out)
    }

    fn expect(&mut self, bytes: &[u8]) {
        if let Some(id) = Packet::receiver_of(bytes) {
            self.connections.expect(id);
        }
    }

    fn has_read_everything(&mut self) {
        self.host.scheduler_mut().end_rest();
    }

    fn poll(&mut self, now: Instant, out: &mut Outbox) {
        self.host.set_time(now);
        self.host.read_inbox(&mut self.connections);
        self.connections.mark_due_ready(self.host.moment());
        // Rooms that work hard and send little never fill the outbox, so only the clock can end their turns.
        let end = now + TURN;
        if self.is_behind {
            // Sending may never catch up, and rooms and newcomers must not wait for that.
            while !out.is_full()
                && let Some(room) = self.host.scheduler_mut().pop_late(now)
            {
                self.run_turn(room, out);
                if self.host.stopwatch() >= end {
                    break;
                }
            }
            self.shake_hands(out);
        }
        // One room at a time, so that its datagrams are ready before the next room's work begins.
        while self.serve_ready(out)
            && self.host.stopwatch() < end
            && let Some(room) = self.host.scheduler_mut().pop_due(now, !out.is_empty())
        {
            self.run_turn(room, out);
        }
        self.is_behind = out.is_full();
        self.shake_hands(out);
        if let Some((address, reason)) = self.gate.take_refusal(now) {
            self.host.report_refusal_at_gate(address, &reason);
        }
        self.host.do_housekeeping(&mut self.connections);
        self.tally.connections.set(self.connections.len() as u64);
    }

    fn next_deadline(&self) -> Option<Instant> {
        let now = self.host.now();
        [
            self.connections.deadline(self.host.moment()).map(Instant::from),
            self.gate.deadline(now),
            self.host.deadline(),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    fn is_forwarding(&self) -> bool {
        self.host.is_forwarding()
    }

    fn ticked_until(&self, now: Instant) -> Instant {
        self.host.scheduler().stalled_since().map_or(now, |due| due.min(now))
    }

    fn stop_admitting(&mut self) {
        self.host.stop_admitting();
    }

    fn set_linger_end(&mut self, _: Instant, end: Option<Instant>) {
        self.host.set_linger_end(end);
    }

    fn has_unfinished_work(&self) -> bool {
        !self.connections.is_empty() || self.host.has_unfinished_work()
    }

    fn finish_work(&mut self, now: Instant, deadline: Instant) -> bool {
        self.host.set_time(now);
        self.host.advance_stop(&mut self.connections, deadline)
    }

    /// Closes every room, and gives every client what can go at once and one CLOSE. Nothing is repeated.
    fn close(&mut self, out: &mut Outbox) {
        self.host.close_every_room(&mut self.connections);
        let now = self.host.moment();
        for slot in self.connections.slots().collect::<Vec<_>>() {
            if !self.connections.say_farewell(now, slot, out) {
                return;
            }
            self.host.forget(self.connections.remove(slot));
        }
    }
}
