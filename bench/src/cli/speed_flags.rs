//! The flags of `speed`.

use std::time::Duration;

use super::godot_flags::GodotFlags;
use super::run_flags::{count, whole_seconds};
use crate::speed_table::{Options, Row};
use crate::testbed::MOST_BOTS;

#[derive(clap::Args)]
pub struct SpeedFlags {
    /// The rows to measure [default: all]
    #[arg(value_name = "ROW", ignore_case = true, value_delimiter = ',')]
    pub rows: Vec<Row>,
    /// Client counts in place of each row's own
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', value_parser = count(1..=MOST_BOTS, "1000,4000"))]
    clients: Option<Vec<u32>>,
    /// The measured time of each round, in whole seconds
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = whole_seconds)]
    duration: u32,
    /// How many rounds each server gets, in turn with its rivals
    #[arg(long, value_name = "N", default_value = "3", value_parser = count(1..=1000, "3"))]
    repetitions: u32,

    #[command(flatten)]
    godot: GodotFlags,
}

impl SpeedFlags {
    pub fn options(&self) -> Options {
        Options {
            clients: self.clients.clone(),
            duration: Duration::from_secs(self.duration.into()),
            repetitions: self.repetitions,
            godot: self.godot.options(),
        }
    }
}
