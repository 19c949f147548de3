//! The room that runs a game on the server. Link ticks it once for each step, and every few steps it sends a tick of
//! its own to clients.

mod absences;
mod add_game;
mod authority;
mod client_view;
mod command_limit;
mod host;
mod id_history;
mod idle_watch;
mod metric;
mod quota;
mod revision_store;
mod runner;
mod schedule;
mod seat;
mod tick_sender;
mod track;
mod upload;
#[cfg(test)]
pub mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tracing::error;

#[cfg(feature = "server")]
pub(crate) use self::add_game::add_capped_game;
pub use self::add_game::add_game;
pub use self::host::Host;
pub(super) use self::runner::GameRunner;

use self::absences::Absences;
use self::command_limit::CommandLimit;
use self::id_history::{EarlierHolder, IdHistory};
use self::idle_watch::IdleWatch;
use self::metric::Metric;
use self::quota::Permit;
use self::schedule::StepSchedule;
use self::seat::Seat;
use self::tick_sender::TickSender;
use super::wire::{self, CONTROL, Down, MESSAGES, STREAM, Up};
use super::{Fault, Game, MemberId, Object, Settings, Step, World};
use crate::link::{Context, Continuity, Delivery, Fate, Message, Reason, Receipt, Room};

/// About what a room takes: a copy of the world for each step that can be rewound, and half as much again.
fn footprint<G: Game>(world: &World<G>) -> usize {
    const LEAST: usize = 64 << 10;
    let copies = world.settings().window_steps() as usize + 2;
    LEAST + copies * world.objects().count() * size_of::<Object<G>>() * 3 / 2
}

type Seats = BTreeMap<MemberId, Seat>;

struct WorldRoom<G: Game> {
    settings: Arc<Settings>,
    runner: GameRunner<G>,
    schedule: StepSchedule,
    seats: Seats,
    /// The players whose messages wait, since they are past their [`CommandLimit`].
    paused: BTreeSet<MemberId>,
    absences: Absences<G>,
    id_history: IdHistory,
    sender: TickSender<G>,
    /// A tick has come due, and waits for the last one to reach every client.
    owes_tick: bool,
    idle_watch: IdleWatch,
    /// Why the world has ended itself, if it has.
    ending: Option<Reason>,
}

impl<G: Game> WorldRoom<G> {
    fn open(game: G, settings: Arc<Settings>, permit: Permit, room: &mut Context) -> Self {
        room.set_tick_rate(settings.step_hz);
        room.set_seat_hold(settings.seat_hold);
        room.set_empty_timeout(settings.empty_timeout);
        room.set_size(room.size().into_iter().chain(settings.max_players).min());
        let seed = room.draw_seed();
        let runner = GameRunner::start(game, settings.clone(), room.name(), seed);
        let sender = TickSender::new(settings.clone());
        permit.report_size(footprint(runner.authority.timeline.present()), settings.level.as_ref());
        let idle_watch = IdleWatch::new(room.now(), permit);
        Self {
            settings,
            runner,
            schedule: StepSchedule::default(),
            seats: Seats::new(),
            paused: BTreeSet::new(),
            absences: Absences::new(),
            id_history: IdHistory::default(),
            sender,
            owes_tick: false,
            idle_watch,
            ending: None,
        }
    }

    /// The players who are not away.
    fn present(&self) -> usize {
        self.seats.len() - self.absences.count()
    }

    /// Closes the room, whose players get this reason. Without them it could still outlive its last member.
    fn end(&mut self, room: &mut Context, reason: Reason) {
        self.seats.keys().for_each(|&member| room.disconnect(member, reason.clone()));
        room.close();
        self.ending = Some(reason);
    }

