//! `nodestrike-bench web`: WebSocket's targets, on real sockets under TLS. `docs/performance.md` has the method.

mod bulk;
mod colyseus;
mod relay;
mod rig;
mod strangers;
mod throttle;
mod udp;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use self::rig::Rig;
use crate::testbed::{Finding, chosen};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Row {
    /// Delivery, delay, CPU and memory for 500 and 2,000 members in fours, beside Colyseus
    Relay,
    /// What a 1 MiB message behind 1 Mbit/s adds to another channel
    Throttle,
    /// What the web port costs 1,000 UDP players, when it is idle and when it is crowded
    Udp,
}

pub struct Options {
    pub colyseus: Option<PathBuf>,
    pub clients: Option<Vec<u32>>,
    pub duration: Duration,
    pub repetitions: u32,
    pub message_kib: u32,
    pub idle_sockets: u32,
}

/// Prints each finding as soon as it has it. With no rows, it measures all.
pub fn run(rows: &[Row], options: &Options, print: impl Fn(&str)) -> Result<()> {
    let rig = Rig::new(options.duration)?;
    let show = |finding: Finding| print(&finding.to_string());
    let counts = |usual: &[u32]| options.clients.clone().unwrap_or(usual.into());
    for row in chosen(rows) {
        match row {
            Row::Relay => {
                for members in counts(&[500, 2000]) {
                    show(relay::measure(&rig, members, options)?);
                }
            }
            Row::Throttle => {
                for is_host_only in [true, false] {
                    show(bulk::measure(&rig, options.message_kib, is_host_only)?);
                }
            }
            Row::Udp => {
                for players in counts(&[1000]) {
                    udp::measure(&rig, players, options)?.into_iter().for_each(show);
                }
            }
        }
    }
    Ok(())
}
