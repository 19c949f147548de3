//! A Link client on a plain UDP socket, for any platform and any game loop.
//!
//! ```no_run
//! use nodestrike::client::Client;
//! use nodestrike::link::{Delivery, Event, Join};
//!
//! let mut client = Client::connect("localhost:7777", Join::or_create("chat", "1", "lobby"))?;
//! loop {
//!     client.poll();
//!     while let Some(event) = client.next_event() {
//!         match event {
//!             Event::Joined { .. } => client.send(0, Delivery::ReliableOrdered, b"hello")?,
//!             Event::Message(message) => println!("{:?}", message.bytes()),
//!             Event::Closed(reason) => return Err(reason.into()),
//!             _ => {}
//!         }
//!     }
//!     client.flush();
//!     // Draw the frame.
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod left_rooms;
mod lookup;
mod sockets;
mod unloading;
mod waker;
mod web;
mod web_address;

use std::fmt;
use std::io;
use std::net::SocketAddr;
use std::ops::{Deref, DerefMut};
use std::time::{Duration, Instant};

pub use self::waker::Waker;
#[doc(hidden)]
pub use self::web::{OpenSocket, SocketState, WebRoute, WebSocket};
#[doc(hidden)]
pub use self::web_address::WebAddress;

use self::lookup::Lookup;
use self::sockets::Sockets;
use crate::impairment::{Conditions, Impairment};
use crate::link::{ClientEnd, Join, JoinError, MAX_DATAGRAM, NextServer, Reason};
use crate::primitives::random::Random;

#[doc(hidden)]
pub const DEFAULT_PORT: u16 = 7777;

/// One poll reads no more than this, so that a flood cannot hold up a frame.
const MOST_DATAGRAMS: usize = 1024;

/// A phone may close a sleeping game's socket, and a NAT may lose its mapping. So one that is away tries new ones.
const REBIND_INTERVAL: Duration = Duration::from_secs(3);

/// A client that has a web address too waits this long for UDP. That is eight tries.
const UDP_PATIENCE: Duration = Duration::from_secs(2);

