//! A swarm of bots as its owner sees it: start, wait for the joins, measure, read samples.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::bot::Bot;
use super::progress::Progress;
use super::sockets::{PerClient, Shared, Sockets};
use super::worker::Worker;
use super::{Classic, Error, Sample, Settings, Transport, Walker};

/// Rooms fill in joining order. If that were also the order of turns, a room's bots would all send at
/// one moment of the tick, and state age would depend on where that moment happened to fall.
const JOIN_WAVES: u32 = 16;
const JOIN_WAVE_GAP: Duration = Duration::from_millis(50);

/// Bots playing on background threads. Dropping the swarm disconnects them.
pub struct Swarm {
    settings: Settings,
    progress: Arc<Progress>,
    threads: Vec<(JoinHandle<io::Result<()>>, Receiver<Sample>)>,
}

/// Ends a swarm's run early, from any thread. What was measured until then is still delivered.
#[derive(Clone)]
pub struct Stopper(Arc<Progress>);

impl Stopper {
    /// Makes the bots close their sample and disconnect.
    pub fn stop(&self) {
        self.0.stop();
    }
}

impl Swarm {
    /// Starts bots that speak the classic protocol. They begin to join at once.
    pub fn start(settings: Settings) -> Result<Self, Error> {
        Self::start_with(settings, |_| Classic)
    }

    /// Starts bots on another transport. `transport` is given each bot's player number, on its thread.
    pub fn start_with<T: Transport>(
        settings: Settings,
        transport: impl Fn(u32) -> T + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        settings.check()?;
        raise_open_file_limit();
        let (transport, thread_count) = (Arc::new(transport), settings.thread_count());
        let mut swarm = Self { settings, progress: Arc::default(), threads: Vec::new() };
        let (opened, all_opened) = mpsc::channel();
        for index in 0..thread_count {
            let edge = |index| {
                (u64::from(swarm.settings.clients) * u64::from(index) / u64::from(thread_count)) as u32
            };
            let (samples, receiver) = mpsc::channel();
            let crew = Crew {
                settings: swarm.settings.clone(),
                index: index as usize,
                bots: edge(index)..edge(index + 1),
                progress: swarm.progress.clone(),
                opened: opened.clone(),
                samples,
            };
            let transport = transport.clone();
            let thread =
                thread::Builder::new().name(format!("bots-{index}")).spawn(move || crew.run(&*transport));
            swarm.threads.push((thread.map_err(Error::Io)?, receiver));
        }
        drop(opened);
        all_opened.into_iter().collect::<Result<(), Error>>()?;
        Ok(swarm)
    }

    /// How many bots have been given a seat so far.
    pub fn joined(&self) -> u32 {
        self.progress.joined()
    }

    /// Whether the server has refused a JOIN because it was full.
    pub fn was_refused(&self) -> bool {
        self.progress.was_refused()
    }

    /// Blocks until every bot has joined, none has for `patience`, or the swarm is stopped.
    /// It is an error if no bot joined at all.
    pub fn wait_for_joins(&self, patience: Duration) -> Result<u32, Error> {
        let (mut joined, mut last_join) = (0, Instant::now());
        while joined < self.settings.clients && last_join.elapsed() < patience && !self.progress.is_stopping()
        {
            thread::sleep(Duration::from_millis(5));
            if self.joined() > joined {
                (joined, last_join) = (self.joined(), Instant::now());
            }
        }
        match joined {
            0 if self.progress.was_refused() => Err(Error::Full(self.settings.server)),
            0 if self.progress.is_stopping() => Err(Error::Stopped),
            0 => Err(Error::NoAnswer(self.settings.server)),
            _ => Ok(joined),
        }
    }

    /// Measures for `duration` from `start`, after which the bots disconnect. Only the first call counts.
    pub fn measure(&self, start: Instant, duration: Duration) {
        self.progress.window.get_or_init(|| (start, start + duration));
    }

    /// Blocks for the next second's sample, from all the bots. `None` once they have disconnected.
    pub fn next_sample(&self) -> Option<Sample> {
        self.threads.iter().filter_map(|(_, samples)| samples.recv().ok()).reduce(|mut all, part| {
            all.merge(&part);
            all
        })
    }

    /// A handle that ends the run early.
    pub fn stopper(&self) -> Stopper {
        Stopper(self.progress.clone())
    }

    /// Disconnects the bots if they are still playing, and says whether every thread ran to the end.
    pub fn finish(mut self) -> Result<(), Error> {
        self.join_threads()
    }

    fn join_threads(&mut self) -> Result<(), Error> {
        self.progress.stop();
        let panicked = |_| Err(io::Error::other("a bot thread panicked"));
        let ends = self.threads.drain(..).map(|(thread, _)| thread.join().unwrap_or_else(panicked));
        ends.fold(Ok(()), Result::and).map_err(Error::Io)
    }
}

impl Drop for Swarm {
    fn drop(&mut self) {
        let _ = self.join_threads();
    }
}

/// One thread's share of the swarm, before it starts.
struct Crew {
    settings: Settings,
    index: usize,
    bots: Range<u32>,
    progress: Arc<Progress>,
    opened: Sender<Result<(), Error>>,
    samples: Sender<Sample>,
}

impl Crew {
    fn run<T: Transport>(self, transport: &dyn Fn(u32) -> T) -> io::Result<()> {
        let (server, bots) = (self.settings.server, self.bots.len());
        if self.settings.shares_sockets() {
            self.run_on(Shared::open(server, bots), transport)
        } else {
            self.run_on(PerClient::open(server, bots), transport)
        }
    }

    fn run_on<T: Transport>(
        self,
        sockets: io::Result<impl Sockets>,
        transport: &dyn Fn(u32) -> T,
    ) -> io::Result<()> {
        let ready = self.pin().and(sockets.map_err(|cause| Error::opening_sockets(&self.settings, cause)));
        let sockets = match ready {
            Ok(sockets) => sockets,
            Err(error) => return self.opened.send(Err(error)).or(Ok(())),
        };
        drop(self.opened);
        let (settings, now) = (&self.settings, Instant::now());
        let bots = self.bots.enumerate().map(|(index, bot)| {
            let (player, wave) = (settings.first_player.wrapping_add(bot), index as u32 % JOIN_WAVES);
            (Bot::new(now + wave * JOIN_WAVE_GAP, Walker::new(settings.seed, player)), transport(player))
        });
        Worker::new(settings, bots.collect(), sockets, &self.progress).run(&self.samples)
    }

    fn pin(&self) -> Result<(), Error> {
        match self.settings.cores.iter().cycle().nth(self.index) {
            Some(&id) if !core_affinity::set_for_current(core_affinity::CoreId { id }) => Err(Error::Pin(id)),
            _ => Ok(()),
        }
    }
}

/// If this fails, opening the sockets says so, with the limit.
fn raise_open_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}
