//! A swarm of bots as its owner sees it: start, wait for the joins, measure, read samples.

use std::fmt;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::bot_thread::BotThread;
use super::classic::ClassicBots;
use super::group::BotGroup;
use super::link::LinkBots;
use super::swarm_state::SwarmState;
use super::{Bot, Classic, Error, LinkSettings, Sample, Settings, Transport};
use crate::link::Reason;

/// A fleet may keep its first players waiting for 8 s, and a real client waits this long.
const FIRST_JOIN_PATIENCE: Duration = Duration::from_secs(10);

/// Bots playing on background threads. Dropping the swarm disconnects them.
pub struct Swarm {
    settings: Settings,
    is_link: bool,
    swarm_state: Arc<SwarmState>,
    threads: Vec<(JoinHandle<io::Result<()>>, Receiver<Sample>)>,
}

/// Ends a swarm's run early, from any thread. What was measured until then is still delivered.
#[derive(Clone)]
pub struct Stopper(Arc<SwarmState>);

impl Stopper {
    /// Makes the bots close their sample and disconnect.
    pub fn stop(&self) {
        self.0.stop();
    }
}

impl Swarm {
    /// Starts bots that speak the classic protocol. They begin to join at once.
    pub fn start_classic(settings: Settings) -> Result<Self, Error> {
        Self::start_with(settings, |_| Classic)
    }

    /// Starts bots on another transport. `transport` is given each bot's player number, on its thread.
    #[doc(hidden)]
    pub fn start_with<T: Transport>(
        settings: Settings,
        transport: impl Fn(u32) -> T + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        if settings.web.is_some() {
            return Err(Error::Settings("only Link's bots can play over WebSocket".into()));
        }
        Self::launch(settings, move |bot_thread| {
            ClassicBots::new(
                &bot_thread.settings,
                bot_thread.bots.clone(),
                bot_thread.swarm_state.clone(),
                &transport,
            )
        })
    }

    /// Starts bots that speak Link. `new_bot` is given a player's number each time that it connects, on its thread.
    pub fn start_link<B: Bot>(
        settings: Settings,
        link: LinkSettings,
        new_bot: impl Fn(u32) -> B + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        link.check(settings.web.as_ref())?;
        let new_bot = Arc::new(new_bot);
        let mut swarm = Self::launch(settings, move |bot_thread| {
            let bots = bot_thread.bots.clone();
            let swarm_state = bot_thread.swarm_state.clone();
            LinkBots::new(&bot_thread.settings, link.clone(), bots, swarm_state, new_bot.clone())
        })?;
        swarm.is_link = true;
        Ok(swarm)
    }

    fn launch<C: BotGroup>(
        settings: Settings,
        new_group: impl Fn(&BotThread) -> C + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        settings.check()?;
        crate::os::raise_open_file_limit();
        let new_group = Arc::new(new_group);
        let thread_count = settings.thread_count();
        let mut swarm = Self { settings, is_link: false, swarm_state: Arc::default(), threads: Vec::new() };
        let (opened, all_opened) = mpsc::channel();
        for index in 0..thread_count {
            let edge = |index| {
                (u64::from(swarm.settings.clients) * u64::from(index) / u64::from(thread_count)) as u32
            };
            let (samples, receiver) = mpsc::channel();
            let bot_thread = BotThread {
                settings: swarm.settings.clone(),
                index: index as usize,
                bots: edge(index)..edge(index + 1),
                swarm_state: swarm.swarm_state.clone(),
                opened: opened.clone(),
                samples,
            };
            let new_group = new_group.clone();
            let thread = thread::Builder::new()
                .name(format!("bots-{index}"))
                .spawn(move || bot_thread.run(&*new_group));
            swarm.threads.push((thread.map_err(Error::Io)?, receiver));
        }
        drop(opened);
        all_opened.into_iter().collect::<Result<(), Error>>()?;
        Ok(swarm)
    }

    /// How many bots have been given a seat so far.
    pub fn joined(&self) -> u32 {
        self.swarm_state.joined()
    }

    /// Whether the server has refused a JOIN because it was full.
    pub(crate) fn was_refused(&self) -> bool {
        self.swarm_state.server_behaviour.was_refused()
            || self.refusals().iter().any(|(reason, _)| *reason == Reason::Full)
    }

