//! A tick: what is prepared once for everyone, and then sent to each client in its turn.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::authority::Authority;
use super::client_view::Scratch;
use super::metric::Metric;
use super::revision_store::RevisionStore;
use super::runner::FinalEvent;
use super::seat::Seat;
use super::{GameRunner, Seats};
use crate::link::{Context, Delivery};
use crate::world::state::Audience;
use crate::world::wire::inputs::write_log;
use crate::world::wire::update::Header;
use crate::world::wire::{CONTROL, Down, FORMAT, MOST_EVENTS, PIECE, Welcome, encode, put};
use crate::world::{Fault, Game, MemberId, Mode, Settings, Step, World};

/// A larger room is served in turns, spread over most of the tick.
const CLIENTS_A_TURN: usize = 32;
const SHARE_OF_TICK: f64 = 0.8;

/// The least time between two resyncs of one client.
const RESYNC_INTERVAL: Duration = Duration::from_secs(5);

pub struct TickSender<G: Game> {
    settings: Arc<Settings>,
    /// Those that have yet to be sent this tick.
    waiting: VecDeque<MemberId>,
    next_turn: Option<Instant>,
    turn_interval: Duration,
    step: Step,
    welcome: Vec<u8>,

    /// Action mode's message for this tick, and the snapshot that goes instead to a client that needs one.
    log: Vec<u8>,
    snapshot: Vec<u8>,
    next_checksum: Step,

    store: RevisionStore<G>,
    scratch: Scratch,
    /// Final events, encoded: those since this tick, and those that it carries. In action mode only a newcomer
    /// is sent them, since its snapshot comes after their steps.
    new_events: Vec<(Audience, Vec<u8>)>,
    events: Vec<(Audience, Vec<u8>)>,
}

