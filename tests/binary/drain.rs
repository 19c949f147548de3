//! `--drain`, and the same through the library.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use nodestrike::server::{self, Settings};

use crate::support::{Client, Server, Setup, Stall, ids, wait_until};

on_every_setup!(players_play_on_newcomers_are_refused_and_the_last_to_leave_ends_it);

fn begin_draining(server: &mut Server) {
    server.process.signal(Signal::SIGTERM);
    server.process.read_until("\"draining\"");
}

fn players_play_on_newcomers_are_refused_and_the_last_to_leave_ends_it(setup: Setup) {
    let mut server = setup.start(&["--drain=1h"]);
    let clients: Vec<_> = (0..8).map(|_| Client::join(server.address)).collect();
    assert_eq!((server.get("/readyz").0, server.metric("nodestrike_draining")), (200, 0.0));
    begin_draining(&mut server);

    assert_eq!(server.get("/readyz"), (503, "draining\n".into()));
    wait_until("it is healthy", || server.get("/healthz").0 == 200);
    assert_eq!(server.metric("nodestrike_draining"), 1.0);
    for _ in 0..20 {
        let newcomer = Client::new(server.address);
        newcomer.send(&[1]);
        assert_eq!(newcomer.receive(), [5, 0]);
    }
    wait_until("each refusal is counted", || server.dropped("draining") == 20.0);
    assert_eq!(server.metric("nodestrike_packets_dropped_total"), 20.0);
    for client in &clients {
        assert_eq!(client.ping(), client.id);
        assert!(ids(&client.move_to(7)).contains(&client.id));
        client.send(&[4, client.id]);
    }
    assert_eq!(server.process.wait().code(), Some(0));
}

#[test]
fn those_who_remain_when_the_time_is_up_are_evicted() {
    let mut server = Server::start(Setup::ANY.command(&[]).env("NODESTRIKE_DRAIN", "0.7"));
    let client = Client::join(server.address);
    let signalled = Instant::now();
    server.process.signal(Signal::SIGTERM);
    assert_eq!(client.receive_until(|message| message[0] != 2), [5, client.id]);
    assert!(signalled.elapsed() >= Duration::from_millis(700));
    assert!(server.process.read_until("the drain is over").last().unwrap().contains("\"clients\":1"));
    assert_eq!(server.process.wait().code(), Some(0));
}

#[test]
fn a_second_signal_evicts_everyone_at_once() {
    for second in [Signal::SIGTERM, Signal::SIGINT] {
        let mut server = Setup::ANY.start(&["--drain=1h"]);
        let client = Client::join(server.address);
        begin_draining(&mut server);
        server.process.signal(second);
        assert_eq!(server.process.wait().code(), Some(0));
        assert_eq!(client.drain().last().unwrap(), &[5, client.id]);
    }
}

#[test]
fn an_empty_server_does_not_wait() {
    let mut server = Setup::ANY.start(&["--drain=24h"]);
    server.process.signal(Signal::SIGINT);
    assert_eq!(server.process.wait().code(), Some(0));
}

#[test]
fn a_player_who_vanishes_holds_it_only_until_the_timeout() {
    let mut server = Setup::ANY.start(&["--drain=1h", "--timeout=1s"]);
    Client::join(server.address);
    server.process.signal(Signal::SIGTERM);
    assert_eq!(server.process.wait().code(), Some(0));
}

#[test]
fn a_stalled_shard_does_not_prolong_it() {
    let mut server = Setup { io: "auto", shards: 1 }.start(&["--drain=300ms"]);
    let _client = Client::join(server.address);
    let stall = Stall::new(&server, "shard-0");
    server.process.signal(Signal::SIGTERM);
    server.process.read_until("\"stopped\"");
    drop(stall);
    assert_eq!(server.process.wait().code(), Some(0));
}

#[test]
fn the_library_drains_without_anyone_waiting_for_it() {
    let mut settings = Settings::default();
    settings.listen = "127.0.0.1:0".parse().unwrap();
    settings.metrics_listen = None;
    settings.drain = Duration::from_millis(300);
    settings.timeout = Duration::from_secs(600);
    let server = server::Server::start(settings).unwrap();
    let client = Client::join(server.address());
    let began = Instant::now();
    // Only the first call sets the deadline, or this would never end.
    let farewell = client.receive_until(|message| {
        server.stopper().drain();
        message[0] != 2
    });
    assert_eq!(farewell, [5, client.id]);
    assert!(began.elapsed() >= Duration::from_millis(300));
    server.wait().unwrap();
}