    /// Why Link bots have failed to join so far, and how many times, the commonest first. They keep trying.
    pub fn refusals(&self) -> Vec<(Reason, u64)> {
        self.swarm_state.refusals.commonest_first()
    }

    /// Why Link bots that had joined have lost their connections so far, and how many times.
    pub fn closes(&self) -> Vec<(Reason, u64)> {
        self.swarm_state.closes.commonest_first()
    }

    /// How many WebSockets have broken or failed to open so far, and the cause of the latest.
    pub(crate) fn socket_failures(&self) -> Option<(u64, String)> {
        self.swarm_state.socket_failures()
    }

    /// Blocks until every bot has joined, none has for `patience`, or the swarm is stopped.
    /// A server that has answered gets at least 10 s to seat the first. It is an error if no bot joined at all.
    pub fn wait_for_joins(&self, patience: Duration) -> Result<u32, Error> {
        let (mut joined, mut last_join) = (0, Instant::now());
        while joined < self.settings.clients
            && last_join.elapsed() < self.patience_for_next_join(patience)
            && !self.swarm_state.is_stopping()
        {
            thread::sleep(Duration::from_millis(5));
            if self.joined() > joined {
                (joined, last_join) = (self.joined(), Instant::now());
            }
        }
        if let Some(error) = self.swarm_state.bad_join.get() {
            return Err(Error::Join(error.clone()));
        }
        let server = self.settings.server;
        if let (0, Some(web), Some((_, cause))) = (joined, &self.settings.web, self.socket_failures())
            && self.refusals().iter().all(|(reason, _)| *reason == Reason::NoAnswer)
        {
            return Err(Error::opening_web_sockets(web, &cause));
        }
        if joined > 0 {
            return Ok(joined);
        }
        Err(match self.refusals().into_iter().next() {
            Some((reason, _)) => Error::Refused(server, reason),
            None if self.was_refused() => Error::Full(server),
            None if self.swarm_state.is_stopping() => Error::Stopped,
            None if self.is_link => Error::Refused(server, Reason::NoAnswer),
            None => Error::NoAnswer(server),
        })
    }

    fn patience_for_next_join(&self, patience: Duration) -> Duration {
        let is_kept_waiting =
            self.joined() == 0 && self.swarm_state.has_answer() && self.refusals().is_empty();
        if is_kept_waiting { patience.max(FIRST_JOIN_PATIENCE) } else { patience }
    }

    /// Measures for `duration` from `start`, after which the bots disconnect. Only the first call counts.
    pub fn measure(&self, start: Instant, duration: Duration) {
        self.swarm_state.window.get_or_init(|| (start, start + duration));
    }

    /// Blocks for the next second's sample, from all the bots. `None` once they have disconnected.
    pub fn next_sample(&self) -> Option<Sample> {
        self.threads.iter().filter_map(|(_, samples)| samples.recv().ok()).reduce(|mut all, part| {
            all.merge(&part);
            all
        })
    }

    /// Blocks until measuring is over, and adds up the samples that have not been taken.
    pub fn total(&self) -> Sample {
        let mut total = Sample::default();
        std::iter::from_fn(|| self.next_sample()).for_each(|second| total.append(&second));
        total
    }

    /// A handle that ends the run early.
    pub fn stopper(&self) -> Stopper {
        Stopper(self.swarm_state.clone())
    }

    /// Disconnects the bots if they are still playing, and says whether every thread ran to the end.
    pub fn finish(mut self) -> Result<(), Error> {
        self.join_threads()
    }

    fn join_threads(&mut self) -> Result<(), Error> {
        self.swarm_state.stop();
        let panicked = |_| Err(io::Error::other("a bot thread panicked"));
        let ends = self.threads.drain(..).map(|(thread, _)| thread.join().unwrap_or_else(panicked));
        ends.fold(Ok(()), Result::and).map_err(Error::Io)
    }
}

impl fmt::Debug for Swarm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Swarm").field("settings", &self.settings).finish_non_exhaustive()
    }
}

impl Drop for Swarm {
    fn drop(&mut self) {
        let _ = self.join_threads();
    }
}
