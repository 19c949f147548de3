//! The faults, in the order that they strike. Each leaves all three servers running.

mod cut_off;
mod drain;
mod kill;
mod restart;

use std::time::Duration;

use anyhow::Result;
use nodestrike::link::Join;

use super::player;
use super::record::SPLIT;
use super::testbed::Testbed;

/// How long a silent server keeps its names, and how long an empty directory grants none.
const LEASE: Duration = Duration::from_secs(5);

pub struct Fault {
    pub name: &'static str,
    pub strike: fn(&mut Testbed) -> Result<()>,
    /// The kinds of setback that a newcomer may meet while it lasts.
    pub setbacks: &'static [&'static str],
}

pub const ALL: [Fault; 4] = [
    Fault {
        name: "a server is cut off",
        strike: cut_off::strike,
        setbacks: &["Unavailable", "NoSuchRoom", SPLIT],
    },
    Fault { name: "the directory restarts", strike: restart::strike, setbacks: &["Unavailable", SPLIT] },
    Fault {
        name: "a server is killed",
        strike: kill::strike,
        setbacks: &["ServerRestarted", "NoSuchRoom", SPLIT],
    },
    Fault {
        name: "a server drains",
        strike: drain::strike,
        setbacks: &["ShuttingDown", "ServerRestarted", SPLIT],
    },
];

/// Each way of asking for a room that does not exist yet: by name, for a code, and by quick play.
fn new_rooms(name: &str) -> [Join; 3] {
    [player::create(name), player::create(""), player::quick_play(name)]
}
