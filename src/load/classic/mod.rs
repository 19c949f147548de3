//! Bots that speak the classic protocol over a [`Transport`], with their turns evenly spread.

mod bot;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::bot::Bot;

use super::group::{BotGroup, BotStatus, TURN_BATCH};
use super::round_robin::RoundRobin;
use super::swarm_state::SwarmState;
use super::{Sample, Settings, Transport, Walker, Wire};
use crate::classic::Upstream;

/// Rooms fill in joining order. If that were also the order of turns, a room's bots would all send at
/// one moment of the tick, and state age would depend on where that moment happened to fall.
const JOIN_WAVES: u32 = 16;
const JOIN_WAVE_GAP: Duration = Duration::from_millis(50);

pub struct ClassicBots<T> {
    bots: Vec<(Bot, T)>,
    swarm_state: Arc<SwarmState>,
    tick: Duration,
    turns: RoundRobin,
    pings: RoundRobin,
}

impl<T: Transport> ClassicBots<T> {
    pub fn new(
        settings: &Settings,
        bots: Range<u32>,
        swarm_state: Arc<SwarmState>,
        transport: impl Fn(u32) -> T,
    ) -> Self {
        let start = Instant::now();
        let bots = bots.enumerate().map(|(index, bot)| {
            let player = settings.first_player.wrapping_add(bot);
            let wave = index as u32 % JOIN_WAVES;
            (Bot::new(start + wave * JOIN_WAVE_GAP, Walker::new(settings.seed, player)), transport(player))
        });
        let bots = bots.collect::<Vec<_>>();
        let now = Instant::now();
        let tick = settings.tick();
        let turns = RoundRobin::new(now, tick, bots.len());
        let pings = RoundRobin::new(now, settings.ping_interval, bots.len());
        Self { bots, swarm_state, tick, turns, pings }
    }

    /// Returns how many messages it sent.
    fn send(&mut self, bot: usize, message: Option<Upstream>, wire: &mut Wire) -> u64 {
        let Some(message) = message else { return 0 };
        self.bots[bot].1.send(message.encode(&mut [0; Upstream::MAX_LEN]), wire.for_bot(bot));
        1
    }
}

impl<T: Transport> BotGroup for ClassicBots<T> {
    fn len(&self) -> usize {
        self.bots.len()
    }

    fn next_due(&self) -> Instant {
        self.turns.next_due().min(self.pings.next_due())
    }

    fn play(&mut self, now: Instant, wire: &mut Wire, sample: &mut Sample) {
        sample.count_skipped_turns(self.turns.skip_overdue(now));
        self.pings.skip_overdue(now);

        // Pings go first, so that their time does not include sending the turns.
        for _ in 0..TURN_BATCH {
            let Some((bot, _)) = self.pings.take(now) else { break };
            let ping = self.bots[bot].0.ping(now, &self.swarm_state.server_behaviour);
            sample.messages_sent += self.send(bot, ping, wire);
        }
        for _ in 0..TURN_BATCH {
            let Some((bot, lateness)) = self.turns.take(now) else { break };
            sample.count_turn(lateness, self.tick);
            let message = self.bots[bot].0.turn(now);
            sample.messages_sent += self.send(bot, message, wire);
            self.bots[bot].1.poll(wire.for_bot(bot));
        }
    }

    fn receive(&mut self, now: Instant, index: usize, datagram: &[u8], wire: &mut Wire, sample: &mut Sample) {
        let (bot, transport) = &mut self.bots[index];
        let had_joined = bot.has_joined();
        let mut deliver =
            |message: &[u8]| bot.handle(now, message, sample, &self.swarm_state.server_behaviour);
        transport.receive(datagram, wire.for_bot(index), &mut deliver);
        if bot.has_joined() && !had_joined {
            self.swarm_state.note_join();
        }
    }

    fn status(&self, bot: usize) -> BotStatus {
        let bot = &self.bots[bot].0;
        BotStatus {
            has_joined: bot.has_joined(),
            updates_due: bot.has_joined().into(),
            tick: None,
            last_update: bot.last_tick(),
        }
    }

    fn leave(&mut self, _: Instant, bot: usize, wire: &mut Wire) {
        let farewell = self.bots[bot].0.leave();
        self.send(bot, farewell, wire);
        self.bots[bot].1.close(wire.for_bot(bot));
    }
}
