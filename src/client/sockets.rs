//! The client's sockets: one for each family of the server's addresses, until an address answers.
//!
//! A new network may have only the other family, so a client that is away tries all the addresses again. Those may
//! belong to other servers, though, which would say that they know no such connection. So only the address that last
//! answered is believed in everything.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::net::sockopt;

use super::Waker;

/// How many addresses of a family get one datagram. Its repeat goes to the next ones, so all are tried.
const ADDRESSES_AT_ONCE: usize = 4;

/// Linux's default. Windows gives 64 KiB, which a long message can overflow between two frames.
const LEAST_RECEIVE_BUFFER: usize = 208 << 10;

/// A name lookup or a WebSocket cannot be waited on, so it is looked at this often.
const LOOKUP_WAIT: Duration = Duration::from_millis(2);

/// They are not connected, so the system may send from a new address when the network changes.
#[derive(Default)]
pub struct Sockets {
    families: Vec<Family>,
    /// All that the server's name has.
    addresses: Vec<SocketAddr>,
    last_to_answer: Option<SocketAddr>,
}

/// An IPv4 or an IPv6 socket, and the addresses that it tries, with the next one first.
struct Family {
    socket: UdpSocket,
    servers: VecDeque<SocketAddr>,
}

impl Sockets {
    /// Fails only if none of the addresses can have a socket.
    pub fn open(servers: impl IntoIterator<Item = SocketAddr>) -> io::Result<Self> {
        let addresses: Vec<_> = servers.into_iter().map(dialled).collect();
        Ok(Self { families: open_families(addresses.iter().copied())?, addresses, last_to_answer: None })
    }

    /// Goes on from new sockets. If there are none to be had, the old ones stay.
    pub fn reopen(&mut self) -> io::Result<()> {
        self.families = open_families(self.servers())?;
        Ok(())
    }

    /// The same, and tries every address again.
    pub fn search_again(&mut self) -> io::Result<()> {
        self.families = open_families(self.addresses.iter().copied())?;
        Ok(())
    }

    /// All of the name's addresses but the one that answered.
    pub fn other_addresses(mut self) -> Vec<SocketAddr> {
        self.addresses.retain(|address| self.last_to_answer.is_none_or(|last| !is_same(address, &last)));
        self.addresses
    }

    fn servers(&self) -> impl Iterator<Item = SocketAddr> {
        self.families.iter().flat_map(|family| &family.servers).copied()
    }

    /// A datagram that cannot be sent is lost, like any other, since the network may come back.
    pub fn send(&mut self, datagram: &[u8]) {
        for Family { socket, servers } in &mut self.families {
            for _ in 0..servers.len().min(ADDRESSES_AT_ONCE) {
                let _ = socket.send_to(datagram, servers[0]);
                servers.rotate_left(1);
            }
        }
    }

    /// `None` when nothing is waiting. What a stranger sent comes as an empty datagram.
    ///
    /// Once an address has answered, another takes its place only with a datagram that passes `is_same_server`.
    pub fn receive<'a>(
        &mut self,
        buffer: &'a mut [u8],
        is_same_server: impl Fn(&[u8]) -> bool,
    ) -> Option<&'a [u8]> {
        self.receive_by(UdpSocket::recv_from, buffer, is_same_server)
    }

    fn receive_by<'a>(
        &mut self,
        mut receive_from: impl FnMut(&UdpSocket, &mut [u8]) -> io::Result<(usize, SocketAddr)>,
        buffer: &'a mut [u8],
        is_same_server: impl Fn(&[u8]) -> bool,
    ) -> Option<&'a [u8]> {
        let (mut stray, last_to_answer) = (None, self.last_to_answer);
        let is_believed = |from: &SocketAddr, datagram: &[u8]| {
            last_to_answer.is_none_or(|last| is_same(&last, from)) || is_same_server(datagram)
        };
        for index in 0..self.families.len() {
            let Family { socket, servers } = &mut self.families[index];
            match receive_from(socket, buffer) {
                Ok((len, from))
                    if servers.iter().any(|server| is_same(server, &from))
                        && is_believed(&from, &buffer[..len]) =>
                {
                    servers.retain(|server| is_same(server, &from));
                    servers.truncate(1);
                    self.families.swap(0, index);
                    self.families.truncate(1);
                    self.last_to_answer = Some(from);
                    return Some(&buffer[..len]);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // Windows reports an unreachable port, or an overlong datagram, as an error here.
                _ => stray = Some(&[][..]),
            }
        }
        stray
    }

    pub fn wait(&self, timeout: Duration, waker: Option<&Waker>) {
        if self.families.is_empty() {
            return std::thread::sleep(timeout.min(LOOKUP_WAIT));
        }
        let sockets = self.families.iter().map(|family| &family.socket).chain(waker.map(Waker::socket));
        let mut sockets: Vec<_> = sockets.map(|socket| PollFd::new(socket, PollFlags::IN)).collect();
        // A socket's own timeout counts in scheduler ticks, which would miss a room's tick. Failing is waking early.
        let _ = rustix::event::poll(&mut sockets, Timespec::try_from(timeout).ok().as_ref());
        if let Some(waker) = waker {
            waker.reset();
        }
    }
}

