//! What the runner and an agent say to each other, as lines of JSON on the agent's standard streams.
//! Both ends are the same build, so this is no stored format.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use nodestrike::load::Sample;
use serde::{Deserialize, Serialize};

use super::godot::{Export, GodotServer};
use crate::plan::{Protocol, Sockets};
use crate::results::Machine;

/// An agent's first line. Whatever precedes it is a login banner.
pub const GREETING: &str = "nodestrike-bench agent ";

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Describe {
        godot: Option<GodotOptions>,
        serves_godot: bool,
    },
    Serve(ServerJob),
    Generate(GeneratorJob),
    /// The delay is relative, so the machines' clocks need not agree.
    Measure {
        after: Duration,
        seconds: u32,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GodotOptions {
    /// Without one, `$GODOT` and then `PATH` are tried.
    pub program: Option<String>,
    pub project: String,
    /// Without one, `$GODOT_TEMPLATE` and then the usual places are tried.
    pub template: Option<String>,
    pub serves_in_editor: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ServerJob {
    /// With `{listen}`, `{host}` and `{port}` still to fill.
    pub command: Vec<String>,
    /// The program that fills `{exported}`.
    pub export: Option<Export>,
    /// A built-in server is not given the `NODESTRIKE_*` variables, which would change it unrecorded.
    pub is_built_in: bool,
    /// The address that clients will dial.
    pub address: IpAddr,
    /// 0 picks a free one.
    pub port: u16,
    pub cores: Vec<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GeneratorJob {
    pub server: SocketAddr,
    pub protocol: Protocol,
    pub clients: u32,
    pub first_player: u32,
    pub seed: u32,
    pub players: Players,
    /// Whether `/metrics` wants each second as soon as it can be had.
    pub is_watched: bool,
    pub cores: Vec<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Players {
    Bots {
        sockets: Sockets,
        ping_interval: Duration,
    },
    /// One process for each client, from this command with its placeholders still to fill.
    Programs(Vec<String>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Described(Box<Description>),
    Listening {
        port: u16,
    },
    /// As many clients as will join have joined.
    Joined,
    /// One for each measured second.
    Usage(Usage),
    /// One for each measured second, from a generator.
    Sample(Box<Sample>),
    /// A second of client programs, ahead of the samples that come when they have finished.
    Preview(Box<Sample>),
    Failed(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Description {
    pub machine: Machine,
    /// Equal for agents that share cores.
    pub boot_id: String,
    /// Equal, on one machine, for agents that share the kernel's UDP counters.
    pub network_namespace: String,
    pub cores: Vec<usize>,
    /// The command that runs the Godot project headless, or why there is none.
    pub godot: Result<Vec<String>, String>,
    pub godot_server: Result<GodotServer, String>,
}

/// What the server or the clients cost in one second.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Usage {
    pub busy_cores: f64,
    pub resident_bytes: u64,
    /// By the whole network namespace.
    pub udp_datagrams_sent: u64,
}
