//! Bad input, bursts, floods, pauses and stalls.

use std::io::Read;
use std::net::UdpSocket;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use crate::support::{Client, Setup, Stall, ids, wait_until};

on_every_setup!(
    every_wrong_length_and_unknown_type_is_counted_and_dropped,
    clients_that_vanish_disturb_no_one,
    a_burst_that_overflows_the_socket_is_counted_and_survived,
    a_pause_longer_than_the_timeout_evicts_nobody_and_sends_no_burst,
    a_flood_of_joins_shuts_nobody_out_and_logs_nothing,
    a_stalled_shard_fails_the_health_check_and_the_others_tick_on,
);

fn every_wrong_length_and_unknown_type_is_counted_and_dropped(setup: Setup) {
    let server = setup.start(&[]);
    let client = Client::join(server.address);
    let mut datagram = vec![1; 65_507];
    let mut unread = 0;
    for len in 0..=datagram.len() {
        // Each of the four types in turn, with the sender's own id, but none at its right length.
        datagram[0] = match len {
            1 | 2 => 2,
            14 => 3,
            _ => len as u8 % 4 + 1,
        };
        client.send(&datagram[..len]);
        // An answered ping shows that the socket has room again.
        unread += 2 * len + 1024;
        if unread > 250_000 {
            unread = 0;
            assert_eq!(client.ping(), 1);
        }
    }
    for kind in [0].into_iter().chain(5..=255) {
        client.send(&[kind, 1]);
    }
    assert_eq!(ids(&client.move_to(9)), [1]);
    wait_until("other shards have read theirs", || {
        server.metric("nodestrike_packets_dropped_total") >= 65_760.0
    });
    // Link's seven types are known, and two bytes are too few for any of them.
    assert_eq!((server.dropped("bad_length"), server.dropped("unknown_type")), (65_508.0 + 7.0, 252.0 - 7.0));
    assert_eq!(server.metric("nodestrike_packets_dropped_total"), 65_508.0 + 252.0);
    assert_eq!(server.metric("nodestrike_joins_total"), 1.0);
}

fn clients_that_vanish_disturb_no_one(setup: Setup) {
    let server = setup.start(&[]);
    let survivor = Client::join(server.address);
    // Their ports close, so that every TICK to them draws an ICMP error.
    for number in 1..=40 {
        let socket = UdpSocket::bind((setup.client_ip(400 + number), 0)).unwrap();
        let mut ack = [0; 2];
        socket.send_to(&[1], server.address).unwrap();
        socket.recv(&mut ack).unwrap();
        socket.send_to(&[3, ack[1]], server.address).unwrap();
    }
    let lengths: Vec<_> = (1..=10).map(|x| ids(&survivor.move_to(x)).len()).collect();
    assert_eq!(lengths.last(), Some(&41));
    assert_eq!(server.metric("nodestrike_packets_dropped_total"), 0.0);
}

fn a_burst_that_overflows_the_socket_is_counted_and_survived(setup: Setup) {
    const BURST: usize = 30_000;
    let server = setup.start(&[]);
    let client = Client::join(server.address);
    client.move_to(1);
    let before = server.metric("nodestrike_packets_received_total");
    server.pause();
    (0..BURST).for_each(|_| client.send(&[3, client.id]));
    server.resume();
    wait_until("every datagram is either read or counted as dropped", || {
        let read = server.metric("nodestrike_packets_received_total") - before;
        read + server.dropped("receive_buffer_full") == BURST as f64
    });
    assert!(server.dropped("receive_buffer_full") > 0.0);
    assert_eq!(ids(&client.move_to(2)), [1]);
}

fn a_pause_longer_than_the_timeout_evicts_nobody_and_sends_no_burst(setup: Setup) {
    let server = setup.start(&["--timeout=1500ms"]);
    let client = Client::join(server.address);
    client.move_to(1);
    server.pause();
    client.drain();
    std::thread::sleep(Duration::from_secs(2));
    let resumed = Instant::now();
    server.resume();
    assert!((0..6).all(|_| client.receive()[0] == 2));
    // One from before the pause, one late and one on time may come together, but never all six.
    assert!(resumed.elapsed() >= Duration::from_millis(150));
    assert!(server.metric("nodestrike_ticks_missed_total") >= 38.0);
}

