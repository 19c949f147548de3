//! One socket for all of a thread's bots, each with an IPv4 source address of its own.
//!
//! It needs no file and no port for each bot, and moves datagrams in batches.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use super::{RECEIVE_LEN, Sockets};
use crate::datagram::{DropReason, Outbox, Path};
use crate::load::{Sample, Wire};
use crate::net::{Backend, KernelDrops, Mmsg, NapTimer, Socket};

const FIRST_LOOPBACK_SOURCE: Ipv4Addr = Ipv4Addr::new(127, 1, 0, 1);

/// A whole tick's TICKs for 10,000 bots, from a server that sends them in one burst.
const BUFFER_BYTES: usize = 16 << 20;

/// On loopback the sender pays for waking the receiver, so under heavy traffic we do not ask to be
/// woken. This is the most that it adds to a measured delay.
const LONGEST_NAP: Duration = Duration::from_micros(150);

pub struct Shared {
    server: SocketAddr,
    first_source: Ipv4Addr,
    bots: usize,
    socket: Socket,
    backend: Mmsg,
    out: Outbox,
    nap_timer: NapTimer,
    has_more: bool,
    drops: KernelDrops,
}

impl Shared {
    pub fn open(server: SocketAddr, first_source: Option<Ipv4Addr>, bots: usize) -> io::Result<Self> {
        let socket = Socket::bind((Ipv4Addr::UNSPECIFIED, 0).into())?;
        socket.request_buffers(BUFFER_BYTES)?;
        socket.set_avoids_fragmentation(true);
        Ok(Self {
            server,
            first_source: first_source.unwrap_or(FIRST_LOOPBACK_SOURCE),
            bots,
            backend: Mmsg::new(socket.clone(), RECEIVE_LEN),
            out: Outbox::new(),
            nap_timer: NapTimer::new(Instant::now(), LONGEST_NAP, socket.queue_capacity()),
            has_more: false,
            drops: KernelDrops::default(),
            socket,
        })
    }

    fn flush(&mut self, sample: &mut Sample) -> io::Result<()> {
        self.backend.send(&self.out, |sent| match sent {
            Ok(len) => sample.count_sent(len),
            Err(reason) => sample.socket_drops += u64::from(reason == DropReason::SendBufferFull),
        })?;
        self.out.clear();
        Ok(())
    }
}

impl Sockets for Shared {
    fn send(&mut self, wire: &Wire, sample: &mut Sample) -> io::Result<()> {
        for (bot, datagram) in wire.datagrams() {
            if self.out.is_full() {
                self.flush(sample)?;
            }
            let local = Ipv4Addr::from_bits(self.first_source.to_bits().wrapping_add(bot as u32));
            self.out.push(Path { remote: self.server, local: Some(local.into()) }, datagram);
        }
        self.flush(sample)
    }

    fn receive(&mut self, timeout: Duration, mut deliver: impl FnMut(usize, &[u8])) -> io::Result<()> {
        match self.nap_timer.nap(LONGEST_NAP) {
            _ if self.has_more || timeout.is_zero() => {}
            Some(nap) => std::thread::sleep(nap),
            None => self.backend.wait(timeout, None)?,
        }
        let mut received = 0;
        self.has_more = self.backend.receive(|datagram| {
            received += 1;
            let Some(IpAddr::V4(local)) = datagram.path.local else { return };
            let bot = local.to_bits().wrapping_sub(self.first_source.to_bits()) as usize;
            if bot < self.bots && datagram.path.remote.port() == self.server.port() {
                deliver(bot, datagram.bytes);
            }
        })?;
        self.nap_timer.record_arrivals(Instant::now(), received);
        Ok(())
    }

    fn take_drops(&mut self) -> u64 {
        self.drops.since_last_asked(&self.socket)
    }
}
