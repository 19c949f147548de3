//! Bots for the relay in `bench/colyseus`. They have the sockets, payloads and phases of `load`'s relay bots.

mod matchmaker;

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use mio::{Events, Poll, Token};

use nodestrike::client::WebSocket;
use nodestrike::internal::web::ClientSocket;
use nodestrike::internal::{TURN_BATCH, phase_in_tick, thread_cpu_time};
use nodestrike::load::Sample;

use self::matchmaker::Matchmaker;
use super::relay::ROOM_SIZE;
use super::rig::{PATIENCE, Port};
use crate::plan::TICK_HZ;

/// The server sends this code with the seat, and the client answers with the same.
const JOIN_ROOM: u8 = 10;

/// Colyseus' code for raw bytes, and the relay's message type.
const HEADER: [u8; 2] = [17, 0];

const TICK: Duration = Duration::from_millis(1000 / TICK_HZ as u64);

pub struct Bots {
    sockets: Vec<ClientSocket>,
    poll: Poll,
    events: Events,
    /// What the stamps count from.
    epoch: Instant,
    joined: u32,
    sample: Sample,
}

impl Bots {
    /// Nobody plays until all are in, so that a server which is too busy to admit them all is still measured whole.
    pub fn join(port: &Port, members: u32) -> Result<Self> {
        let mut bots = Self {
            sockets: Vec::new(),
            poll: Poll::new()?,
            events: Events::with_capacity(128),
            epoch: Instant::now(),
            joined: 0,
            sample: Sample::default(),
        };
        let mut matchmaker = Matchmaker::connect(port)?;
        for bot in 0..members as usize {
            let path = matchmaker.reserve_seat().context("cannot reserve a seat on Colyseus")?;
            let mut socket = ClientSocket::connect(port.address, &port.url(&path), &port.trust)?;
            socket.register(bots.poll.registry(), Token(bot))?;
            bots.sockets.push(socket);
            bots.receive(Duration::ZERO)?;
        }
        let deadline = Instant::now() + PATIENCE;
        while bots.joined < members {
            ensure!(Instant::now() < deadline, "only {} bots could join Colyseus", bots.joined);
            bots.receive(TICK)?;
        }
        Ok(bots)
    }

    /// Plays from now, and gives what it saw for `duration` from `start`.
    pub fn play(&mut self, start: Instant, duration: Duration) -> Result<Sample> {
        let now = Instant::now();
        let mut turns =
            Vec::from_iter((0..self.joined).map(|bot| (now + TICK.mul_f64(phase_in_tick(bot)), bot)));
        turns.sort();
        let mut next = 0;
        self.play_until(start, &mut turns, &mut next)?;
        self.sample = Sample::default();
        let cpu_at_start = thread_cpu_time().context("cannot read this thread's CPU time")?;
        self.play_until(start + duration, &mut turns, &mut next)?;
        let mut sample = std::mem::take(&mut self.sample);
        sample.busy_seconds =
            (thread_cpu_time().context("cannot read this thread's CPU time")? - cpu_at_start).as_secs_f64();
        sample.seconds = duration.as_secs_f64();
        sample.clients = self.sockets.len() as u64;
        sample.joined = self.joined.into();
        Ok(sample)
    }

    /// `turns` has each bot's next turn, in the order of their phases, and `next` is the soonest.
    fn play_until(&mut self, end: Instant, turns: &mut [(Instant, u32)], next: &mut usize) -> Result<()> {
        while Instant::now() < end {
            let now = Instant::now();
            for _ in 0..TURN_BATCH {
                let (due, bot) = &mut turns[*next];
                let Some(lateness) = now.checked_duration_since(*due) else { break };
                // Whole ticks that are overdue are skipped, and not played in a burst.
                let skipped = lateness.div_duration_f64(TICK) as u32;
                self.sample.turns += u64::from(skipped) + 1;
                self.sample.late_turns +=
                    u64::from(skipped) + u64::from(lateness - TICK * skipped > TICK / 2);
                *due += TICK * (skipped + 1);
                self.send(now, *bot);
                *next = (*next + 1) % turns.len();
            }
            self.receive(turns[*next].0.min(end) - Instant::now())?;
        }
        Ok(())
    }

    fn send(&mut self, now: Instant, bot: u32) {
        let mut message = [0; 14];
        message[..2].copy_from_slice(&HEADER);
        message[2..6].copy_from_slice(&bot.to_le_bytes());
        message[6..].copy_from_slice(&((now - self.epoch).as_nanos() as u64).to_le_bytes());
        let socket = &mut self.sockets[bot as usize];
        socket.send(&message);
        socket.flush();
        self.sample.packets_sent += 1;
    }

    fn receive(&mut self, timeout: Duration) -> Result<()> {
        match self.poll.poll(&mut self.events, Some(timeout)) {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
            polled => polled?,
        }
        for event in &self.events {
            let (Token(bot), mut has_seat) = (event.token(), false);
            let socket = &mut self.sockets[bot];
            socket.on_event(event, &mut |message| match age(self.epoch.elapsed(), bot as u32, message) {
                Some(age) => {
                    self.sample.ticks += 1;
                    self.sample.state_age.record(age);
                }
                None if message.first() == Some(&JOIN_ROOM) => has_seat = true,
                None => self.sample.invalid += 1,
            });
            if has_seat {
                socket.send(&[JOIN_ROOM]);
                socket.flush();
                self.joined += 1;
            }
            if let Some(cause) = socket.failure() {
                bail!("a bot lost its socket to Colyseus: {cause}");
            }
        }
        Ok(())
    }
}

/// `None` unless it is a bot's message, from the past, and from another member of the receiver's room.
fn age(now: Duration, receiver: u32, message: &[u8]) -> Option<Duration> {
    let (sender, stamp) = message.strip_prefix(&HEADER)?.split_first_chunk()?;
    let sender = u32::from_le_bytes(*sender);
    let stamp = u64::from_le_bytes(stamp.try_into().ok()?);
    let is_room_mate = sender != receiver && sender / ROOM_SIZE == receiver / ROOM_SIZE;
    now.checked_sub(Duration::from_nanos(stamp)).filter(|_| is_room_mate)
}
