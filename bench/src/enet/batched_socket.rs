//! A socket for ENet that moves datagrams with `recvmmsg` and `sendmmsg`, as our own server does.

use std::convert::Infallible;
use std::io::{IoSlice, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::socket::{MsgFlags, MultiHeaders, SockaddrStorage, recvmmsg, sendmmsg, setsockopt, sockopt};
use rusty_enet::{MTU_MAX, PacketReceived, Socket};

/// What NodeStrike asks for. ENet's own 256 KiB would overflow.
const BUFFER_BYTES: usize = 4 << 20;
const BATCH: usize = 64;

/// More than ENet's default MTU.
const SLOT_LEN: usize = 1500;

pub struct BatchedSocket {
    socket: UdpSocket,
    receive_headers: MultiHeaders<SockaddrStorage>,
    slots: Box<[[u8; SLOT_LEN]]>,
    /// The sender and length for each filled slot.
    arrived: Vec<Option<(SocketAddr, usize)>>,
    taken: usize,
    may_have_more: bool,
    send_headers: MultiHeaders<SockaddrStorage>,
    bytes: Vec<u8>,
    parts: Vec<Range<usize>>,
    recipients: Vec<Option<SockaddrStorage>>,
}

impl BatchedSocket {
    pub fn bind(listen: SocketAddr) -> Result<Self> {
        let socket = UdpSocket::bind(listen).with_context(|| format!("cannot bind {listen}"))?;
        socket.set_nonblocking(true)?;
        setsockopt(&socket, sockopt::RcvBuf, &BUFFER_BYTES)?;
        setsockopt(&socket, sockopt::SndBuf, &BUFFER_BYTES)?;
        Ok(Self {
            socket,
            receive_headers: MultiHeaders::preallocate(BATCH, None),
            slots: vec![[0; SLOT_LEN]; BATCH].into(),
            arrived: Vec::new(),
            taken: 0,
            may_have_more: true,
            send_headers: MultiHeaders::preallocate(BATCH, None),
            bytes: Vec::new(),
            parts: Vec::new(),
            recipients: Vec::new(),
        })
    }

    /// Once the kernel's queue has been seen empty, it is not asked again until this is called.
    pub fn look_again(&mut self) {
        self.may_have_more = true;
    }

    pub fn is_drained(&self) -> bool {
        self.taken == self.arrived.len() && !self.may_have_more
    }

    pub fn wait(&self, timeout: Duration) {
        // Returning early does no harm.
        let _ = ppoll(&mut [PollFd::new(self.socket.as_fd(), PollFlags::POLLIN)], Some(timeout.into()), None);
    }

    /// A send that fails is a lost datagram, which the clients measure.
    pub fn flush(&mut self) {
        if !self.parts.is_empty() {
            let slices: Vec<_> = self.parts.drain(..).map(|part| [IoSlice::new(&self.bytes[part])]).collect();
            let fd = self.socket.as_raw_fd();
            let headers = &mut self.send_headers;
            let _ = sendmmsg(fd, headers, &slices, &self.recipients, [], MsgFlags::empty());
            self.bytes.clear();
            self.recipients.clear();
        }
    }

    fn refill(&mut self) {
        let mut slices: Vec<_> = self.slots.iter_mut().map(|slot| [IoSliceMut::new(slot)]).collect();
        let fd = self.socket.as_raw_fd();
        let headers = &mut self.receive_headers;
        let received = recvmmsg(fd, headers, &mut slices, MsgFlags::empty(), None).into_iter().flatten();
        self.arrived.clear();
        self.arrived.extend(received.map(|message| Some((plain(&message.address?)?, message.bytes))));
        (self.taken, self.may_have_more) = (0, self.arrived.len() == BATCH);
    }
}

fn plain(address: &SockaddrStorage) -> Option<SocketAddr> {
    let ipv4 = address.as_sockaddr_in().map(|&address| address.into());
    ipv4.or_else(|| address.as_sockaddr_in6().map(|&address| address.into()))
}

impl Socket for BatchedSocket {
    type Address = SocketAddr;
    type Error = Infallible;

    fn send(&mut self, to: SocketAddr, datagram: &[u8]) -> Result<usize, Infallible> {
        self.parts.push(self.bytes.len()..self.bytes.len() + datagram.len());
        self.bytes.extend_from_slice(datagram);
        self.recipients.push(Some(to.into()));
        if self.parts.len() == BATCH {
            self.flush();
        }
        Ok(datagram.len())
    }

    fn receive(
        &mut self,
        buffer: &mut [u8; MTU_MAX],
    ) -> Result<Option<(SocketAddr, PacketReceived)>, Infallible> {
        if self.taken == self.arrived.len() && self.may_have_more {
            self.refill();
        }
        let Some(&arrival) = self.arrived.get(self.taken) else { return Ok(None) };
        let slot = &self.slots[self.taken];
        self.taken += 1;
        Ok(arrival.map(|(from, len)| {
            buffer[..len].copy_from_slice(&slot[..len]);
            (from, PacketReceived::Complete(len))
        }))
    }
}
