//! A fresh server on one core of this machine, with the other cores left to its bots.

mod finding;
pub mod round;
mod veth;

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use nix::unistd::Pid;
use nodestrike::internal::Scrape;
use nodestrike::load::{Settings, SocketMode, Swarm};

pub use self::finding::{Finding, Spread};
pub use self::veth::MOST_BOTS;
use self::veth::Veth;
use crate::agent::godot::{Editor, GodotServer};
use crate::agent::machine::{memory_bytes, pin_to_cores, usable_cores};
use crate::agent::messages::{GodotOptions, ServerJob, Usage};
use crate::agent::meter::Meter;
use crate::agent::process_group::ProcessGroup;
use crate::agent::server::{START_PATIENCE, launch};
use crate::plan::{Backend, TICK_HZ, ping_interval};
use crate::results::GodotBuild;

const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Joining is over when no client has got in for this long. ENet repeats a request after up to 4 s.
const JOIN_PATIENCE: Duration = Duration::from_secs(10);

/// The rows of a table that were asked for, in the table's order. With none, that is all of them.
pub fn chosen<Row: ValueEnum + Copy + PartialEq>(asked: &[Row]) -> Vec<Row> {
    Row::value_variants().iter().copied().filter(|row| asked.is_empty() || asked.contains(row)).collect()
}

pub struct Testbed {
    /// How long each measurement lasts.
    duration: Duration,
    server_core: usize,
    bot_cores: Vec<usize>,
    /// Without it, the bots reach the server over loopback.
    veth: Option<Veth>,
    godot: Option<GodotServer>,
}

pub struct Server {
    group: ProcessGroup,
    address: SocketAddr,
    metrics: SocketAddr,
    first_bot: Option<Ipv4Addr>,
    duration: Duration,
}

impl Testbed {
    pub fn new(duration: Duration) -> Result<Self> {
        if cfg!(debug_assertions) {
            say!(
                "warning: this is a debug build, so figures of CPU and delay say little; pass --release to cargo"
            );
        }
        let cores = usable_cores()?;
        let (&server_core, rest) = cores.split_first().context("cannot list this machine's cores")?;
        if rest.is_empty() {
            say!("warning: the server and its bots share one core, which slows both");
        }
        let bot_cores = if rest.is_empty() { &cores } else { rest }.into();
        Ok(Self { duration, server_core, bot_cores, veth: None, godot: None })
    }

    /// Puts a veth pair between later servers and the bots that this thread starts. It needs root.
    pub fn move_to_veth(&mut self) -> Result<()> {
        if self.veth.is_none() {
            self.veth = Some(Veth::new(&self.bot_cores)?);
        }
        Ok(())
    }

    /// Makes the Godot server ready to be served.
    pub fn add_godot(&mut self, options: &GodotOptions) -> Result<()> {
        let server = self.godot.insert(Editor::find(options)?.server(options)?);
        if let Some(caveat) = server.build().caveat() {
            say!("warning: {caveat}");
        }
        Ok(())
    }

    pub fn godot_build(&self) -> Option<GodotBuild> {
        self.godot.as_ref().map(GodotServer::build)
    }

    pub fn serve(&self, backend: Backend, max_clients: u32) -> Result<Server> {
        self.serve_with(backend, max_clients, "")
    }

    pub fn serve_with(&self, backend: Backend, max_clients: u32, flags: &str) -> Result<Server> {
        self.serve_with_arguments(backend, max_clients, flags.split_whitespace().map(String::from))
    }

    pub fn serve_with_arguments(
        &self,
        backend: Backend,
        max_clients: u32,
        flags: impl IntoIterator<Item = String>,
    ) -> Result<Server> {
        self.veth.iter().try_for_each(Veth::enter_server_side)?;
        let address = if self.veth.is_some() { veth::SERVER } else { Ipv4Addr::LOCALHOST };
        let metrics = TcpListener::bind((address, 0))?.local_addr()?;
        let (mut command, export) = match (backend, &self.godot) {
            (Backend::Godot { frame_rate }, Some(godot)) => godot.command(max_clients, frame_rate),
            _ => {
                let arguments =
                    backend.built_in_arguments(max_clients).context("that server is not built in")?;
                let mut command = vec![std::env::current_exe()?.display().to_string()];
                command.extend(arguments.split_whitespace().map(String::from));
                (command, None)
            }
        };
        command.extend(flags);
        command.extend(backend.shards().map(|_| format!("--metrics-listen={metrics}")));
        let job = ServerJob {
            command,
            export,
            is_built_in: true,
            address: metrics.ip(),
            port: 0,
            cores: vec![self.server_core],
        };
        let (group, port) = launch(&job, || {
            thread::sleep(POLL_INTERVAL);
            Ok(())
        })?;
        pin_to_cores(&[Pid::this()], &self.bot_cores)?;
        self.veth.iter().try_for_each(Veth::enter_bots_side)?;
        let first_bot = self.veth.is_some().then_some(veth::FIRST_BOT);
        Ok(Server {
            group,
            address: SocketAddr::new(job.address, port),
            metrics,
            first_bot,
            duration: self.duration,
        })
    }

