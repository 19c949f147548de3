//! A small HTTP server on one thread. No client, however slow or idle, can block another.

pub mod client;
mod connection;

use std::collections::BTreeMap;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Token};
use socket2::{Domain, Type};

use self::connection::Connection;
pub use self::connection::{Response, Status};

/// At the cap, a new connection displaces the oldest.
const MAX_CONNECTIONS: usize = 256;
const CONNECTION_LIFETIME: Duration = Duration::from_secs(10);
const LISTENER: Token = Token(0);

pub struct HttpServer {
    listener: mio::net::TcpListener,
    poll: Poll,
    /// Tokens only rise, so the first is the oldest.
    connections: BTreeMap<Token, (Connection, Instant)>,
    last_token: Token,
    is_accepting: Box<dyn Fn() -> bool + Send>,
}

impl HttpServer {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        Self::new(Self::listen(address)?)
    }

    pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
        let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_nonblocking(true)?;
        if address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        // This lets a restart bind at once. Windows does so anyway, and there it would take a port that is in use.
        socket.set_reuse_address(cfg!(unix))?;
        socket.bind(&address.into())?;
        socket.listen(1024)?;
        Ok(socket.into())
    }

    /// Takes what [`listen`](Self::listen) gave, in this process or another.
    pub fn new(listener: TcpListener) -> io::Result<Self> {
        let mut listener = mio::net::TcpListener::from_std(listener);
        let poll = Poll::new()?;
        poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
        Ok(Self {
            listener,
            poll,
            connections: BTreeMap::new(),
            last_token: LISTENER,
            is_accepting: Box::new(|| true),
        })
    }

    /// While this says no, new callers are left to another process that has the listener.
    pub fn accept_only_while(&mut self, is_accepting: impl Fn() -> bool + Send + 'static) {
        self.is_accepting = Box::new(is_accepting);
    }

    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Answers GET and HEAD with what `route` makes of the path. `next_check` says how soon to ask it again, or
    /// `None` to stop.
    pub fn run(
        mut self,
        next_check: impl Fn() -> Option<Duration>,
        mut route: impl FnMut(&str) -> Response,
    ) -> io::Result<()> {
        let mut events = Events::with_capacity(MAX_CONNECTIONS);
        let mut has_callers = false;
        while let Some(longest_sleep) = next_check() {
            let is_in_haste = has_callers && (self.is_accepting)();
            let timeout = if is_in_haste { Duration::from_millis(1) } else { longest_sleep };
            match self.poll.poll(&mut events, Some(timeout)) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                polled => polled?,
            }
            for token in events.iter().map(|event| event.token()) {
                has_callers |= token == LISTENER;
                if let Some((connection, _)) = self.connections.get_mut(&token)
                    && !connection.advance(&mut route)
                {
                    self.connections.remove(&token);
                }
            }
            if has_callers && (self.is_accepting)() {
                has_callers = self.accept();
            }
            self.connections.retain(|_, (_, opened)| opened.elapsed() < CONNECTION_LIFETIME);
        }
        Ok(())
    }

    /// Accepts a quarter of the cap at most, so that each new connection is read before a later one can displace it.
    /// Returns whether more may be waiting.
    fn accept(&mut self) -> bool {
        for _ in 0..MAX_CONNECTIONS / 4 {
            let mut stream = match self.listener.accept() {
                Ok((stream, _)) => stream,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return false,
                // Most likely we are out of files, and this frees one.
                Err(_) => {
                    self.connections.pop_first();
                    return true;
                }
            };
            if self.connections.len() == MAX_CONNECTIONS {
                self.connections.pop_first();
            }
            self.last_token.0 += 1;
            let interest = Interest::READABLE | Interest::WRITABLE;
            if self.poll.registry().register(&mut stream, self.last_token, interest).is_ok() {
                self.connections.insert(self.last_token, (Connection::new(stream), Instant::now()));
            }
        }
        true
    }
}
