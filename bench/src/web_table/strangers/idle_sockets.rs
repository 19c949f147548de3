//! Sockets that never finish a TLS handshake. Each that the server closes is replaced.

use std::collections::VecDeque;
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use super::Kinds;
use crate::web_table::rig::Port;

/// Connecting costs the bots' core, so replacements come at this many in a pass.
const MOST_REPLACEMENTS: usize = 100;
const MOST_FIRST_COMERS: usize = 500;

const BYTE_INTERVAL: Duration = Duration::from_millis(500);

struct IdleSocket {
    stream: TcpStream,
    is_connected: bool,
    /// For a slow handshake, how much of the ClientHello it has sent.
    sent: usize,
    next_byte: Instant,
}

pub struct IdleSockets {
    port: Port,
    /// The slow handshakes come first.
    places: Vec<Option<IdleSocket>>,
    slow_handshakes: usize,
    first_comers: std::ops::Range<usize>,
    closed: VecDeque<usize>,
    client_hello: Vec<u8>,
    poll: Poll,
    events: Events,
}

impl IdleSockets {
    pub fn new(port: &Port, kinds: Kinds) -> Result<Self> {
        let count = (kinds.idle + kinds.slow_handshakes) as usize;
        let mut client_hello = Vec::new();
        port.start_tls()?.write_tls(&mut client_hello)?;
        Ok(Self {
            port: port.clone(),
            places: (0..count).map(|_| None).collect(),
            slow_handshakes: kinds.slow_handshakes as usize,
            first_comers: 0..count,
            closed: VecDeque::new(),
            client_hello,
            poll: Poll::new()?,
            events: Events::with_capacity(count),
        })
    }

    pub fn have_all_come(&self) -> bool {
        self.first_comers.is_empty()
    }

    /// By the kernel's word, so it includes those that wait for the server to accept them.
    pub fn connected(&self) -> usize {
        self.places.iter().flatten().filter(|socket| socket.is_connected).count()
    }

    pub fn pass(&mut self, now: Instant) -> Result<()> {
        self.poll.poll(&mut self.events, Some(Duration::ZERO))?;
        for event in &self.events {
            let Token(place) = event.token();
            if event.is_read_closed() || event.is_error() {
                self.places[place] = None;
                self.closed.push_back(place);
            } else if let Some(socket) = &mut self.places[place] {
                socket.is_connected = true;
            }
        }
        let mut coming = Vec::from_iter(self.closed.drain(..self.closed.len().min(MOST_REPLACEMENTS)));
        coming.extend(self.first_comers.by_ref().take(MOST_FIRST_COMERS));
        for place in coming {
            let mut stream = TcpStream::connect(self.port.address).context(
                "cannot open a stranger's socket; raise the limit on open files, or lower --idle-sockets",
            )?;
            self.poll.registry().register(
                &mut stream,
                Token(place),
                Interest::READABLE | Interest::WRITABLE,
            )?;
            self.places[place] = Some(IdleSocket { stream, is_connected: false, sent: 0, next_byte: now });
        }
        for slow in self.places[..self.slow_handshakes].iter_mut().flatten() {
            if slow.is_connected && slow.next_byte <= now && slow.sent + 1 < self.client_hello.len() {
                // A socket that has closed is found by the next pass.
                slow.sent += slow.stream.write(&self.client_hello[slow.sent..=slow.sent]).unwrap_or(0);
                slow.next_byte = now + BYTE_INTERVAL;
            }
        }
        Ok(())
    }
}
