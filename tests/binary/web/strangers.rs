//! What reaches the web port and is no well-behaved client.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::rig::{SETUP, Web, start_plain, start_with_tls};
use crate::support::{PATIENCE, Player, Server, get, nodestrike, stderr, wait_until};

/// Gives the response's status.
fn upgrade(web: &Web, headers: &str) -> (u16, TcpStream) {
    let mut stream = TcpStream::connect(web.socket_address()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let request = format!(
        "GET /any/path HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n{headers}\r\n"
    );
    stream.write_all(request.as_bytes()).unwrap();
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(read_byte(&mut stream));
    }
    (str::from_utf8(&head[9..12]).unwrap().parse().unwrap(), stream)
}

fn read_byte(stream: &mut TcpStream) -> u8 {
    let mut byte = [0];
    stream.read_exact(&mut byte).unwrap();
    byte[0]
}

/// A short binary frame, with a mask of zeros.
fn frame(packet: &[u8]) -> Vec<u8> {
    [&[0x82, 0x80 | packet.len() as u8, 0, 0, 0, 0], packet].concat()
}

fn read_packet(stream: &mut TcpStream) -> Vec<u8> {
    assert_eq!(read_byte(stream), 0x82);
    (0..read_byte(stream)).map(|_| read_byte(stream)).collect()
}

/// To join or create a relay room, whose name is given as it was typed.
fn hello(room: &str) -> Vec<u8> {
    static CLIENTS: AtomicU8 = AtomicU8::new(0);
    let enter = [b"\x01\x02\x05relay\x04test", &[room.len() as u8][..], room.as_bytes(), &[0; 6]].concat();
    frame(
        &[&[0x90, 1][..], &[7; 4], &[CLIENTS.fetch_add(1, Relaxed)], &[0; 4], &[enter.len() as u8], &enter]
            .concat(),
    )
}

fn greet(web: &Web, headers: &str, room: &str) -> (Vec<u8>, TcpStream) {
    let (_, mut stream) = upgrade(web, headers);
    stream.write_all(&hello(room)).unwrap();
    (read_packet(&mut stream), stream)
}

fn await_drops(server: &Server, reason: &str, count: f64) {
    let label = format!("\"{reason}\"");
    wait_until(reason, || server.series("nodestrike_web_sockets_dropped_total", &label) == [count]);
}

#[test]
fn the_server_folds_a_name_as_it_was_typed() {
    let (server, web) = start_plain(&[]);
    let (accept, _host) = greet(&web, "", " STRAßE\u{200b}");
    assert_eq!(accept[0], 0x91);
    assert_eq!(Player::enter(&server, "strasse").client.room(), Some("STRAßE"));
}

#[test]
fn each_kind_of_nonsense_is_counted_and_costs_only_its_socket() {
    let (mut server, web) = start_plain(&["--web-origin=https://game.example"]);
    let [mut ada, mut bob] = [(); 2].map(|()| web.enter("attic"));

    TcpStream::connect(web.socket_address()).unwrap().write_all(b"\x16\x03\x01 not HTTP\r\n\r\n").unwrap();
    await_drops(&server, "http", 1.0);
    assert_eq!(upgrade(&web, "Origin: https://other.example\r\n").0, 403);
    await_drops(&server, "origin", 1.0);
    assert!(server.process.read_until("refused a page").last().unwrap().contains("https://other.example"));
    assert_eq!(upgrade(&web, "Origin: https://game.example\r\n").0, 101);

    let (_, mut stream) = upgrade(&web, "");
    stream.write_all(&frame(&[0x90, 9])).unwrap();
    assert_eq!(read_packet(&mut stream), [0x96, 1, 1, 1]);
    let (_, mut stream) = upgrade(&web, "");
    stream.write_all(&frame(b"hello?")).unwrap();
    await_drops(&server, "bad_frame", 1.0);
    let (_, mut stream) = greet(&web, "", "cellar");
    stream.write_all(b"\x82\xff\x00\x00\x00\x01\x00\x00\x00\x00mask").unwrap();
    await_drops(&server, "bad_frame", 2.0);

    let (_, mut stream) = greet(&web, "", "porch");
    let pongs = [0x8a, 0x80, 0, 0, 0, 0].repeat(10_000);
    let _cut_off = (0..1000).try_for_each(|_| stream.write_all(&pongs));
    await_drops(&server, "too_fast", 1.0);
    ada.tell(&mut bob, b"undisturbed");
}

