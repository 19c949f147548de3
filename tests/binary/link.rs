//! Link on real sockets.

use std::time::Duration;

use nix::sys::signal::Signal;
use nodestrike::games::nodes::Nodes;
use nodestrike::games::relay::{self, Event};
use nodestrike::link::{Context, Games, Join, MemberId, Message, Reason, Room, Task};
use nodestrike::server::{self, Settings};
use nodestrike::sim::Conditions;
use nodestrike::world::Replica;

use crate::support::{Client, Player, Setup, has_ipv6, ids, wait_until};

on_every_setup!(
    both_protocols_share_a_port_and_each_room_is_steered_to_one_shard,
    the_cap_on_world_rooms_is_for_all_shards_together,
    a_client_that_changes_its_address_stays_connected,
    a_drain_refuses_newcomers_and_a_stop_tells_everyone,
);

fn both_protocols_share_a_port_and_each_room_is_steered_to_one_shard(setup: Setup) {
    let server = setup.start(&["--link-timeout=10m"]);
    let classic = [(); 32].map(|()| Client::join(server.address));
    let mut rooms = Vec::new();
    let mut before = vec![0.0; setup.shards];
    for room in 0..16 {
        let [mut host, mut guest, third] = [(); 3].map(|()| Player::enter(&server, &room.to_string()));
        guest.tell(&mut host, &vec![room; 20_000]);
        let of_shard = |shard| server.series("nodestrike_link_clients", &format!("\"{shard}\""))[0];
        let after: Vec<_> = (0..setup.shards).map(of_shard).collect();
        let mut growth: Vec<_> = after.iter().zip(&before).map(|(after, before)| after - before).collect();
        growth.retain(|&clients| clients != 0.0);
        assert_eq!(growth, [3.0]);
        rooms.push((host, guest, third));
        before = after;
    }
    assert!(before.iter().all(|&clients| clients > 0.0), "{before:?}");
    assert_eq!(["unknown_connection", "bad_cookie"].map(|reason| server.dropped(reason)), [0.0; 2]);
    assert_eq!((server.metric("nodestrike_clients"), server.metric("nodestrike_rooms")), (80.0, 17.0));

    // The classic protocol still goes by the hash, and so reaches more than one shard.
    let has_classic =
        |&shard: &usize| server.series("nodestrike_clients", &format!("\"{shard}\""))[0] > before[shard];
    assert_eq!((0..setup.shards).filter(has_classic).count() > 1, setup.shards > 1);
    assert!(ids(&classic[0].move_to(1)).contains(&classic[0].id));
    drop(rooms);
    wait_until("they have hung up", || server.metric("nodestrike_link_clients") == 0.0);
}

fn the_cap_on_world_rooms_is_for_all_shards_together(setup: Setup) {
    let server = setup.start(&["--max-world-rooms=2", "--link-timeout=10m"]);
    let open = |room: u8| {
        let join = Replica::<Nodes>::join(&room.to_string());
        let mut client = nodestrike::client::Client::connect(&server.address.to_string(), join).unwrap();
        wait_until("it is answered", || {
            client.poll();
            client.member().is_some() || client.close_reason().is_some()
        });
        client
    };
    let clients: Vec<_> = (0..8).map(open).collect();
    let refusals: Vec<_> = clients.iter().filter_map(|client| client.close_reason()).collect();
    assert_eq!(refusals, [&Reason::Full; 6]);
}

fn a_client_that_changes_its_address_stays_connected(setup: Setup) {
    let server = setup.start(&[]);
    let [mut host, mut guest] = [(); 2].map(|()| Player::enter(&server, "attic"));
    for moves in 1..=8 {
        guest.client.rebind().unwrap();
        guest.tell(&mut host, b"I have moved");
        host.tell(&mut guest, b"so I see");
        assert_eq!(server.metric("nodestrike_link_migrations_total"), f64::from(moves));
    }
}

fn a_drain_refuses_newcomers_and_a_stop_tells_everyone(setup: Setup) {
    let mut server = setup.start(&["--drain=1h"]);
    let [mut host, mut guest] = [(); 2].map(|()| Player::enter(&server, "attic"));
    server.process.signal(Signal::SIGTERM);
    wait_until("it is draining", || server.metric("nodestrike_draining") == 1.0);
    assert_eq!(
        Player::attempt(&server.address.to_string(), Player::room("attic")).err(),
        Some(Reason::ShuttingDown)
    );
    guest.tell(&mut host, b"still here");
    server.process.signal(Signal::SIGTERM);
    for player in [&mut host, &mut guest] {
        assert!(matches!(player.next_event(), Event::Closed(Reason::ShuttingDown)));
    }
    assert_eq!(server.process.wait().code(), Some(0));
}

#[test]
fn clients_of_both_families_meet_by_name_by_literal_and_by_join_code() {
    let server = Setup::ANY.start(&["--listen=0"]);
    let port = server.address.port();
    let mut host =
        Player::attempt(&format!("localhost:{port}"), Join::create(relay::NAME, "test", "")).unwrap();
    let code = host.client.room().unwrap().to_lowercase();
    for address in ["127.0.0.1", "127.0.0.2", "[::]"].into_iter().chain(has_ipv6().then_some("[::1]")) {
        let join = Join::existing(relay::NAME, "test", &code);
        Player::attempt(&format!("{address}:{port}"), join).unwrap().tell(&mut host, address.as_bytes());
    }
}

#[test]
fn a_client_hears_that_a_killed_server_has_restarted() {
    let first = Setup::ANY.start(&["--link-timeout=10m"]);
    let mut player = Player::enter(&first, "attic");
    let listen = format!("--listen={}", first.address);
    drop(first);
    let _second = Setup::ANY.start(&[&listen]);
    assert!(matches!(player.next_event(), Event::Closed(Reason::ServerRestarted)));
}

