//! The faults. Each strikes a server of its own, while honest clients of every game are measured.

mod flood;
mod hog;
mod http;
mod log;
mod network;
mod process;
mod testbed;
mod web;

use anyhow::Result;

pub use self::testbed::Testbed;
use crate::lab::{Network, Server, Size};

pub struct Fault {
    pub name: &'static str,
    pub summary: &'static str,
    /// Sets up what must be there before anyone connects.
    prepare: fn(&Network, &mut Server) -> Result<()>,
    /// Causes it, checks that it really happened, and ends it.
    strike: fn(&mut Testbed) -> Result<()>,
    /// The least share of its updates that each game must get meanwhile.
    floor: Option<f64>,
    /// Web members are then excused from the floor, and must still keep their seats and recover.
    stalls_tcp: bool,
    unseats: Unseats,
}

/// Who may have to join again.
#[derive(Clone, Copy, PartialEq)]
enum Unseats {
    Nobody,
    Classic,
    Everyone,
}

/// The floor for a fault that honest clients should barely notice.
const UNHARMED: f64 = 0.95;

impl Fault {
    const fn new(name: &'static str, summary: &'static str, strike: fn(&mut Testbed) -> Result<()>) -> Self {
        Self {
            name,
            summary,
            prepare: |_, _| Ok(()),
            strike,
            floor: Some(UNHARMED),
            stalls_tcp: false,
            unseats: Unseats::Nobody,
        }
    }

    /// For a fault under which no server could deliver.
    const fn outage(self) -> Self {
        Self { floor: None, ..self }
    }
}

pub static ALL: [Fault; 17] = [
    // A relayed message crosses the router twice, so 81% is the most that can arrive.
    Fault {
        floor: Some(0.75),
        stalls_tcp: true,
        ..Fault::new("loss", "10% loss each way, for 8 s", network::lose_packets)
    },
    Fault::new("partition", "nothing passes for 3 s", network::partition).outage(),
    Fault::new("link-down", "the server's link loses its carrier for 3 s", network::take_link_down).outage(),
    Fault::new("mtu", "the clients' link shrinks to 1,280 bytes", network::shrink_mtu),
    Fault {
        prepare: network::start_nat,
        unseats: Unseats::Classic,
        ..Fault::new("nat", "a NAT changes its address and every port", network::remap_nat).outage()
    },
    Fault::new(
        "send-buffer",
        "the server's link slows until its send buffer is full",
        network::fill_send_buffer,
    )
    .outage(),
    Fault::new("stop", "SIGSTOP, and SIGCONT 8 s later", process::stop).outage(),
    Fault {
        unseats: Unseats::Everyone,
        ..Fault::new("kill", "SIGKILL, and a restart at once", process::kill).outage()
    },
    Fault {
        prepare: log::jam,
        ..Fault::new("log", "nobody reads the log, and a shard has something to say", log::provoke).outage()
    },
    Fault::new("junk", "a flood of random datagrams", flood::junk),
    Fault::new("joins", "a flood of JOINs, each from a new address", flood::joins),
    Fault::new("handshakes", "a flood of Hellos with valid cookies", flood::handshakes),
    Fault::new("classic-hog", "a seated classic client sends as fast as it can", hog::classic),
    Fault::new("link-hog", "a member of an honest room sends as fast as Link lets it", hog::link),
    Fault::new("link-cheat", "such a member ignores Link's limit", hog::cheat),
    Fault::new("idle-http", "200 HTTP connections that never finish a request", http::idle),
    Fault {
        stalls_tcp: true,
        ..Fault::new("web-reset", "every WebSocket stalls and is then reset, again and again", web::reset)
    },
];
