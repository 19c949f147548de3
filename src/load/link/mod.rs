//! Bots that speak Link. Each times its turns by its room's tick, and connects again after a close.

mod bot;
mod positions;
mod relay;
mod settings;
mod visit;
mod world;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::bot::{Bot, Context};
pub use self::positions::PositionsBot;
pub use self::relay::RelayBot;
pub use self::settings::LinkSettings;
pub use self::world::WorldBot;

use self::visit::Visit;
use super::group::{Attendance, BotGroup, TURN_BATCH};
use super::progress::Progress;
use super::round_robin::RoundRobin;
use super::web::{SocketNews, SocketOrder};
use super::{Sample, Settings, Wire};
use crate::client::WebAddress;
use crate::link::{ClientEnd, MAX_DATAGRAM};
use crate::primitives::cache::prefetch;
use crate::primitives::timer_wheel::TimerWheel;
use crate::transport::payload::Pool;

const RETRY_AFTER_CLOSE: Duration = Duration::from_millis(250);

/// Longer, since each attempt costs the server a handshake.
const RETRY_AFTER_REFUSAL: Duration = Duration::from_secs(1);

/// On WebSocket, only so many of a thread's bots are joining at once. TLS handshakes share a slow core evenly, so
/// thousands together could all run out of time, and all begin again.
const MOST_JOINING_ON_WEB: usize = 128;
const WAIT_TO_JOIN: Duration = Duration::from_millis(50);

/// How far through each tick, from 0 to 1, a player takes its turn in a room that never ticks.
pub fn phase_in_tick(player: u32) -> f64 {
    /// Its multiples spread any run of players evenly around a tick.
    const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;
    (f64::from(player) * GOLDEN_RATIO).fract()
}

pub struct LinkBots<B, F> {
    new_bot: Arc<F>,
    link: LinkSettings,
    /// `None` on UDP.
    web_address: Option<WebAddress>,
    progress: Arc<Progress>,
    seed: u32,
    start: Instant,
    tick: Duration,
    players: Vec<Player<B>>,
    /// Those that have a visit, and no seat yet.
    joining: usize,
    alarms: TimerWheel,
    /// The players whose alarms have just gone off.
    due: Vec<usize>,
    /// Lent to each client in turn, so that its buffers stay in the cache.
    pool: Box<Pool>,
    pings: RoundRobin,
    buffer: [u8; MAX_DATAGRAM],
}

struct Player<B> {
    number: u32,
    visit: Option<Visit<B>>,
    is_seated: bool,
    attendance: Attendance,
    /// Without a visit, when it is to connect.
    connect_time: Instant,
}

impl<B: Bot, F: Fn(u32) -> B> LinkBots<B, F> {
    pub fn new(
        settings: &Settings,
        link: LinkSettings,
        bots: Range<u32>,
        progress: Arc<Progress>,
        new_bot: Arc<F>,
    ) -> Self {
        let (start, join_gap) = (Instant::now(), link.join_gap * settings.thread_count());
        let player = |bot| Player {
            number: settings.first_player.wrapping_add(bot),
            visit: None,
            is_seated: false,
            attendance: Attendance::default(),
            connect_time: start,
        };
        let mut group = Self {
            new_bot,
            link,
            web_address: settings.web.as_ref().map(|web| web.address.clone()),
            progress,
            seed: settings.seed,
            start,
            tick: settings.tick(),
            pings: RoundRobin::new(start, settings.ping_interval, bots.len()),
            players: bots.map(player).collect(),
            joining: 0,
            alarms: TimerWheel::new(start.into()),
            due: Vec::with_capacity(TURN_BATCH),
            pool: Box::default(),
            buffer: [0; MAX_DATAGRAM],
        };
        (0..group.len()).for_each(|index| group.connect_at(start, index, start + join_gap * index as u32));
        group
    }

    fn connect_at(&mut self, now: Instant, index: usize, time: Instant) {
        self.players[index].connect_time = time;
        self.alarms.set(now.into(), index, time.into());
    }

    /// Asks for the memory of the three players that are likely to be next, in the order in which it is found: the
    /// player, its connection, and what that points to.
    fn prefetch(&self, [first, second, third]: [Option<usize>; 3], last_step: fn(&ClientEnd)) {
        let player = |index: Option<usize>| self.players.get(index?);
        let visit = |index| player(index)?.visit.as_ref();
        player(third).map(prefetch);
        if let Some(visit) = visit(second) {
            visit.client.prefetch();
            visit.bot.prefetch();
        }
        visit(first).inspect(|visit| last_step(&visit.client));
    }

    fn connect(&mut self, now: Instant, index: usize) {
        if self.web_address.is_some() && self.joining >= MOST_JOINING_ON_WEB {
            return self.connect_at(now, index, now + WAIT_TO_JOIN);
        }
        let player = &mut self.players[index];
        let bot = (self.new_bot)(player.number);
        let join = self.link.join(player.number, |room| bot.join(room));
        let client = match self.web_address {
            Some(_) => ClientEnd::on_web(now, join.can_change_server()),
            None => ClientEnd::new(now, join),
        };
        match client {
            Ok(client) => {
                let seed = u64::from(self.seed) << 32 | u64::from(player.number);
                player.visit = Some(Visit::new(bot, client, self.link.conditions, seed));
                self.joining += 1;
            }
            Err(error) => self.progress.give_up(error),
        }
    }