    fn step(&mut self, room: &mut Context) -> Result<(), Fault> {
        let (started, timeline) = (room.stopwatch(), &mut self.runner.authority.timeline);
        match timeline.roll_back() {
            0 => {}
            steps => Metric::Rollback { steps }.record(room),
        }
        timeline.step();
        Metric::Step(room.stopwatch() - started).record(room);

        let events = self.runner.conclude_step(Some(room))?;
        let last_final = self.runner.authority.timeline.last_final();
        self.sender.note_events(last_final.step_number(), events, &self.seats);
        #[cfg(test)]
        watch::note(last_final);
        for (author, object) in &last_final.ignored {
            if let Some(seat) = self.seats.get_mut(author) {
                seat.overrule(room, last_final.step_number(), *object);
            }
        }
        Ok(())
    }

    fn run_due_steps(&mut self, room: &mut Context) -> Result<(), Fault> {
        if self.owes_tick && self.sender.hurry(room) {
            return Ok(());
        }
        let before = self.runner.authority.timeline.present().step_number();
        let (steps, has_slipped) = self.schedule.due(room.server_time(), before, &self.settings);
        if has_slipped {
            let clock = wire::encode(&Down::Clock { origin: self.schedule.origin() });
            room.broadcast(CONTROL, Delivery::ReliableOrdered, &clock).expect("it is short");
            self.sender.set_origin(self.schedule.origin());
        }
        (0..steps).try_for_each(|_| self.step(room))?;
        let tick_of = |step| step * u64::from(self.settings.tick_hz) / u64::from(self.settings.step_hz);
        self.owes_tick |= tick_of(before + steps) > tick_of(before);
        if self.owes_tick && !self.sender.hurry(room) {
            self.owes_tick = false;
            self.sender.tick(room, &mut self.runner, &mut self.seats, self.schedule.origin())?;
        }
        Ok(())
    }

    /// Keeps a newcomer from inheriting the acts, objects or private events of its id's last holder. Gives its
    /// [`Seat::first_step`].
    fn claim_id(&mut self, room: &Context, member: MemberId) -> Result<Step, Reason> {
        let authority = &self.runner.authority;
        match self.id_history.earlier_holder(room, member) {
            EarlierHolder::Nobody | EarlierHolder::SamePlayer => Ok(0),
            EarlierHolder::AnotherPlayer => Err(Reason::IdTaken),
            EarlierHolder::Unknown if authority.has_traces_of(member) => Err(Reason::IdTaken),
            EarlierHolder::Unknown => {
                self.sender.drop_events_for(member);
                Ok(Step::MAX)
            }
        }
    }

    /// Puts an admitted player in the world, unless it is there already.
    fn join_world(&mut self, member: MemberId) {
        self.runner.join(member);
        if let Some(seat) = self.seats.get_mut(&member) {
            let next_step = self.runner.authority.timeline.present().step_number() + 1;
            seat.first_step = seat.first_step.min(next_step);
        }
    }

    /// Sends a client more of the level. Its player joins once it has all, so that nobody is shot while loading.
    fn continue_upload(&mut self, room: &mut Context, member: MemberId, received: usize) -> Option<()> {
        let loading = self.seats.values().filter(|seat| seat.upload.is_some()).count();
        let upload = self.seats.get_mut(&member)?.upload.as_mut()?;
        upload.resume(room, member, received, loading)?;
        if upload.is_complete() {
            self.join_world(member);
        }
        Some(())
    }

    fn receive_game_message(&mut self, room: &mut Context, from: MemberId, bytes: &[u8]) -> Option<()> {
        self.idle_watch.note_play(room);
        let commands = self.runner.message(Some(room), from, wire::decode_message(bytes)?);
        if commands == 0 {
            return Some(());
        }
        let limit = &mut self.seats.get_mut(&from)?.command_limit;
        limit.charge(room.now(), commands, bytes.len());
        if limit.is_exceeded(room.now()) {
            room.set_paused(from, true);
            self.paused.insert(from);
        }
        // Commands wait for their player's join, and a client that never loads must not pile them up.
        if limit.has_spent_a_burst() {
            self.join_world(from);
        }
        Some(())
    }

    fn resume_paused(&mut self, room: &mut Context) {
        let now = room.now();
        let may_resume = |member: &MemberId| !self.seats[member].command_limit.is_exceeded(now);
        self.paused.extract_if(.., may_resume).for_each(|member| room.set_paused(member, false));
    }

