//! The Unix socket between two builds.
//!
//! Its name is abstract and made from `--listen`. So it belongs to the network namespace, as the port does, and goes
//! with its last process. Such a name has no permissions, so each end checks who the other is.
//!
//! No write ever blocks, so that a process that has stalled cannot stall the other.

use std::collections::VecDeque;
use std::io::{self, BufRead, ErrorKind, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self as unix, UnixListener, UnixStream};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, ReturnFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use rustix::process::{Pid, PidfdFlags, Signal};

use super::messages::Message;
use crate::{net, os};

/// The kernel takes at most 253 in one call.
const FILES_AT_ONCE: usize = 128;

fn name(listen: SocketAddr) -> io::Result<unix::SocketAddr> {
    unix::SocketAddr::from_abstract_name(format!("nodestrike/hand-over/{listen}"))
}

/// `None` where a sandbox refuses that. The process then cannot be killed if it hangs.
pub fn open_process(pid: i32) -> Option<OwnedFd> {
    rustix::process::pidfd_open(Pid::from_raw(pid)?, PidfdFlags::empty()).ok()
}

/// Where a new build calls. It is handed over with the port.
pub struct Listener(UnixListener);

impl Listener {
    pub fn open(listen: SocketAddr) -> io::Result<Self> {
        let listener = UnixListener::bind_addr(&name(listen)?)?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    pub fn inherit(file: OwnedFd) -> Self {
        Self(file.into())
    }

    pub fn wait(&self, timeout: Duration) -> io::Result<()> {
        net::poll(&mut [PollFd::new(&self.0, PollFlags::IN)], timeout)
    }

    /// Another user is sent away unheard, and with no line in the log, which it could otherwise fill.
    pub fn accept(&self) -> Option<Channel> {
        let mut caller = Channel::new(self.0.accept().ok()?.0).ok()?;
        caller.identify(caller.pid, open_process(caller.pid));
        Some(caller)
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub struct Channel {
    stream: UnixStream,
    /// 0 if the other is in a PID namespace that this one cannot see.
    pid: i32,
    /// Unlike its id, this never comes to mean another process.
    process: Option<OwnedFd>,
    unsent: VecDeque<u8>,
    /// The start of a line.
    partial: Vec<u8>,
    lines: VecDeque<Vec<u8>>,
    files: Vec<OwnedFd>,
    /// Why nothing more will come.
    end: Option<io::Error>,
}

impl Channel {
    /// `None` if no server with that address can be taken over.
    pub fn call(listen: SocketAddr) -> io::Result<Option<Self>> {
        match UnixStream::connect_addr(&name(listen)?) {
            Err(cause) if cause.kind() == ErrorKind::ConnectionRefused => Ok(None),
            stream => Self::new(stream?).map(Some),
        }
    }

    fn new(stream: UnixStream) -> io::Result<Self> {
        let (pid, user) = os::peer_pid_and_user(stream.as_fd())?;
        if user != rustix::process::geteuid().as_raw() {
            let problem =
                format!("the running server belongs to the user with id {user}; run this as that user");
            return Err(io::Error::new(ErrorKind::PermissionDenied, problem));
        }
        stream.set_nonblocking(true)?;
        Ok(Self {
            stream,
            pid,
            process: None,
            unsent: VecDeque::new(),
            partial: Vec::new(),
            lines: VecDeque::new(),
            files: Vec::new(),
            end: None,
        })
    }

    /// Says which process is at the other end. For the end that called, the kernel would name whichever process first
    /// opened the listener, which may since have handed it over.
    pub fn identify(&mut self, pid: i32, process: Option<OwnedFd>) {
        // Two servers of one program can hand over too, and neither may then kill the other.
        (self.pid, self.process) = (pid, process.filter(|_| pid != std::process::id() as i32));
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    /// For a process that no longer answers, and would be in the way if it woke.
    pub fn kill_other(&self) {
        // It fails only for one that has ended.
        self.process
            .as_ref()
            .inspect(|process| _ = rustix::process::pidfd_send_signal(process, Signal::KILL));
    }

    pub fn send(&mut self, message: &Message) {
        serde_json::to_writer(&mut self.unsent, message).expect("every message is JSON");
        self.unsent.push_back(b'\n');
        self.write();
    }

    /// A process that has stalled and cannot be told is killed, since it would take the closing for our death.
    pub fn refuse(mut self, problem: String) {
        self.send(&Message::Refused { problem });
        if self.is_behind() {
            self.kill_other();
        }
    }

    /// Whether the other has yet to take what was sent before.
    pub fn is_behind(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// Each batch travels on a blank line. The socket is all but empty then, so there is room.
    pub fn send_files(&mut self, files: &[BorrowedFd]) -> io::Result<()> {
        for batch in files.chunks(FILES_AT_ONCE) {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(FILES_AT_ONCE))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            control.push(SendAncillaryMessage::ScmRights(batch));
            rustix::net::sendmsg(&self.stream, &[IoSlice::new(b"\n")], &mut control, SendFlags::NOSIGNAL)?;
        }
        Ok(())
    }

    pub fn take_files(&mut self) -> Vec<OwnedFd> {
        std::mem::take(&mut self.files)
    }

    /// The next message, or `None` at the deadline. The error is `UnexpectedEof` once the other has closed its end.
    pub fn receive(&mut self, deadline: Instant) -> io::Result<Option<Message>> {
        loop {
            self.write();
            if self.lines.is_empty() && self.end.is_none() {
                self.end = self.read().err();
            }
            if let Some(line) = self.lines.pop_front() {
                // The parser's own error could quote a key.
                let unreadable = |_| io::Error::other("the other process sent a message that cannot be read");
                return serde_json::from_slice(&line).map(Some).map_err(unreadable);
            }
            if let Some(end) = &self.end {
                return Err(io::Error::new(end.kind(), end.to_string()));
            }
            if Instant::now() >= deadline {
                return Ok(None);
            }
            let writable = if self.is_behind() { PollFlags::OUT } else { PollFlags::empty() };
            net::poll(&mut [PollFd::new(&self.stream, PollFlags::IN | writable)], deadline - Instant::now())?;
        }
    }

    fn write(&mut self) {
        while self.is_behind() {
            match rustix::net::send(&self.stream, self.unsent.as_slices().0, SendFlags::NOSIGNAL) {
                Ok(sent) => drop(self.unsent.drain(..sent)),
                Err(Errno::AGAIN | Errno::INTR | Errno::NOBUFS | Errno::NOMEM) => return,
                // The other has gone, as reading will find once it has had that one's last words.
                Err(_) => self.unsent.clear(),
            }
        }
    }

    fn read(&mut self) -> io::Result<()> {
        let mut buffer = [0; 64 << 10];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(FILES_AT_ONCE))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let buffers = &mut [IoSliceMut::new(&mut buffer)];
        let read = match rustix::net::recvmsg(&self.stream, buffers, &mut control, RecvFlags::CMSG_CLOEXEC) {
            Err(Errno::AGAIN | Errno::INTR) => return Ok(()),
            Err(Errno::CONNRESET) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(read) if read.bytes == 0 => return Err(ErrorKind::UnexpectedEof.into()),
            read => read?,
        };
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(files) = message {
                self.files.extend(files);
            }
        }
        if read.flags.contains(ReturnFlags::CTRUNC) {
            return Err(io::Error::other("the sockets could not all be received; raise `ulimit -n`"));
        }
        let mut bytes = &buffer[..read.bytes];
        while bytes.read_until(b'\n', &mut self.partial)? > 0 && self.partial.ends_with(b"\n") {
            let line = std::mem::take(&mut self.partial);
            if line != b"\n" {
                self.lines.push_back(line);
            }
        }
        Ok(())
    }
}

/// Whether an error of [`Channel::receive`] means that the other process has ended.
pub fn has_ended(error: &io::Error) -> bool {
    error.kind() == ErrorKind::UnexpectedEof
}
