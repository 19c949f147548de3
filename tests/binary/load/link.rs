//! `load --protocol link`, and the library call behind it.

use std::net::{Ipv4Addr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use nix::sys::signal::Signal;
use nodestrike::client::Client;
use nodestrike::games::nodes::Nodes;
use nodestrike::link::{
    self, Delivery, Event, Games, Join, MemberId, Message, Reason, Room, SecretKey, TokenKey,
};
use nodestrike::load::{self, Bot, Context, LinkSettings, Swarm, WorldBot};
use nodestrike::server::{self, Cores, Server};
use nodestrike::world::Game as _;
use serde_json::{Value, json};

use super::{load, report};
use crate::support::{PATIENCE, Process, Setup, nodestrike, stderr, wait_until};

on_every_setup!(bots_play_in_rooms_and_then_leave);

pub fn number(report: &Value, path: &str) -> f64 {
    report.pointer(path).and_then(Value::as_f64).unwrap_or_else(|| panic!("no {path} in {report}"))
}

fn bots_play_in_rooms_and_then_leave(setup: Setup) {
    let server = setup.start(&[]);
    let sockets =
        if setup.shards == 1 && !setup.is_xdp() { "--sockets=shared" } else { "--sockets=per-client" };
    let flags = ["--protocol=Link", "--clients=20", "--room-size=8", "--threads=3", sockets];
    let report = report(&load(server.address, &flags));
    assert_eq!(["clients", "joined", "invalid", "evictions"].map(|key| &report[key]), [20, 20, 0, 0]);
    assert_eq!([&report["protocol"], &report["game"]], ["link", "positions"]);
    assert!((6.9..7.5).contains(&number(&report, "/players_per_tick")), "rooms of 8, 8 and 4: {report}");
    assert!((0.5..1.5).contains(&number(&report, "/delivered")), "{report}");
    assert!(number(&report, "/rtt_ms/p50") > 0.0 && number(&report, "/state_age_ms/p50") > 0.0);
    let left = || server.series("nodestrike_link_leaves_total", "\"left\"")[0];
    wait_until("every bot has left", || left() == 20.0);
    assert_eq!(server.metric("nodestrike_link_messages_refused_total"), 0.0);
}

#[test]
fn two_loads_keep_to_their_own_rooms() {
    let server = Setup::ANY.start(&[]);
    let arguments = ["load", &server.address.to_string(), "--protocol=link", "-c3", "-d10m"];
    let _loads = [(); 2].map(|()| Process::spawn(&mut nodestrike(&arguments)));
    wait_until("all have joined", || server.metric("nodestrike_link_clients") == 6.0);
    wait_until("there are two rooms", || server.metric("nodestrike_link_rooms") == 2.0);
}

#[test]
fn the_first_room_has_the_name_that_is_given_and_later_ones_a_number() {
    let server = Setup::ANY.start(&[]);
    let address = server.address.to_string();
    let arguments = ["load", &address, "--game=nodes", "--room= Lobby", "--room-size=2", "-c3", "-d10m"];
    let _load = Process::spawn(&mut nodestrike(&arguments));
    wait_until("all have joined", || server.metric("nodestrike_link_clients") == 3.0);
    for room in ["lobby", "lobby-1"] {
        let mut client =
            Client::connect(&address, Join::existing(Nodes::NAME, Nodes::VERSION, room)).unwrap();
        wait_until("it is answered", || {
            client.poll();
            client.member().is_some() || client.close_reason().is_some()
        });
        assert_eq!(client.close_reason(), None, "{room}");
    }
    assert!(stderr(&load(address, &["--room", " "])).contains("the name is blank"));
}

#[test]
fn its_own_server_relays_and_an_added_round_trip_shows_in_the_delays() {
    let flags = ["load", "--game=relay", "-c7", "-d1", "--add-round-trip=100ms", "--json"];
    let report = report(&nodestrike(&flags).output().unwrap());
    assert_eq!(["joined", "invalid"].map(|key| &report[key]), [7, 0]);
    assert!((0.5..1.5).contains(&number(&report, "/delivered")), "matches of 4 and 3: {report}");
    assert!(
        number(&report, "/rtt_ms/p50") >= 99.0 && number(&report, "/state_age_ms/p50") >= 99.0,
        "{report}"
    );
}

#[test]
fn bots_bring_tokens_to_a_pinned_server_and_a_refusal_gives_its_reason() {
    let path = format!("{}/load token {}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    std::fs::write(&path, TokenKey::generate().to_file_text()).unwrap();
    let tokens = format!("--token-key-file={path}");
    let server = Setup::ANY.start(&[&tokens, "--games=positions"]);
    let mute = UdpSocket::bind("127.0.0.1:0").unwrap();
    let pin = format!("--server-key={}", server.field("key").as_str().unwrap());
    let wrong_pin = format!("--server-key={}", SecretKey::generate().public());
    assert_eq!(report(&load(server.address, &["-c3", &pin, &tokens]))["joined"], 3);
    let cases: [(_, &[&str], _); 7] = [
        (server.address, &[&pin], "needs a valid token"),
        (server.address, &[&wrong_pin, &tokens], "not the pinned one"),
        (server.address, &[&pin, &tokens, "--game=relay"], "does not serve this game"),
        (server.address, &[&tokens], "pass --server-key too"),
        (server.address, &["--room-size=129"], "positions takes from 1 to 128"),
        (server.address, &["--protocol=classic", &pin], "none of Link's options"),
        (mute.local_addr().unwrap(), &["--protocol=link"], "did not answer"),
    ];
    std::thread::scope(|scope| {
        for (address, flags, reason) in cases {
            scope.spawn(move || {
                let output = load(address, &[&["-c1"], flags].concat());
                assert!(
                    output.status.code() == Some(1) && stderr(&output).contains(reason),
                    "{}",
                    stderr(&output)
                );
            });
        }
    });
    std::fs::remove_file(path).unwrap();
}

#[test]
fn bots_come_back_to_a_restarted_server_and_the_report_says_why_they_left() {
    let mut server = Setup::ANY.start(&["--max-clients=2"]);
    let address = server.address.to_string();
    let mut load =
        Process::spawn(&mut nodestrike(&["load", &address, "--protocol=link", "-c3", "-d10m", "--json"]));
    load.read_until("it seated 2 bots and refused the rest");
    server.process.signal(Signal::SIGTERM);
    server.process.wait();
    let server = Setup::ANY.start(&[&format!("--listen={address}")]);
    wait_until("all three are in", || server.metric("nodestrike_link_clients") == 3.0);
    load.signal(Signal::SIGINT);
    load.read_until("Closed (2 in all): the server is shutting down.");
    let report: Value = serde_json::from_reader(load.child.stdout.take().unwrap()).unwrap();
    assert!(
        report["closes"] == json!({"shutting_down": 2}) && number(&report, "/refusals/full") > 0.0,
        "{report}"
    );
}

/// Echoes each message, and kicks whoever says 3.
struct Echo;

impl Room for Echo {
    fn message(&mut self, room: &mut link::Context, from: MemberId, message: &Message) {
        match message.bytes() {
            [3] => room.kick(from, "enough"),
            bytes => room.send(from, 0, Delivery::ReliableOrdered, bytes).unwrap(),
        }
    }
}

/// Counts from 0, and calls the echo of 0 invalid.
struct Counter(u8, String);

impl Bot for Counter {
    fn join(&self, room: &str) -> Join {
        Join::or_create(&self.1, "1", room)
    }

    fn turn(&mut self, context: &mut Context) {
        let _ = context.send(0, Delivery::ReliableOrdered, &[self.0]);
        self.0 = self.0.saturating_add(1);
    }

    fn receive(&mut self, context: &mut Context) {
        while let Some(event) = context.client().next_event() {
            match event {
                Event::Message(message) if message.bytes() == [0] => context.count_invalid(),
                Event::Message(_) => context.count_update(5),
                _ => {}
            }
        }
    }
}

#[test]
fn a_developers_bot_fills_the_report_and_is_replaced_after_each_close() {
    let mut settings = server::Settings::default();
    settings.listen = (Ipv4Addr::LOCALHOST, 0).into();
    settings.metrics_listen = None;
    settings.shards = Some(1);
    settings.cores = Cores::Unpinned;
    settings.link.games = Games::new().with("echo", "1", |_| Echo);
    let server = Server::start(settings).unwrap();
    let made = Arc::new(AtomicU32::new(0));
    let start = |game: String, made: Arc<AtomicU32>| {
        let new_bot = move |_| {
            made.fetch_add(1, Relaxed);
            Counter(0, game.clone())
        };
        Swarm::start_link(load::Settings::new(server.address(), 1), LinkSettings::new(1), new_bot).unwrap()
    };
    let ill_formed = start("x".repeat(1000), Arc::default()).wait_for_joins(PATIENCE);
    assert!(matches!(ill_formed, Err(load::Error::Join(_))), "{ill_formed:?}");

    let swarm = start("echo".into(), made.clone());
    swarm.measure(Instant::now(), 10 * PATIENCE);
    wait_until("a fourth bot is made", || made.load(Relaxed) >= 4);
    swarm.stopper().stop();
    let (total, closes) = (swarm.total(), swarm.closes());
    assert!(matches!(&closes[..], [(Reason::Kicked(text), 3..)] if text == "enough"), "{closes:?}");
    assert!(total.joined == 1 && total.evictions >= 2 && total.invalid >= 2, "{total:?}");
    assert!(
        total.ticks >= 4 && total.players_shown == 5 * total.ticks && total.messages_sent >= 8,
        "{total:?}"
    );
}

#[test]
fn a_world_bot_expects_ticks_at_its_games_rate_and_not_at_the_swarms() {
    let server = Setup::ANY.start(&[]);
    // One of the two keeps a world.
    let mut settings = load::Settings::new(server.address, 2);
    (settings.first_player, settings.tick_hz) = (9, 20);
    let swarm = Swarm::start_link(settings, LinkSettings::new(2), |bot| WorldBot::<Nodes>::new(1, bot, None))
        .unwrap();
    swarm.measure(Instant::now(), 10 * PATIENCE);
    let sample = std::iter::from_fn(|| swarm.next_sample()).find(|sample| sample.responding == 2).unwrap();
    assert_eq!((sample.ticks_due / sample.seconds).round(), 20.0, "{sample:?}");
}

#[test]
fn bots_play_nodes_and_ships_in_either_mode() {
    for (game, mode) in [("nodes", "state"), ("ships", "state"), ("ships", " Actions")] {
        let server = Setup::ANY.start(&["--ships-mode", mode]);
        let report = report(&load(server.address, &["--game", game, "--clients=3"]));
        assert_eq!(["joined", "invalid", "evictions"].map(|key| &report[key]), [3, 0, 0], "{report}");
        assert!(number(&report, "/delivered") > 0.0, "{report}");
        assert!(server.metric("nodestrike_world_bytes_sent_total") > 0.0);
    }
}
