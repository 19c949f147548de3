//! The thread that has one shard's WebSockets.
//!
//! Waking a thread costs more than the packet that it is woken for. So under load the pump reads once a millisecond, and
//! hands the shard all of that at once. What comes back is written at once, with one system call for each socket.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Token};
use slab::Slab;

use super::codec::Incoming;
use super::exchange::{Exchange, Mail, ShardEnd};
use super::socket::{CLOSE_PATIENCE, Socket};
use super::tally::WebTally;
use crate::primitives::rate_limit::{Rate, TokenBucket};
use crate::transport::server::sockets::{Batch, Greeting, SocketEvent, SocketId, SocketOrder};

const WAKER: Token = Token(usize::MAX);

/// Up to this many reads are each done at once. Beyond that, a batch gathers between rounds.
const PROMPT_READS: Rate = Rate::per_second(2500, 50);
const GATHERING: Duration = Duration::from_millis(1);

/// The most that is read from one socket in a round.
const READ_SIZE: usize = 16 << 10;

const SWEEP_INTERVAL: Duration = Duration::from_millis(500);

/// How long clients have to read their last packets when the server is stopping.
const FAREWELL_PATIENCE: Duration = Duration::from_millis(240);

/// A socket's number, which is kept until the socket is gone and the shard has let go of it too.
struct Entry {
    socket: Option<Socket>,
    /// Set once the shard has let go.
    close_by: Option<Instant>,
    is_to_be_read: bool,
    is_to_be_flushed: bool,
    /// Its end has come, perhaps behind some bytes, and the kernel will not say so again.
    has_hung_up: bool,
}

pub struct Pump {
    poll: Poll,
    exchange: Arc<Exchange>,
    wake_shard: Box<dyn Fn() + Send>,
    entries: Slab<Box<Entry>>,
    to_be_read: VecDeque<SocketId>,
    to_be_flushed: Vec<SocketId>,
    events: Batch<SocketEvent>,
    reads: TokenBucket,
    next_round: Instant,
    next_sweep: Instant,
    tally: Arc<WebTally>,
}

impl Pump {
    pub fn new(wake_shard: impl Fn() + Send + 'static) -> io::Result<(Self, ShardEnd)> {
        let (poll, now) = (Poll::new()?, Instant::now());
        let exchange = Arc::new(Exchange::new(poll.registry(), WAKER)?);
        let pump = Self {
            poll,
            exchange: exchange.clone(),
            wake_shard: Box::new(wake_shard),
            entries: Slab::new(),
            to_be_read: VecDeque::new(),
            to_be_flushed: Vec::new(),
            events: Batch::default(),
            reads: TokenBucket::new(now),
            next_round: now,
            next_sweep: now,
            tally: Arc::default(),
        };
        Ok((pump, ShardEnd::new(exchange)))
    }

    pub fn tally(&self) -> Arc<WebTally> {
        self.tally.clone()
    }

    pub(super) fn exchange(&self) -> Arc<Exchange> {
        self.exchange.clone()
    }

    /// Returns once the shard has ended, and its last words have gone.
    pub fn run(mut self) -> io::Result<()> {
        let (mut mail, mut readiness, mut buffer) =
            (Mail::default(), Events::with_capacity(1024), [0; READ_SIZE]);
        let mut end = None;
        while end.is_none_or(|end| Instant::now() < end && !self.entries.is_empty()) {
            let is_round_due = self.wait(&mut readiness, end)?;
            let now = Instant::now();
            self.exchange.take_mail(&mut mail);
            if std::mem::take(&mut mail.has_shard_ended) {
                end = Some(now + FAREWELL_PATIENCE);
            }
            mail.newcomers.drain(..).for_each(|(socket, greeting)| self.admit(socket, greeting));
            mail.orders.drain(|id, order, packet| self.obey(now, id, order, packet));
            if is_round_due {
                self.read_sockets(now, &mut buffer);
            }
            if self.next_sweep <= now {
                self.sweep(now);
            }
            // The shard works while this thread writes.
            self.post_events();
            self.flush_sockets();
            self.post_events();
        }
        Ok(())
    }