    /// Gives `None` for a message that makes no sense.
    fn receive(&mut self, room: &mut Context, from: MemberId, message: &Message) -> Option<()> {
        let seat = self.seats.get_mut(&from)?;
        match message.channel() {
            STREAM => {
                let (first, acts) = wire::inputs::read_acts(message.bytes())?;
                if !acts.is_empty() {
                    self.idle_watch.note_play(room);
                }
                let authority = &mut self.runner.authority;
                let present = authority.timeline.present().step_number();
                let is_recovering = self.schedule.is_recovering(room.server_time(), present, &self.settings);
                seat.judge(room, authority, first, &acts, is_recovering)?;
            }
            CONTROL => match wire::decode(message.bytes())? {
                Up::Ready => seat.is_ready = true,
                Up::Diverged => seat.has_diverged = true,
                Up::HasLevel { bytes } => self.continue_upload(room, from, bytes as usize)?,
            },
            MESSAGES => self.receive_game_message(room, from, message.bytes())?,
            _ => return None,
        }
        Some(())
    }
}

impl<G: Game> Room for WorldRoom<G> {
    fn join(&mut self, room: &mut Context, member: MemberId, payload: &[u8]) -> Result<(), Reason> {
        let first_step = self.claim_id(room, member)?;
        self.runner.admit(Some(room), member, payload)?;
        self.id_history.record(room, member);
        self.seats
            .insert(member, Seat::new(member, first_step, CommandLimit::new(room.now()), &self.settings));
        if self.settings.level.is_none() {
            self.join_world(member);
        }
        self.idle_watch.note_arrival(room, self.present());
        Ok(())
    }

    fn message(&mut self, room: &mut Context, from: MemberId, message: &Message) {
        if self.receive(room, from, message).is_none() {
            room.count_refusal();
        }
    }

    fn tick(&mut self, room: &mut Context) {
        self.resume_paused(room);
        if let Err(reason) = self.idle_watch.check(room, self.present()) {
            self.end(room, reason);
        } else if let Err(fault) = self.run_due_steps(room) {
            log_fault::<G>(room, &fault);
            self.end(room, Reason::RoomFailed);
        }
    }

    fn wake(&mut self, room: &mut Context) {
        self.sender.send_due(room, &mut self.seats);
    }

    fn receipt(&mut self, _: &mut Context, member: MemberId, receipt: Receipt, fate: Fate) {
        if let Some(seat) = self.seats.get_mut(&member) {
            seat.view.settle(receipt, fate);
        }
    }

    fn away(&mut self, room: &mut Context, member: MemberId) {
        if let Some(seat) = self.seats.get_mut(&member) {
            self.absences.begin(room, &mut self.runner, seat);
        }
    }

    fn back(&mut self, room: &mut Context, member: MemberId, continuity: Continuity) {
        let Some(seat) = self.seats.get_mut(&member) else { return };
        self.absences.end(room, &mut self.runner, seat, continuity);
        if continuity == Continuity::FreshStart {
            // It needs a snapshot, which the tick that is being sent may lack.
            self.sender.forget(member);
        }
        self.idle_watch.note_arrival(room, self.present());
    }

    fn leave(&mut self, room: &mut Context, member: MemberId, reason: &Reason) {
        self.runner.leave(Some(room), member, reason);
        self.seats.remove(&member);
        self.paused.remove(&member);
        self.absences.forget(member);
        self.sender.forget(member);
    }

    fn retiring(&mut self, room: &mut Context, left: Option<Duration>) {
        self.runner.retiring(room, left);
    }

    fn closing(&mut self, room: &mut Context, reason: &Reason) {
        let reason = self.ending.as_ref().unwrap_or(reason);
        if let Err(fault) = self.runner.close(Some(room), reason) {
            log_fault::<G>(room, &fault);
        }
    }
}

fn log_fault<G: Game>(room: &Context, fault: &Fault) {
    error!(game = G::NAME, room = room.name(), %fault, "a game broke a rule, so its room is closed");
}