    /// Lets a visit act, sends what that queued, and takes note of what came of it.
    fn attend(
        &mut self,
        now: Instant,
        index: usize,
        wire: &mut Wire,
        sample: &mut Sample,
        act: impl FnOnce(&mut Visit<B>, &mut Sample),
    ) {
        let Player { number, visit: Some(visit), is_seated, attendance, .. } = &mut self.players[index]
        else {
            return;
        };
        let updates_before = sample.ticks;
        visit.client.swap_pool(&mut self.pool);
        act(visit, sample);
        visit.client.swap_pool(&mut self.pool);
        visit.transmit(now, &mut self.buffer, wire.of(index));
        if let Some(first) = &self.web_address {
            visit.ask_for_socket(now, first, wire);
        }
        if sample.ticks > updates_before {
            attendance.last_update = Some(now);
        }
        if !*is_seated && visit.client.member().is_some() {
            *is_seated = true;
            self.joining -= 1;
            if !std::mem::replace(&mut attendance.has_joined, true) {
                self.progress.note_join();
            }
            let ticks_so_far = (now - self.start).div_duration_f64(self.tick).ceil();
            let own_phase = self.tick.mul_f64(ticks_so_far + phase_in_tick(*number));
            visit.next_turn.get_or_insert(visit.client.next_send_time(now).unwrap_or(self.start + own_phase));
        }
        if *is_seated {
            attendance.updates_due = attendance.updates_due.max(visit.bot.updates_due());
            let tick = visit.bot.tick_hz().and_then(|hertz| Duration::from_secs(1).checked_div(hertz));
            attendance.tick = tick.or(attendance.tick);
        }
        match visit.deadline() {
            Some(deadline) if visit.client.close_reason().is_none() => {
                self.alarms.set(now.into(), index, deadline.into())
            }
            _ => {
                visit.release_delayed(wire);
                if self.web_address.is_some() {
                    wire.order(SocketOrder::Close);
                }
                self.end_visit(now, index, sample);
            }
        }
    }

    fn end_visit(&mut self, now: Instant, index: usize, sample: &mut Sample) {
        let player = &mut self.players[index];
        let (visit, was_seated) = (player.visit.take(), std::mem::take(&mut player.is_seated));
        self.joining -= usize::from(!was_seated);
        // Once the run is over, a room may close because another thread's bots have left it.
        if let Some(reason) = visit.as_ref().and_then(|visit| visit.client.close_reason())
            && !self.progress.is_over(now)
        {
            sample.evictions += u64::from(was_seated);
            if was_seated { &self.progress.closes } else { &self.progress.refusals }.add(reason);
        }
        self.connect_at(now, index, now + if was_seated { RETRY_AFTER_CLOSE } else { RETRY_AFTER_REFUSAL });
    }
}

impl<B: Bot, F: Fn(u32) -> B> BotGroup for LinkBots<B, F> {
    fn len(&self) -> usize {
        self.players.len()
    }

    fn next_due(&self) -> Instant {
        let ping = self.pings.next_due();
        self.alarms.next().map_or(ping, |alarm| ping.min(alarm.into()))
    }

    fn play(&mut self, now: Instant, wire: &mut Wire, sample: &mut Sample) {
        self.pings.skip_overdue(now);
        for _ in 0..TURN_BATCH {
            let Some((index, _)) = self.pings.take(now) else { break };
            self.attend(now, index, wire, sample, |visit, sample| visit.ping(now, sample));
        }
        let moment = now.into();
        self.due.clear();
        self.due.extend(std::iter::from_fn(|| self.alarms.pop_due(moment)).take(TURN_BATCH));
        for place in 0..self.due.len() {
            let coming = [1, 2, 3].map(|ahead| self.due.get(place + ahead).copied());
            self.prefetch(coming, ClientEnd::prefetch_for_transmit);
            let index = self.due[place];
            match self.players[index] {
                Player { visit: Some(_), .. } => {}
                Player { connect_time, .. } if connect_time <= now => self.connect(now, index),
                Player { connect_time, .. } => self.connect_at(now, index, connect_time),
            }
            let tick = self.tick;
            self.attend(now, index, wire, sample, |visit, sample| {
                visit.receive_delayed(now, sample);
                visit.play_if_due(now, tick, sample);
            });
        }
    }

    fn receive(&mut self, now: Instant, bot: usize, datagram: &[u8], wire: &mut Wire, sample: &mut Sample) {
        // A room sends to its members in the order in which they joined.
        self.prefetch([1, 2, 3].map(|ahead| Some(bot + ahead)), ClientEnd::prefetch_for_handle);
        self.attend(now, bot, wire, sample, |visit, sample| visit.receive(now, datagram, sample));
    }

    fn hear_of_socket(
        &mut self,
        now: Instant,
        bot: usize,
        news: SocketNews,
        wire: &mut Wire,
        sample: &mut Sample,
    ) {
        let Some(visit) = &mut self.players[bot].visit else { return };
        visit.hear_of_socket(now, &news, wire.of(bot));
        if let SocketNews::Failed(cause) = news {
            self.progress.note_socket_failure(cause);
        }
        self.attend(now, bot, wire, sample, |_, _| {});
    }

    fn attendance(&self, bot: usize) -> Attendance {
        self.players[bot].attendance
    }

    fn leave(&mut self, now: Instant, bot: usize, wire: &mut Wire) {
        if let Some(visit) = self.players[bot].visit.take() {
            visit.hang_up(now, &mut self.buffer, wire.of(bot));
        }
    }
}
