//! The server's side of the transport. Each shard has a [`Gate`], which shakes hands, and the [`Connections`] that
//! came through it.

mod bypass;
mod code_guesses;
mod connections;
#[cfg_attr(not(all(feature = "server", target_os = "linux")), allow(dead_code))]
mod cookie;
mod gate;
#[cfg_attr(not(all(feature = "server", target_os = "linux")), allow(dead_code))]
mod names;
mod peer;
mod route;
#[cfg_attr(not(feature = "web"), allow(dead_code))]
pub mod routing;
#[cfg_attr(not(all(feature = "server", target_os = "linux")), allow(dead_code))]
mod shared;
#[cfg_attr(not(feature = "web"), allow(dead_code))]
pub mod sockets;
mod web_gate;

pub use self::connections::{Connections, QueuePosition, Slot};
pub use self::gate::Gate;
#[cfg(all(feature = "server", target_os = "linux"))]
pub use self::names::NameChange;
pub use self::names::{NameHold, RequestedRoom, Secrecy};
pub use self::peer::Peer;
#[cfg(feature = "server")]
pub use self::shared::SHORTEST_TIMEOUT;
pub use self::shared::{SharedTransport, TransportConfig};
pub use self::web_gate::WebGate;
