//! The part of the benchmark that runs on each machine, for one job: describe the machine, hold a
//! server, or generate load. It ends, with all that it started, when its standard input closes.

pub mod bots;
pub mod godot;
pub mod machine;
pub mod messages;
pub mod meter;
mod preview;
pub mod process_group;
mod programs;
pub mod server;

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use self::messages::{GREETING, GeneratorJob, Order, Players, Reply};
use self::meter::Meter;

/// How often a waiting agent looks at its processes.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub fn main() -> Result<()> {
    writeln!(io::stdout(), "\n{GREETING}{}", env!("CARGO_PKG_VERSION"))?;
    let runner = Runner::listen();
    work(&runner).or_else(|error| reply(Reply::Failed(format!("{error:#}"))))?;
    runner.await_dismissal();
    Ok(())
}

fn work(runner: &Runner) -> Result<()> {
    match runner.orders.recv()? {
        Order::Describe { godot, serves_godot } => {
            reply(Reply::Described(machine::describe(godot, serves_godot)?.into()))
        }
        Order::Serve(job) => server::serve(runner, &job),
        Order::Generate(job) => match &job.players {
            Players::Bots { sockets, ping_interval } => bots::play(runner, &job, *sockets, *ping_interval),
            Players::Programs(command) => programs::play(runner, &job, command),
        },
        Order::Measure { .. } => bail!("the agent was told to measure before it had a job"),
    }
}

fn reply(reply: Reply) -> Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(&reply)?).context("the runner is gone")
}

fn temporary_folder() -> Result<TempDir> {
    tempfile::tempdir().context("cannot make a temporary folder; check $TMPDIR")
}

/// The seconds that count.
#[derive(Clone, Copy)]
struct Window {
    start: Instant,
    seconds: u32,
}

/// The agent's line to the runner. Every wait goes through it, so that each ends when the line closes.
pub struct Runner {
    orders: Receiver<Order>,
}

impl Runner {
    fn listen() -> Self {
        let (sender, orders) = mpsc::channel();
        thread::spawn(move || {
            let mut orders = io::stdin().lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
            orders.try_for_each(|order| sender.send(order).ok())
        });
        Self { orders }
    }

    /// The runner hangs up first, so that it can take any other hang-up for a failure.
    fn await_dismissal(&self) {
        while self.orders.recv().is_ok() {}
    }

    fn pause(&self, length: Duration) -> Result<Option<Order>> {
        match self.orders.recv_timeout(length) {
            Err(RecvTimeoutError::Disconnected) => bail!("dismissed by the runner"),
            order => Ok(order.ok()),
        }
    }

    fn pause_until(&self, deadline: Instant) -> Result<()> {
        self.pause(deadline.saturating_duration_since(Instant::now())).map(drop)
    }

    /// Waits until all the job's clients have joined, but no longer than `patience`.
    fn await_joins(
        &self,
        job: &GeneratorJob,
        patience: Duration,
        mut count: impl FnMut() -> Result<u32>,
    ) -> Result<()> {
        let (mut joined, started) = (0, Instant::now());
        while joined < job.clients && started.elapsed() < patience {
            self.pause(POLL_INTERVAL)?;
            joined = count()?;
        }
        ensure!(
            joined > 0,
            "no client joined {} over {} within {} s",
            job.server,
            job.protocol.transport(),
            patience.as_secs()
        );
        Ok(())
    }

    fn await_window(&self, mut check: impl FnMut() -> Result<()>) -> Result<Window> {
        loop {
            check()?;
            if let Some(Order::Measure { after, seconds }) = self.pause(10 * POLL_INTERVAL)? {
                return Ok(Window { start: Instant::now() + after, seconds });
            }
        }
    }

    /// At the end of each second, calls `each_second` and replies with the meter's reading.
    fn report_usage(
        &self,
        window: Window,
        mut meter: Meter,
        mut each_second: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        self.pause_until(window.start)?;
        meter.read();
        for second in 1..=window.seconds {
            self.pause_until(window.start + Duration::from_secs(second.into()))?;
            let usage = meter.read();
            each_second()?;
            reply(Reply::Usage(usage))?;
        }
        Ok(())
    }
}