    /// Starts another program, which will listen on this TCP address, and has no metrics.
    pub fn serve_on_tcp(&self, command: &[String], address: SocketAddr) -> Result<Server> {
        pin_to_cores(&[Pid::this()], &[self.server_core])?;
        let mut group = ProcessGroup::new()?;
        group.spawn("the server", command)?;
        pin_to_cores(&[Pid::this()], &self.bot_cores)?;
        let mut server =
            Server { group, address, metrics: address, first_bot: None, duration: self.duration };
        server.await_tcp(address).map(|()| server)
    }
}

impl Server {
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn await_tcp(&mut self, address: SocketAddr) -> Result<()> {
        let started = Instant::now();
        while TcpStream::connect(address).is_err() {
            self.group.check()?;
            ensure!(started.elapsed() < START_PATIENCE, "the server does not listen on TCP at {address}");
            thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    pub fn bots(&self, clients: u32) -> Settings {
        let mut settings = Settings::new(self.address, clients);
        settings.sockets = SocketMode::Shared;
        settings.tick_hz = TICK_HZ;
        settings.first_source = self.first_bot;
        settings.ping_interval = ping_interval(clients);
        settings
    }

    /// Waits until `count` reaches `clients` or stops rising, and says whether all are in.
    pub fn await_joins(&mut self, clients: u32, count: impl Fn() -> u32) -> Result<bool> {
        let (mut joined, mut last_join) = (0, Instant::now());
        while joined < clients && last_join.elapsed() < JOIN_PATIENCE {
            thread::sleep(POLL_INTERVAL);
            self.group.check()?;
            if count() > joined {
                (joined, last_join) = (count(), Instant::now());
            }
        }
        ensure!(joined > 0, "no client could join the server at {}", self.address);
        Ok(joined == clients)
    }

    /// Has the swarms measure after a warm-up, and gives what the server used meanwhile.
    ///
    /// It returns before the bots have gone, so that their leaving is not counted.
    pub fn measure(
        &mut self,
        swarms: &[Swarm],
        warm_up: Duration,
        at_start: impl FnOnce(&Self),
    ) -> Result<Usage> {
        let start = Instant::now() + warm_up;
        swarms.iter().for_each(|swarm| swarm.measure(start, self.duration));
        self.measure_from(start, at_start)
    }

    /// What the server uses in one measurement, which begins at `start`.
    pub fn measure_from(&mut self, start: Instant, at_start: impl FnOnce(&Self)) -> Result<Usage> {
        let mut meter = Meter::new(self.group.processes());
        thread::sleep(start - Instant::now());
        at_start(self);
        meter.read();
        thread::sleep(self.duration.saturating_sub(start.elapsed()));
        self.read(meter)
    }

    pub fn resident_bytes(&mut self) -> Result<u64> {
        Ok(self.read(Meter::new(self.group.processes()))?.resident_bytes)
    }

    /// The most since the server started.
    pub fn peak_resident_bytes(&mut self) -> Result<u64> {
        let peak = memory_bytes(&self.group.processes(), "VmHWM");
        self.group.check()?;
        Ok(peak)
    }

    /// A server that has died uses nothing, which must not pass for a good figure.
    fn read(&mut self, mut meter: Meter) -> Result<Usage> {
        let usage = meter.read();
        self.group.check().map(|()| usage)
    }

    pub fn ticks_missed(&self) -> Result<f64> {
        self.metrics(["nodestrike_link_room_ticks_missed_total"]).map(|[missed]| missed)
    }

    /// The sum of each metric's series, from one reading.
    pub fn metrics<const N: usize>(&self, names: [&str; N]) -> Result<[f64; N]> {
        let page = Scrape::fetch(self.metrics).context("cannot read the server's metrics")?;
        let mut sums = [0.0; N];
        for (name, sum) in names.into_iter().zip(&mut sums) {
            *sum = page.sum(name, "")?;
        }
        Ok(sums)
    }
}