/// Why a client could not begin to connect. What goes wrong later is an [`Event::Closed`](crate::link::Event).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address is ill-formed.
    #[error("{0:?} is not a server's address; try example.com:7777, 192.0.2.1:7777 or [::1]:7777")]
    Address(String),
    /// The request is ill-formed.
    #[error(transparent)]
    Join(#[from] JoinError),
    /// The system gave no socket, or no thread for the name lookup.
    #[error("cannot open a connection: {0}")]
    Io(#[from] io::Error),
}

/// A connection to a server. It has all of [`ClientEnd`]'s methods, and only [`wait`](Self::wait) blocks.
///
/// It must be polled more often than the timeout, which is 10 s by default. Dropping it hangs up.
pub struct Client {
    end: ClientEnd,
    /// As it was typed.
    first_server: String,
    lookup: Option<Lookup>,
    sockets: Sockets,
    impairment: Impairment,
    waker: Option<Waker>,
    next_rebind: Option<Instant>,
    /// Until UDP has answered, or been given up.
    fallback: Option<Box<Fallback>>,
    /// In place of the sockets.
    web: Option<Box<WebRoute>>,
}

struct Fallback {
    due: Instant,
    route: WebRoute,
    join: Join,
}

impl Client {
    /// Starts to connect to `"host:port"`, to port 7777 of `"host"`, or to `"port"` on this machine.
    ///
    /// A name is looked up on a thread, which nothing waits for. If the client is dropped before that has finished,
    /// the shared library that holds this code stays in memory for good, so that unloading it is safe.
    pub fn connect(address: &str, join: Join) -> Result<Self, Error> {
        let end = ClientEnd::new(Instant::now(), left_rooms::add_ticket(join).can_change_server())?;
        let mut client = Self::with_end(end, address);
        client.lookup = Some(Lookup::start(address)?);
        client.finish_lookup()?;
        Ok(client)
    }

    /// Connects over WebSocket alone. A certificate takes the place of the pin.
    #[doc(hidden)]
    pub fn connect_on_web(route: WebRoute, join: Join) -> Result<Self, Error> {
        let address = route.first_address();
        if join.needs_proof() && !address.is_secure && !address.is_loopback() {
            return Err(
                JoinError("an impostor could answer on ws://, where no pin is checked; use wss://").into()
            );
        }
        let (join, address) = (join.at_web_host(&address.host), address.to_string());
        let end = ClientEnd::on_web(
            Instant::now(),
            left_rooms::add_ticket_from(&address, join).can_change_server(),
        )?;
        let mut client = Self::with_end(end, &address);
        client.web = Some(Box::new(route));
        Ok(client)
    }

    /// As [`connect`](Self::connect), and goes over WebSocket if UDP is blocked or its path is too narrow. With a pin or
    /// a token, it never goes over `ws://`.
    #[doc(hidden)]
    pub fn connect_with_fallback(address: &str, route: WebRoute, join: Join) -> Result<Self, Error> {
        if (join.needs_proof() || join.has_token()) && !route.first_address().is_secure {
            return Self::connect(address, join);
        }
        let mut client = Self::connect(address, join.clone().with_wide_handshake())?;
        client.fallback = Some(Box::new(Fallback { due: Instant::now() + UDP_PATIENCE, route, join }));
        Ok(client)
    }

    /// Whether it is on WebSocket, and not UDP.
    #[doc(hidden)]
    pub fn is_on_web(&self) -> bool {
        self.web.is_some()
    }

    fn with_end(end: ClientEnd, first_server: &str) -> Self {
        Self {
            end,
            first_server: first_server.into(),
            lookup: None,
            sockets: Sockets::default(),
            impairment: Impairment::default(),
            waker: None,
            next_rebind: None,
            fallback: None,
            web: None,
        }
    }

    /// Receives what has arrived, and sends what is due. Call it every frame, and then take the events.
    pub fn poll(&mut self) {
        let was_closed = self.end.close_reason().is_some();
        match &mut self.web {
            Some(web) => web.receive(Instant::now(), &mut self.end),
            None => self.receive_datagrams(),
        }
        if !was_closed && let Some(Reason::Banned(_)) = self.end.close_reason() {
            left_rooms::remember(&self.end, &self.first_server);
        }
        self.flush();
    }

    fn receive_datagrams(&mut self) {
        if self.finish_lookup().is_err() {
            self.end.give_up(Reason::NoAnswer);
        }
        let (now, mut buffer) = (Instant::now(), [0; MAX_DATAGRAM + 1]);
        for _ in 0..MOST_DATAGRAMS {
            let is_same_server = |datagram: &[u8]| self.end.is_from_same_server(datagram);
            let Some(datagram) = self.sockets.receive(&mut buffer, is_same_server) else { break };
            if let Some(datagram) = self.impairment.receive(now, datagram) {
                self.end.handle(now, datagram);
            }
        }
        while let Some(datagram) = self.impairment.receive_delayed(now) {
            self.end.handle(now, &datagram);
        }
        self.rebind_while_away(now);
    }

    /// Sends what has been queued, so that it does not wait for the next [`poll`](Self::poll).
    pub fn flush(&mut self) {
        self.fall_back_if_due();
        if self.web.is_none() {
            self.send_datagrams();
            self.fall_back_if_due();
        }
        if let Some(web) = &mut self.web {
            web.transmit(Instant::now(), &mut self.end);
        }
    }

    fn fall_back_if_due(&mut self) {
        self.fallback.take_if(|_| self.end.has_had_answer());
        let is_due = |it: &mut Box<Fallback>| it.due <= Instant::now() || self.end.close_reason().is_some();
        let Some(fallback) = self.fallback.take_if(is_due) else { return };
        let join = left_rooms::add_ticket_from(&self.first_server, fallback.join).can_change_server();
        let join = join.at_web_host(&fallback.route.first_address().host);
        self.end = ClientEnd::on_web(Instant::now(), join).expect("UDP took the same join");
        (self.lookup, self.sockets, self.impairment) = Default::default();
        self.web = Some(Box::new(fallback.route));
    }

    fn send_datagrams(&mut self) {
        let (now, mut buffer) = (Instant::now(), [0; MAX_DATAGRAM]);
        // A request that went nowhere would not be repeated for a while, so it waits for the address.
        if self.lookup.is_some() {
            if self.end.is_out_of_patience(now) {
                self.end.give_up(Reason::LookupFailed);
            }
            return;
        }
        self.impairment.transmit(now, &mut self.end, &mut buffer, |datagram| self.sockets.send(datagram));
        if let Some(next) = self.end.take_next_server() {
            if self.change_server(next).is_err() {
                self.end.give_up(Reason::NoAnswer);
            }
            self.send_datagrams();
        }
    }

    fn change_server(&mut self, next: NextServer) -> Result<(), Error> {
        self.impairment.release(|datagram| self.sockets.send(datagram));
        let earlier = std::mem::take(&mut self.sockets);
        if self.end.is_passing_over() {
            return Ok(self.dial(earlier.other_addresses())?);
        }
        self.lookup = Some(Lookup::start(match &next {
            NextServer::At(address) => address,
            NextServer::First => &self.first_server,
        })?);
        Ok(self.finish_lookup()?)
    }

    /// For a program with no frames: flushes, and blocks until it is time to poll, or for `longest`.
    pub fn wait(&mut self, longest: Duration) {
        self.flush();
        let deadline = self.end.deadline().filter(|_| self.lookup.is_none());
        let due =
            deadline.into_iter().chain(self.impairment.next_arrival().filter(|_| self.web.is_none())).min();
        let timeout = due.map_or(longest, |due| longest.min(due - Instant::now()));
        if !timeout.is_zero() {
            self.sockets.wait(timeout, self.waker.as_ref());
        }
    }

    /// As [`ClientEnd::close`]. If it created its room, this process can create one of that name again at once.
    pub fn close(&mut self) {
        left_rooms::remember(&self.end, &self.first_server);
        self.end.close();
    }

    /// For a client on a thread of its own: lets other threads cut its [`wait`](Self::wait) short.
    pub fn waker(&mut self) -> Result<Waker, Error> {
        let waker = self.waker.take().map_or_else(Waker::new, Ok)?;
        Ok(self.waker.insert(waker).clone())
    }

    /// Adds delay, jitter, loss and the like both ways, for testing. They take effect when it is polled.
    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.impairment.set(Random::from_system().number(), conditions);
    }

    /// Carries on from a new socket, for a platform that closes its sockets when the network changes.
    pub fn rebind(&mut self) -> Result<(), Error> {
        self.sockets.reopen()?;
        self.end.announce();
        Ok(())
    }

    fn rebind_while_away(&mut self, now: Instant) {
        if self.next_rebind.take_if(|due| *due <= now).is_some() && self.end.is_away() {
            // With no network there may be no socket to be had. The old one then stays.
            let _ = self.sockets.search_again();
            self.end.announce();
        }
        self.next_rebind = self.end.is_away().then(|| self.next_rebind.unwrap_or(now + REBIND_INTERVAL));
    }

    fn finish_lookup(&mut self) -> io::Result<()> {
        let Some(answer) = self.lookup.as_mut().and_then(Lookup::take_answer) else { return Ok(()) };
        self.lookup = None;
        match answer {
            Ok(servers) => self.dial(servers)?,
            Err(reason) => self.end.give_up(reason),
        }
        Ok(())
    }

    fn dial(&mut self, servers: Vec<SocketAddr>) -> io::Result<()> {
        self.end.set_has_other_addresses(servers.len() > 1);
        self.sockets = Sockets::open(servers)?;
        Ok(())
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Client").field("end", &self.end).finish_non_exhaustive()
    }
}

impl Deref for Client {
    type Target = ClientEnd;

    fn deref(&self) -> &ClientEnd {
        &self.end
    }
}

impl DerefMut for Client {
    fn deref_mut(&mut self) -> &mut ClientEnd {
        &mut self.end
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.fallback = None;
        left_rooms::remember(&self.end, &self.first_server);
        self.impairment.release(|datagram| self.sockets.send(datagram));
        self.flush();
        // Nobody will be here to repeat it.
        for _ in 0..2 {
            self.end.hang_up();
            self.flush();
        }
    }
}
