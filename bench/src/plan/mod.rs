//! What a run measures and in which order. No I/O: the next round follows from the finished ones,
//! which is all that resuming needs.

mod backend;
pub mod capacity;
pub mod frame_rate;
pub mod schedule;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use backend::{Backend, Protocol};

use crate::command::CommandLine;
use crate::results::RoundId;

/// TICKs that each client is due in a second.
pub const TICK_HZ: u32 = 20;

/// The clients in a full room, on every built-in back end.
pub const ROOM_SIZE: u8 = 128;

/// The most clients that ENet's protocol can address, with or without Godot.
pub const ENET_PEERS: u32 = 4095;

/// The bytes of a datagram's IPv4 and UDP headers, which are billed too.
pub const HEADERS_LEN: u64 = 28;

/// How often a bot times a round trip. Below 20 bots, once a second would leave a short round too few for
/// percentiles. Neither interval is a multiple of the tick, so pings sample all of it.
pub fn ping_interval(clients: u32) -> Duration {
    Duration::from_millis(if clients < 20 { 113 } else { 1013 })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Plan {
    /// io_uring against Godot ENet, with 1 to 50 real Godot clients (4 hours)
    Paper,
    /// The classic and Godot back ends, with 1 to 1,000 bots (under 6 minutes)
    Quick,
    /// The largest number of bots that each back end serves well (2 to 3 minutes for each)
    Capacity,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ClientKind {
    /// The bots of `nodestrike load`
    Bots,
    /// One headless Godot process for each client
    Godot,
    /// One `--client-command` process for each client
    #[value(skip)]
    Command,
}

/// How bots get addresses of their own. One mode holds for a whole run, so that no back end and no
/// count meets cheaper clients than another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Sockets {
    /// A socket for each bot
    PerClient,
    /// A socket for each thread and a 127.x.y.z address for each bot; IPv4 loopback only
    Shared,
}

/// Everything that decides a run's figures. A run resumes only with equal settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub plan: Plan,
    pub backends: Vec<Backend>,
    /// In ascending order. `capacity` climbs on from these.
    pub clients: Vec<u32>,
    pub client_kind: ClientKind,
    pub sockets: Sockets,
    pub duration_s: u32,
    /// The length of the round that confirms a capacity. Other plans have none, and nor have stored searches
    /// that went by [`capacity::keeps_up`] alone.
    pub confirm_s: Option<u32>,
    pub warm_up_ms: u64,
    pub repetitions: u32,
    /// Tried for `godot-best`, beside the engine's default.
    pub frame_rates: Vec<u32>,
    pub max_clients: u32,
    pub seed: u32,
    pub server_commands: Vec<CommandLine>,
    pub enet_server_command: Option<CommandLine>,
    pub client_command: Option<CommandLine>,
}

impl Plan {
    pub fn name(self) -> &'static str {
        match self {
            Self::Paper => "paper",
            Self::Quick => "quick",
            Self::Capacity => "capacity",
        }
    }

    /// The settings when no flag overrides them.
    pub fn settings(self) -> Settings {
        let quick = Settings {
            plan: self,
            backends: vec![
                Backend::URING,
                Backend::MMSG,
                Backend::Select,
                Backend::GODOT,
                Backend::GodotBest,
            ],
            clients: vec![1, 20, 50, 250, 1000],
            client_kind: ClientKind::Bots,
            sockets: Sockets::Shared,
            duration_s: 3,
            confirm_s: None,
            warm_up_ms: 500,
            repetitions: 3,
            frame_rates: vec![60, 250, 500, 1000],
            max_clients: 50_000,
            seed: 1,
            server_commands: Vec::new(),
            enet_server_command: None,
            client_command: None,
        };
        match self {
            Self::Quick => quick,
            Self::Capacity => Settings {
                clients: vec![1000],
                confirm_s: Some(capacity::CONFIRM_S),
                warm_up_ms: 1000,
                ..quick
            },
            Self::Paper => Settings {
                backends: vec![Backend::URING, Backend::GODOT],
                clients: vec![1, 5, 10, 20, 50],
                client_kind: ClientKind::Godot,
                duration_s: 8 * 60,
                warm_up_ms: 2000,
                ..quick
            },
        }
    }
}

impl Settings {
    /// The Godot servers among which `godot-best` is chosen.
    pub fn godot_candidates(&self) -> impl Iterator<Item = Backend> {
        let rates = self.frame_rates.iter().map(|&rate| Backend::Godot { frame_rate: Some(rate) });
        std::iter::once(Backend::GODOT).chain(rates)
    }

    /// The measured time of a round.
    pub fn seconds_of(&self, round: RoundId) -> u32 {
        self.confirm_s.filter(|_| round.is_confirmation()).unwrap_or(self.duration_s)
    }

    pub fn has_godot_server(&self) -> bool {
        self.backends.iter().any(|backend| backend.is_godot())
    }

    pub fn most_shards(&self) -> u32 {
        self.backends.iter().filter_map(|backend| backend.shards()).max().unwrap_or(1)
    }

    /// The user's own command for this back end, if it is one of those.
    pub fn command_of(&self, backend: Backend) -> Option<&CommandLine> {
        match backend {
            Backend::Command(number) => self.server_commands.get(number as usize - 1),
            Backend::EnetCommand => self.enet_server_command.as_ref(),
            _ => None,
        }
    }
}
