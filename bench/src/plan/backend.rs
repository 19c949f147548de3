//! The servers under test, and the names that flags and result files know them by.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{ROOM_SIZE, TICK_HZ};

/// What carries the game's messages between a client and its server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Protocol {
    Classic,
    Link,
    PlainEnet,
    GodotEnet,
}

impl Protocol {
    pub fn is_enet(self) -> bool {
        matches!(self, Self::PlainEnet | Self::GodotEnet)
    }

    /// The value of a client program's `--transport`.
    pub fn transport(self) -> &'static str {
        match self {
            Self::Classic => "udp",
            Self::Link => "link",
            Self::PlainEnet => "plain-enet",
            Self::GodotEnet => "enet",
        }
    }
}

/// The order of the variants is the order in reports; the first in a run is compared with the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Backend {
    Uring {
        shards: u32,
    },
    Mmsg {
        shards: u32,
    },
    /// The same game over Link, on io_uring.
    Link {
        shards: u32,
    },
    /// The user's `--server-command` with this number, counted from 1.
    Command(u32),
    /// The least that a socket server can do.
    Floor,
    Select,
    /// ENet with no engine.
    Enet,
    /// Without a frame rate, the engine's default.
    Godot {
        frame_rate: Option<u32>,
    },
    /// Stands for whichever frame rate measures best. No round carries this name.
    GodotBest,
    EnetCommand,
}

impl Backend {
    pub const URING: Self = Self::Uring { shards: 1 };
    pub const MMSG: Self = Self::Mmsg { shards: 1 };
    pub const LINK: Self = Self::Link { shards: 1 };
    pub const GODOT: Self = Self::Godot { frame_rate: None };

    pub fn protocol(self) -> Protocol {
        match self {
            Self::Uring { .. } | Self::Mmsg { .. } | Self::Command(_) | Self::Floor | Self::Select => {
                Protocol::Classic
            }
            Self::Link { .. } => Protocol::Link,
            Self::Enet => Protocol::PlainEnet,
            Self::Godot { .. } | Self::GodotBest | Self::EnetCommand => Protocol::GodotEnet,
        }
    }

    /// For a server that is built into this program, the arguments that run it, with `{listen}` to fill.
    pub fn built_in_arguments(self, max_clients: u32) -> Option<String> {
        // Spelled out, so that no change of a default changes the workload. Generators may be on any network, and
        // behind a NAT, so every address is let in, as it is by the other servers.
        let nodestrike = |io, shards| {
            format!(
                "nodestrike serve --listen {{listen}} --io {io} --shards {shards} --max-clients {max_clients} \
                 --room-size {ROOM_SIZE} --tick-hz {TICK_HZ} --timeout 5s --metrics-listen 127.0.0.1:0 \
                 --classic-allow all --stop-timeout 0s"
            )
        };
        Some(match self {
            Self::Uring { shards } => nodestrike("uring", shards),
            Self::Mmsg { shards } => nodestrike("mmsg", shards),
            Self::Link { shards } => {
                nodestrike("uring", shards)
                    + " --games all --connections-per-address off --new-rooms-per-address off"
            }
            Self::Floor => "floor --listen {listen}".into(),
            Self::Select => "select-loop --listen {listen}".into(),
            Self::Enet => format!("enet-server --listen {{listen}} --max-clients {max_clients}"),
            _ => return None,
        })
    }

    pub fn is_godot(self) -> bool {
        matches!(self, Self::Godot { .. } | Self::GodotBest)
    }

    pub fn shards(self) -> Option<u32> {
        match self {
            Self::Uring { shards } | Self::Mmsg { shards } | Self::Link { shards } => Some(shards),
            _ => None,
        }
    }

    /// The same server on `shards` shards, if it has any.
    pub fn with_shards(self, shards: u32) -> Self {
        match self {
            Self::Uring { .. } => Self::Uring { shards },
            Self::Mmsg { .. } => Self::Mmsg { shards },
            Self::Link { .. } => Self::Link { shards },
            other => other,
        }
    }

