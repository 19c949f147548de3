//! Servers that share a directory. This file has what players see; the others have starting, and what goes wrong.

mod failures;
mod lists;
mod operating;
mod rig;
mod starting;
mod web;

use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use nodestrike::games::relay::{self, Event, Options};
use nodestrike::link::{self, Claims, ClientEnd, Filter, Join, MAX_DATAGRAM, Properties, Reason, TokenKey};

use self::rig::{Fleet, GAME, connect, first_events, members};
use crate::support::{Player, Server, wait_until};

fn hosting(room: &str) -> Join {
    Join::create(relay::NAME, GAME, room).payload(Options::new().public("").hold(Duration::from_secs(60)))
}

fn joining(room: &str) -> Join {
    Join::existing(relay::NAME, GAME, room)
}

fn fours() -> Join {
    Join::quick_play(relay::NAME, GAME).filter(Filter::new().equal("mode", "ctf").size(4))
}

fn token_for_codes(key: &TokenKey, player: &str) -> String {
    key.sign(&Claims::without_room(player, SystemTime::now() + Duration::from_secs(600)).join_codes())
        .unwrap()
}

/// A player that the test has not polled for a while hears first that it was away.
fn wait_for<T>(player: &mut Player, pick: impl Fn(Event) -> Option<T>) -> T {
    std::iter::repeat_with(|| player.next_event()).find_map(pick).unwrap()
}

fn ending(player: &mut Player) -> Reason {
    wait_for(player, |event| if let Event::Closed(reason) = event { Some(reason) } else { None })
}

fn handshakes(servers: &[Server]) -> f64 {
    servers.iter().map(|server| server.metric("nodestrike_link_handshakes_total")).sum()
}

#[test]
#[ignore = "needs Valkey"]
fn a_name_a_code_and_a_ticket_lead_to_their_room_through_any_server_for_one_more_handshake() {
    let fleet = Fleet::new("one server");
    let servers = [(); 2].map(|()| fleet.start(&[]));
    for name in ["École", ""] {
        let mut host = fleet.attempt(&servers[0], hosting(name)).unwrap();
        let room = host.client.room().unwrap().to_lowercase();
        let before = handshakes(&servers);
        let mut guest = fleet.attempt(&servers[1], joining(&room)).unwrap();
        assert_eq!(handshakes(&servers) - before, 2.0);
        guest.tell(&mut host, b"hello");
        assert_eq!(fleet.attempt(&servers[1], hosting(&room)).err(), Some(Reason::RoomExists));

        let ticket = guest.client.ticket().unwrap().clone();
        let returned = fleet.attempt(&servers[1], Join::returning(ticket.clone())).unwrap();
        assert_eq!((returned.client.member(), members(&servers[1])), (Some(ticket.member()), 0.0));

        drop((host, guest, returned));
        wait_until("the name is free", || fleet.valkey(&["hlen", "nodestrike:1:names"]) == "0");
        assert_eq!(fleet.attempt(&servers[1], joining(&room)).err(), Some(Reason::NoSuchRoom));
    }
    let keys = fleet.valkey(&["keys", "*"]);
    assert!(
        keys.lines()
            .all(|key| ["fleet", "leases", "servers", "loads", "keys"].iter().any(|it| key.contains(it))),
        "{keys}"
    );
}

#[test]
#[ignore = "needs Valkey"]
fn two_hundred_who_open_one_name_through_three_servers_get_one_room() {
    let fleet = Fleet::new("one name");
    let servers = [(); 3].map(|()| fleet.start(&[]));
    let options = Options::new().size(200).host_only();
    for (join, seated) in [(Join::create(relay::NAME, GAME, "a"), 1), (Player::room("b"), 200)] {
        let dial = |number: usize| connect(&servers[number % 3], join.clone().payload(options.clone()));
        let mut clients: Vec<_> = (0..200).map(dial).collect();
        let events = first_events(&mut clients);
        let count = |test: fn(&link::Event) -> bool| events.iter().filter(|event| test(event)).count();
        assert_eq!(count(|it| matches!(it, link::Event::Joined { member: link::MemberId::FIRST, .. })), 1);
        assert_eq!(count(|it| matches!(it, link::Event::Joined { .. })), seated);
        assert_eq!(count(|it| matches!(it, link::Event::Closed(Reason::RoomExists))), 200 - seated);
    }
}