#[test]
fn a_session_is_resumed_only_with_its_secret() {
    let (_server, web) = start_plain(&[]);
    let (accept, _first) = greet(&web, "", "attic");
    let resume = |session: &[u8]| {
        let (_, mut stream) = upgrade(&web, "");
        stream.write_all(&frame(&[&[0x93, 1], session, &[0; 4]].concat())).unwrap();
        read_packet(&mut stream)
    };
    let mut guessed = accept[1..22].to_vec();
    guessed[20] ^= 1;
    assert_eq!(resume(&guessed), [&[0x95], &accept[26..30]].concat());
    assert_eq!(resume(&accept[1..22]), [0x94, 0, 0, 0, 0]);
}

#[test]
fn a_resume_that_was_held_up_does_not_displace_a_later_socket() {
    let (_server, web) = start_plain(&[]);
    let (accept, _first) = greet(&web, "", "attic");
    let resume = frame(&[&[0x93, 1], &accept[1..22], &[0; 4]].concat());
    let [(_, mut earlier), (_, mut later)] = [(); 2].map(|()| upgrade(&web, ""));
    later.write_all(&resume).unwrap();
    assert_eq!(read_packet(&mut later)[0], 0x94);
    earlier.write_all(&resume).unwrap();
    assert_eq!(read_byte(&mut earlier), 0x88, "it gets only WebSocket's close");
}

#[test]
fn a_stranger_who_is_passed_on_to_the_old_process_cannot_keep_its_socket() {
    let (old, web) = start_plain(&[]);
    let _match_in_the_old_process = web.enter("attic");
    let _new = crate::take_over::take_over(SETUP, &old, &["--web-listen", "0"]);
    let (_, mut stream) = upgrade(&web, "");
    stream.write_all(&frame(&[&[0x93, 1, 255][..], &[0; 24]].concat())).unwrap();
    wait_until("the server has closed it", || {
        stream.peek(&mut [0]).is_ok_and(|len| len == 0) || stream.read(&mut [0; 64]).is_err()
    });
    wait_until("it has let go of it too", || stream.write_all(b"more").is_err());
}

#[test]
fn caps_go_by_the_address_that_a_named_proxy_forwards() {
    let (_server, web) = start_plain(&["--web-proxy=localhost", "--connections-per-address=1"]);
    let from = |address| greet(&web, &format!("X-Forwarded-For: {address}\r\n"), "attic");
    let first = from("192.0.2.1");
    let answers = [&first, &from("192.0.2.2"), &from("192.0.2.3, 192.0.2.1")].map(|it| it.0[..2].to_vec());
    assert_eq!([answers[0][0], answers[1][0]], [0x91, 0x91]);
    assert_eq!(answers[2], [0x96, 21]);
}

#[test]
fn a_plain_request_to_a_tls_port_is_counted() {
    let (server, web, _certificate) = start_with_tls(SETUP, &[]);
    let mut stream = TcpStream::connect(web.socket_address()).unwrap();
    stream.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    await_drops(&server, "tls", 1.0);
}

#[test]
fn the_demo_is_served_only_when_asked_for() {
    for (flags, status) in [(&[][..], 404), (&["--web-demo"], 200)] {
        let (_server, web) = start_plain(flags);
        assert_eq!(get(web.socket_address(), "/game.js").0, status);
        assert_eq!(get(web.socket_address(), "/?room=a").1.contains("game.js"), status == 200);
    }
}

#[test]
fn plain_websocket_beyond_loopback_must_be_asked_for_by_name() {
    let output = nodestrike(&["serve", "--listen=127.0.0.1:0", "--web-listen=0.0.0.0:0"]).output().unwrap();
    assert!(!output.status.success() && stderr(&output).contains("--web-plain"), "{output:?}");
}
