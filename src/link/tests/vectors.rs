//! Holds the code to `docs/link-vectors.txt`. A released vector never changes.

use super::*;
use crate::transport::cipher::TAG_LEN;
use crate::transport::name::{RoomHash, RoomKey};
use crate::transport::noise::{self, Ephemeral, Initiator};
use crate::transport::ticks::Ticks;
use crate::transport::wire::control::{Control, SeatTerms};
use crate::transport::wire::enter::{Enter, Intent, Search};
use crate::transport::wire::frame::{Frame, MAX_FRAMES, Piece};
use crate::transport::wire::packet::{ConnectionId, HandshakeTerms, Header, Packet, Request};
use crate::transport::wire::{Cursor, Reader};

pub(crate) fn vector(name: &str) -> Vec<u8> {
    let (_, rest) =
        include_str!("../../../docs/link-vectors.txt").split_once(&format!("\n{name} =")).expect(name);
    let lines = rest.lines().take_while(|line| line.starts_with(' '));
    let digits: Vec<u8> =
        lines.flat_map(|line| line.chars().filter_map(|digit| Some(digit.to_digit(16)? as u8))).collect();
    digits.as_chunks().0.iter().map(|[high, low]| high << 4 | low).collect()
}

fn array<const N: usize>(name: &str) -> [u8; N] {
    vector(name).try_into().unwrap()
}

#[track_caller]
fn check_packet(name: &str, packet: Packet) {
    let mut bytes = [0; MAX_DATAGRAM];
    let len = packet.encode(&mut bytes);
    assert_eq!((&bytes[..len], Packet::decode(&vector(name))), (&vector(name)[..], Ok(packet)), "{name}");
}

#[test]
fn the_handshake_and_the_first_datagram_each_way() {
    let (client, server) = (ConnectionId(array("client_id")), ConnectionId(array("server_id")));
    let (room, cookie) = (RoomKey::new("chat", "1", "Lobby").hash(), array("cookie"));
    assert_eq!(room, RoomHash(array("room_hash")));
    let request = Request { version: 1, client, room };
    check_packet("request", Packet::Request(request));
    check_packet("retry", Packet::Retry { client, shard: 2, cookie });
    check_packet("refusal", Packet::refusal(client, Reason::WrongVersion.code()));

    let terms = |seconds| HandshakeTerms { features: 0, timeout: seconds * SECOND, datagram_rate: 4000 };
    let (mut initiator, hello) =
        Initiator::start(&request, &terms(0).offer(), Ephemeral(array("client_ephemeral")));
    check_packet("hello", Packet::Hello { shard: 2, request, cookie, noise: &hello });
    let (key, ephemeral) = (SecretKey(array("server_secret")), Ephemeral(array("server_ephemeral")));
    let answer = |_: &[u8]| Some(terms(10).answer(server, 0x0102_0304));
    let (server_cipher, accept) = noise::respond(&request, &key, &hello, ephemeral, answer).unwrap();
    check_packet("accept", Packet::Accept { client, noise: &accept });
    assert_eq!(initiator.read(&accept).unwrap().0, PublicKey(array("server_public")));

    let header = |receiver, newest, earlier, delay| Header { receiver, number: 1, newest, earlier, delay };
    for (name, cipher, number, header) in [
        ("client_data", &initiator.finish(), 1, header(server, 0, 0, None)),
        ("server_data", &server_cipher, 0x2_0001, header(client, 0x1234, 0b101, Some(16 * MS))),
    ] {
        let mut sealed = [vector(&format!("{name}_frames")), vec![0; TAG_LEN]].concat();
        cipher.seal(number, &header.encode(), &mut sealed);
        check_packet(name, Packet::Data { header, sealed: &sealed });
    }
    check_packet(
        "unknown",
        Packet::Unknown { echo: *vector("client_data").last_chunk().unwrap(), run: 0x0a0b_0c0d },
    );
}

