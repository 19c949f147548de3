//! Starting the shards' threads, so that all of them end up on the same back end.
//!
//! A ring must be made on the thread that uses it, and a limit can refuse the fifth after allowing
//! four. So each thread first tries and reports, and only then is told what to run.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod system;

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};

use tracing::warn;

use self::system::{Driver, Plan};
use super::placement::Placement;
use super::shard::Shard;
use super::threads::Threads;
use super::{Error, Io};
use crate::datagram::Protocol;
use crate::net::Socket;

struct Report {
    is_pinned: bool,
    refusal: Option<String>,
}

/// Threads that are pinned and ready, and wait for their shards. Dropping this ends them.
pub struct ReadyThreads<P> {
    /// Never `Auto`.
    pub io: Io,
    /// The core of each shard that is pinned.
    pub cores: Vec<usize>,
    orders: Vec<Sender<(Io, Shard<P>)>>,
}

pub fn thread_name(shard: usize) -> String {
    format!("shard-{shard}")
}

impl<P: Protocol + Send + 'static> ReadyThreads<P> {
    pub fn prepare(
        threads: &mut Threads,
        wanted: Io,
        placement: &Placement,
        sockets: &[Socket],
    ) -> Result<Self, Error> {
        let io = if wanted == Io::Auto { Driver::BEST } else { wanted };
        let mut pad = Self { io, cores: Vec::new(), orders: Vec::new() };
        let plans = Driver::plan(io, threads, sockets)?;
        for (shard, (&core, plan)) in placement.shards.iter().zip(plans).enumerate() {
            let ((reporter, reports), (orderer, orders)) = (mpsc::channel(), mpsc::channel());
            let (name, io) = (thread_name(shard), pad.io);
            threads.spawn(&name, move || shard_thread(core, io, plan, &reporter, &orders))?;
            let ended_early =
                |_| Error::Thread { name, cause: io::Error::other("it ended before it was ready") };
            let report = reports.recv().map_err(ended_early)?;
            match core {
                Some(core) if report.is_pinned => pad.cores.push(core),
                Some(core) => {
                    warn!("shard {shard} runs unpinned: core {core} was refused; allow sched_setaffinity")
                }
                None => {}
            }
            match report.refusal {
                Some(refusal) if wanted != Io::Auto => return Err(Error::Uring(refusal)),
                Some(refusal) => {
                    warn!("{refusal}; falling back to recvmmsg and sendmmsg");
                    pad.io = Io::Mmsg;
                }
                None => {}
            }
            pad.orders.push(orderer);
        }
        Ok(pad)
    }

    pub fn launch(self, shards: Vec<Shard<P>>) {
        for (orders, shard) in self.orders.iter().zip(shards) {
            // A thread that is gone has reported its own end.
            let _ = orders.send((self.io, shard));
        }
    }
}

fn shard_thread<P: Protocol>(
    core: Option<usize>,
    io: Io,
    plan: Plan,
    reporter: &Sender<Report>,
    orders: &Receiver<(Io, Shard<P>)>,
) -> io::Result<()> {
    // Pin first, so that the ring's memory is near the core.
    let is_pinned = core.is_some_and(|id| core_affinity::set_for_current(core_affinity::CoreId { id }));
    let (driver, refusal) = Driver::prepare(io, plan);
    let _ = reporter.send(Report { is_pinned, refusal });
    orders.recv().map_or(Ok(()), |(io, shard)| driver.run(io, shard))
}
