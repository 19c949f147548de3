//! What both fast back ends do around a send: decide whether trains may run, and deal with the outcome.
//!
//! With `UDP_SEGMENT`, a train crosses the network stack once. A device without checksum offload, IPsec,
//! or a path with a small MTU refuses it, and then it goes again as single datagrams.

use std::os::fd::{AsFd, AsRawFd};

use super::count_or_errno;
use super::envelope::Envelope;
use crate::datagram::{DropReason, Outbox, Train};
use crate::net::Socket;

pub struct Dispatch {
    socket: Socket,
    longest_train: usize,
}

impl Dispatch {
    pub fn new(socket: Socket) -> Self {
        Self { longest_train: if socket.can_segment() { Train::LONGEST } else { 1 }, socket }
    }

    pub fn trains<'a>(&self, out: &'a Outbox) -> impl Iterator<Item = Train<'a>> + use<'a> {
        out.trains(self.longest_train)
    }

    /// Reports on each datagram of a train, given the error that sending it met.
    pub fn settle(
        &mut self,
        train: Train,
        errno: Option<i32>,
        report: &mut impl FnMut(Result<usize, DropReason>),
    ) {
        if errno == Some(libc::EIO) {
            // The device cannot, or IPsec is in the way. Any other error is one path's, or passes.
            self.longest_train = 1;
        }
        match errno.map(|errno| self.socket.send_failed(errno)) {
            None if train.segment_len.is_none() => report(Ok(train.bytes.len())),
            Some(DropReason::SendFailed) if train.segment_len.is_some() => self.send_singly(train, report),
            failure => train.datagrams().for_each(|bytes| report(failure.map_or(Ok(bytes.len()), Err))),
        }
    }

    #[cold]
    fn send_singly(&self, train: Train, report: &mut impl FnMut(Result<usize, DropReason>)) {
        for bytes in train.datagrams() {
            let mut envelope = Envelope::BLANK;
            let header = envelope.for_sending(Train::single(train.to, bytes));
            // SAFETY: the header points into `envelope` and `bytes`, which outlive the call and are only read.
            let sent = unsafe { libc::sendmsg(self.socket.as_fd().as_raw_fd(), &header, libc::MSG_DONTWAIT) };
            report(count_or_errno(sent).map_err(|errno| self.socket.send_failed(errno)));
        }
    }
}