#[test]
fn a_client_can_add_delay_and_loss() {
    let server = Setup::ANY.start(&[]);
    let [mut host, mut guest] = [(); 2].map(|()| Player::enter(&server, "attic"));
    guest.client.set_conditions(Conditions::round_trip(Duration::from_millis(60)).loss(0.2));
    guest.tell(&mut host, &[7; 100_000]);
    let stats = guest.client.stats();
    assert!(stats.round_trip > Duration::from_millis(40) && stats.resent > 0, "{stats:?}");
}

#[test]
fn the_flags_choose_the_games_and_the_caps() {
    let attempt = |flag: &str, rooms: &[&str]| {
        let server = Setup::ANY.start(&[flag]);
        let outcomes: Vec<_> = rooms
            .iter()
            .map(|room| Player::attempt(&server.address.to_string(), Player::room(room)))
            .collect();
        outcomes
            .into_iter()
            .map(|outcome| outcome.err().map_or("in", |reason| reason.label()))
            .collect::<Vec<_>>()
    };
    assert_eq!(attempt("--games=positions", &["a"]), ["wrong_game"]);
    assert_eq!(attempt("--games=none", &["a"]), ["wrong_game"]);
    assert_eq!(attempt("--max-clients=1", &["a", "b"]), ["in", "full"]);
    assert_eq!(attempt("--connections-per-address=2", &["a", "b", "a"]), ["in", "in", "rate_limited"]);
    assert_eq!(attempt("--new-rooms-per-address=1", &["a", "b", "a"]), ["in", "rate_limited", "in"]);
}

/// Its name says what it does wrong, or slowly.
struct Awkward(Option<Task<String>>);

impl Room for Awkward {
    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}

    fn tick(&mut self, room: &mut Context) {
        match room.name() {
            "panic" => std::panic::resume_unwind(Box::new(())),
            "overrun" => std::thread::sleep(Duration::from_millis(60)),
            _ => self.0 = Some(room.spawn(|| std::thread::current().name().unwrap().to_owned()).unwrap()),
        }
        room.set_tick_rate(0);
    }

    fn wake(&mut self, room: &mut Context) {
        room.kick(MemberId::FIRST, &self.0.as_mut().and_then(Task::take).unwrap());
    }
}

#[test]
fn an_embedded_server_counts_overruns_survives_panics_and_runs_tasks_elsewhere() {
    let mut settings = Settings::default();
    settings.listen = "127.0.0.1:0".parse().unwrap();
    settings.metrics_listen = Some(settings.listen);
    settings.shards = Some(1);
    settings.link.games = Games::new().with("awkward", "1", |_| Awkward(None));
    let server = server::Server::start(settings).unwrap();
    let enter = |room| {
        Player::attempt(
            &server.address().to_string(),
            Join::create("awkward", "1", room).pin(server.public_key()),
        )
    };
    let end = |room| match enter(room).map(|mut player| player.next_event()) {
        Ok(Event::Closed(reason)) | Err(reason) => reason,
        Ok(other) => panic!("{other:?}"),
    };
    let _slow = enter("overrun").unwrap();
    assert_eq!([end("panic"), end("task")], [Reason::RoomFailed, Reason::Kicked("worker".into())]);
    wait_until("both are counted", || {
        let page = nodestrike::internal::Scrape::fetch(server.metrics_address().unwrap()).unwrap();
        let count = |what| page.sum(&format!("nodestrike_link_room_{what}_total"), "").unwrap();
        [count("overruns"), count("panics")] == [1.0, 1.0]
    });
}

#[test]
fn a_host_that_closes_with_data_unsent_opens_the_same_room_again_and_the_data_still_arrives() {
    use nodestrike::client::Client;
    use nodestrike::link::{self, Delivery};

    let server = Setup::ANY.start(&["--link-timeout=10m"]);
    let connect = |join| Client::connect(&server.address.to_string(), join).unwrap();
    let answer = |client: &mut Client, meanwhile: &mut [&mut Client]| {
        wait_until("it is answered", || {
            meanwhile.iter_mut().for_each(|other| other.poll());
            client.poll();
            client.member().is_some() || client.close_reason().is_some()
        });
        client.close_reason().cloned()
    };
    let create = Join::create(relay::NAME, "test", "closing");
    let mut first = connect(create.clone());
    assert_eq!(answer(&mut first, &mut []), None);
    let mut guest = connect(Join::existing(relay::NAME, "test", "closing"));
    assert_eq!(answer(&mut guest, &mut []), None);
    assert_eq!(answer(&mut connect(create.clone()), &mut []), Some(Reason::RoomExists));

    // At this rate the message would take 20 s.
    first.set_conditions(Conditions::round_trip(Duration::ZERO).throttle(200_000, Duration::from_millis(50)));
    relay::Session::new()
        .send(&mut first, relay::To::All, 0, Delivery::ReliableOrdered, &[7; 500_000])
        .unwrap();
    first.close();
    let mut second = connect(create);
    assert_eq!(answer(&mut second, &mut [&mut first]), None);
    assert_eq!((first.close_reason(), server.metric("nodestrike_link_rooms")), (None, 2.0));

    first.set_conditions(Conditions::round_trip(Duration::ZERO));
    wait_until("the old room has closed", || {
        first.poll();
        guest.poll();
        guest.close_reason().is_some()
    });
    let is_the_data =
        |event| matches!(event, link::Event::Message(message) if message.bytes().len() > 500_000);
    assert!(std::iter::from_fn(|| guest.next_event()).any(is_the_data));
}