#[test]
fn every_frame() {
    let (long, enter) = (vec![0xee; 2307], vector("enter"));
    let piece =
        |bytes, index, channel, delivery, sequence| Piece::of(bytes, index, channel, delivery, sequence);
    for (name, frame) in [
        ("frame_padding", Frame::Padding),
        ("frame_ping", Frame::Ping),
        ("frame_older_acks", Frame::OlderAcks(&[0x01, 0x80])),
        ("frame_window", Frame::Window(2_162_688)),
        ("frame_clock", Frame::Clock(90 * SECOND)),
        ("frame_challenge", Frame::Challenge([1, 2, 3, 4, 5, 6, 7, 8])),
        ("frame_response", Frame::Response([1, 2, 3, 4, 5, 6, 7, 8])),
        ("frame_close", Frame::Close { code: Reason::Kicked(String::new()).code(), text: "bye" }),
        ("frame_leaving", Frame::Leaving),
        ("frame_unreliable", Frame::Piece(piece(b"hi", 0, 7, Delivery::Unreliable, 0))),
        (
            "frame_newest",
            Frame::Piece(Piece { wants_receipt: true, ..piece(b"hi", 0, 7, Delivery::NewestOnly, 0) }),
        ),
        ("frame_unordered", Frame::Piece(piece(b"hi", 0, 7, Delivery::ReliableUnordered, 0x0100_0203))),
        ("frame_last_piece", Frame::Piece(piece(&long, 2, 7, Delivery::ReliableOrdered, 5))),
        ("client_data_frames", Frame::Piece(piece(&enter, 0, 255, Delivery::ReliableOrdered, 0))),
    ] {
        let mut bytes = [0; MAX_FRAMES];
        let mut out = Cursor::new(&mut bytes);
        assert!(frame.write(&mut out));
        assert_eq!(
            (out.written(), Frame::read(&mut Reader(&vector(name)))),
            (&vector(name)[..], Some(frame)),
            "{name}"
        );
    }
}

#[test]
fn every_control_message() {
    let lobby = Enter::new(Intent::JoinOrCreate, "chat", "1", "Lobby");
    let enter = Enter { number: 7, token: "t".into(), payload: b"Ada".into(), ..lobby };
    let ticks = Ticks { origin: 25 * MS, hertz: 20 };
    for (name, control) in [
        ("enter", Control::Enter(enter)),
        (
            "welcome",
            Control::Welcome {
                member: MemberId(7),
                room: "lobby".into(),
                clock: 90 * SECOND,
                ticks,
                seat: None,
            },
        ),
        (
            "enter_return",
            Control::Enter(Enter {
                number: Enter::SAME_CLIENT,
                ticket: Some([9; 16]),
                ..Enter::new(Intent::Return, "chat", "1", "lobby")
            }),
        ),
        (
            "welcome_return",
            Control::Welcome {
                member: MemberId(7),
                room: "lobby".into(),
                clock: 90 * SECOND,
                ticks,
                seat: Some(SeatTerms { secret: [9; 16], is_return: true, hold: 30 * SECOND }),
            },
        ),
        ("hold", Control::Hold(SECOND)),
        ("ticks", Control::Ticks(ticks)),
        (
            "rooms",
            Control::Rooms(vec![Listing {
                name: "K7XM4A".into(),
                players: 3,
                label: "fun".into(),
                ..Listing::default()
            }]),
        ),
        (
            "rooms_details",
            Control::Rooms(vec![Listing {
                name: "K7XM4A".into(),
                players: 3,
                label: "fun".into(),
                size: Some(4),
                is_locked: false,
                has_password: true,
                properties: Properties::new().with("map", "ice").with("pro", true).with("rank", 7),
            }]),
        ),
        (
            "enter_quick",
            Control::Enter(Enter {
                search: Search {
                    can_change_server: true,
                    hops: 2,
                    properties: Properties::new().with("rank", 7),
                    filter: Filter::new().equal("map", "ice").range("rank", 5..=9).size(4),
                    refused_by: vec!["K7XM4A".into()],
                    ..Search::default()
                },
                ..Enter::new(Intent::QuickPlay, "chat", "1", "")
            }),
        ),
    ] {
        let with_a_later_field = [vector(name), vec![9]].concat();
        assert_eq!(
            (control.encode(), Control::decode(&with_a_later_field)),
            (vector(name), Some(control)),
            "{name}"
        );
    }
}

#[test]
fn a_folded_name_and_a_lists_cursor() {
    let mut sent = Vec::new();
    for join in [Join::or_create("chat", "1", "École"), Join::list("chat", "1", 200).after("K7XM4A")] {
        join.altered(|enter| sent.push(enter.clone()));
    }
    assert_eq!(RoomKey::new("chat", "1", &sent[0].room).hash(), RoomHash(array("room_hash_folded")));
    for (name, enter) in
        ["enter_folded", "enter_list_after"].into_iter().zip(sent.into_iter().map(Control::Enter))
    {
        assert_eq!((enter.encode(), Control::decode(&vector(name))), (vector(name), Some(enter)), "{name}");
    }
}

#[test]
fn the_docs_give_every_reason_its_number() {
    for reason in (0..Reason::KINDS as u8 - 1).map(|code| Reason::from_code(code, "")) {
        let row = format!("| {} | `{}` |", reason.code(), reason.label());
        assert!(include_str!("../../../docs/link.md").contains(&row), "{row}");
    }
}
