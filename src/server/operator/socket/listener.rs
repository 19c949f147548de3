//! The server's end of the socket.
//!
//! A socket is bound under a temporary name and then renamed, so its path never leads to nothing. That is also how
//! the new process of a take-over takes the path. Whichever process serves the port takes it back if it is abandoned.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use tempfile::NamedTempFile;
use tracing::{info, warn};

use super::{Client, connect, is_abandoned, own_user, places, trust};
use crate::server::operator::Operator;
use crate::server::operator::protocol::{Reply, Request};
use crate::server::threads::Threads;
use crate::server::vitals::Role;
use crate::server::{AdminSocket, Error};
use crate::{net, os};

/// More get an error.
const MOST_COMMANDS: usize = 8;
const LONGEST_REQUEST: u64 = 64 << 10;

/// For a command to send its request, or to take more of the reply.
const PATIENCE: Duration = Duration::from_secs(5);

/// For the commands under way when the server stops, such as the `drain` that stopped it.
const FAREWELL_PATIENCE: Duration = Duration::from_millis(300);

/// A socket that is bound, and not yet at its path.
pub struct Listener {
    path: PathBuf,
    is_in_usual_folder: bool,
    socket: NamedTempFile<UnixListener>,
}

impl Listener {
    /// A path that was given must work. With none, the server can do without.
    pub(in crate::server) fn prepare(
        setting: &AdminSocket,
        listen: SocketAddr,
        is_take_over: bool,
    ) -> Result<Option<Self>, Error> {
        match setting {
            AdminSocket::Off => Ok(None),
            AdminSocket::Auto => Ok(Self::in_usual_folder(listen)),
            AdminSocket::At(path) => {
                let path = if path.is_dir() { path.join(places::file_name(listen)) } else { path.clone() };
                let bound = check_is_free(&path, is_take_over.then_some(listen))
                    .and_then(|()| Self::bind(&path, false));
                let problem = |cause| format!("cannot make a socket at {}: {cause}", path.display());
                bound
                    .map(Some)
                    .map_err(|cause| Error::Setting { flag: "--admin-socket", problem: problem(cause) })
            }
        }
    }

    fn in_usual_folder(listen: SocketAddr) -> Option<Self> {
        let mut problems = Vec::new();
        for folder in places::for_server() {
            match Self::bind(&folder.join(places::file_name(listen)), true) {
                Ok(listener) => {
                    remove_abandoned(&folder);
                    return Some(listener);
                }
                Err(cause) => problems.push(format!("{}: {cause}", folder.display())),
            }
        }
        let cause = problems.join("; ");
        warn!(
            cause,
            "the operator's commands are off, for want of a folder; pass --admin-socket with a path, or `off`"
        );
        None
    }

    fn bind(path: &Path, is_in_usual_folder: bool) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        if socket2::SockAddr::unix(&path).is_err() {
            return Err(io::Error::other(
                "a socket's whole path has at most about 100 bytes; choose a shorter one",
            ));
        }
        let folder = path.parent().unwrap_or(&path);
        if is_in_usual_folder {
            places::claim(folder)?;
        }
        let socket = tempfile::Builder::new().prefix(".").make_in(folder, |path| UnixListener::bind(path))?;
        fs::set_permissions(socket.path(), Permissions::from_mode(0o600))?;
        socket.as_file().set_nonblocking(true)?;
        Ok(Self { path, is_in_usual_folder, socket })
    }

    fn publish(self) -> io::Result<Published> {
        let file = identify(self.socket.path());
        let socket = self.socket.persist(&self.path).map_err(|failure| failure.error)?;
        Ok(Published { path: self.path, is_in_usual_folder: self.is_in_usual_folder, socket, file })
    }

    /// For once this process serves the port. By then it must not fail for want of a socket.
    pub(in crate::server) fn serve(
        self,
        operator: Arc<Operator>,
        threads: &mut Threads,
    ) -> Result<(), Error> {
        match self.publish() {
            Ok(published) => {
                info!(socket = %published.path.display(), "taking the operator's commands");
                threads.spawn("operator", move || published.run(&operator))
            }
            Err(cause) => {
                warn!(%cause, "the operator's commands are off, since their socket cannot be put in place");
                Ok(())
            }
        }
    }
}

struct Published {
    path: PathBuf,
    is_in_usual_folder: bool,
    socket: UnixListener,
    /// Tells this socket from another at its path.
    file: Option<(u64, u64)>,
}

