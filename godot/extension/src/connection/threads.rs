//! Every connection's thread, so that none outlives the library's code.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nodestrike::internal::fold_name;

use super::Shared;

/// How long quitting, or entering a room again, waits for a connection that is still leaving.
const GRACE: Duration = Duration::from_secs(1);

struct Thread {
    room: String,
    shared: Weak<Shared>,
    handle: JoinHandle<()>,
}

impl Thread {
    fn is_leaving(&self, room: &str) -> bool {
        let is_closing = |shared: Arc<Shared>| shared.lock().close_by.is_some();
        !room.is_empty() && self.room == room && self.shared.upgrade().is_some_and(is_closing)
    }
}

fn threads() -> MutexGuard<'static, Vec<Thread>> {
    static THREADS: Mutex<Vec<Thread>> = Mutex::new(Vec::new());
    THREADS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A connection that is still leaving a room holds its name and a seat. With `waits_for_leavers`, `work` starts once
/// those are free. A connection that has the old one's ticket takes them over, and need not wait.
pub fn spawn(
    room: &str,
    waits_for_leavers: bool,
    shared: &Arc<Shared>,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    let (mut threads, room) = (threads(), fold_name(room));
    threads.extract_if(.., |thread| thread.handle.is_finished()).for_each(|thread| _ = thread.handle.join());
    let leaving = threads.iter().filter(|thread| waits_for_leavers && thread.is_leaving(&room));
    let leaving: Vec<_> = leaving.map(|thread| thread.shared.clone()).collect();
    let handle = thread::Builder::new().name("nodestrike".into()).spawn(move || {
        let deadline = Instant::now() + GRACE;
        while leaving.iter().any(|shared| shared.strong_count() > 0) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        work();
    })?;
    threads.push(Thread { room, shared: Arc::downgrade(shared), handle });
    Ok(())
}

/// Whether a closed connection to a room of this folded name is still delivering what it was given.
pub fn is_anyone_leaving(room: &str) -> bool {
    threads().iter().any(|thread| thread.is_leaving(room))
}

/// Closes every connection, and waits for its thread.
pub fn end_all_threads() {
    let threads = std::mem::take(&mut *threads());
    threads.iter().filter_map(|thread| thread.shared.upgrade()).for_each(|shared| shared.quit_within(GRACE));
    threads.into_iter().for_each(|thread| _ = thread.handle.join());
}
