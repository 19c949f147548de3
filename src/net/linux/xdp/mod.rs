//! Sending through AF_XDP, which halves the kernel's work for a datagram. Receiving stays on the socket.
//!
//! A socket that only transmits needs no XDP program, and changes nothing about the device. But it skips routing,
//! neighbour discovery and checksum offload, so we do those: a [`Watcher`] keeps a copy of the kernel's tables, and each
//! shard builds whole frames from that copy. Whatever the copy cannot vouch for takes a [`Detour`] through the socket.

mod device;
mod frame;
mod netlink;
mod queue;
mod recent_hops;
mod refusal;
mod ring;
mod routing;
mod sockets;
mod watcher;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use arc_swap::ArcSwap;

pub use self::watcher::Watcher;

use self::frame::{Addresses, HopLimits, PayloadSums};
use self::queue::Sender;
use self::recent_hops::RecentHops;
use self::routing::Routing;
use crate::datagram::{Detour, DropReason, Egress, Outbox, Path};
use crate::net::{Backend, Incoming, Signal};
use crate::tally::ShardTally;

/// How soon a shard with nothing else to do offers a full device its frames again.
const RETRY_INTERVAL: Duration = Duration::from_millis(1);

/// What a [`Watcher`] gives one shard.
pub struct Feed {
    routing: Arc<ArcSwap<Routing>>,
    new_senders: Receiver<Sender>,
    bound_to: SocketAddr,
    hop_limits: HopLimits,
}

/// A back end that sends what it can through AF_XDP, and leaves all else to the back end `B`.
pub struct Xdp<B> {
    socket: B,
    feed: Feed,
    /// One for each interface on which this shard has a queue.
    senders: Vec<Sender>,
    is_bypassing: bool,
    detoured: Outbox,
    tally: Arc<ShardTally>,
}

impl<B: Backend> Xdp<B> {
    pub fn new(socket: B, feed: Feed, tally: Arc<ShardTally>) -> Self {
        Self { socket, feed, senders: Vec::new(), is_bypassing: true, detoured: Outbox::new(), tally }
    }

    fn queue_frame<'a>(
        &mut self,
        hops: &mut RecentHops,
        to: &Path,
        bytes: &'a [u8],
        egress: Egress,
        sums: &mut PayloadSums<'a>,
    ) -> Result<(), Detour> {
        let source = SocketAddr::new(to.local.unwrap_or(self.feed.bound_to.ip()), self.feed.bound_to.port());
        let hop = hops.next_hop(source.ip(), to.remote.ip())?;
        if frame::packet_len(to.remote.ip(), bytes.len()) > hop.mtu as usize {
            return Err(Detour::TooLong);
        }
        let sender = self.senders.iter_mut().find(|sender| sender.interface() == hop.interface);
        let sender = sender.ok_or(Detour::Queue)?;
        if egress == Egress::Socket {
            return Err(Detour::Unproven);
        }
        let addresses = Addresses { source, destination: to.remote, macs: hop.macs };
        let (len, sum) = (frame::len(to.remote.ip(), bytes.len()), sums.of(bytes));
        let write = |frame: &mut [u8]| frame::write(frame, &addresses, self.feed.hop_limits, bytes, sum);
        sender.queue(len, write)
    }

    /// Hands the devices what is queued, and counts what they dropped.
    fn flush(&mut self) {
        for sender in &mut self.senders {
            sender.flush();
            self.tally.dropped(DropReason::SendBufferFull).add(sender.take_drops());
        }
    }
}

impl<B: Backend> Backend for Xdp<B> {
    fn receive(&mut self, deliver: impl FnMut(Incoming<'_>)) -> io::Result<bool> {
        self.senders.retain(Sender::is_bound);
        self.senders.extend(self.feed.new_senders.try_iter());
        self.flush();
        self.socket.receive(deliver)
    }

    fn send(&mut self, out: &Outbox, mut report: impl FnMut(Result<usize, DropReason>)) -> io::Result<()> {
        if !self.is_bypassing {
            return self.socket.send(out, report);
        }
        let (routing, mut sums) = (self.feed.routing.load(), PayloadSums::default());
        let mut hops = RecentHops::new(&routing);
        for (to, bytes, egress) in out.iter_with_egress() {
            match self.queue_frame(&mut hops, to, bytes, egress, &mut sums) {
                Ok(()) => {
                    self.tally.xdp_sent.add(1);
                    report(Ok(bytes.len()));
                }
                Err(_) if egress == Egress::Bypass => {}
                Err(detour) => {
                    self.tally.detoured(detour).add(1);
                    self.detoured.push(*to, bytes);
                }
            }
        }
        self.flush();
        if !self.detoured.is_empty() {
            self.socket.send(&self.detoured, report)?;
            self.detoured.clear();
        }
        Ok(())
    }

    fn wait(&mut self, timeout: Duration, signal: Option<&Signal>) -> io::Result<()> {
        let is_device_full = self.senders.iter().any(Sender::is_device_full);
        self.socket.wait(if is_device_full { timeout.min(RETRY_INTERVAL) } else { timeout }, signal)
    }

    /// Frames that a full device has yet to take are lost when the process ends.
    fn stop_bypassing(&mut self) {
        self.is_bypassing = false;
    }
}