    /// Returns whether it is time to read.
    fn wait(&mut self, readiness: &mut Events, end: Option<Instant>) -> io::Result<bool> {
        let now = Instant::now();
        if now < self.next_round {
            self.exchange.nap(self.next_round - now);
            return Ok(false);
        }
        let timeout = match self.to_be_read.is_empty() && self.exchange.begin_polling() {
            false => Some(Duration::ZERO),
            true if self.entries.is_empty() => None,
            true => Some(end.unwrap_or(self.next_sweep) - now),
        };
        match self.poll.poll(readiness, timeout) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            outcome => outcome?,
        }
        for event in readiness.iter() {
            let Token(id) = event.token();
            let Some(entry) = self.entries.get_mut(id) else { continue };
            entry.has_hung_up |= event.is_read_closed() || event.is_error();
            if (event.is_readable() || entry.has_hung_up)
                && !std::mem::replace(&mut entry.is_to_be_read, true)
            {
                self.to_be_read.push_back(id);
            }
            if event.is_writable() {
                self.plan_flush(id);
            }
        }
        Ok(true)
    }

    fn admit(&mut self, mut socket: Socket, greeting: Box<Greeting>) {
        let (id, interest) = (self.entries.vacant_key(), Interest::READABLE | Interest::WRITABLE);
        // If the kernel will watch no more, the client finds its socket closed, and asks again.
        if self.poll.registry().register(socket.stream(), Token(id), interest).is_ok() {
            self.entries.insert(Box::new(Entry {
                socket: Some(socket),
                close_by: None,
                is_to_be_read: false,
                is_to_be_flushed: false,
                has_hung_up: false,
            }));
            self.tally.sockets.add(1);
            self.events.push(id, SocketEvent::Opened(greeting), &[]);
        }
    }

    fn obey(&mut self, now: Instant, id: SocketId, order: SocketOrder, packet: &[u8]) {
        let entry = &mut self.entries[id];
        match (order, &mut entry.socket) {
            (SocketOrder::Send, Some(socket)) => socket.codec().send(packet),
            (SocketOrder::Send, None) => {}
            (SocketOrder::Close, Some(_)) => entry.close_by = Some(now + CLOSE_PATIENCE),
            (SocketOrder::Close, None) => drop(self.entries.remove(id)),
        }
        self.plan_flush(id);
    }

    /// Each socket that has something is read once, in turn, for as long as the shard has room.
    fn read_sockets(&mut self, now: Instant, buffer: &mut [u8]) {
        let (room, mut is_busy) = (self.exchange.room_for_events(), false);
        for _ in 0..self.to_be_read.len() {
            if self.events.len() >= room {
                is_busy = true;
                break;
            }
            let id = self.to_be_read.pop_front().expect("it has that many");
            self.read_socket(now, id, buffer);
            is_busy |= !self.reads.take(now, PROMPT_READS);
        }
        self.next_round = if is_busy { now + GATHERING } else { now };
    }

    fn read_socket(&mut self, now: Instant, id: SocketId, buffer: &mut [u8]) {
        let Some(entry) = self.entries.get_mut(id).filter(|entry| entry.is_to_be_read) else { return };
        let Some(socket) = &mut entry.socket else { return };
        let outcome = socket.read(now, buffer, &self.tally, |incoming| match incoming {
            _ if entry.close_by.is_some() => {}
            Incoming::Packet(packet) => self.events.push(id, SocketEvent::Packet, packet),
            Incoming::Pong => self.events.push(id, SocketEvent::Alive, &[]),
        });
        let Ok(len) = outcome else { return self.drop_socket(id) };
        // On Linux a short read has emptied the socket, which saves asking again.
        let is_emptied = cfg!(target_os = "linux") && len < buffer.len() && !entry.has_hung_up;
        entry.is_to_be_read = len > 0 && !is_emptied;
        if entry.is_to_be_read {
            self.to_be_read.push_back(id);
        }
        self.plan_flush(id);
    }

    fn plan_flush(&mut self, id: SocketId) {
        if let Some(entry) = self.entries.get_mut(id)
            && entry.socket.as_mut().is_some_and(|socket| socket.codec().has_unsent())
            && !std::mem::replace(&mut entry.is_to_be_flushed, true)
        {
            self.to_be_flushed.push(id);
        }
    }

    fn flush_sockets(&mut self) {
        let mut ids = std::mem::take(&mut self.to_be_flushed);
        for id in ids.drain(..) {
            let Some(entry) = self.entries.get_mut(id) else { continue };
            let Some(socket) = &mut entry.socket else { continue };
            entry.is_to_be_flushed = false;
            if socket.flush(&self.tally).is_err() {
                self.drop_socket(id);
            }
        }
        self.to_be_flushed = ids;
    }

    fn sweep(&mut self, now: Instant) {
        self.next_sweep = now + SWEEP_INTERVAL;
        for id in 0..self.entries.capacity() {
            let Some(entry) = self.entries.get_mut(id) else { continue };
            match (entry.close_by, &mut entry.socket) {
                (Some(time), Some(socket)) if time <= now => {
                    socket.say_goodbye(&self.tally);
                    self.drop_socket(id);
                }
                (None, Some(socket)) => socket.sweep(now),
                _ => {}
            }
            self.plan_flush(id);
        }
    }

    fn drop_socket(&mut self, id: SocketId) {
        let entry = &mut self.entries[id];
        entry.socket = None;
        self.tally.sockets.sub(1);
        match entry.close_by {
            Some(_) => drop(self.entries.remove(id)),
            None => self.events.push(id, SocketEvent::Broken, &[]),
        }
    }

    fn post_events(&mut self) {
        if !self.events.is_empty() {
            self.exchange.post_events(&mut self.events);
            (self.wake_shard)();
        }
    }
}
