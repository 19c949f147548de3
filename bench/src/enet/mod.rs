//! ENet, by `rusty_enet`: bots for the Godot server, and a plain server and bots with no engine.

mod batched_socket;
mod bot;
mod godot;
pub mod server;

use rusty_enet::consts::{PEER_PACKET_THROTTLE_INTERVAL, PEER_PACKET_THROTTLE_SCALE};
use rusty_enet::{Peer, Socket};

pub use self::bot::{EnetBot, Plain};
pub use self::godot::Godot;

/// As in `godot/demos/grid/enet/wire.gd`. ENet's default would cost the server two more answers a second for each bot.
const PING_MS: u32 = 5000;

/// By default ENet drops unreliable packets, and narrows its window, whenever the round trip wavers.
/// This stops it at both ends.
pub fn open_throttle<S: Socket>(peer: &mut Peer<S>) {
    peer.set_throttle(PEER_PACKET_THROTTLE_INTERVAL, PEER_PACKET_THROTTLE_SCALE, 0);
}
