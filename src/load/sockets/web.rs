//! A WebSocket for each bot. Only sockets that are ready are read, and each is flushed once for all that it was given.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

use mio::{Events, Poll, Token};

use super::Sockets;
use crate::client::{SocketState, WebAddress, WebSocket};
use crate::load::web::{SocketNews, SocketOrder, WebTarget};
use crate::load::{Sample, Wire};
use crate::web::dial::ClientSocket;

/// How long the server has to read the bots' farewells and close their sockets.
const FAREWELL_PATIENCE: Duration = Duration::from_secs(1);

struct Entry {
    socket: ClientSocket,
    has_opened: bool,
}

pub struct WebSockets {
    target: WebTarget,
    first_server: SocketAddr,
    /// The servers that bots have been sent on to. Looking one up blocks, so it is done once.
    other_servers: HashMap<(String, u16), SocketAddr>,
    entries: Vec<Option<Entry>>,
    poll: Poll,
    events: Events,
    news: VecDeque<(usize, SocketNews)>,
}

impl WebSockets {
    /// No socket is opened until its bot asks.
    pub fn new(target: WebTarget, first_server: SocketAddr, bots: usize) -> io::Result<Self> {
        Ok(Self {
            target,
            first_server,
            other_servers: HashMap::new(),
            entries: (0..bots).map(|_| None).collect(),
            poll: Poll::new()?,
            events: Events::with_capacity(128),
            news: VecDeque::new(),
        })
    }

    fn open(&mut self, bot: usize, sent_on_to: Option<&WebAddress>) -> io::Result<Entry> {
        let server = sent_on_to.map_or(Ok(self.first_server), |address| self.look_up(address))?;
        let address = sent_on_to.unwrap_or(&self.target.address);
        let mut socket = ClientSocket::connect(server, address, &self.target.trust)?;
        socket.register(self.poll.registry(), Token(bot))?;
        Ok(Entry { socket, has_opened: false })
    }

    /// It prefers the family by which the first server was reached.
    fn look_up(&mut self, address: &WebAddress) -> io::Result<SocketAddr> {
        let place = (address.host.clone(), address.port);
        if let Some(&server) = self.other_servers.get(&place) {
            return Ok(server);
        }
        let is_other_family = |server: &SocketAddr| server.is_ipv4() != self.first_server.is_ipv4();
        let server = place.to_socket_addrs()?.min_by_key(is_other_family).ok_or(io::ErrorKind::NotFound)?;
        self.other_servers.insert(place, server);
        Ok(server)
    }

    fn drop_if_failed(&mut self, bot: usize) {
        if let Some(cause) = self.entries[bot].as_ref().and_then(|entry| entry.socket.failure()) {
            self.news.push_back((bot, SocketNews::Failed(cause.into())));
            self.entries[bot] = None;
        }
    }
}

impl Sockets for WebSockets {
    fn send(&mut self, wire: &Wire, sample: &mut Sample) -> io::Result<()> {
        for (bot, packet) in wire.datagrams() {
            if let Some(entry) = &mut self.entries[bot] {
                entry.socket.send(packet);
                sample.count_sent(packet.len());
            }
        }
        for (bot, _) in wire.datagrams() {
            if let Some(entry) = &mut self.entries[bot] {
                entry.socket.flush();
                self.drop_if_failed(bot);
            }
        }
        for &(bot, ref order) in wire.socket_orders() {
            self.entries[bot] = None;
            if let SocketOrder::Open(sent_on_to) = order {
                match self.open(bot, sent_on_to.as_deref()) {
                    Ok(entry) => self.entries[bot] = Some(entry),
                    Err(cause) => self.news.push_back((bot, SocketNews::Failed(cause.to_string()))),
                }
            }
        }
        Ok(())
    }

    fn receive(&mut self, timeout: Duration, mut deliver: impl FnMut(usize, &[u8])) -> io::Result<()> {
        let timeout = if self.news.is_empty() { timeout } else { Duration::ZERO };
        match self.poll.poll(&mut self.events, Some(timeout)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(()),
            polled => polled?,
        }
        for event in &self.events {
            let Token(bot) = event.token();
            let Some(entry) = &mut self.entries[bot] else { continue };
            match entry.socket.on_event(event, &mut |packet| deliver(bot, packet)) {
                SocketState::Open if !entry.has_opened => {
                    entry.has_opened = true;
                    self.news.push_back((bot, SocketNews::Opened));
                }
                SocketState::Opening | SocketState::Open => {}
                SocketState::Closed => {
                    let cause = entry.socket.failure().unwrap_or_default();
                    self.news.push_back((bot, SocketNews::Failed(cause.into())));
                    self.entries[bot] = None;
                }
            }
        }
        Ok(())
    }

    fn next_news(&mut self) -> Option<(usize, SocketNews)> {
        self.news.pop_front()
    }

    /// TCP makes a sender wait, and drops nothing.
    fn take_drops(&mut self) -> u64 {
        0
    }

    /// Closing a socket that has unread bytes would reset it, and the server might never read the bot's farewell.
    fn close(mut self) -> io::Result<()> {
        for bot in 0..self.entries.len() {
            self.entries[bot].iter_mut().for_each(|entry| entry.socket.stop_sending());
            self.drop_if_failed(bot);
        }
        let end = Instant::now() + FAREWELL_PATIENCE;
        while self.entries.iter().any(Option::is_some) && Instant::now() < end {
            self.news.clear();
            self.receive(end - Instant::now(), |_, _| {})?;
        }
        Ok(())
    }
}
