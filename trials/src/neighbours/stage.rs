//! The course of every case: witnesses alone, then beside the abuse, and the end.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};

use super::witnesses::Witnesses;
use super::{Case, LOOPBACK, blame, newcomers};
use crate::lab::{self, Internet, Namespace, PATIENCE, PORT, Program, Server, Size, cores};
use crate::verdict::Verdict;

/// The abusers share a core with the witnesses, and must not be what delays them.
const ABUSERS_NICENESS: i32 = 15;

/// What a case acts on.
pub struct Stage<'a> {
    pub internet: &'a Internet,
    pub server: Server,
    pub size: Size,
    pub verdict: &'a mut Verdict,
    witnesses: Witnesses,
}

/// How the abusers' thread and the watching one keep in step.
#[derive(Default)]
pub struct Cues {
    has_begun: AtomicBool,
    has_been_answered: AtomicBool,
    is_over: AtomicBool,
}

impl Cues {
    /// Repeats `work` until the watching is over. Call it once the abusers are in place. `work` says whether the
    /// server has done something about them yet, which the watching waits for.
    pub fn keep_up(&self, mut work: impl FnMut() -> Result<bool>) -> Result<()> {
        self.has_begun.store(true, Relaxed);
        while !self.is_over.load(Relaxed) {
            self.has_been_answered.fetch_or(work()?, Relaxed);
        }
        Ok(())
    }
}

impl Stage<'_> {
    /// Runs `abuse` on `host`. Meanwhile it measures the witnesses, brings in newcomers, and runs `honest`.
    pub fn abuse<T: Send>(
        &mut self,
        host: &Namespace,
        abuse: impl FnOnce(&Cues) -> Result<T> + Send,
        honest: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<T> {
        let (cues, size) = (Cues::default(), self.size);
        thread::scope(|scope| {
            let abusers = scope.spawn(|| {
                host.enter()?;
                if size == Size::Full {
                    // On Linux this holds for one thread, and those that it starts.
                    rustix::process::setpriority_process(None, ABUSERS_NICENESS)?;
                }
                abuse(&cues)
            });
            let watched = self.watch_abuse(&cues, || abusers.is_finished(), honest);
            cues.is_over.store(true, Relaxed);
            let outcome = lab::join(abusers).context("the abusers failed");
            watched.and(outcome)
        })
    }

    fn watch_abuse(
        &mut self,
        cues: &Cues,
        has_failed: impl Fn() -> bool,
        honest: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        while !cues.has_begun.load(Relaxed) {
            if has_failed() {
                return Ok(());
            }
            self.watch(1)?;
        }
        self.witnesses.mark_height(&mut self.server)?;
        let begun = Instant::now();
        self.watch(self.size.pick(2, 1))?;
        honest(self)?;
        while !cues.has_been_answered.load(Relaxed) && !has_failed() && begun.elapsed() < PATIENCE {
            self.watch(1)?;
        }
        newcomers::judge(self, "a newcomer", LOOPBACK)?;
        while self.size == Size::Full && !self.witnesses.have_seen_enough() {
            self.watch(1)?;
        }
        self.witnesses.catch_up(&mut self.server)
    }

    pub fn watch(&mut self, seconds: u32) -> Result<()> {
        self.witnesses.catch_up(&mut self.server)?;
        (0..seconds).try_for_each(|_| self.witnesses.take_second(&mut self.server))
    }
}

impl Case {
    pub fn run(&self, program: &Program, size: Size, verdict: &mut Verdict) -> Result<()> {
        let internet = &Internet::enter()?;
        let mut server = self.start_server(program, size)?;
        let witnesses = Witnesses::gather(&internet.server, &mut server, size)?;
        let mut stage = Stage { internet, server, size, verdict, witnesses };
        let outcome = (self.play)(&mut stage);
        // On a busy machine, a debug build's witnesses may really be what costs most.
        if size == Size::Full {
            blame::check_witnesses_are_not_blamed(&mut stage)?;
        }
        let Stage { server, verdict, witnesses, .. } = stage;
        witnesses.judge(size, verdict);
        outcome.and_then(|()| server.dismiss(verdict))
    }

    fn start_server(&self, program: &Program, size: Size) -> Result<Server> {
        let (pinning, cores) = match size {
            Size::Full => (format!("taskset -c {}", cores::leave_last()?), "all"),
            // Side by side, the servers would all take the first core.
            Size::Small => (String::new(), "none"),
        };
        let (full, small) = self.address_space;
        let limit = size.pick(full, small).map(|mebibytes| format!("prlimit --as={}", mebibytes << 20));
        let binary = if self.needs_burner { std::env::current_exe()? } else { program.binary.clone() };
        Server::start_under(
            &format!("{pinning} {}", limit.unwrap_or_default()),
            &Program { binary, flags: program.flags.clone() },
            &format!(
                "--listen={PORT} --shards=1 --cores={cores} {} {}",
                self.flags,
                size.pick("", self.small_flags)
            ),
        )
    }
}
