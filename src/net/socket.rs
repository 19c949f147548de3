//! Binding a group of UDP sockets to one port, and asking the kernel about them.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use libc::c_int;
use rustix::event::{PollFd, PollFlags, Timespec};
use socket2::{Domain, Type};

use crate::datagram::DropReason;

/// The buffer asked for each way. The kernel doubles it, to about 10,000 small datagrams.
pub const BUFFER_BYTES: usize = 4 << 20;

/// What the kernel charges a receive buffer for one small datagram, rounded up.
const BYTES_CHARGED_PER_DATAGRAM: usize = 1024;

/// A bound UDP socket. Clones share it, and it closes with the last of them.
#[derive(Clone, Debug)]
pub struct Socket(Arc<socket2::Socket>);

impl Socket {
    /// Binds `count` sockets among which the kernel shares the port's clients.
    ///
    /// Closing one would move about half of all clients, so they must live and die together.
    pub fn bind_group(address: SocketAddr, count: usize) -> io::Result<Vec<Self>> {
        // The first binds without SO_REUSEPORT, or it would silently join another server's group.
        let first = Self::bind(address)?;
        let address = first.local_addr()?;
        if count > 1 {
            first.0.set_reuse_port(true)?;
        }
        let rest = (1..count).map(|_| {
            let socket = Self::open(address)?;
            socket.0.set_reuse_port(true)?;
            socket.0.bind(&address.into())?;
            Ok(socket)
        });
        std::iter::once(Ok(first)).chain(rest).collect()
    }

    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = Self::open(address)?;
        socket.0.bind(&address.into())?;
        Ok(socket)
    }

    fn open(address: SocketAddr) -> io::Result<Self> {
        let socket = Self(Arc::new(socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None)?));
        if address.is_ipv6() {
            socket.0.set_only_v6(false)?;
        }
        if address.ip().is_unspecified() {
            // A dual-stack socket needs this one too: only it tells a broadcast from a unicast.
            socket.set_option(libc::IPPROTO_IP, libc::IP_PKTINFO, 1)?;
            if address.is_ipv6() {
                socket.set_option(libc::IPPROTO_IPV6, libc::IPV6_RECVPKTINFO, 1)?;
            }
        }
        socket.request_buffers(BUFFER_BYTES)?;
        Ok(socket)
    }

    /// Without `CAP_NET_ADMIN` the kernel silently caps the sizes, so read them back to know.
    pub fn request_buffers(&self, bytes: usize) -> io::Result<()> {
        for (forced, capped) in
            [(libc::SO_RCVBUFFORCE, libc::SO_RCVBUF), (libc::SO_SNDBUFFORCE, libc::SO_SNDBUF)]
        {
            self.set_option(libc::SOL_SOCKET, forced, bytes as c_int)
                .or_else(|_| self.set_option(libc::SOL_SOCKET, capped, bytes as c_int))?;
        }
        Ok(())
    }

    /// An IPv4 datagram that may never be fragmented needs no IP id, and drawing one is 5% of a send.
    /// The first path that turns out to need fragments undoes this.
    pub fn avoid_fragmentation(&self) {
        // Only a saving is at stake.
        let _ = self.set_option(libc::IPPROTO_IP, libc::IP_MTU_DISCOVER, libc::IP_PMTUDISC_DO);
    }

    pub(super) fn send_failed(&self, errno: i32) -> DropReason {
        if errno == libc::EMSGSIZE {
            let _ = self.set_option(libc::IPPROTO_IP, libc::IP_MTU_DISCOVER, libc::IP_PMTUDISC_WANT);
        }
        if matches!(errno, libc::EAGAIN | libc::ENOBUFS) {
            DropReason::SendBufferFull
        } else {
            DropReason::SendFailed
        }
    }

    /// Blocks until at least half of the send buffer is free, or `timeout` has passed.
    pub fn wait_for_room(&self, timeout: Duration) -> io::Result<()> {
        self.wait_for(PollFlags::OUT, timeout)
    }

    pub(super) fn wait_for(&self, event: PollFlags, timeout: Duration) -> io::Result<()> {
        let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
        match rustix::event::poll(&mut [PollFd::new(self, event)], Some(&timeout)) {
            Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }

    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()?.as_socket().ok_or_else(|| io::Error::other("the socket has no IP address"))
    }

    /// The receive buffer that was granted, in the units of `net.core.rmem_max`.
    pub fn receive_buffer(&self) -> io::Result<usize> {
        Ok(self.0.recv_buffer_size()? / 2)
    }

    /// The send buffer that was granted, in the units of `net.core.wmem_max`.
    pub fn send_buffer(&self) -> io::Result<usize> {
        Ok(self.0.send_buffer_size()? / 2)
    }

    /// About how many small datagrams can wait to be read.
    pub fn queue_capacity(&self) -> usize {
        self.0.recv_buffer_size().unwrap_or(BUFFER_BYTES) / BYTES_CHARGED_PER_DATAGRAM
    }

    fn set_option(&self, level: c_int, name: c_int, value: c_int) -> io::Result<()> {
        let (fd, len) = (self.0.as_raw_fd(), size_of::<c_int>() as libc::socklen_t);
        // SAFETY: the pointer and length describe `value`, which outlives the call.
        let result = unsafe { libc::setsockopt(fd, level, name, (&raw const value).cast(), len) };
        if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Follows how many datagrams the kernel has dropped on their way into one socket.
#[derive(Default)]
pub struct KernelDrops(u32);

impl KernelDrops {
    /// Zero in a sandbox that does not say.
    pub fn since_last_asked(&mut self, socket: impl AsFd) -> u64 {
        let total = wrapping_drop_total(socket).unwrap_or(self.0);
        u64::from(total.wrapping_sub(std::mem::replace(&mut self.0, total)))
    }
}

fn wrapping_drop_total(socket: impl AsFd) -> io::Result<u32> {
    const DROPS: usize = libc::SK_MEMINFO_DROPS as usize;
    let mut info = [0u32; DROPS + 1];
    let (fd, mut len) = (socket.as_fd().as_raw_fd(), size_of_val(&info) as libc::socklen_t);
    // SAFETY: the kernel writes at most `len` bytes, the size of `info`, and both outlive the call.
    let result = unsafe {
        libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_MEMINFO, info.as_mut_ptr().cast(), &mut len)
    };
    if result == 0 { Ok(info[DROPS]) } else { Err(io::Error::last_os_error()) }
}
