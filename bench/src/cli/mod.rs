//! The command line.

mod godot_flags;
mod link_flags;
mod run_flags;
mod speed_flags;
mod web_flags;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use nodestrike::internal::Monitor;
use signal_hook::consts::{SIGINT, SIGTERM};

use self::link_flags::LinkFlags;
use self::run_flags::{RunFlags, count, whole_seconds};
use self::speed_flags::SpeedFlags;
use self::web_flags::WebFlags;
use crate::results::Store;
use crate::runner::{self, Ending};
use crate::{
    agent, bandwidth, client_csv, enet, floor, link_table, report, rooms, select_loop, speed_table, web_table,
};

const INTERRUPTED: u8 = 130;

/// Measures NodeStrike against Godot's ENet server and other back ends, and reports which wins.
#[derive(Parser)]
#[command(name = "nodestrike-bench", version)]
enum Command {
    /// Run a plan, or resume it, and write the report
    Run(Box<RunFlags>),
    /// Rebuild the report from saved results
    Report {
        /// The folder that was given to `run --out`
        dir: PathBuf,
    },
    /// Read a client's measurements as `run` would, and sum them up
    CheckCsv {
        /// A file that a client program wrote
        file: PathBuf,
    },
    /// Measure Link against each of its targets, beside the classic protocol and plain ENet
    Link(LinkFlags),
    /// Measure the server against its speed targets: the socket floor, AF_XDP, round trips and the bots
    Speed(SpeedFlags),
    /// Measure WebSocket against its targets, beside a relay on Colyseus
    Web(WebFlags),
    /// Measure what a world of 500 ships costs one client, and what a rewind costs
    Bandwidth,
    /// Measure what one large room of ships or nodes costs a server's core
    Rooms {
        /// The rooms to measure [default: all]
        #[arg(value_name = "ROOM", ignore_case = true, value_delimiter = ',')]
        rooms: Vec<rooms::Room>,
        /// A number of players in place of each room's own
        #[arg(long, value_name = "N", value_parser = count(11..=4096, "500"))]
        players: Option<u32>,
        /// The measured time of each room, in whole seconds
        #[arg(long, value_name = "TIME", default_value = "8s", value_parser = whole_seconds)]
        duration: u32,
    },
    /// The worker that `run` starts on each machine
    #[command(hide = true)]
    Agent,
    /// The baseline server
    #[command(hide = true)]
    SelectLoop {
        #[arg(long)]
        listen: SocketAddr,
    },
    /// The least that a socket server can do
    #[command(hide = true)]
    Floor {
        #[arg(long)]
        listen: SocketAddr,
    },
    /// The plain ENet server
    #[command(hide = true)]
    EnetServer {
        #[arg(long)]
        listen: SocketAddr,
        #[arg(long)]
        max_clients: usize,
    },
    /// The `nodestrike` program, built in so that one file is all that another machine needs
    #[command(hide = true)]
    Nodestrike {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let succeed = |()| ExitCode::SUCCESS;
    let outcome = match Command::parse() {
        Command::Run(flags) => run(&flags),
        Command::Report { dir } => rebuild(&dir),
        Command::CheckCsv { file } => check_csv(&file).map(succeed),
        Command::Link(flags) => link_table::run(&flags.rows, flags.options(), print).map(succeed),
        Command::Speed(flags) => speed_table::run(&flags.rows, &flags.options(), print).map(succeed),
        Command::Web(flags) => web_table::run(&flags.rows, &flags.options(), print).map(succeed),
        Command::Floor { listen } => floor::serve(listen).map(succeed),
        Command::EnetServer { listen, max_clients } => enet::server::serve(listen, max_clients).map(succeed),
        Command::Bandwidth => bandwidth::run(print).map(succeed),
        Command::Rooms { rooms, players, duration } => {
            rooms::run(&rooms, players, Duration::from_secs(duration.into()), print).map(succeed)
        }
        Command::Agent => agent::main().map(succeed),
        Command::SelectLoop { listen } => select_loop::serve(listen).map(succeed),
        Command::Nodestrike { arguments } => {
            Ok(nodestrike::internal::cli::main(["nodestrike".into()].into_iter().chain(arguments)))
        }
    };
    outcome.unwrap_or_else(|error| {
        say!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(flags: &RunFlags) -> Result<ExitCode> {
    let placement = flags.placement()?;
    let settings = flags.settings(&placement)?;
    let store = Store::claim(&flags.out)?;
    let monitor = flags.metrics_listen.0.map(Monitor::start).transpose()?;

    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // A second signal exits at once. The agents then clean up by themselves.
        signal_hook::flag::register_conditional_shutdown(signal, INTERRUPTED.into(), interrupted.clone())?;
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    let ending = match runner::run(settings, placement, &store, monitor.as_ref(), &interrupted) {
        Err(_) if interrupted.load(Ordering::Relaxed) => return Ok(INTERRUPTED.into()),
        ending => ending?,
    };
    print(&report::write(&store)?.summary);
    Ok(match ending {
        Ending::Complete => ExitCode::SUCCESS,
        Ending::Failed => {
            say!(
                "error: not every round could run, for the causes above; repeat the command to try those again"
            );
            ExitCode::FAILURE
        }
        Ending::Interrupted => {
            say!("Interrupted. The finished rounds are saved; repeat the command to resume.");
            INTERRUPTED.into()
        }
    })
}

fn rebuild(folder: &Path) -> Result<ExitCode> {
    let written = report::write(&Store::open(folder))?;
    print(&written.summary);
    for damage in &written.damaged {
        say!("error: {damage}; the report leaves it out, and repeating the `run` command fills any gap");
    }
    Ok(if written.damaged.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check_csv(file: &Path) -> Result<()> {
    let rows = fs::read(file).map_err(Into::into).and_then(|bytes| client_csv::parse(&bytes));
    print(&client_csv::summary(&rows.with_context(|| format!("cannot read {}", file.display()))?));
    Ok(())
}

/// The reader may have gone, as with `| head`, and that is no failure.
fn print(text: &str) {
    let _ = writeln!(io::stdout(), "{text}");
}
