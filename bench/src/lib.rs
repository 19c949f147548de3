//! The experiment: one game on several servers, measured in one way. `docs/experiment.md` is the manual.
//!
//! `plan` says which round comes next. `runner` carries it out through an `agent` on each machine and
//! saves it in `results`. `analysis` turns saved rounds into findings, and `report` writes those down.
//! Only `plan` and `results` know each other, since a run saves its plan, and the plan reads its rounds.
//! A *round* is one fresh server under one count of clients. On disk they are in `steps/`.
//!
//! `link_table`, `speed_table`, `web_table` and `rooms` stand apart, and measure targets on this machine's `testbed`.
//! `bandwidth` uses a simulated network.

/// Tells the user something. Unlike `eprintln!`, it lets a long run outlive a closed pipe.
macro_rules! say {
    ($($arguments:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), $($arguments)*);
    }};
}

mod agent;
mod analysis;
mod bandwidth;
mod cli;
mod client_csv;
mod command;
mod enet;
mod floor;
mod link_table;
mod plan;
mod report;
mod results;
mod rooms;
mod runner;
mod select_loop;
mod speed_table;
mod testbed;
mod web_table;
mod words;

pub use cli::main;