impl Published {
    fn run(mut self, operator: &Arc<Operator>) -> io::Result<()> {
        // Each command under way holds a clone.
        let (vitals, permit) = (&operator.vitals, Arc::new(()));
        while !vitals.has_stopped() {
            net::poll(&mut [PollFd::new(&self.socket, PollFlags::IN)], vitals.longest_sleep())?;
            match self.socket.accept() {
                Ok((stream, _)) => attend_to(stream, operator, &permit),
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
                // Files are short, and the caller stays in the backlog.
                Err(_) => std::thread::sleep(vitals.longest_sleep()),
            }
            if vitals.role() == Role::Live && !vitals.is_stopping() {
                self.take_back_path();
            }
        }
        let deadline = Instant::now() + FAREWELL_PATIENCE;
        while Arc::strong_count(&permit) > 1 && Instant::now() < deadline {
            std::thread::sleep(vitals.longest_sleep());
        }
        Ok(())
    }

    fn has_path(&self) -> bool {
        identify(&self.path) == self.file
    }

    /// After the death of a process that had taken over, or a cleaning of `/tmp`.
    fn take_back_path(&mut self) {
        if !self.has_path()
            && check_is_free(&self.path, None).is_ok()
            && let Ok(again) = Listener::bind(&self.path, self.is_in_usual_folder).and_then(Listener::publish)
        {
            *self = again;
        }
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        if self.has_path() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn identify(path: &Path) -> Option<(u64, u64)> {
    fs::symlink_metadata(path).ok().map(|file| (file.dev(), file.ino()))
}

/// Only a socket may be replaced: an abandoned one, or that of the server which is being taken over.
fn check_is_free(path: &Path, taken_over: Option<SocketAddr>) -> io::Result<()> {
    if fs::symlink_metadata(path).is_ok_and(|file| !file.file_type().is_socket()) {
        return Err(io::Error::other("something else has that name; choose another"));
    }
    let is_taken_over = || {
        let status = Client::find(Some(path), None).and_then(|client| client.ask(&Request::Status));
        status.is_ok_and(|status| status.processes.iter().any(|process| process.listen == taken_over))
    };
    match connect(path) {
        Ok(_) if taken_over.is_some() && is_taken_over() => Ok(()),
        Ok(_) => Err(io::Error::other("another running program has it; give each server its own")),
        Err(cause) if is_abandoned(&cause) || cause.kind() == io::ErrorKind::InvalidInput => Ok(()),
        Err(cause) => Err(cause),
    }
}

/// A server that is killed leaves its socket behind.
fn remove_abandoned(folder: &Path) {
    for path in places::sockets_in(folder).unwrap_or_default() {
        if connect(&path).is_err_and(|cause| is_abandoned(&cause)) {
            let _ = fs::remove_file(path);
        }
    }
}

fn attend_to(stream: UnixStream, operator: &Arc<Operator>, permit: &Arc<()>) {
    let is_allowed =
        os::peer_user(stream.as_fd()).is_ok_and(|user| [own_user(), trust::ROOT].contains(&user));
    // A reply this short fits in the socket's buffer. Whatever goes wrong with a command, that command reports.
    if !is_allowed {
        let _ = send(&stream, &Reply::error("only the server's user and root may give it commands"));
    } else if Arc::strong_count(permit) > MOST_COMMANDS {
        let _ = send(&stream, &Reply::error("the server is busy with other commands; try again"));
    } else {
        let (operator, permit) = (operator.clone(), permit.clone());
        let _ = std::thread::Builder::new().name("command".into()).spawn(move || {
            os::lower_thread_priority();
            let _ = answer(&stream, &operator);
            drop(permit);
        });
    }
}

fn answer(stream: &UnixStream, operator: &Operator) -> io::Result<()> {
    // On macOS it has inherited the listener's.
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let mut line = Vec::new();
    if BufReader::new(stream.take(LONGEST_REQUEST)).read_until(b'\n', &mut line)? == 0 {
        // It only wanted to know whether a server is here.
        return Ok(());
    }
    let reply = match serde_json::from_slice(&line) {
        Ok(request) => operator.answer_for_server(&request),
        Err(cause) => {
            Reply::error(format!("the server cannot read this command ({cause}); use its own build"))
        }
    };
    send(stream, &reply)
}

fn send(mut stream: &UnixStream, reply: &Reply) -> io::Result<()> {
    let mut line = serde_json::to_vec(reply)?;
    line.push(b'\n');
    stream.write_all(&line)
}
