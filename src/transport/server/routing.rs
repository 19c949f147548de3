//! Which shard a WebSocket is for. UDP has the kernel steer each datagram, and a socket is placed once, by its first packet.

use std::net::SocketAddr;
use std::time::Instant;

use super::names::HelloRoute;
use super::shared::SharedTransport;
use super::sockets::{FirstPacket, Greeting, Hello};
use crate::transport::Reason;
use crate::transport::name::RoomHash;
use crate::transport::wire::control::Control;
use crate::transport::wire::enter::Enter;
use crate::transport::wire::web::WebPacket;

pub enum Destination {
    Shard(u8, Box<Greeting>),
    /// The other process on the port has its room or its connection, if there is one. If not, it is told this.
    OtherProcess(WebPacket<'static>),
    Refused(Reason),
}

/// `None` if the packet is no greeting.
pub fn route_socket(
    shared: &SharedTransport,
    now: Instant,
    (from, accepted_at): (SocketAddr, Instant),
    packet: &[u8],
) -> Option<Destination> {
    let (names, shards) = (shared.names(), shared.config().shards);
    let (shard, first_packet) = match WebPacket::decode(packet)? {
        WebPacket::OtherVersion(_) => return Some(Destination::Refused(Reason::WrongVersion)),
        WebPacket::Hello { .. } if !shared.config().is_serving => {
            return Some(Destination::Refused(Reason::WrongGame));
        }
        WebPacket::Hello { client, timeout, enter } => {
            let folded = fold_names(enter);
            let room = folded.as_ref().map_or(RoomHash::ANYWHERE, |it| it.key().hash());
            // What is no Enter goes on as it is, for a shard to say so.
            let enter = folded.map_or_else(|| enter.into(), |it| Control::Enter(it).encode());
            // A repeated Hello must reach the same shard.
            let shard = room.shard(shards).unwrap_or((usize::from(client.0[0]) % shards) as u8);
            match names.receive(now, shard, shared.owner(from), room) {
                HelloRoute::Here(requested_room) => {
                    (shard, FirstPacket::Join(Hello { client, timeout, enter, requested_room }))
                }
                HelloRoute::Elsewhere(_) => {
                    let refusal = WebPacket::refusal(&Reason::Unavailable(String::new()));
                    return Some(Destination::OtherProcess(refusal));
                }
            }
        }
        WebPacket::Resume { session, newest } => match session.id.0[0].checked_sub(names.own_number(0)) {
            Some(shard) if usize::from(shard) < shards => (shard, FirstPacket::Resume { session, newest }),
            _ => return Some(Destination::OtherProcess(WebPacket::Unknown { run: shared.run() })),
        },
        _ => return None,
    };
    Some(Destination::Shard(shard, Box::new(Greeting { from, accepted_at, first_packet })))
}

/// A web client gives names as they were typed.
fn fold_names(message: &[u8]) -> Option<Enter> {
    let Control::Enter(mut enter) = Control::decode(message)? else { return None };
    enter.fold_names();
    Some(enter)
}
