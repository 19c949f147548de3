//! Lets the bots of `load` play on the Godot server: an ENet client that speaks Godot 4's RPC framing.
//!
//! The framing is private to the engine, and `docs/godot.md` lists it. The swarm owns the sockets, so
//! ENet bots pay for system calls just as classic bots do.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use nodestrike::load::{Transport, Wire};
use rusty_enet::{Event, Host, HostSettings, MTU_MAX, Packet, PacketReceived, PeerID, PeerState, Socket};

const RELIABLE_CHANNEL: u8 = 0;
const UNRELIABLE_CHANNEL: u8 = 1;
const CHANNELS: usize = 2;

/// Godot keeps peer id 0 for broadcasts and 1 for the server.
const FIRST_CLIENT_PEER_ID: u32 = 2;

/// The low three bits of a packet's first byte.
const COMMAND_MASK: u8 = 0b111;
const CALL: u8 = 0;
const OFFER_NODE_ID: u8 = 1;
const CONFIRM_NODE_ID: u8 = 2;

/// Bits 4 and 5 of a call's first byte hold log2 of the width of its node id.
const NODE_WIDTH_SHIFT: u8 = 4;
/// The call's only argument is a byte array, sent bare.
const BARE_BYTES: u8 = 0x80;
/// Set in a four-byte node id that is really the offset of a path.
const BY_PATH: u32 = 1 << 31;

const NODE_PATH: &[u8] = b"Wire\0";
const RPC_DOWN: u8 = 0;
const RPC_UP: u8 = 1;
const CHECKSUM_LEN: usize = 33;

/// As in `godot/enet/wire.gd`. ENet's default would cost the server two more answers a second for each bot.
const ENET_PING_MS: u32 = 5000;

/// The host's only peer.
const SERVER: PeerID = PeerID(0);

pub struct GodotEnet {
    host: Host<Mailbox>,
    peer_id: u32,
    connect_after: Duration,
}

impl GodotEnet {
    /// Connects at a random moment within `spread`. A swarm that dialled all at once would overflow the
    /// server's socket, and ENet would back off for seconds.
    pub fn new(player: u32, spread: Duration) -> Self {
        let started = Instant::now();
        let settings = HostSettings {
            peer_limit: 1,
            channel_limit: CHANNELS,
            time: Box::new(move || started.elapsed()),
            seed: Some(fastrand::u32(..)),
            ..HostSettings::default()
        };
        let host = Host::new(Mailbox::default(), settings).expect("the settings are valid");
        Self { host, peer_id: FIRST_CLIENT_PEER_ID + player, connect_after: spread.mul_f64(fastrand::f64()) }
    }

    /// Runs ENet until it has nothing more to say or to send.
    fn service(&mut self, wire: &mut Wire, deliver: &mut dyn FnMut(&[u8])) {
        // ENet owns its socket, so the wire moves in for the length of the call.
        std::mem::swap(wire, &mut self.host.socket_mut().wire);
        while let Ok(Some(event)) = self.host.service() {
            let Event::Receive { peer, packet, .. } = event else { continue };
            match Incoming::decode(packet.data()) {
                Some(Incoming::Message(message)) => deliver(message),
                Some(Incoming::Offer { node_id: [a, b, c, d] }) => {
                    let confirmation = [CONFIRM_NODE_ID, true.into(), a, b, c, d];
                    // Unconfirmed, the server only goes on naming the node by its path.
                    let _ = peer.send(RELIABLE_CHANNEL, &Packet::reliable(&confirmation[..]));
                }
                // No classic message is empty, so the bot counts it as invalid.
                None => deliver(&[]),
            }
        }
        std::mem::swap(wire, &mut self.host.socket_mut().wire);
    }
}

impl Transport for GodotEnet {
    fn send(&mut self, message: &[u8], wire: &mut Wire) {
        let call = Packet::unreliable_unsequenced(encode_up(message));
        // It fails only until ENet has connected, and the bot repeats its JOIN.
        let _ = self.host.peer_mut(SERVER).send(UNRELIABLE_CHANNEL, &call);
        self.service(wire, &mut |_| {});
    }

