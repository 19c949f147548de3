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
pub struct Testbed<'a> {
    pub internet: &'a Internet,
    pub server: Server,
    pub size: Size,
    pub verdict: &'a mut Verdict,
    witnesses: Witnesses,
}

/// How the abusers' thread and the watching one keep in step.
#[derive(Default)]
pub struct AbuseSignals {
    has_begun: AtomicBool,
    has_been_answered: AtomicBool,
    is_over: AtomicBool,
}

impl AbuseSignals {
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

impl Testbed<'_> {
    /// Runs `abuse` in `namespace`. Meanwhile it measures the witnesses, brings in newcomers, and runs `honest`.
    pub fn abuse<T: Send>(
        &mut self,
        namespace: &Namespace,
        abuse: impl FnOnce(&AbuseSignals) -> Result<T> + Send,
        honest: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<T> {
        let (signals, size) = (AbuseSignals::default(), self.size);
        thread::scope(|scope| {
            let abusers = scope.spawn(|| {
                namespace.enter()?;
                if size == Size::Full {
                    // On Linux this holds for one thread, and those that it starts.
                    rustix::process::setpriority_process(None, ABUSERS_NICENESS)?;
                }
                abuse(&signals)
            });
            let watched = self.watch_abuse(&signals, || abusers.is_finished(), honest);
            signals.is_over.store(true, Relaxed);
            let outcome = lab::join(abusers).context("the abusers failed");
            watched.and(outcome)
        })
    }

    fn watch_abuse(
        &mut self,
        signals: &AbuseSignals,
        has_failed: impl Fn() -> bool,
        honest: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        while !signals.has_begun.load(Relaxed) {
            if has_failed() {
                return Ok(());
            }
            self.watch(1)?;
        }
        self.witnesses.mark_height(&mut self.server)?;
        let begun = Instant::now();
        self.watch(self.size.pick(2, 1))?;
        honest(self)?;
        while !signals.has_been_answered.load(Relaxed) && !has_failed() && begun.elapsed() < PATIENCE {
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
        let mut testbed = Testbed { internet, server, size, verdict, witnesses };
        let outcome = (self.play)(&mut testbed);
        // On a busy machine, a debug build's witnesses may really be what costs most.
        if size == Size::Full {
            blame::check_witnesses_are_not_blamed(&mut testbed)?;
        }
        let Testbed { server, verdict, witnesses, .. } = testbed;
        witnesses.judge(size, verdict);
        outcome.and_then(|()| server.judge_shutdown(verdict))
    }

    fn start_server(&self, program: &Program, size: Size) -> Result<Server> {
        let (pinning, cores) = cores::server_pinning(size)?;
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