fn a_flood_of_joins_shuts_nobody_out_and_logs_nothing(setup: Setup) {
    let mut server = setup.start(&["--max-clients=1000"]);
    let seated = Client::join(server.address);
    let mut newcomers = Vec::new();
    let mut forged = 0;
    // 500 a second, which leaves each seat the 2 s that 20,000 a second leave with the default cap.
    for x in 1..=60 {
        for _ in 0..25 {
            forged += 1;
            let socket = UdpSocket::bind((setup.client_ip(6000 + forged), 0)).unwrap();
            socket.send_to(&[1], server.address).unwrap();
        }
        seated.move_to(x);
        if x > 50 {
            newcomers.push(Client::join(server.address));
        }
    }
    newcomers.iter().for_each(|newcomer| assert!(ids(&newcomer.move_to(1)).contains(&newcomer.id)));
    wait_until("each JOIN past the cap has taken a seat over", || {
        server.metric("nodestrike_takeovers_total") == 511.0
    });
    assert_eq!(server.metric("nodestrike_clients"), 1000.0);

    server.process.signal(Signal::SIGTERM);
    let mut log = String::new();
    server.process.stderr.read_to_string(&mut log).unwrap();
    assert_eq!(log.lines().count(), 1, "{log}");
}

fn a_stalled_shard_fails_the_health_check_and_the_others_tick_on(setup: Setup) {
    let server = setup.start(&[]);
    let clients: Vec<_> = (0..24).map(|_| Client::join(server.address)).collect();
    clients.iter().for_each(|client| drop(client.receive_until(|tick| ids(tick).len() == 24)));
    let elsewhere = 24 - server.series("nodestrike_clients", "shard=\"0\"")[0] as usize;

    let stall = Stall::new(&server, "shard-0");
    clients.iter().for_each(|client| drop(client.drain()));
    wait_until("the health check fails", || server.get("/healthz") == (503, "not ticking: shard-0\n".into()));
    assert_eq!(server.get("/readyz").0, 503);
    let mut ticks = [0; 24];
    wait_until("the other shards' clients have had ten TICKs that show everyone", || {
        for (client, ticks) in clients.iter().zip(&mut ticks) {
            *ticks += client.drain().iter().filter(|tick| ids(tick).len() == 24).count();
        }
        ticks.iter().filter(|&&ticks| ticks >= 10).count() == elsewhere
    });
    drop(stall);
    wait_until("it is healthy again", || server.get("/healthz").0 == 200);
    clients.iter().for_each(|client| client.send(&[3, client.id]));
    assert_eq!(ids(&clients[0].move_to(1)).len(), 24);
}

#[test]
fn with_classic_off_there_is_no_coordinator_and_ticks_and_health_still_follow_each_shard() {
    let server = Setup::ANY.start(&["--no-classic"]);
    let ticks = |shard: u8| server.series("nodestrike_ticks_total", &format!("shard=\"{shard}\""))[0];
    wait_until("both shards count ticks", || ticks(0) >= 3.0 && ticks(1) >= 3.0);
    assert!(server.threads("coordinator").is_empty());
    assert_eq!(
        (server.get("/readyz").0, server.metric("nodestrike_merge_duration_seconds_count")),
        (200, 0.0)
    );

    let stall = Stall::new(&server, "shard-1");
    let before = [ticks(0), ticks(1)];
    wait_until("the health check names it", || {
        server.get("/healthz") == (503, "not ticking: shard-1\n".into())
    });
    assert!(ticks(0) > before[0] && ticks(1) == before[1]);
    drop(stall);
    wait_until("it is healthy again", || server.get("/healthz").0 == 200);
}

#[test]
fn a_stalled_coordinator_fails_the_health_check() {
    let server = Setup::ANY.start(&[]);
    let _stall = Stall::new(&server, "coordinator");
    wait_until("the health check fails", || {
        server.get("/healthz") == (503, "not ticking: coordinator\n".into())
    });
}

#[test]
fn a_shard_that_runs_but_sends_no_ticks_fails_the_health_check() {
    let server = Setup::ANY.start(&[]);
    let client = Client::join(server.address);
    let shard = server.series("nodestrike_clients", "shard=\"1\"")[0];
    let stall = Stall::new(&server, "coordinator");
    wait_until("the health check names it", || {
        assert_eq!(client.ping(), 1, "its loop still turns");
        server.get("/healthz") == (503, format!("not ticking: coordinator, shard-{shard}\n"))
    });
    drop(stall);
    wait_until("it is healthy again", || server.get("/healthz").0 == 200);
}