    /// The name for people.
    pub fn title(self) -> String {
        match self {
            Self::Uring { shards: 1 } => "NodeStrike io_uring".into(),
            Self::Uring { shards } => format!("NodeStrike io_uring, {shards} shards"),
            Self::Mmsg { shards: 1 } => "NodeStrike mmsg".into(),
            Self::Mmsg { shards } => format!("NodeStrike mmsg, {shards} shards"),
            Self::Link { shards: 1 } => "NodeStrike Link".into(),
            Self::Link { shards } => format!("NodeStrike Link, {shards} shards"),
            Self::Enet => "Plain ENet".into(),
            Self::Command(number) => format!("Server command {number}"),
            Self::Floor => "The socket floor".into(),
            Self::Select => "Classic select loop".into(),
            Self::Godot { frame_rate: None } => "Godot ENet at its default frame rate".into(),
            Self::Godot { frame_rate: Some(rate) } => format!("Godot ENet at {rate} fps"),
            Self::GodotBest => "Godot ENet at its best".into(),
            Self::EnetCommand => "ENet server command".into(),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Uring { shards: 1 } => "uring".into(),
            Self::Uring { shards } => format!("uring-{shards}shards"),
            Self::Mmsg { shards: 1 } => "mmsg".into(),
            Self::Mmsg { shards } => format!("mmsg-{shards}shards"),
            Self::Link { shards: 1 } => "link".into(),
            Self::Link { shards } => format!("link-{shards}shards"),
            Self::Enet => "enet".into(),
            Self::Command(number) => format!("command-{number}"),
            Self::Floor => "floor".into(),
            Self::Select => "select".into(),
            Self::Godot { frame_rate: None } => "godot".into(),
            Self::Godot { frame_rate: Some(rate) } => format!("godot-{rate}fps"),
            Self::GodotBest => "godot-best".into(),
            Self::EnetCommand => "enet-command".into(),
        })
    }
}

impl FromStr for Backend {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase();
        let number = |before: &str, after: &str| {
            name.strip_prefix(before)?.strip_suffix(after)?.parse().ok().filter(|&number: &u32| number > 0)
        };
        let backend = match name.as_str() {
            "uring" | "io_uring" | "io-uring" => Some(Self::URING),
            "mmsg" => Some(Self::MMSG),
            "link" => Some(Self::LINK),
            "enet" => Some(Self::Enet),
            "command" => Some(Self::Command(1)),
            "floor" => Some(Self::Floor),
            "select" => Some(Self::Select),
            "godot" => Some(Self::GODOT),
            "godot-best" => Some(Self::GodotBest),
            "enet-command" => Some(Self::EnetCommand),
            _ => (number("uring-", "shards").map(|shards| Self::Uring { shards }))
                .or(number("mmsg-", "shards").map(|shards| Self::Mmsg { shards }))
                .or(number("link-", "shards").map(|shards| Self::Link { shards }))
                .or(number("command-", "").map(Self::Command))
                .or(number("godot-", "fps").map(|rate| Self::Godot { frame_rate: Some(rate) })),
        };
        backend.ok_or_else(|| {
            format!(
                "no back end is called {text:?}; choose from uring, mmsg, link, floor, select, enet, godot, \
                 godot-best, godot-500fps (or another rate), command-1 and enet-command"
            )
        })
    }
}

impl From<Backend> for String {
    fn from(backend: Backend) -> Self {
        backend.to_string()
    }
}

impl TryFrom<String> for Backend {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_reads_back_as_written() {
        let names = "uring uring-4shards mmsg mmsg-2shards command-2 select godot godot-500fps godot-best";
        for name in names.split(' ').chain(["enet-command", "link", "link-2shards", "enet", "floor"]) {
            assert_eq!(name.parse::<Backend>().unwrap().to_string(), name);
        }
    }

    #[test]
    fn an_unknown_name_lists_the_choices() {
        for name in ["epoll", "godot-0fps", "uring-", "../x"] {
            assert!(name.parse::<Backend>().unwrap_err().contains("choose from uring"));
        }
    }
}
