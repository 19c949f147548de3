//! Many scripted Link clients on one thread. Unlike `load`'s bots, they choose their addresses, may share a
//! socket, and do not come back once they are refused or closed.

mod endings;
mod player;

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::net::{IpAddr, UdpSocket};
use std::os::fd::OwnedFd;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nodestrike::internal::raise_open_file_limit;
use nodestrike::link::{MAX_DATAGRAM, Reason};
use rustix::event::{Timespec, epoll};

pub use self::endings::Endings;
pub use self::player::{Listener, Player, Role};
use crate::lab::{Internet, PATIENCE};

/// Between two passes. Waking for each datagram would cost several times as much.
const NAP: Duration = Duration::from_millis(1);

/// From one socket in one pass, so that a flood cannot keep the clients from answering.
const MOST_READS: usize = 512;

/// So many may be connecting at once. More would overflow a socket's buffer.
const MOST_CONNECTING: usize = 32;

/// The id that a client draws, and that the server's datagrams start with.
pub type ClientId = [u8; 5];

/// A Link client without a socket.
pub trait Client {
    fn handle(&mut self, now: Instant, datagram: &[u8]);

    /// Does what is due, and gives the time of its next work.
    fn act(&mut self, now: Instant, send: &mut dyn FnMut(&[u8])) -> Option<Instant>;

    fn has_joined(&self) -> bool;

    /// Why it was refused or closed.
    fn ending(&self) -> Option<&Reason>;

    /// Leaves with its next datagram.
    fn hang_up(&mut self);
}

struct Entry<C> {
    client: C,
    socket: usize,
    due: Instant,
}

/// Dropping it makes them all leave.
pub struct Clients<C: Client> {
    sockets: Vec<UdpSocket>,
    epoll: OwnedFd,
    live: HashMap<ClientId, Entry<C>>,
    ended: Vec<C>,
}

impl<C: Client> Clients<C> {
    pub fn new() -> Result<Self> {
        // Each may have a socket, and the usual soft limit is 1,024 files.
        raise_open_file_limit();
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        Ok(Self { sockets: Vec::new(), epoll, live: HashMap::new(), ended: Vec::new() })
    }

    /// Opens a socket with this address, which this thread's namespace must have. Gives its number.
    pub fn open_socket(&mut self, source: IpAddr) -> Result<usize> {
        let socket = UdpSocket::bind((source, 0)).with_context(|| format!("cannot bind {source}"))?;
        socket.connect(Internet::server_from(source))?;
        socket.set_nonblocking(true)?;
        rustix::net::sockopt::set_socket_recv_buffer_size(&socket, 4 << 20)?;
        let number = self.sockets.len();
        epoll::add(&self.epoll, &socket, epoll::EventData::new_u64(number as u64), epoll::EventFlags::IN)?;
        self.sockets.push(socket);
        Ok(number)
    }

    /// Starts a client on an open socket, as soon as few enough others are connecting.
    pub fn add_on(&mut self, socket: usize, mut client: C) -> Result<ClientId> {
        self.run_until("the server answers", |clients| clients.connecting() < MOST_CONNECTING)?;
        let (now, mut request) = (Instant::now(), Vec::new());
        client.act(now, &mut |datagram| request = datagram.into());
        let id = request.get(2..7).context("a client has no Request")?.try_into()?;
        self.sockets[socket].send(&request)?;
        self.live.insert(id, Entry { client, socket, due: now });
        Ok(id)
    }

    /// The same, on a socket of its own.
    pub fn add(&mut self, source: IpAddr, client: C) -> Result<ClientId> {
        let socket = self.open_socket(source)?;
        self.add_on(socket, client)
    }

    /// Waits until each has joined or been refused.
    pub fn settle(&mut self) -> Result<()> {
        self.run_until("every client is answered", |clients| clients.connecting() == 0)
    }

    /// Adds a client, and fails unless it gets in.
    pub fn admit(&mut self, source: IpAddr, client: C) -> Result<ClientId> {
        let id = self.add(source, client)?;
        self.settle()?;
        self.get(id).map(|_| id)
    }

    /// Fails if the client has ended.
    pub fn get(&mut self, id: ClientId) -> Result<&mut C> {
        ensure!(self.live.contains_key(&id), "a client has ended: {}", self.endings());
        let entry = self.live.get_mut(&id).expect("it is there");
        entry.due = Instant::now();
        Ok(&mut entry.client)
    }

    /// Those that have ended too.
    pub fn all(&self) -> impl Iterator<Item = &C> {
        self.live.values().map(|entry| &entry.client).chain(&self.ended)
    }

    /// How many are in a room now.
    pub fn seated(&self) -> usize {
        self.live.values().filter(|entry| entry.client.has_joined()).count()
    }

    pub fn connecting(&self) -> usize {
        self.live.len() - self.seated()
    }

    pub fn endings(&self) -> Endings {
        self.ended.iter().filter_map(|client| Some((client.ending()?.clone(), 1))).collect()
    }

    /// Fails unless `is_done` comes true within [`PATIENCE`].
    pub fn run_until(&mut self, what: &str, mut is_done: impl FnMut(&Self) -> bool) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !is_done(self) {
            ensure!(Instant::now() < deadline, "waited {PATIENCE:?} until {what}; ended: {}", self.endings());
            self.pass()?;
        }
        Ok(())
    }

    /// Naps, reads what has come, and lets each client that has work do it.
    pub fn pass(&mut self) -> Result<()> {
        thread::sleep(NAP);
        self.receive()?;
        let now = Instant::now();
        let has_ended = |_: &ClientId, entry: &mut Entry<C>| {
            if entry.due <= now {
                entry.act(&self.sockets[entry.socket]);
            }
            entry.client.ending().is_some()
        };
        self.ended.extend(self.live.extract_if(has_ended).map(|(_, entry)| entry.client));
        Ok(())
    }

    fn receive(&mut self) -> Result<()> {
        let mut events = [MaybeUninit::uninit(); 256];
        let mut buffer = [0; MAX_DATAGRAM];
        let (ready, _) = epoll::wait(&self.epoll, &mut events, Some(&Timespec::default()))?;
        for event in ready {
            let socket = &self.sockets[event.data.u64() as usize];
            for _ in 0..MOST_READS {
                let Ok(len) = socket.recv(&mut buffer) else { break };
                if let Some(entry) = buffer[..len].get(1..6).and_then(|id| self.live.get_mut(id)) {
                    entry.due = Instant::now();
                    entry.client.handle(entry.due, &buffer[..len]);
                }
            }
        }
        Ok(())
    }
}

impl<C: Client> Entry<C> {
    fn act(&mut self, socket: &UdpSocket) {
        let now = Instant::now();
        // A datagram that cannot be sent is lost like any other.
        let next = self.client.act(now, &mut |datagram| _ = socket.send(datagram));
        self.due = next.unwrap_or(now + PATIENCE);
    }
}

impl<C: Client> Drop for Clients<C> {
    fn drop(&mut self) {
        for (number, entry) in self.live.values_mut().enumerate() {
            entry.client.hang_up();
            entry.act(&self.sockets[entry.socket]);
            // A farewell that is lost in a burst leaves its seat taken until the timeout.
            if number % 4 == 3 {
                thread::sleep(NAP);
            }
        }
    }
}
