//! The flags of `web`.

use std::path::PathBuf;
use std::time::Duration;

use super::run_flags::{count, whole_seconds};
use crate::web_table::{Options, Row};

#[derive(clap::Args)]
pub struct WebFlags {
    /// The rows to measure [default: all]
    #[arg(value_name = "ROW", ignore_case = true, value_delimiter = ',')]
    pub rows: Vec<Row>,
    /// The rival in `relay`: the program that bench/colyseus/install prints
    #[arg(long, value_name = "PROGRAM", env = "COLYSEUS")]
    colyseus: Option<PathBuf>,
    /// Client counts in place of each row's own
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', value_parser = count(2..=20_000, "500,2000"))]
    clients: Option<Vec<u32>>,
    /// The measured time of each round, in whole seconds
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = whole_seconds)]
    duration: u32,
    /// How many rounds each server gets, in turn with its rivals
    #[arg(long, value_name = "N", default_value = "3", value_parser = count(1..=1000, "3"))]
    repetitions: u32,
    /// The size of the large message in `throttle`, in KiB
    #[arg(long, value_name = "N", default_value = "1024", value_parser = count(2..=1024, "64"))]
    message_kib: u32,
    /// The idle sockets in `udp`. The other kinds of stranger are in proportion
    #[arg(long, value_name = "N", default_value = "10000", value_parser = count(1..=20_000, "100"))]
    idle_sockets: u32,
}

impl WebFlags {
    pub fn options(&self) -> Options {
        Options {
            colyseus: self.colyseus.clone(),
            clients: self.clients.clone(),
            duration: Duration::from_secs(self.duration.into()),
            repetitions: self.repetitions,
            message_kib: self.message_kib,
            idle_sockets: self.idle_sockets,
        }
    }
}