impl<G: Game> TickSender<G> {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            store: RevisionStore::new(settings.clone()),
            settings,
            waiting: VecDeque::new(),
            next_turn: None,
            turn_interval: Duration::ZERO,
            step: 0,
            welcome: Vec::new(),
            log: Vec::new(),
            snapshot: Vec::new(),
            next_checksum: 0,
            scratch: Scratch::default(),
            new_events: Vec::new(),
            events: Vec::new(),
        }
    }

    /// Keeps the events of a final step for the next tick, but not those for an id's earlier holder.
    pub fn note_events(&mut self, step: Step, events: Vec<FinalEvent<G>>, seats: &Seats) {
        let is_current = |event: &FinalEvent<G>| match event.audience {
            Audience::Only(member) => seats.get(&member).is_none_or(|seat| seat.first_step <= step),
            _ => true,
        };
        self.new_events.extend(events.into_iter().filter(is_current).map(|it| (it.audience, it.encoded)));
    }

    /// Gives up a member's turn, since a new connection may take its id.
    pub fn forget(&mut self, member: MemberId) {
        self.waiting.retain(|&other| other != member);
    }

    pub fn drop_events_for(&mut self, member: MemberId) {
        self.new_events.retain(|(to, _)| !matches!(*to, Audience::Only(only) if only == member));
    }

    pub fn tick(
        &mut self,
        room: &mut Context,
        GameRunner { game, authority, .. }: &mut GameRunner<G>,
        seats: &mut Seats,
        origin: Duration,
    ) -> Result<(), Fault> {
        self.send_turn(room, seats);
        self.step = authority.timeline.present().step_number();
        self.set_origin(origin);
        seats.values_mut().for_each(Seat::tick);
        match self.settings.mode {
            Mode::Actions => {
                self.prepare_log(authority, seats.values().any(|seat| needs_snapshot(seat, room.now())))?
            }
            Mode::State => {
                let world = authority.timeline.present();
                self.store.publish(world)?;
                let chosen =
                    seats.keys().filter_map(|&player| Some((player, game.viewpoint(world, player)?)));
                self.store.viewpoints.extend(chosen.filter(|(_, point)| point.is_finite()));
            }
        }
        self.events = std::mem::take(&mut self.new_events);
        authority.unsent.clear();
        let present = seats.values().filter(|seat| !seat.is_held).count();
        Metric::ClientTime(self.settings.tick_period() * present as u32).record(room);

        self.waiting.extend(seats.keys());
        let turns = seats.len().div_ceil(CLIENTS_A_TURN).max(1);
        self.turn_interval = self.settings.tick_period().mul_f64(SHARE_OF_TICK) / turns as u32;
        self.next_turn = Some(room.now());
        match turns {
            1 => self.send_due(room, seats),
            // A large room's steps have taken long enough for one hook.
            _ => room.wake_at(room.now()),
        }
        Ok(())
    }

    /// Says whether more than a turn's clients still wait for the last tick. If so, their turns now come as fast as
    /// the shard allows. To serve them all at once would hold up every other room.
    pub fn hurry(&mut self, room: &mut Context) -> bool {
        let is_behind = self.waiting.len() > CLIENTS_A_TURN;
        if is_behind {
            (self.next_turn, self.turn_interval) = (Some(room.now()), Duration::ZERO);
            room.wake_at(room.now());
        }
        is_behind
    }

    pub fn set_origin(&mut self, origin: Duration) {
        self.welcome = encode(&Down::Welcome { format: FORMAT });
        put(&mut self.welcome, &Welcome { settings: (*self.settings).clone(), origin });
    }

    pub fn send_due(&mut self, room: &mut Context, seats: &mut Seats) {
        let Some(mut turn) = self.next_turn else { return };
        if turn <= room.now() {
            self.send_turn(room, seats);
            turn += self.turn_interval;
        }
        self.next_turn = (!self.waiting.is_empty()).then_some(turn);
        if let Some(turn) = self.next_turn {
            room.wake_at(turn);
        }
    }

    fn prepare_log(&mut self, authority: &Authority<G>, with_snapshot: bool) -> Result<(), Fault> {
        let last_final = authority.timeline.last_final();
        let checksum = (self.step >= self.next_checksum).then(|| last_final.checksum());
        if checksum.is_some() {
            self.next_checksum = self.step + Step::from(self.settings.step_hz);
        }
        self.log = encode(&Down::Tick { step: self.step, checksum });
        write_log(self.step, authority.unsent.iter().map(|(step, input)| (*step, input)), &mut self.log);

        self.snapshot.clear();
        if with_snapshot {
            put(&mut self.snapshot, &Down::Snapshot);
            let start = self.snapshot.len();
            last_final.save(&mut self.snapshot);
            // Otherwise the client would hang up, and nothing on the server would say why.
            World::<G>::load(self.settings.clone(), &mut &self.snapshot[start..])
                .ok_or(Fault::NotRestorable { step: last_final.step_number() })?;
            write_log(last_final.step_number(), authority.timeline.inputs(), &mut self.snapshot);
        }
        Ok(())
    }

    fn send_turn(&mut self, room: &mut Context, seats: &mut Seats) {
        let (mut followers, is_logged) = (Vec::new(), self.settings.mode == Mode::Actions);
        for _ in 0..CLIENTS_A_TURN.min(self.waiting.len()) {
            let Some(seat) = self.waiting.pop_front().and_then(|member| seats.get_mut(&member)) else {
                continue;
            };
            if let Some(upload) = &mut seat.upload {
                upload.offer(room, seat.member);
                self.send_events(room, seat);
                continue;
            }
            let (member, gets_snapshot) =
                (seat.member, !self.snapshot.is_empty() && needs_snapshot(seat, room.now()));
            let is_new = !std::mem::replace(&mut seat.is_welcomed, true);
            if is_new {
                tell(room, &[member], &self.welcome);
            }
            if let Some(judged) = seat.take_judged(is_logged) {
                tell(room, &[member], &encode(&judged));
            }
            if is_new || !is_logged {
                self.send_events(room, seat);
            }
            if gets_snapshot {
                // A resync follows the tick, so the client can first finish the steps that it skips.
                if !is_new {
                    tell(room, &[member], &self.log);
                    (seat.has_diverged, seat.last_resync) = (false, Some(room.now()));
                    Metric::Resync.record(room);
                }
                tell(room, &[member], &self.snapshot);
            } else if is_logged {
                followers.push(member);
            } else {
                self.send_state(room, seat);
            }
        }
        tell(room, &followers, &self.log);
    }

    fn send_events(&self, room: &mut Context, seat: &mut Seat) {
        let viewpoint = self.store.viewpoint(seat.member);
        let is_told = |(audience, _): &&(Audience, _)| match *audience {
            Audience::All => true,
            Audience::Near(point) => {
                self.settings.mode == Mode::Actions
                    || point.distance(viewpoint) <= self.settings.view_distance
            }
            Audience::Only(member) => member == seat.member,
            Audience::Server => false,
        };
        for events in Vec::from_iter(self.events.iter().filter(is_told)).chunks(MOST_EVENTS) {
            let mut message = encode(&Down::Events { count: events.len() as u32 });
            events.iter().for_each(|(_, event)| message.extend(event));
            tell(room, &[seat.member], &message);
            seat.view.event_messages += u64::from(seat.is_welcomed);
        }
    }

    fn send_state(&mut self, room: &mut Context, seat: &mut Seat) {
        if seat.is_ready && !seat.is_held {
            let event_messages = seat.view.event_messages;
            let header = Header { step: self.step, acts: seat.judged_by_tick, event_messages };
            seat.view.update(room, seat.member, header, &mut self.store, &mut self.scratch);
        }
    }
}

/// One that is still loading is sent none, so none is made for it, whatever it says.
fn needs_snapshot(seat: &Seat, now: Instant) -> bool {
    let may_resync = seat.last_resync.is_none_or(|last| last + RESYNC_INTERVAL <= now);
    seat.upload.is_none() && (!seat.is_welcomed || (seat.has_diverged && may_resync && !seat.is_held))
}

/// A client with no room for it cannot go on, so Link closes it as too slow.
pub fn tell(room: &mut Context, members: &[MemberId], message: &[u8]) {
    let mut send = |bytes: &[u8]| {
        Metric::Sent { bytes: bytes.len() * members.len() }.record(room);
        let sent = room.multicast(members.iter().copied(), CONTROL, Delivery::ReliableOrdered, bytes);
        sent.expect("a piece is shorter than Link's longest message");
    };
    match message.len().div_ceil(PIECE) {
        _ if members.is_empty() => {}
        1 => send(message),
        count => {
            for (piece, number) in message.chunks(PIECE).zip(1..) {
                send(&[&encode(&Down::Piece { is_last: number == count }), piece].concat());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::world::Level;
    use crate::world::server::command_limit::CommandLimit;

    #[test]
    fn a_client_that_is_loading_cannot_have_a_snapshot_made_in_every_tick() {
        let (now, settings) =
            (Instant::now(), Settings { level: Level::new(&0).ok(), ..Settings::default() });
        let mut seat = Seat::new(MemberId::FIRST, 0, CommandLimit::new(now), &settings);
        seat.has_diverged = true;
        assert!(!needs_snapshot(&seat, now));
        seat.upload = None;
        assert!(needs_snapshot(&seat, now));
    }
}
