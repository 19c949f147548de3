//! For this repository's own programs, benchmarks and trials. It is no part of the public API, and changes
//! without notice.

#[cfg(feature = "server")]
pub use self::with_server::*;
pub use crate::client::DEFAULT_PORT;
pub use crate::datagram::is_local;
pub use crate::embedded::EmbeddedServer;
pub use crate::impairment::Line;
pub use crate::parse::{HostAndPort, server_place};
pub use crate::transport::name::{fold as fold_name, is_join_code, trim as trim_name};

pub mod classic {
    pub use crate::classic::{DecodeError, Downstream, Player, PlayerId, Point, Upstream};
}

#[cfg(feature = "fleet")]
pub mod fleet {
    pub use crate::fleet::rig::{Answered, LobbyRig, Occupancy, SimulatedServer, TokenSeat, VERSION};
}

#[cfg(feature = "web")]
pub mod web {
    pub use crate::load::web::WebTarget;
    pub use crate::web::dial::{ClientSocket, Trust};
}

pub mod positions {
    pub use crate::games::positions::*;
}

pub mod ships {
    pub use crate::games::ships::flight::{fly, new_ship, random_controls};
}

#[cfg(feature = "server")]
mod with_server {
    pub use crate::classic::engine::Rig;
    pub use crate::expose::scrape::Scrape;
    pub use crate::load::group::TURN_BATCH;
    pub use crate::load::link::{PositionsBot, RelayBot, phase_in_tick};
    pub use crate::load::monitor::{Metered, MetricsListen, Monitor};
    pub use crate::load::transport::{Classic, Transport, Wire};
    pub use crate::load::walker::Walker;
    pub use crate::os::{raise_open_file_limit, thread_cpu_time};

    /// How many bots a swarm may have.
    pub const CLIENTS: std::ops::RangeInclusive<u32> = crate::load::Settings::CLIENTS;

    pub mod cli {
        pub use crate::cli::program::{command, main};
    }

    pub mod http {
        pub use crate::expose::http::client::{get, send};
    }

    pub mod parse {
        pub use crate::parse::{ParseError, cores, count, listen_address, seconds};
    }
}
