//! The relay that `host_local` runs inside the game, on a thread of its own.
//!
//! A host's last reliable packets are still on their way when it closes, so its server lingers until the guests have
//! them. A game that hosts again at once needs the port, and cuts that short.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nodestrike::games::relay::{self, Relay};
use nodestrike::internal::{EmbeddedServer, trim_name};
use nodestrike::link::{ClientEnd, Games, Join, PublicKey, SecretKey, Settings};

use crate::connection;
use crate::failure::BadCall;

/// The name of the room that `host_local` opens, and that `join_room` asks for by default.
pub const ROOM: &str = "local";

/// How long a server outlives its peer, at most.
const LINGER: Duration = Duration::from_secs(5);

/// What is left of that once the game quits, or wants the port again.
const HASTE: Duration = Duration::from_millis(500);

/// How often an idle server looks whether it is to stop.
const IDLE_WAIT: Duration = Duration::from_millis(20);

/// When a server must have stopped. It is `None` while its peer is open.
#[derive(Clone, Default)]
struct Deadline(Arc<Mutex<Option<Instant>>>);

impl Deadline {
    fn get(&self) -> Option<Instant> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn bring_within(&self, patience: Duration) {
        let (time, mut deadline) =
            (Instant::now() + patience, self.0.lock().unwrap_or_else(PoisonError::into_inner));
        *deadline = Some(deadline.map_or(time, |old| old.min(time)));
    }
}

struct Thread {
    port: u16,
    deadline: Deadline,
    handle: JoinHandle<()>,
}

/// Every server's thread, so that none outlives the library's code.
fn threads() -> MutexGuard<'static, Vec<Thread>> {
    static THREADS: Mutex<Vec<Thread>> = Mutex::new(Vec::new());
    THREADS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stop_and_wait(is_picked: impl Fn(&Thread) -> bool) {
    let picked: Vec<_> = threads().extract_if(.., |thread| is_picked(thread)).collect();
    picked.iter().for_each(|thread| thread.deadline.bring_within(HASTE));
    picked.into_iter().for_each(|thread| _ = thread.handle.join());
}

pub fn stop_all() {
    stop_and_wait(|_| true);
}

/// Dropping it stops the server, and waits for nothing. The host's connection must be dropped first.
pub struct LocalServer {
    pub port: u16,
    pub key: PublicKey,
    deadline: Deadline,
}

impl LocalServer {
    /// It serves only the game that has this `version` on the relay. With port 0, the system chooses one.
    pub fn start(port: u16, is_on_lan: bool, version: &str) -> Result<Self, BadCall> {
        // `Games` would panic on a version that a client refuses.
        ClientEnd::new(Instant::now(), Join::list(relay::NAME, version, 0))?;
        stop_and_wait(|old| old.handle.is_finished() || (old.port == port && old.deadline.get().is_some()));
        let ip = if is_on_lan { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST };
        let cannot_listen = |cause: std::io::Error| {
            BadCall::System(match cause.kind() {
                ErrorKind::AddrInUse => format!(
                    "UDP port {port} is in use; join the game or stop the server that has it, or choose another port"
                ),
                _ => format!("cannot listen on UDP port {port}: {cause}"),
            })
        };
        let socket = EmbeddedServer::bind(SocketAddrV4::new(ip, port)).map_err(cannot_listen)?;
        let port = socket.local_addr().map_err(cannot_listen)?.port();

        // The bandwidth is the host's own, so it has no cap.
        let games =
            Games::new().with(relay::NAME, trim_name(version), |room| Relay::open(room).with_bandwidth(None));
        let (mut settings, key) = (Settings::new(games), SecretKey::generate());
        let this = Self { port, key: key.public(), deadline: Deadline::default() };
        settings.key = Some(key);

        let deadline = this.deadline.clone();
        let handle = thread::Builder::new()
            .name("nodestrike".into())
            .spawn(move || serve(EmbeddedServer::new(socket, settings), &deadline))
            .map_err(|cause| BadCall::System(format!("cannot start a thread: {cause}")))?;
        threads().push(Thread { port, deadline: this.deadline.clone(), handle });
        Ok(this)
    }
}

impl Drop for LocalServer {
    fn drop(&mut self) {
        self.deadline.bring_within(LINGER);
    }
}

fn serve(mut server: EmbeddedServer, deadline: &Deadline) {
    // Guests hear that their host has left only if the room closes before the server stops.
    let is_needed = |server: &EmbeddedServer| server.has_rooms() || connection::is_anyone_leaving(ROOM);
    while deadline.get().is_none_or(|end| Instant::now() < end && is_needed(&server)) {
        server.serve(IDLE_WAIT);
    }
    server.stop(|| deadline.get().unwrap_or_else(Instant::now));
}
