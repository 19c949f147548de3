//! Trials of the real `nodestrike` binary, inside networks that they make for it. `docs/trials.md` is the manual.

mod faults;
mod fleet;
mod lab;
mod neighbours;
mod overload;
mod seats;
mod soak;
mod upgrades;
mod verdict;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{iter, thread};

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Parser, ValueEnum};
use nodestrike::internal::parse;

use crate::faults::Fault;
use crate::lab::{Program, Size};
use crate::neighbours::Case;
use crate::overload::Mix;
use crate::seats::Absent;
use crate::verdict::Verdict;

#[derive(Parser)]
#[command(version, about)]
struct Arguments {
    #[command(subcommand)]
    trial: Trial,

    /// The server to try [default: the nodestrike beside this program]
    #[arg(long, global = true, value_name = "FILE")]
    binary: Option<PathBuf>,

    /// Flags for `nodestrike serve`, such as --io mmsg
    #[arg(last = true, global = true, value_name = "SERVE_FLAG")]
    flags: Vec<String>,
}

#[derive(clap::Subcommand)]
enum Trial {
    /// Play every game on four shards, while clients join, leave and vanish
    Soak {
        /// Few clients, for 20 s
        #[arg(long)]
        small: bool,

        /// How long visitors keep coming [default: 30m]
        #[arg(long, value_parser = soak_duration)]
        duration: Option<Duration>,
    },
    /// Strike a server with each fault, while 1,000 honest clients play
    Faults {
        /// Only these
        #[arg(value_name = "NAME", ignore_case = true, value_delimiter = ',', value_parser = fault_names())]
        names: Vec<String>,

        /// 12 clients for each fault, all side by side, and no condition on speed
        #[arg(long)]
        small: bool,
    },
    /// Find the capacity of a server on a share of a core, and offer it twice that
    Overload {
        /// Only these loads
        #[arg(value_name = "LOAD", ignore_case = true, value_delimiter = ',')]
        mixes: Vec<Mix>,
    },
    /// Let one room or address take all that it can, and measure the others
    Neighbours {
        /// Only these
        #[arg(value_name = "CASE", ignore_case = true, value_delimiter = ',', value_parser = case_names())]
        names: Vec<String>,

        /// Smaller rooms, several cases side by side, and no condition on speed
        #[arg(long)]
        small: bool,
    },
    /// Measure the memory and CPU of 10,000 held seats, and let their players come back
    Seats {
        /// Only with these away
        #[arg(value_name = "WHO", ignore_case = true, value_delimiter = ',')]
        cases: Vec<Absent>,

        /// 200 seats, and no condition on memory or CPU
        #[arg(long)]
        small: bool,
    },
    /// Take the server over ten times, under 2,000 Link bots that come and go
    Upgrades {
        /// Twice, with 80 bots, and no condition on speed
        #[arg(long)]
        small: bool,
    },
    /// Under steady arrivals at three servers, cut one off, restart their directory, kill one and drain one
    Fleet {
        /// Fewer players, and no condition on speed
        #[arg(long)]
        small: bool,
    },
}

fn soak_duration(text: &str) -> Result<Duration, parse::ParseError> {
    parse::seconds(text, soak::Settings::SMALL.duration..=Duration::from_secs(24 * 3600), "30m")
}

fn fault_names() -> PossibleValuesParser {
    faults::ALL.iter().map(|fault| PossibleValue::new(fault.name).help(fault.summary)).into()
}

fn case_names() -> PossibleValuesParser {
    neighbours::ALL.iter().map(|case| PossibleValue::new(case.name).help(case.summary)).into()
}

/// With no names, all are chosen.
fn is_chosen(name: &str, names: &[String]) -> bool {
    names.is_empty() || names.iter().any(|given| given.eq_ignore_ascii_case(name))
}

