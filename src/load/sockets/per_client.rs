//! A connected socket for each bot, as real clients have. It works against any host.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};

use super::{RECEIVE_LEN, Sockets};
use crate::load::{Sample, Wire};
use crate::net::KernelDrops;

/// A socket that held fewer datagrams than this cannot have overflowed, so is not asked.
const MAY_HAVE_OVERFLOWED: usize = 8;

/// More than a default receive buffer holds, so one visit empties it, and a flood cannot keep us.
const MOST_READS: usize = 1024;

pub struct PerClient {
    sockets: Vec<(UdpSocket, KernelDrops)>,
    poll: Poll,
    events: Events,
    drops: u64,
}

impl PerClient {
    pub fn open(server: SocketAddr, bots: usize) -> io::Result<Self> {
        let any: IpAddr =
            if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let poll = Poll::new()?;
        let open = |bot| {
            let mut socket = UdpSocket::bind((any, 0).into())?;
            socket.connect(server)?;
            poll.registry().register(&mut socket, Token(bot), Interest::READABLE)?;
            Ok((socket, KernelDrops::default()))
        };
        let sockets = (0..bots).map(open).collect::<io::Result<_>>()?;
        Ok(Self { sockets, poll, events: Events::with_capacity(128), drops: 0 })
    }
}

impl Sockets for PerClient {
    fn send(&mut self, wire: &Wire, sample: &mut Sample) -> io::Result<()> {
        for (bot, datagram) in wire.datagrams() {
            match self.sockets[bot].0.send(datagram) {
                Ok(len) => sample.count_sent(len),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => sample.socket_drops += 1,
                // The server or the route is gone, which shows as TICKs that do not come.
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn receive(&mut self, timeout: Duration, mut deliver: impl FnMut(usize, &[u8])) -> io::Result<()> {
        match self.poll.poll(&mut self.events, Some(timeout)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(()),
            polled => polled?,
        }
        let mut buffer = [0; RECEIVE_LEN];
        for Token(bot) in self.events.iter().map(|event| event.token()) {
            let (socket, drops) = &mut self.sockets[bot];
            for reads in 0..MOST_READS {
                match socket.recv(&mut buffer) {
                    Ok(len) => deliver(bot, &buffer[..len]),
                    Err(error) if error.kind() != io::ErrorKind::WouldBlock => {}
                    Err(_) => break,
                }
                if reads == MAY_HAVE_OVERFLOWED {
                    self.drops += drops.since_last_asked(&*socket);
                }
            }
        }
        Ok(())
    }

    fn take_drops(&mut self) -> u64 {
        std::mem::take(&mut self.drops)
    }
}
