//! The operator's commands, the bans' file, and the log of events.
//!
//! | File | Job |
//! | --- | --- |
//! | `protocol` | What can be asked, the reply, and merging replies |
//! | `answering`, `banning` | Answering for this process |
//! | `shards` | Sending scans to the shards, and gathering what they find |
//! | `sibling` | The other process, during a take-over |
//! | `fleet` | The fleet's other servers |
//! | `journal`, `history`, `event_log` | Events: taking them from the shards, keeping the latest, and logging them |
//! | `ban_file` | Bans on disk |
//! | `socket` | The Unix socket: where it is, who may use it, and both its ends |

mod answering;
mod ban_file;
mod banning;
mod event_log;
#[cfg(feature = "fleet")]
mod fleet;
mod history;
mod journal;
pub mod protocol;
mod shards;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod sibling;
#[cfg_attr(not(unix), path = "no_socket.rs")]
pub mod socket;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

pub use self::socket::Listener;

use self::ban_file::BanFile;
use self::journal::Journal;
use self::protocol::{Reply, Request};
use self::shards::Shards;
use self::sibling::Sibling;
use super::census::Census;
use super::threads::Threads;
use super::vitals::Vitals;
use super::{Error, Io, Settings};
use crate::rooms::oversight::bans::Bans;
use crate::rooms::oversight::unix_ms;

/// Between two looks at the queue of events, while they keep coming.
const BUSY_INTERVAL: Duration = Duration::from_millis(20);

pub struct Operator {
    census: Census,
    vitals: Arc<Vitals>,
    shards: Shards,
    journal: Mutex<Journal>,
    /// `None` with no state folder.
    ban_file: Option<BanFile>,
    sibling: Sibling,
    listen: SocketAddr,
    io: Io,
    games: Vec<String>,
    drain: Duration,
    started: Instant,
}

impl Operator {
    /// For before the shards start, so that they miss no ban and lose no event.
    pub(super) fn start(
        settings: &Settings,
        (listen, io): (SocketAddr, Io),
        census: &Census,
        vitals: &Arc<Vitals>,
        threads: &mut Threads,
    ) -> Result<Arc<Self>, Error> {
        let oversight = census.link.rooms().oversight();
        let ban_file = settings.state_dir.as_deref().map(|folder| BanFile::open(folder, &oversight.bans));
        let operator = Arc::new(Self {
            census: census.clone(),
            vitals: vitals.clone(),
            shards: Shards::new(census.link.clone(), vitals.clone()),
            journal: Mutex::new(Journal::new(oversight.events.listen())),
            ban_file: ban_file
                .transpose()
                .map_err(|problem| Error::Setting { flag: "--state-dir", problem })?,
            sibling: Sibling::default(),
            listen,
            io,
            games: settings.link.games.names().into_iter().map(String::from).collect(),
            drain: settings.drain,
            started: Instant::now(),
        });
        let own = operator.clone();
        threads.spawn("events", move || {
            own.keep_records();
            Ok(())
        })?;
        #[cfg(feature = "fleet")]
        operator.serve_fleet(threads)?;
        Ok(operator)
    }

    /// Answers for the whole server, which during a take-over is two processes, and for its fleet. It blocks.
    pub fn answer_for_server(&self, request: &Request) -> Reply {
        let replies = match request {
            // One process writes the record, and the other gets the same one.
            Request::Ban { .. } | Request::Unban { .. } => {
                let _pause = self.sibling.pause_syncing();
                let own = self.answer(request);
                let passed_on = Request::MergeBans { records: own.bans.clone() };
                let others = if own.bans.is_empty() { None } else { self.sibling.ask(&passed_on) };
                [Some(own), others]
            }
            // A process that ends leaves its events to the other, so in this order none is missed.
            _ => {
                let others = self.sibling.ask(request);
                [Some(self.answer(request)), others]
            }
        };
        let reply = Reply::merge(request, replies.into_iter().flatten());
        #[cfg(feature = "fleet")]
        let reply = self.add_fleet(request, reply);
        reply
    }

    pub fn bans(&self) -> &Bans {
        &self.census.link.rooms().oversight().bans
    }

    fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().expect("nothing panics with this lock")
    }

    fn keep_records(&self) {
        while !self.vitals.has_stopped() {
            let is_busy = self.journal().catch_up(Instant::now());
            self.save_bans_if_changed();
            let longest = self.vitals.longest_sleep();
            std::thread::sleep(if is_busy { BUSY_INTERVAL.min(longest) } else { longest });
        }
    }

    /// For when the shards have stopped.
    pub(super) fn finish(&self) {
        self.journal().finish(Instant::now());
        self.save_bans_if_changed();
    }
}

fn now_ms() -> u64 {
    unix_ms(SystemTime::now())
}
