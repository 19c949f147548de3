//! A Link server for a game to carry inside itself: one shard on a plain IPv4 socket, driven by its caller's thread.
//!
//! It needs none of the `server` feature. It answers only local addresses, so that a player's machine with a public
//! address is no server for the internet.

use std::io::{self, ErrorKind};
use std::net::{SocketAddrV4, UdpSocket};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::net::sockopt;

use crate::datagram::{MAX_PAYLOAD, Outbox, Path, Protocol, is_local};
use crate::link::Settings;
use crate::link::endpoint::{Endpoint, Shared};
use crate::primitives::random::Random;
use crate::rooms::{Job, Limits, Platform};

const MOST_CLIENTS: u32 = 4096;

/// The most that it takes of the game's memory.
const MEMORY: usize = 512 << 20;

/// Asked for each way. A system that refuses keeps its own size, and more is then lost and sent again.
const BUFFER_BYTES: usize = 2 << 20;

/// One turn reads no more than this, so that a flood cannot hold up what is due.
const MOST_DATAGRAMS: usize = 256;

/// How often a stop is taken a step further.
const STOP_INTERVAL: Duration = Duration::from_millis(2);

/// It has no other thread, so a room's spawned work is done on the spot.
struct OneThread;

impl Platform for OneThread {
    fn date(&self, _: Instant) -> SystemTime {
        SystemTime::now()
    }

    fn stopwatch(&self, _: Instant) -> Instant {
        Instant::now()
    }

    fn run(&self, job: Job) {
        job();
    }
}

/// It does nothing between calls of [`serve`](Self::serve).
pub struct EmbeddedServer {
    socket: UdpSocket,
    endpoint: Endpoint,
    shared: Arc<Shared>,
    out: Outbox,
}

impl EmbeddedServer {
    /// Rooms cannot move between threads, so this is called on the one that will serve.
    pub fn new(socket: UdpSocket, settings: Settings) -> Self {
        let (limits, random) = (Limits::new(MOST_CLIENTS).within(MEMORY, 1), &mut Random::from_system());
        let (shared, mut endpoints) =
            Endpoint::group(Instant::now(), settings, limits, Box::new(OneThread), &[Arc::default()], random);
        Self { socket, endpoint: endpoints.remove(0), shared, out: Outbox::new() }
    }

    /// Opens a socket for [`new`](Self::new).
    pub fn bind(address: SocketAddrV4) -> io::Result<UdpSocket> {
        let socket = UdpSocket::bind(address)?;
        socket.set_nonblocking(true)?;
        _ = sockopt::set_socket_recv_buffer_size(&socket, BUFFER_BYTES);
        _ = sockopt::set_socket_send_buffer_size(&socket, BUFFER_BYTES);
        Ok(socket)
    }

    /// Waits for a datagram or a timer, for `longest` at most, and then does what there is to do.
    pub fn serve(&mut self, longest: Duration) {
        let timeout = self.endpoint.next_deadline().map_or(longest, |due| longest.min(due - Instant::now()));
        let watched = &mut [PollFd::new(&self.socket, PollFlags::IN)];
        // Failing is waking early.
        _ = rustix::event::poll(watched, Timespec::try_from(timeout).ok().as_ref());
        self.receive();
        self.endpoint.poll(Instant::now(), &mut self.out);
        self.send();
    }

    /// Whether any room is still open.
    pub fn has_rooms(&self) -> bool {
        self.shared.open_rooms() > 0
    }

    /// Delivers the reliable messages that it holds until `deadline`, which may move, and then says goodbye to everyone.
    pub fn stop(mut self, deadline: impl Fn() -> Instant) {
        while !self.endpoint.finish_work(Instant::now(), deadline()) {
            self.serve(STOP_INTERVAL);
        }
        loop {
            self.endpoint.close(&mut self.out);
            if self.out.is_empty() {
                return;
            }
            self.send();
        }
    }

    fn receive(&mut self) {
        let (now, mut buffer) = (Instant::now(), [0; MAX_PAYLOAD + 1]);
        for _ in 0..MOST_DATAGRAMS {
            match self.socket.recv_from(&mut buffer) {
                Ok((len, remote)) if len <= MAX_PAYLOAD && is_local(remote.ip()) => {
                    // Nothing shows this server's counters, so a refusal is only dropped.
                    _ = self.endpoint.handle(
                        now,
                        Path { remote, local: None },
                        &buffer[..len],
                        &mut self.out,
                    );
                    self.send();
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    return self.endpoint.has_read_everything();
                }
                // Windows reports a client that has gone, or an overlong datagram, as an error here.
                _ => {}
            }
        }
    }

    /// A datagram that cannot be sent is lost, like any other.
    fn send(&mut self) {
        self.out.iter().for_each(|(to, datagram)| _ = self.socket.send_to(datagram, to.remote));
        self.out.clear();
    }
}
