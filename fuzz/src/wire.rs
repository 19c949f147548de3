//! Whatever can be read is written back, and then reads the same. Each check says whether it could be read.

use nodestrike::fuzzing::{Control, Cursor, Frame, Packet, Reader};
use nodestrike::link::MAX_DATAGRAM;

pub fn check_packet(bytes: &[u8]) -> bool {
    let Ok(packet) = Packet::decode(bytes) else { return false };
    let mut buffer = [0; MAX_DATAGRAM];
    let len = packet.encode(&mut buffer);
    assert_eq!(Packet::decode(&buffer[..len]), Ok(packet));
    // A header is authenticated as it is written back, so it must have only one spelling.
    assert!(matches!(packet, Packet::Request(_)) || buffer[..len] == *bytes);
    true
}

pub fn check_frames(bytes: &[u8]) -> bool {
    let mut from = Reader(bytes);
    let mut buffer = [0; MAX_DATAGRAM];
    while let Some(frame) = Frame::read(&mut from) {
        let mut out = Cursor::new(&mut buffer);
        assert!(frame.write(&mut out));
        let mut again = Reader(out.written());
        assert_eq!((Frame::read(&mut again), again.0.len()), (Some(frame), 0));
        if from.0.is_empty() {
            return true;
        }
    }
    bytes.is_empty()
}

pub fn check_control(bytes: &[u8]) -> bool {
    let Some(control) = Control::decode(bytes) else { return false };
    assert_eq!(Control::decode(&control.encode()), Some(control));
    true
}

/// The frames up to the first that cannot be read.
pub fn frames(bytes: &[u8]) -> impl Iterator<Item = Frame<'_>> {
    let mut from = Reader(bytes);
    std::iter::from_fn(move || Frame::read(&mut from))
}

pub fn datagram(packet: Packet) -> Vec<u8> {
    let mut buffer = [0; MAX_DATAGRAM];
    let len = packet.encode(&mut buffer);
    buffer[..len].into()
}

pub fn encode_frames<'a>(frames: impl IntoIterator<Item = Frame<'a>>) -> Vec<u8> {
    let mut buffer = [0; MAX_DATAGRAM];
    let mut out = Cursor::new(&mut buffer);
    frames.into_iter().for_each(|frame| assert!(frame.write(&mut out)));
    out.written().into()
}
