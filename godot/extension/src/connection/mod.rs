//! A client on a thread of its own, so that it lives on while the game's thread is stopped.
//!
//! The thread sleeps on the socket, and is woken for what the game sends. The two meet in a [`Mailbox`].

mod closed_port;
mod dialect;
mod mail;
mod mailbox;
mod queue;
mod threads;
mod worker;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nodestrike::client::Waker;
use nodestrike::link::{Join, Stats, Ticket};
use nodestrike::sim::Conditions;

pub use self::dialect::Dialect;
pub use self::mail::{Command, Event, HostChange, Message, RoomSettings};
pub use self::threads::{end_all_threads, is_anyone_leaving};

use self::closed_port::ClosedPortWatch;
use self::mailbox::Mailbox;
use self::worker::Worker;
use crate::dialer::Access;
use crate::failure::BadCall;
use crate::host_ticket::HostTicket;

/// How long a closed connection goes on trying to deliver what it was given, after the last message that left.
const CLOSE_PATIENCE: Duration = Duration::from_secs(30);

/// What a connection is opened with.
pub struct Destination<'a> {
    pub access: &'a Access,
    pub room: &'a str,
    pub join: Join,
    pub dialect: Dialect,
    /// Where to keep the ticket, for as long as it holds the room's name.
    pub host_ticket: Option<HostTicket>,
    /// Whether the join creates the room, which an earlier host of this game may have left open.
    pub is_creator: bool,
    /// For a guest, whose host may be about to start a server on this machine: how long to wait for that.
    pub host_wait: Duration,
}

struct Shared {
    mailbox: Mutex<Mailbox>,
    waker: Waker,
    /// It has a lock of its own, so that the game's sending never waits for a disk.
    host_ticket: Option<Mutex<HostTicket>>,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_host_ticket(&self, act: impl FnOnce(&mut HostTicket)) {
        if let Some(host_ticket) = &self.host_ticket {
            act(&mut host_ticket.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }

    /// Changes the mailbox, and has the thread look at it.
    fn post<T>(&self, change: impl FnOnce(&mut Mailbox) -> T) -> T {
        let mut mailbox = self.lock();
        let (result, was_woken) = (change(&mut mailbox), std::mem::replace(&mut mailbox.is_woken, true));
        drop(mailbox);
        if !was_woken {
            self.waker.wake();
        }
        result
    }

    fn close_within(&self, patience: Duration) {
        let time = Instant::now() + patience;
        self.post(|mailbox| mailbox.close_by = Some(mailbox.close_by.map_or(time, |old| old.min(time))));
    }

    fn quit_within(&self, patience: Duration) {
        self.lock().is_quitting = true;
        self.close_within(patience);
    }
}

/// The game's end. Dropping it waits for no network: the thread delivers what is queued, leaves, and ends.
pub struct Connection(Arc<Shared>);

impl Connection {
    pub fn open(destination: Destination, conditions: Option<Conditions>) -> Result<Self, BadCall> {
        let Destination { access, room, join, dialect, host_ticket, is_creator, host_wait } = destination;
        let left_behind = host_ticket.as_ref().filter(|_| is_creator).and_then(|file| file.left_behind(room));
        let left_behind: Option<Ticket> = left_behind.and_then(|ticket| ticket.parse().ok());
        let waits_for_leavers = left_behind.is_none();
        let mut client = access.connect(left_behind.into_iter().fold(join, Join::ticket))?;
        let (mailbox, host_ticket) = (Mutex::default(), host_ticket.map(Mutex::new));
        let shared = Arc::new(Shared { mailbox, waker: client.waker()?, host_ticket });
        shared.lock().conditions = conditions;
        shared.lock().is_on_web = client.is_on_web();
        let watch =
            ClosedPortWatch::new(&access.address, host_wait).filter(|_| access.web_address().is_none());
        let worker = Worker::new(client, dialect, shared.clone(), watch);
        threads::spawn(room, waits_for_leavers, &shared, || worker.run())
            .map_err(|cause| BadCall::System(format!("cannot start a thread: {cause}")))?;
        Ok(Self(shared))
    }

    /// The caller has checked a message's channel and length.
    pub fn command(&self, command: Command) -> Result<(), BadCall> {
        self.0.post(|mailbox| mailbox.push_command(command))
    }

    /// It takes the place of any that has not been sent. The caller has checked its length.
    pub fn set_state(&self, state: Vec<u8>) {
        self.0.post(|mailbox| mailbox.state = Some(state));
    }

    /// How many events are waiting. A poll takes no more, so that a flood cannot hold up a frame for ever.
    pub fn backlog(&self) -> usize {
        self.0.lock().event_count()
    }

    pub fn next_event(&self) -> Option<Event> {
        let mut mailbox = self.0.lock();
        let (was_full, event) = (mailbox.is_full_of_events(), mailbox.pop_event());
        if was_full && !mailbox.is_full_of_events() {
            self.0.waker.wake();
        }
        event
    }

    pub fn set_conditions(&self, conditions: Conditions) {
        self.0.post(|mailbox| mailbox.conditions = Some(conditions));
    }

    pub fn is_on_web(&self) -> bool {
        self.0.lock().is_on_web
    }

    pub fn stats(&self) -> Stats {
        self.0.lock().stats
    }

    pub fn server_time(&self) -> Option<Duration> {
        self.0.lock().server_time.map(|(then, time)| time + then.elapsed())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.close_within(CLOSE_PATIENCE);
        self.0.with_host_ticket(HostTicket::release);
    }
}
