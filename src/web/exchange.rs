//! Where a shard and its pump leave batches for each other. Each lock is held only to swap or add one.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use super::socket::Socket;
use crate::transport::server::sockets::{Batch, Greeting, SocketEvent, SocketOrder};

/// While this many events wait for a shard, its sockets are not read, and TCP slows their senders. So a shard is never
/// kept from its UDP players for long.
const MOST_EVENTS: usize = 1024;

/// What the pump has been left.
#[derive(Default)]
pub struct Mail {
    pub orders: Batch<SocketOrder>,
    pub newcomers: Vec<(Socket, Box<Greeting>)>,
    pub has_shard_ended: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum PumpIs {
    #[default]
    Working,
    Napping,
    Polling,
}

pub struct Exchange {
    events: Mutex<Batch<SocketEvent>>,
    /// Written only under that lock.
    has_events: AtomicBool,
    mail: Mutex<(Mail, PumpIs)>,
    end_of_nap: Condvar,
    end_of_poll: mio::Waker,
}

impl Exchange {
    pub fn new(registry: &mio::Registry, token: mio::Token) -> io::Result<Self> {
        Ok(Self {
            events: Mutex::default(),
            has_events: AtomicBool::new(false),
            mail: Mutex::default(),
            end_of_nap: Condvar::new(),
            end_of_poll: mio::Waker::new(registry, token)?,
        })
    }

    pub fn add_newcomer(&self, socket: Socket, greeting: Box<Greeting>) {
        self.send(|mail| mail.newcomers.push((socket, greeting)));
    }

    /// The kernel is told only if the pump is waiting just then.
    fn send(&self, write: impl FnOnce(&mut Mail)) {
        let mut mail = lock(&self.mail);
        write(&mut mail.0);
        let state = std::mem::take(&mut mail.1);
        drop(mail);
        match state {
            PumpIs::Working => {}
            PumpIs::Napping => self.end_of_nap.notify_one(),
            // If this fails, the pump finds its mail at its next sweep.
            PumpIs::Polling => _ = self.end_of_poll.wake(),
        }
    }

    /// `empty` takes the mail's place, so that the same memory goes back and forth.
    pub fn take_mail(&self, empty: &mut Mail) {
        let mut mail = lock(&self.mail);
        std::mem::swap(&mut mail.0, empty);
        mail.1 = PumpIs::Working;
    }

    /// Waits for mail, and for nothing else.
    pub fn nap(&self, longest: Duration) {
        if let Some(mail) = self.begin_waiting(PumpIs::Napping) {
            drop(self.end_of_nap.wait_timeout(mail, longest));
        }
    }

    /// Returns whether the pump may block in its poll, which mail will then end.
    pub fn begin_polling(&self) -> bool {
        self.begin_waiting(PumpIs::Polling).is_some()
    }

    fn begin_waiting(&self, state: PumpIs) -> Option<MutexGuard<'_, (Mail, PumpIs)>> {
        let mut mail = lock(&self.mail);
        let Mail { orders, newcomers, has_shard_ended } = &mail.0;
        (orders.is_empty() && newcomers.is_empty() && !has_shard_ended).then(|| {
            mail.1 = state;
            mail
        })
    }

    /// How many more events the shard may be left.
    pub fn room_for_events(&self) -> usize {
        MOST_EVENTS.saturating_sub(lock(&self.events).len())
    }

    pub fn post_events(&self, events: &mut Batch<SocketEvent>) {
        let mut waiting = lock(&self.events);
        waiting.append(events);
        self.has_events.store(true, SeqCst);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics with this lock")
}

/// The shard's side. Dropping it ends the pump.
pub struct ShardEnd {
    exchange: Arc<Exchange>,
    events: Batch<SocketEvent>,
}

impl ShardEnd {
    pub(super) fn new(exchange: Arc<Exchange>) -> Self {
        Self { exchange, events: Batch::default() }
    }

    /// The caller empties the batch. With nothing to take, this costs one load.
    pub fn take_events(&mut self) -> Option<&mut Batch<SocketEvent>> {
        if !self.exchange.has_events.load(SeqCst) {
            return None;
        }
        let mut waiting = lock(&self.exchange.events);
        self.exchange.has_events.store(false, SeqCst);
        self.events.append(&mut waiting);
        Some(&mut self.events)
    }

    pub fn give_orders(&self, orders: &mut Batch<SocketOrder>) {
        if !orders.is_empty() {
            self.exchange.send(|mail| mail.orders.append(orders));
        }
    }
}

impl Drop for ShardEnd {
    fn drop(&mut self) {
        self.exchange.send(|mail| mail.has_shard_ended = true);
    }
}
