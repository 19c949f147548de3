//! One thread of a swarm: it plays its bots' turns, reads their replies, and closes a sample a second.

use std::io;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use super::group::{BotGroup, BotStatus};
use super::round_robin::RoundRobin;
use super::sockets::Sockets;
use super::swarm_state::SwarmState;
use super::{Sample, Wire};
use crate::os;

const SECOND: Duration = Duration::from_secs(1);

/// How soon the thread notices an order to measure or to stop.
const LONGEST_WAIT: Duration = Duration::from_millis(10);

pub struct Worker<'a, C, S> {
    group: C,
    sockets: S,
    swarm_state: &'a SwarmState,
    tick: Duration,
    wire: Wire,
    sample: Sample,
    /// When `sample` began, once warm-up is over.
    sample_start: Option<Instant>,
    /// The thread's CPU time at that moment.
    cpu_at_sample_start: Duration,
}

impl<'a, C: BotGroup, S: Sockets> Worker<'a, C, S> {
    pub fn new(group: C, sockets: S, swarm_state: &'a SwarmState, tick: Duration) -> Self {
        Self {
            group,
            sockets,
            swarm_state,
            tick,
            wire: Wire::default(),
            sample: Sample::default(),
            sample_start: None,
            cpu_at_sample_start: Duration::ZERO,
        }
    }

    pub fn run(mut self, samples: &Sender<Sample>) -> io::Result<()> {
        while self.keep_samples(Instant::now(), samples) {
            self.group.play(Instant::now(), &mut self.wire, &mut self.sample);
            self.flush()?;
            self.receive()?;
            self.flush()?;
        }
        self.leave()
    }

    /// Closes the samples that have ended. Returns whether to go on.
    fn keep_samples(&mut self, now: Instant, samples: &Sender<Sample>) -> bool {
        let is_stopping = self.swarm_state.is_stopping();
        let Some(&(start, end)) = self.swarm_state.window.get().filter(|(start, _)| now >= *start) else {
            return !is_stopping;
        };
        if self.sample_start.is_none() {
            self.sockets.take_drops();
            self.take_cpu_time();
            self.sample = Sample::default();
        }
        let end = if is_stopping { end.min(now) } else { end };
        let mut from = self.sample_start.unwrap_or(start);
        while from < end && now >= end.min(from + SECOND) {
            let until = end.min(from + SECOND);
            // The swarm may be gone, in which case it has also told us to stop.
            let _ = samples.send(self.close_sample(until - from, now));
            from = until;
        }
        self.sample_start = Some(from);
        from < end
    }

    fn close_sample(&mut self, length: Duration, now: Instant) -> Sample {
        let bots = || (0..self.group.len()).map(|bot| self.group.status(bot));
        let tick = |bot: &BotStatus| bot.tick.unwrap_or(self.tick);
        let is_responding = |bot: &BotStatus| bot.last_update >= Some(now - SECOND.max(2 * tick(bot)));
        let due = |bot: BotStatus| f64::from(bot.updates_due) * length.div_duration_f64(tick(&bot));
        let mut sample = Sample {
            seconds: length.as_secs_f64(),
            clients: self.group.len() as u64,
            joined: bots().filter(|bot| bot.has_joined).count() as u64,
            responding: bots().filter(is_responding).count() as u64,
            ticks_due: bots().map(due).sum(),
            ..std::mem::take(&mut self.sample)
        };
        sample.socket_drops += self.sockets.take_drops();
        sample.busy_seconds = self.take_cpu_time().as_secs_f64();
        sample
    }

    fn take_cpu_time(&mut self) -> Duration {
        let used = os::thread_cpu_time().unwrap_or_default();
        used.saturating_sub(std::mem::replace(&mut self.cpu_at_sample_start, used))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sockets.send(&self.wire, &mut self.sample)?;
        self.wire.clear();
        Ok(())
    }

    fn receive(&mut self) -> io::Result<()> {
        let sample_edge = self.swarm_state.window.get().map(|&(start, end)| match self.sample_start {
            Some(from) => end.min(from + SECOND),
            None => start,
        });
        let next_turn = self.group.next_due();
        let next = sample_edge.map_or(next_turn, |edge| edge.min(next_turn));
        let timeout = next.saturating_duration_since(Instant::now()).min(LONGEST_WAIT);
        self.sockets.receive(timeout, |bot, datagram| {
            self.sample.packets_received += 1;
            self.sample.bytes_received += datagram.len() as u64;
            self.group.receive(Instant::now(), bot, datagram, &mut self.wire, &mut self.sample);
        })?;
        while let Some((bot, news)) = self.sockets.next_news() {
            self.group.handle_socket_news(Instant::now(), bot, news, &mut self.wire, &mut self.sample);
        }
        Ok(())
    }

    /// Disconnects at the pace of play, since a burst could overflow the server's socket.
    fn leave(mut self) -> io::Result<()> {
        let mut turns = RoundRobin::new(Instant::now(), self.tick, self.group.len());
        for bot in 0..self.group.len() {
            std::thread::sleep(turns.next_due().saturating_duration_since(Instant::now()));
            turns.take(Instant::now());
            self.group.leave(Instant::now(), bot, &mut self.wire);
            self.flush()?;
        }
        self.sockets.close()
    }
}