    fn receive(&mut self, datagram: &[u8], wire: &mut Wire, deliver: &mut dyn FnMut(&[u8])) {
        self.host.socket_mut().arrived.extend_from_slice(datagram);
        self.service(wire, deliver);
    }

    fn poll(&mut self, wire: &mut Wire) {
        if self.host.peer(SERVER).state() == PeerState::Disconnected && self.host.now() >= self.connect_after
        {
            let server = self.host.connect((), CHANNELS, self.peer_id).expect("the only peer is free");
            server.set_ping_interval(ENET_PING_MS);
        }
        self.service(wire, &mut |_| {});
    }

    fn close(&mut self, wire: &mut Wire) {
        std::mem::swap(wire, &mut self.host.socket_mut().wire);
        self.host.peer_mut(SERVER).disconnect_now(0);
        std::mem::swap(wire, &mut self.host.socket_mut().wire);
    }
}

/// Stands in for ENet's socket: at most one datagram in, and the swarm's wire out.
#[derive(Default)]
struct Mailbox {
    arrived: Vec<u8>,
    wire: Wire,
}

impl Socket for Mailbox {
    type Address = ();
    type Error = Infallible;

    fn send(&mut self, (): (), datagram: &[u8]) -> Result<usize, Infallible> {
        self.wire.send(datagram);
        Ok(datagram.len())
    }

    fn receive(&mut self, buffer: &mut [u8; MTU_MAX]) -> Result<Option<((), PacketReceived)>, Infallible> {
        let length = self.arrived.len().min(MTU_MAX);
        buffer[..length].copy_from_slice(&self.arrived[..length]);
        self.arrived.clear();
        Ok((length > 0).then_some(((), PacketReceived::Complete(length))))
    }
}

#[derive(Debug, PartialEq)]
enum Incoming<'a> {
    /// The classic message in a `down` RPC.
    Message(&'a [u8]),
    Offer {
        node_id: [u8; 4],
    },
}

impl<'a> Incoming<'a> {
    fn decode(packet: &'a [u8]) -> Option<Self> {
        let (&flags, rest) = packet.split_first()?;
        match flags & COMMAND_MASK {
            OFFER_NODE_ID => Some(Self::Offer { node_id: *rest.get(CHECKSUM_LEN..)?.first_chunk()? }),
            CALL if flags & BARE_BYTES != 0 => {
                let node = rest.get(..1 << (flags >> NODE_WIDTH_SHIFT & 0b11))?;
                let end = match node.try_into().map(u32::from_le_bytes) {
                    Ok(node) if node & BY_PATH != 0 => (node & !BY_PATH) as usize,
                    _ => packet.len(),
                };
                packet.get(1 + node.len()..end)?.strip_prefix(&[RPC_DOWN]).map(Self::Message)
            }
            _ => None,
        }
    }
}

fn encode_up(message: &[u8]) -> Vec<u8> {
    const HEADER_LEN: usize = 6;
    let path_offset = BY_PATH | (HEADER_LEN + message.len()) as u32;
    let flags = CALL | BARE_BYTES | 2 << NODE_WIDTH_SHIFT;
    [&[flags][..], &path_offset.to_le_bytes(), &[RPC_UP], message, NODE_PATH].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_goes_up_as_an_rpc_by_path() {
        assert_eq!(encode_up(&[0x01]), b"\xa0\x07\x00\x00\x80\x01\x01Wire\0");
    }

    #[test]
    fn a_message_comes_down_by_path_or_by_node_id() {
        for packet in [&b"\xa0\x08\x00\x00\x80\x00\x01\x09Wire\0"[..], b"\x80\x01\x00\x01\x09"] {
            assert_eq!(Incoming::decode(packet), Some(Incoming::Message(&[0x01, 0x09])));
        }
    }

    #[test]
    fn a_cut_or_foreign_packet_is_no_message() {
        for packet in
            [&b""[..], b"\xa0\x08\x00", b"\xa0\xff\x00\x00\x80\x00", b"\x80\x01\x07\x01", b"\x01abc", b"\x03"]
        {
            assert_eq!(Incoming::decode(packet), None, "{packet:?}");
        }
    }
}
