//! Bots that speak Link. Each times its turns by its room's tick, and connects again after a close.

mod bot;
mod connection;
mod positions;
mod relay;
mod settings;
mod world;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::bot::{Bot, Context};
pub use self::positions::PositionsBot;
pub use self::relay::RelayBot;
pub use self::settings::LinkSettings;
pub use self::world::WorldBot;

use self::connection::Connection;
use super::group::{BotGroup, BotStatus, TURN_BATCH};
use super::round_robin::RoundRobin;
use super::swarm_state::SwarmState;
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
    swarm_state: Arc<SwarmState>,
    seed: u32,
    start: Instant,
    tick: Duration,
    players: Vec<Player<B>>,
    /// Those that have a connection, and no seat yet.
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
    connection: Option<Connection<B>>,
    is_seated: bool,
    status: BotStatus,
    /// Without a connection, when it is to connect.
    connect_time: Instant,
}

impl<B: Bot, F: Fn(u32) -> B> LinkBots<B, F> {
    pub fn new(
        settings: &Settings,
        link: LinkSettings,
        bots: Range<u32>,
        swarm_state: Arc<SwarmState>,
        new_bot: Arc<F>,
    ) -> Self {
        let start = Instant::now();
        let join_gap = link.join_gap * settings.thread_count();
        let player = |bot| Player {
            number: settings.first_player.wrapping_add(bot),
            connection: None,
            is_seated: false,
            status: BotStatus::default(),
            connect_time: start,
        };
        let mut group = Self {
            new_bot,
            link,
            web_address: settings.web.as_ref().map(|web| web.address.clone()),
            swarm_state,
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

    /// Hides cache misses. Reaching a player's state takes three dependent loads: the player, its connection, and what that
    /// points to. So this prefetches the first for the player three places ahead, the second for the one two ahead, and the
    /// third for the next.
    fn prefetch(&self, [first, second, third]: [Option<usize>; 3], prefetch_client: fn(&ClientEnd)) {
        let player = |index: Option<usize>| self.players.get(index?);
        let connection = |index| player(index)?.connection.as_ref();
        if let Some(player) = player(third) {
            prefetch(player);
        }
        if let Some(connection) = connection(second) {
            connection.client.prefetch();
            connection.bot.prefetch();
        }
        if let Some(connection) = connection(first) {
            prefetch_client(&connection.client);
        }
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
                player.connection = Some(Connection::new(bot, client, self.link.conditions, seed));
                self.joining += 1;
            }
            Err(error) => self.swarm_state.give_up(error),
        }
    }

    /// Lets a connection act, sends what that queued, and takes note of what came of it.
    fn drive(
        &mut self,
        now: Instant,
        index: usize,
        wire: &mut Wire,
        sample: &mut Sample,
        act: impl FnOnce(&mut Connection<B>, &mut Sample),
    ) {
        let Player { number, connection: Some(connection), is_seated, status, .. } = &mut self.players[index]
        else {
            return;
        };
        let updates_before = sample.ticks;
        connection.client.swap_pool(&mut self.pool);
        act(connection, sample);
        connection.client.swap_pool(&mut self.pool);
        connection.transmit(now, &mut self.buffer, wire.for_bot(index));
        if let Some(first) = &self.web_address {
            connection.ask_for_socket(now, first, wire);
        }
        if sample.ticks > updates_before {
            status.last_update = Some(now);
        }
        if !*is_seated && connection.client.has_had_answer() {
            self.swarm_state.note_answer();
        }
        if !*is_seated && connection.client.member().is_some() {
            *is_seated = true;
            self.joining -= 1;
            if !std::mem::replace(&mut status.has_joined, true) {
                self.swarm_state.note_join();
            }
            let ticks_so_far = (now - self.start).div_duration_f64(self.tick).ceil();
            let own_phase = self.tick.mul_f64(ticks_so_far + phase_in_tick(*number));
            connection
                .next_turn
                .get_or_insert(connection.client.next_send_time(now).unwrap_or(self.start + own_phase));
        }
        if *is_seated {
            status.updates_due = status.updates_due.max(connection.bot.updates_due());
            let tick = connection.bot.tick_hz().and_then(|hertz| Duration::from_secs(1).checked_div(hertz));
            status.tick = tick.or(status.tick);
        }
        match connection.deadline() {
            Some(deadline) if connection.client.close_reason().is_none() => {
                self.alarms.set(now.into(), index, deadline.into())
            }
            _ => {
                connection.release_delayed(wire);
                if self.web_address.is_some() {
                    wire.order(SocketOrder::Close);
                }
                self.end_connection(now, index, sample);
            }
        }
    }

    fn end_connection(&mut self, now: Instant, index: usize, sample: &mut Sample) {
        let player = &mut self.players[index];
        let connection = player.connection.take();
        let was_seated = std::mem::take(&mut player.is_seated);
        self.joining -= usize::from(!was_seated);
        // Once the run is over, a room may close because another thread's bots have left it.
        if let Some(reason) = connection.as_ref().and_then(|connection| connection.client.close_reason())
            && !self.swarm_state.is_over(now)
        {
            sample.evictions += u64::from(was_seated);
            let reasons = if was_seated { &self.swarm_state.closes } else { &self.swarm_state.refusals };
            reasons.add(reason);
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
            self.drive(now, index, wire, sample, |connection, sample| connection.ping(now, sample));
        }
        let moment = now.into();
        self.due.clear();
        self.due.extend(std::iter::from_fn(|| self.alarms.pop_due(moment)).take(TURN_BATCH));
        for place in 0..self.due.len() {
            let coming = [1, 2, 3].map(|ahead| self.due.get(place + ahead).copied());
            self.prefetch(coming, ClientEnd::prefetch_for_transmit);
            let index = self.due[place];
            match self.players[index] {
                Player { connection: Some(_), .. } => {}
                Player { connect_time, .. } if connect_time <= now => self.connect(now, index),
                Player { connect_time, .. } => self.connect_at(now, index, connect_time),
            }
            let tick = self.tick;
            self.drive(now, index, wire, sample, |connection, sample| {
                connection.receive_delayed(now, sample);
                connection.play_if_due(now, tick, sample);
            });
        }
    }

    fn receive(&mut self, now: Instant, bot: usize, datagram: &[u8], wire: &mut Wire, sample: &mut Sample) {
        // A room sends to its members in the order in which they joined.
        self.prefetch([1, 2, 3].map(|ahead| Some(bot + ahead)), ClientEnd::prefetch_for_handle);
        self.drive(now, bot, wire, sample, |connection, sample| connection.receive(now, datagram, sample));
    }

    fn handle_socket_news(
        &mut self,
        now: Instant,
        bot: usize,
        news: SocketNews,
        wire: &mut Wire,
        sample: &mut Sample,
    ) {
        let Some(connection) = &mut self.players[bot].connection else { return };
        connection.handle_socket_news(now, &news, wire.for_bot(bot));
        if let SocketNews::Failed(cause) = news {
            self.swarm_state.note_socket_failure(cause);
        }
        self.drive(now, bot, wire, sample, |_, _| {});
    }

    fn status(&self, bot: usize) -> BotStatus {
        self.players[bot].status
    }

    fn leave(&mut self, now: Instant, bot: usize, wire: &mut Wire) {
        if let Some(connection) = self.players[bot].connection.take() {
            connection.hang_up(now, &mut self.buffer, wire.for_bot(bot));
        }
    }
}