#[test]
#[ignore = "needs Valkey"]
fn four_hundred_quick_players_across_three_servers_fill_at_most_102_rooms_of_four() {
    let fleet = Fleet::new("quick");
    let servers = [(); 3].map(|()| fleet.start(&[]));
    let sized_by_room = Join::quick_play(relay::NAME, GAME).filter(Filter::new().range("rank", 5..9));
    for join in [fours(), sized_by_room.payload(Options::new().size(4))] {
        let mut clients: Vec<_> =
            (0..400).map(|number| connect(&servers[number % 3], join.clone())).collect();
        let mut rooms = BTreeMap::<String, u32>::new();
        for event in first_events(&mut clients) {
            let link::Event::Joined { room, .. } = event else { panic!("{event:?}") };
            *rooms.entry(room).or_default() += 1;
        }
        assert!(rooms.len() <= 102 && rooms.values().all(|&players| players <= 4), "{rooms:?}");
    }
}

#[test]
#[ignore = "needs Valkey"]
fn filtered_pages_and_quick_play_span_the_fleet() {
    let fleet = Fleet::new("lists");
    let servers = [(); 2].map(|()| fleet.start(&[]));
    let open = |number: i32| {
        let properties =
            Properties::new().with("mode", ["ctf", "ctf 2"][number as usize % 2]).with("rank", 150 - number);
        let options = Options::new().public("").size(1 + u16::from(number % 3 > 0));
        connect(
            &servers[number as usize / 7 % 2],
            hosting(&format!("r{number:03}")).payload(options).properties(properties),
        )
    };
    let mut hosts: Vec<_> = (0..270).map(open).collect();
    first_events(&mut hosts);
    // Quick play passes over a room whose host is away, as one that is not polled soon is.
    let (_until_the_end, end) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        while end.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
            hosts.iter_mut().for_each(|host| host.poll());
        }
    });
    wait_until("all are listed", || fleet.names(&servers[0]).len() == 270);
    let all = fleet.list(&servers[1], &Filter::new());
    assert!(all.is_sorted_by(|one, next| one.name < next.name));
    for (filter, count) in [
        (Filter::new().joinable(), 180),
        (Filter::new().equal("mode", "ctf"), 135),
        (Filter::new().range("rank", -5..5), 10),
        (Filter::new().range("rank", -100..).equal("mode", "ctf 2").size(1), 42),
        (Filter::new().range("rank", -100..), 251),
        (Filter::new().equal("mode", "duel"), 0),
    ] {
        let listed = fleet.list(&servers[1], &filter);
        assert!(
            listed.len() == count && listed.iter().eq(all.iter().filter(|it| filter.matches(it))),
            "{filter:?}"
        );
    }
    let quick =
        Join::quick_play(relay::NAME, GAME).filter(Filter::new().equal("mode", "ctf").range("rank", -3..=2));
    let players = [0, 1, 0].map(|server| fleet.attempt(&servers[server], quick.clone()).unwrap());
    let mut rooms = players.each_ref().map(|player| player.client.room().unwrap());
    rooms[..2].sort_unstable();
    assert!(rooms[..2] == ["r148", "r152"] && !rooms[2].starts_with('r'), "{rooms:?}");
}

#[test]
#[ignore = "needs Valkey"]
fn a_token_passes_before_anyone_is_sent_on_and_holds_one_seat_in_the_fleet() {
    let fleet = Fleet::new("tokens");
    let key = fleet.make_token_key();
    let servers = [(); 2].map(|()| fleet.start(&[&fleet.folder.flag("--token-key-file", "token.key")]));
    let token = |player| token_for_codes(&key, player);

    let mut first = fleet.attempt(&servers[0], hosting("").token(&token("ada"))).unwrap();
    let code = first.client.room().unwrap().to_owned();
    assert!(matches!(fleet.attempt(&servers[1], joining(&code)), Err(Reason::BadToken(_))));
    let mut forged = first.client.ticket().unwrap().to_string().into_bytes();
    forged[22] = if forged[22] == b'A' { b'B' } else { b'A' };
    let forged = Join::returning(String::from_utf8(forged).unwrap().parse().unwrap());
    assert_eq!(fleet.attempt(&servers[1], forged).err(), Some(Reason::SeatLost));
    assert_eq!(handshakes(&servers[..1]), 1.0);
    fleet.attempt(&servers[1], joining(&code).token(&token("bo"))).unwrap();

    let mut second = fleet.attempt(&servers[1], hosting("").token(&token("ada"))).unwrap();
    assert!(matches!(ending(&mut first), Reason::Replaced));
    second.post(b"still here");
}

