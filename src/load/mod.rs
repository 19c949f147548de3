//! Bots that play against a server and measure it: classic ones, and Link ones, for which see [`Bot`].
//!
//! ```no_run
//! use std::time::{Duration, Instant};
//! use nodestrike::load::{Settings, Swarm};
//!
//! let swarm = Swarm::start_classic(Settings::new("127.0.0.1:7777".parse()?, 1000))?;
//! swarm.wait_for_joins(Duration::from_secs(3))?;
//! swarm.measure(Instant::now() + Duration::from_secs(1), Duration::from_secs(10));
//! let total = swarm.total();
//! swarm.finish()?;
//! println!("{:.1}% of TICKs arrived", 100.0 * total.delivered());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bot_thread;
mod classic;
mod error;
pub(crate) mod group;
mod latencies;
pub(crate) mod link;
pub(crate) mod monitor;
mod round_robin;
mod sample;
mod settings;
mod sockets;
mod swarm;
mod swarm_state;
pub(crate) mod transport;
pub(crate) mod walker;
pub(crate) mod web;
mod worker;

pub use error::Error;
pub use latencies::{Latencies, Percentiles};
pub use link::{Bot, Context, LinkSettings, WorldBot};
pub use sample::Sample;
pub use settings::{Settings, SocketMode};
pub use swarm::{Stopper, Swarm};

pub(crate) use link::{PositionsBot, RelayBot};
pub(crate) use monitor::{MetricsListen, Monitor};
use transport::{Classic, Transport, Wire};
use walker::Walker;
pub(crate) use web::WebTarget;
