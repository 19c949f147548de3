//! Godot 4's RPC framing, which is private to the engine. `docs/godot-demos-reference.md` lists it.

use rusty_enet::Packet;

use super::bot::Framing;

const RELIABLE_CHANNEL: u8 = 0;
const UNRELIABLE_CHANNEL: u8 = 1;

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

pub struct Godot {
    pub player: u32,
}

impl Framing for Godot {
    const CHANNELS: usize = 2;

    fn greeting(&self) -> u32 {
        FIRST_CLIENT_PEER_ID + self.player
    }

    fn wrap(message: &[u8]) -> (u8, Packet) {
        (UNRELIABLE_CHANNEL, Packet::unreliable_unsequenced(encode_up(message)))
    }

    fn unwrap(packet: &[u8], deliver: &mut dyn FnMut(&[u8])) -> Option<(u8, Packet)> {
        match Incoming::decode(packet) {
            Some(Incoming::Message(message)) => deliver(message),
            Some(Incoming::Offer { node_id: [a, b, c, d] }) => {
                let confirmation = [CONFIRM_NODE_ID, true.into(), a, b, c, d];
                return Some((RELIABLE_CHANNEL, Packet::reliable(&confirmation[..])));
            }
            // No classic message is empty, so the bot counts it as invalid.
            None => deliver(&[]),
        }
        None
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
