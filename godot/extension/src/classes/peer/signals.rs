//! How a `NodeStrikePeer` passes each of its notices on to the engine and the game.

use godot::prelude::*;
use nodestrike::games::relay::HOST;
use nodestrike::link::{MemberId, Reason};

use super::scene;
use crate::classes::{failure_arguments, seconds_left, text};
use crate::connection::HostChange;
use crate::failure::Failure;
use crate::outage;
use crate::peer_state::Notice;

/// `hosted` is the room's name, if the peer is the host of one that has opened.
pub fn announce(peer: &mut Gd<Object>, notice: Notice, hosted: Option<String>) {
    let (signal, arguments) = match notice {
        Notice::RoomOpened(name) => ("room_opened", vec![text(&name).to_variant()]),
        Notice::TicketIssued(ticket) => ("ticket_issued", vec![ticket.to_variant()]),
        Notice::Connected(id) => ("peer_connected", vec![id.0.to_variant()]),
        Notice::Disconnected(id) => ("peer_disconnected", vec![id.0.to_variant()]),
        Notice::PeerAway(id) => ("peer_away", vec![id.0.to_variant()]),
        Notice::PeerBack(id) => ("peer_back", vec![id.0.to_variant()]),
        Notice::Interrupted => ("interrupted", vec![]),
        Notice::Resumed { is_fresh_start } => ("resumed", vec![is_fresh_start.to_variant()]),
        Notice::HostChanging(change) => ("host_changing", change_arguments(change)),
        Notice::HostChanged(change) => ("host_changed", change_arguments(change)),
        Notice::Throttled(limit) => {
            godot_warn!("NodeStrike is throttled: {limit}.");
            ("throttled", vec![(limit as i64).to_variant(), limit.to_string().to_variant()])
        }
        Notice::Retiring(left) => ("retiring", vec![seconds_left(left)]),
        Notice::Retrying(reason) => {
            if let Some(room) = hosted {
                godot_warn!("NodeStrike is trying to reopen the room {room:?}: {reason}.");
            }
            return;
        }
        Notice::OtherGuestsDisconnected => return disconnect_other_guests(peer),
        Notice::Reset { frees_own_nodes } => return reset(peer, frees_own_nodes),
        Notice::SettingsLost | Notice::Ended(Reason::Left) => return,
        Notice::Ended(reason) => {
            let failure = Failure::from(&reason);
            // A dedicated host has no player to notice.
            if let Some(room) = hosted {
                let hint = if outage::is_server_lost(&reason) { RESTART_HINT } else { "" };
                godot_error!("NodeStrike has stopped hosting the room {room:?}: {}.{hint}", failure.reason);
            }
            ("failed", failure_arguments(&failure))
        }
    };
    peer.emit_signal(signal, &arguments);
}

const RESTART_HINT: &str = " Set restart_timeout, or raise it, to reopen the room when the server is back.";

fn change_arguments(change: HostChange) -> Vec<Variant> {
    let former_host = change.former_host.map_or(0, |MemberId(id)| id);
    vec![
        change.successor.0.to_variant(),
        former_host.to_variant(),
        PackedByteArray::from(change.state).to_variant(),
    ]
}

fn disconnect_other_guests(peer: &mut Gd<Object>) {
    let peers = scene::multiplayer_of(peer).map(|multiplayer| scene::peers(&multiplayer)).unwrap_or_default();
    for guest in peers.into_iter().filter(|&id| id != HOST) {
        peer.emit_signal("peer_disconnected", vslice![guest.0]);
    }
}

/// A synchronizer that was not cleared would take the next sender's updates for old ones.
fn reset(peer: &Gd<Object>, frees_own_nodes: bool) {
    let Some(mut multiplayer) = scene::multiplayer_of(peer) else { return };
    if frees_own_nodes {
        scene::free_hosts_nodes(&multiplayer);
    }
    multiplayer.clear();
}