/// Gives each trial a thread, since it moves that to another network and ties its server to it.
fn run_each<T: Sync>(trials: &[T], at_once: usize, run: impl Fn(&T) -> Verdict + Sync) -> Vec<Verdict> {
    let next = AtomicUsize::new(0);
    let run_one = |trial| thread::scope(|scope| lab::join(scope.spawn(|| run(trial).printed())));
    let take_turns =
        || iter::from_fn(|| trials.get(next.fetch_add(1, Relaxed))).map(run_one).collect::<Vec<_>>();
    thread::scope(|scope| {
        let lanes: Vec<_> = (0..at_once).map(|_| scope.spawn(take_turns)).collect();
        lanes.into_iter().flat_map(lab::join).collect()
    })
}

fn main() -> ExitCode {
    // The `burner` case starts this program again, as a server with a room of its own.
    if std::env::args_os().nth(1).is_some_and(|word| word == "serve") {
        return nodestrike::cli::run(neighbours::games_with_burner());
    }
    let Arguments { trial, binary, flags } = Arguments::parse();
    let beside = || std::env::current_exe().unwrap_or_default().with_file_name("nodestrike");
    let binary = binary.unwrap_or_else(beside);
    let Some(binary) = binary.canonicalize().ok().filter(|binary| binary.is_file()) else {
        eprintln!("error: there is no server at {}; build it, or pass --binary", binary.display());
        return ExitCode::from(2);
    };
    let program = Program { binary, flags };
    if let Err(error) = program.check_it_starts() {
        eprintln!("error: no trial can start: {error:#}");
        return ExitCode::from(2);
    }
    let verdicts = match trial {
        Trial::Soak { small, duration } => {
            let mut settings = if small { soak::Settings::SMALL } else { soak::Settings::FULL };
            settings.duration = duration.unwrap_or(settings.duration);
            vec![Verdict::of("soak", |verdict| soak::run(&program, &settings, verdict)).printed()]
        }
        Trial::Faults { names, small } => {
            let chosen: Vec<&Fault> = faults::ALL.iter().filter(|it| is_chosen(it.name, &names)).collect();
            let (size, at_once) = if small { (Size::Small, chosen.len()) } else { (Size::Full, 1) };
            run_each(&chosen, at_once, |fault| {
                Verdict::of(fault.name, |verdict| fault.run(&program, size, verdict))
            })
        }
        Trial::Overload { mixes } => {
            run_each(if mixes.is_empty() { Mix::value_variants() } else { &mixes }, 1, |&mix| {
                let name = format!("overload {mix:?}").to_lowercase();
                Verdict::of(&name, |verdict| overload::run(&program, mix, verdict))
            })
        }
        Trial::Neighbours { names, small } => {
            let chosen: Vec<&Case> = neighbours::ALL.iter().filter(|it| is_chosen(it.name, &names)).collect();
            let (size, at_once) =
                if small { (Size::Small, neighbours::SMALL_AT_ONCE) } else { (Size::Full, 1) };
            run_each(&chosen, at_once, |case| {
                Verdict::of(case.name, |verdict| case.run(&program, size, verdict))
            })
        }
        Trial::Seats { cases, small } => {
            let chosen = if cases.is_empty() { Absent::value_variants() } else { &cases };
            let (size, at_once) = if small { (Size::Small, chosen.len()) } else { (Size::Full, 1) };
            run_each(chosen, at_once, |&absent| {
                let name = format!("seats {absent:?}").to_lowercase();
                Verdict::of(&name, |verdict| seats::run(&program, absent, size, verdict))
            })
        }
        Trial::Upgrades { small } => {
            let size = if small { Size::Small } else { Size::Full };
            vec![Verdict::of("upgrades", |verdict| upgrades::run(&program, size, verdict)).printed()]
        }
        Trial::Fleet { small } => {
            if let Err(error) = fleet::find_valkey() {
                eprintln!("error: {error:#}");
                return ExitCode::from(2);
            }
            let size = if small { Size::Small } else { Size::Full };
            vec![Verdict::of("fleet", |verdict| fleet::run(&program, size, verdict)).printed()]
        }
    };
    let failed: Vec<_> = verdicts.iter().filter(|it| !it.has_passed()).map(|it| it.name.as_str()).collect();
    if failed.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {} of {} failed: {}", failed.len(), verdicts.len(), failed.join(", "));
    ExitCode::FAILURE
}