#[test]
#[ignore = "needs Valkey"]
fn new_rooms_go_to_a_server_that_serves_the_game_has_room_and_is_not_draining() {
    let fleet = Fleet::new("placement");
    let small = fleet.start(&["--max-clients=2", "--drain=60s"]);
    let other_game = fleet.start(&["--games=nodes"]);
    let large = fleet.start(&["--drain=60s"]);
    let mut hosts = vec![fleet.attempt(&small, hosting("first")).unwrap()];
    let load = || fleet.valkey(&["zrange", "nodestrike:1:loads:relay", "-1", "-1", "withscores"]);
    wait_until("it reports its load", || load().ends_with("0.5"));
    hosts.extend([hosting("second"), hosting(""), fours()].map(|join| fleet.attempt(&small, join).unwrap()));
    hosts.push(fleet.attempt(&other_game, hosting("third")).unwrap());
    assert_eq!([&small, &other_game, &large].map(members), [1.0, 0.0, 4.0]);

    large.process.signal(nix::sys::signal::Signal::SIGTERM);
    wait_until("its rooms leave the list", || fleet.names(&large) == ["first"]);
    assert_eq!(fleet.attempt(&small, joining("second")).err(), Some(Reason::ShuttingDown));
    hosts.push(fleet.attempt(&large, hosting("fourth")).unwrap());
    assert_eq!([&small, &large].map(members), [2.0, 4.0]);
    wait_until("it says that it is full", || fleet.valkey(&["scard", "nodestrike:1:full"]) == "1");
    let spare = fleet.start(&[]);
    let before = small.metric("nodestrike_link_handshakes_total");
    hosts.push(fleet.attempt(&spare, Join::quick_play(relay::NAME, GAME)).unwrap());
    assert_eq!(small.metric("nodestrike_link_handshakes_total"), before);
    spare.process.signal(nix::sys::signal::Signal::SIGTERM);
    wait_until("no server takes rooms", || load().is_empty());
    assert!(matches!(fleet.attempt(&large, hosting("fifth")), Err(Reason::Full | Reason::ShuttingDown)));
}

/// Drives the join as a client of release 0.1 would, which knows of one server.
fn answer_without_moving(server: &Server, join: Join) -> link::Event {
    let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(server.address).and(socket.set_nonblocking(true)).unwrap();
    let mut client = ClientEnd::new(Instant::now(), join).unwrap();
    let mut buffer = [0; MAX_DATAGRAM];
    let mut event = None;
    wait_until("it is answered", || {
        while let Ok(len) = socket.recv(&mut buffer) {
            client.handle(Instant::now(), &buffer[..len]);
        }
        while let Some(datagram) = client.transmit(Instant::now(), &mut buffer) {
            socket.send(datagram).unwrap();
        }
        event = client.next_event();
        event.is_some()
    });
    event.unwrap()
}

#[test]
#[ignore = "needs Valkey"]
fn a_client_that_cannot_be_sent_on_plays_on_its_server_or_is_told_why_not() {
    let fleet = Fleet::new("released");
    let [near, far] = [(); 2].map(|()| fleet.start(&[]));
    let _host = fleet.attempt(&far, hosting("far")).unwrap();
    assert!(matches!(answer_without_moving(&near, hosting("near")), link::Event::Joined { .. }));
    assert!(matches!(answer_without_moving(&near, hosting("far")), link::Event::Closed(Reason::RoomExists)));
    let link::Event::Closed(refusal) = answer_without_moving(&near, Player::room("far")) else {
        panic!("it joined")
    };
    assert!(
        matches!(&refusal, Reason::Refused(text) if text.contains(&far.address.to_string())),
        "{refusal}"
    );
    let link::Event::Rooms(rooms) = answer_without_moving(&near, Join::list(relay::NAME, GAME, 0)) else {
        panic!()
    };
    assert!(rooms.iter().map(|room| &room.name).eq(["near"]));
    fleet.attempt(&far, joining("near")).unwrap();
}
