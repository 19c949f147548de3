//! Floods from strangers.

use std::io::IoSlice;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::libc::{in_addr, in_pktinfo};
use nix::sys::socket::{ControlMessage, MsgFlags, SockaddrStorage, sendmsg};
use nodestrike::internal::classic::Upstream;
use nodestrike::internal::positions;
use nodestrike::link::{ClientEnd, Join, MAX_DATAGRAM};

use super::{Size, Testbed};
use crate::lab::{PATIENCE, SERVER};

const SECONDS: u32 = 5;

/// Where a Hello has its sender's ephemeral key. Any 32 bytes are one.
const HELLO_KEY: Range<usize> = 40..72;

/// Paces a flood, and stops it after [`SECONDS`], however far behind it is.
#[derive(Clone, Copy)]
pub struct Pacer {
    per_second: u32,
}

impl Pacer {
    /// So many a second at the full size, and in proportion at another.
    pub fn scaled(per_second: u32, size: Size) -> Self {
        Self { per_second: per_second / Size::Full.clients() * size.clients() }
    }

    /// Calls `send` with each number in turn, and gives how many there were.
    pub fn send_all(self, mut send: impl FnMut(u32) -> Result<()>) -> Result<u32> {
        let (start, mut sent) = (Instant::now(), 0);
        // It ends a little early, so that watching ends with the same second.
        let time = Duration::from_secs(SECONDS.into()) - Duration::from_millis(100);
        while sent < self.per_second * SECONDS && start.elapsed() < time {
            if f64::from(sent) > start.elapsed().as_secs_f64() * f64::from(self.per_second) {
                thread::sleep(Duration::from_millis(1));
            } else {
                send(sent)?;
                sent += 1;
            }
        }
        Ok(sent)
    }
}

pub fn connect() -> Result<UdpSocket> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    socket.connect(SERVER)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    Ok(socket)
}

pub fn send(socket: &UdpSocket, message: Upstream) -> Result<()> {
    Ok(socket.send(message.encode(&mut [0; Upstream::MAX_LEN])).map(drop)?)
}

/// The other checks are in proportion to what was sent, so a starved sender would pass them with a trickle.
pub fn check_strength(testbed: &mut Testbed, sent: u32, least_a_second: u32, what: &str) {
    let seen = format!("{sent} {what} in {SECONDS} s");
    let condition = format!("it happened: {least_a_second} a second or more");
    testbed.verdict.check_if_full(testbed.size, condition, sent >= least_a_second * SECONDS, seen);
}

/// Any length up to the link's, half of them short, and half with a first byte that the server knows.
pub fn junk(testbed: &mut Testbed) -> Result<()> {
    let pacer = Pacer::scaled(40_000, testbed.size);
    let sent = testbed.watch_strangers(|| {
        let sockets = (0..16).map(|_| connect()).collect::<Result<Vec<_>>>()?;
        let mut random = fastrand::Rng::with_seed(1);
        let mut bytes = [0; 1472];
        pacer.send_all(|number| {
            let len = if random.bool() { random.usize(..64) } else { random.usize(..=bytes.len()) };
            random.fill(&mut bytes[..len]);
            if random.bool() {
                bytes[0] &= 0x87;
            }
            Ok(sockets[number as usize % sockets.len()].send(&bytes[..len]).map(drop)?)
        })
    })?;
    check_strength(testbed, sent, pacer.per_second / 10 * 9, "datagrams");
    // The rest are well-formed by chance, and are answered.
    testbed.check_rise("counted drops", sent / 10 * 8, |page| page.get("packets_dropped_total"))
}

pub fn joins(testbed: &mut Testbed) -> Result<()> {
    testbed.network.strangers.run("ip route add local 10.2.128.0/17 dev lo")?;
    let pacer = Pacer::scaled(20_000, testbed.size);
    let sent = testbed.watch_strangers(|| {
        let sockets = (0..4).map(|_| UdpSocket::bind("0.0.0.0:0")).collect::<Result<Vec<_>, _>>()?;
        pacer.send_all(|number| {
            let source = Ipv4Addr::from_bits(Ipv4Addr::new(10, 2, 128, 0).to_bits() + number / 4);
            send_from(&sockets[number as usize % 4], source, SERVER, Upstream::Join)
        })
    })?;
    check_strength(testbed, sent, pacer.per_second / 10 * 9, "JOINs");
    testbed.check_rise("seats taken over on a full server", 1, |page| page.get("takeovers_total"))
}

fn send_from(socket: &UdpSocket, source: Ipv4Addr, to: SocketAddr, message: Upstream) -> Result<()> {
    let address = |ip: Ipv4Addr| in_addr { s_addr: ip.to_bits().to_be() };
    let info = in_pktinfo { ipi_ifindex: 0, ipi_spec_dst: address(source), ipi_addr: address(source) };
    let mut buffer = [0; Upstream::MAX_LEN];
    let to = SockaddrStorage::from(to);
    let bytes = [IoSlice::new(message.encode(&mut buffer))];
    let from = [ControlMessage::Ipv4PacketInfo(&info)];
    Ok(sendmsg(socket.as_raw_fd(), &bytes, &from, MsgFlags::empty(), Some(&to)).map(drop)?)
}

/// The dearest flood: each Hello is new, and earns a key exchange that costs its sender nothing.
pub fn handshakes(testbed: &mut Testbed) -> Result<()> {
    let pacer = Pacer::scaled(10_000, testbed.size);
    let sent = testbed.watch_strangers(|| {
        let mut callers = (0..16).map(earn_cookie).collect::<Result<Vec<_>>>()?;
        let mut random = fastrand::Rng::with_seed(1);
        pacer.send_all(|number| {
            let (socket, hello) = &mut callers[number as usize % 16];
            random.fill(&mut hello[HELLO_KEY]);
            Ok(socket.send(hello).map(drop)?)
        })
    })?;
    check_strength(testbed, sent, pacer.per_second / 10 * 9, "Hellos");
    testbed.check_rise("key exchanges", sent / 10, |page| page.get("link_handshakes_total"))?;
    if testbed.size == Size::Full {
        testbed.check_rise("drops as handshake_backlog", 1, |page| page.dropped("handshake_backlog"))?;
    }
    Ok(())
}

/// A socket, and a Hello that is good from it for about 10 s. Different rooms lead to different shards.
fn earn_cookie(room: u32) -> Result<(UdpSocket, Vec<u8>)> {
    let socket = connect()?;
    let mut buffer = [0; MAX_DATAGRAM];
    let now = Instant::now();
    let join = Join::or_create(positions::NAME, positions::VERSION, &format!("flood-{room}"));
    let mut client = ClientEnd::new(now, join)?;
    socket.send(client.transmit(now, &mut buffer).context("a client has no Request")?)?;
    let len = socket.recv(&mut buffer).context("a Request got no answer")?;
    client.handle(now, &buffer[..len]);
    let hello = client.transmit(now, &mut buffer).context("a Request got no cookie")?;
    Ok((socket, hello.into()))
}