fn open_families(servers: impl Iterator<Item = SocketAddr>) -> io::Result<Vec<Family>> {
    let (ipv4, ipv6): (VecDeque<_>, _) = servers.partition(SocketAddr::is_ipv4);
    let (mut families, mut failure) = (Vec::new(), None);
    for servers in [ipv4, ipv6] {
        match servers.front().copied().map(socket_for) {
            Some(Ok(socket)) => families.push(Family { socket, servers }),
            Some(Err(cause)) => failure = Some(cause),
            None => {}
        }
    }
    failure.filter(|_| families.is_empty()).map_or(Ok(families), Err)
}

/// An IPv6 answer's zone and flow label need not be those that were dialled.
fn is_same(server: &SocketAddr, sender: &SocketAddr) -> bool {
    (server.ip(), server.port()) == (sender.ip(), sender.port())
}

fn socket_for(server: SocketAddr) -> io::Result<UdpSocket> {
    let any: IpAddr =
        if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.set_nonblocking(true)?;
    if sockopt::socket_recv_buffer_size(&socket).is_ok_and(|size| size < LEAST_RECEIVE_BUFFER) {
        // Without it, more is lost and sent again.
        let _ = sockopt::set_socket_recv_buffer_size(&socket, LEAST_RECEIVE_BUFFER);
    }
    Ok(socket)
}

/// A server prints the address that it listens on, and people paste that. It answers from another.
fn dialled(mut server: SocketAddr) -> SocketAddr {
    server.set_ip(match server.ip().to_canonical() {
        ip if ip.is_unspecified() => Ipv4Addr::LOCALHOST.into(),
        ip => ip,
    });
    server
}

#[cfg(test)]
mod tests {
    use rustix::io::Errno;

    use super::*;

    #[test]
    fn a_live_address_is_tried_behind_any_number_of_dead_ones_and_then_is_the_only_one() {
        let bind = || UdpSocket::bind("127.0.0.1:0").unwrap();
        let (silent, live) = ([(); 9].map(|()| bind()), bind());
        live.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        let live_address = live.local_addr().unwrap();
        let other_family = [SocketAddr::from((Ipv6Addr::LOCALHOST, live_address.port())); 9];
        let same_family = silent.each_ref().map(|socket| socket.local_addr().unwrap());
        for (dead, repeats) in [(other_family, 1), (same_family, 3)] {
            let mut sockets = Sockets::open(dead.into_iter().chain([live_address])).unwrap();
            (0..repeats).for_each(|_| sockets.send(b"anyone?"));
            let (_, client) = live.recv_from(&mut [0; 16]).unwrap();
            live.send_to(b"here", client).unwrap();
            while sockets.receive(&mut [0; 16], |_| false) != Some(b"here") {
                sockets.wait(Duration::from_secs(1), None);
            }
            assert_eq!(Vec::from_iter(sockets.servers()), [live_address]);
            assert_eq!(sockets.other_addresses(), dead);
        }
    }

    #[test]
    fn a_new_search_finds_the_same_server_at_another_address_and_believes_no_other_server() {
        let [first, other_server, second] = [(); 3].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
        let addresses = [&first, &other_server, &second].map(|server| server.local_addr().unwrap());
        let mut sockets = Sockets::open(addresses).unwrap();
        let exchange = |sockets: &mut Sockets, server: &UdpSocket, question: &[u8], answer: &[u8]| {
            server.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
            sockets.send(question);
            let mut buffer = [0; 16];
            let client = loop {
                let (len, client) = server.recv_from(&mut buffer).unwrap();
                if &buffer[..len] == question {
                    break client;
                }
            };
            server.send_to(answer, client).unwrap();
            loop {
                match sockets.receive(&mut buffer, |datagram| datagram == b"I know you") {
                    Some(datagram) => return datagram == answer,
                    None => sockets.wait(Duration::from_secs(1), None),
                }
            }
        };
        assert!(exchange(&mut sockets, &first, b"anyone?", b"here"));
        sockets.search_again().unwrap();
        assert!(!exchange(&mut sockets, &other_server, b"it is me", b"who?"));
        assert!(exchange(&mut sockets, &second, b"it is me", b"I know you"));
        sockets.reopen().unwrap();
        assert_eq!(Vec::from_iter(sockets.servers()), [addresses[2]]);
        assert!(exchange(&mut sockets, &second, b"and now?", b"who?"));
    }

    #[test]
    fn a_reset_or_an_oversized_datagram_ends_nothing_and_hides_no_other_address() {
        let [gone, alive] = ["127.0.0.1:1", "127.0.0.1:2"].map(|address| address.parse().unwrap());
        let family = |server| Family { socket: socket_for(server).unwrap(), servers: [server].into() };
        for errno in [Errno::CONNRESET, Errno::MSGSIZE] {
            let (mut sockets, mut buffer) =
                (Sockets { families: vec![family(gone), family(alive)], ..Sockets::default() }, *b"hello");
            let mut receive = |script: &[Result<SocketAddr, Errno>]| {
                let mut answers = script.iter().map(|&answer| Ok((5, answer?)));
                sockets.receive_by(|_, _| answers.next().unwrap(), &mut buffer, |_| false).map(<[u8]>::len)
            };
            assert_eq!(receive(&[Err(errno), Err(Errno::AGAIN)]), Some(0));
            assert_eq!(receive(&[Err(errno), Ok(alive)]), Some(5));
            assert_eq!(receive(&[Err(errno)]), Some(0));
            assert_eq!(receive(&[Ok(alive)]), Some(5));
            assert_eq!(receive(&[Err(Errno::AGAIN)]), None);
        }
    }
}
