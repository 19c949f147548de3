//! `serve --take-over`. This file has the matches that go on; the others have what carries over, and what goes wrong.

mod carried;
mod deaths;
mod go_between;
pub mod refusals;

use std::process::Command;
use std::time::Duration;

use nix::sys::signal::Signal;
use nodestrike::games::relay::{self, Event, Options};
use nodestrike::link::{Join, Reason};

use crate::support::{Client, Player, Server, Setup, wait_until};

on_every_setup!(; not on portable:
    a_match_finishes_in_the_old_process_while_new_rooms_open_in_the_new,
);

pub fn successor(setup: Setup, old: &Server, flags: &[&str]) -> Command {
    setup.command(&[&["--take-over", "--listen", &old.address.to_string()], flags].concat())
}

pub fn take_over(setup: Setup, old: &Server, flags: &[&str]) -> Server {
    Server::start(&mut successor(setup, old, flags))
}

fn attempt(server: &Server, join: Join) -> Result<Player, Reason> {
    Player::attempt(&server.address.to_string(), join)
}

fn hosting(room: &str, options: Options) -> Join {
    Join::create(relay::NAME, "test", room).payload(options)
}

fn joining(room: &str) -> Join {
    Join::existing(relay::NAME, "test", room)
}

/// Only a room of the old process is told that.
#[track_caller]
fn time_left(player: &mut Player) -> Option<Duration> {
    match player.next_event() {
        Event::Retiring(left) => left,
        other => panic!("{other:?}"),
    }
}

fn leave(players: impl IntoIterator<Item = Player>) {
    for mut player in players {
        player.client.hang_up();
        player.client.poll();
    }
}

fn open_files(server: &Server) -> usize {
    std::fs::read_dir(format!("/proc/{}/fd", server.process.child.id())).unwrap().count()
}

fn a_match_finishes_in_the_old_process_while_new_rooms_open_in_the_new(setup: Setup) {
    let mut old = setup.start(&[]);
    // Twice, so that each set of sockets has been both the old one and the new.
    for _ in 0..2 {
        let mut host = Player::enter(&old, "attic");
        let mut new = take_over(setup, &old, &["--linger=20m"]);
        assert_eq!((new.address, new.http, new.field("key")), (old.address, old.http, old.field("key")));
        assert!((1100..=1200).contains(&time_left(&mut host).unwrap().as_secs()));

        let mut guest = attempt(&new, joining("attic")).unwrap();
        time_left(&mut guest).unwrap();
        guest.tell(&mut host, b"still here");
        assert_eq!(attempt(&new, hosting("attic", Options::new())).err(), Some(Reason::RoomExists));
        let [mut ada, mut bob] = [(); 2].map(|()| Player::enter(&new, "cellar"));

        leave([guest, host]);
        assert_eq!(old.process.wait().code(), Some(0));
        new.process.read_until("the old process has ended\"");
        ada.tell(&mut bob, b"and so are we");
        leave([bob, ada, attempt(&new, hosting("attic", Options::new())).unwrap()]);
        old = new;
    }
}

#[test]
fn classic_clients_are_sent_to_the_new_process() {
    // Not on `xdp`, whose tests let no classic datagram take the socket, as some do until the queue has moved.
    for (io, shards) in [("uring", 1), ("uring", 4), ("mmsg", 1), ("mmsg", 4)] {
        move_classic_clients(Setup { io, shards });
    }
}

fn move_classic_clients(setup: Setup) {
    let mut old = setup.start(&[]);
    let mut clients: Vec<_> = (0..12).map(|_| Client::join(old.address)).collect();
    let new = take_over(setup, &old, &[]);
    for client in &mut clients {
        assert_eq!(client.receive_until(|message| message[0] == 5), [5, client.id]);
        client.id = client.ping();
    }
    assert_eq!(old.process.wait().code(), Some(0));
    clients.iter().for_each(|client| drop(client.move_to(7)));
    assert_eq!(new.metric("nodestrike_joins_total"), 24.0);
}

#[test]
fn with_nothing_running_it_just_starts() {
    Player::enter(&Setup::ANY.start(&["--take-over"]), "attic");
}

#[test]
fn a_join_code_and_a_ticket_lead_to_the_old_process() {
    let old = Setup::ANY.start(&[]);
    let mut host = attempt(&old, hosting("", Options::new().hold(Duration::from_secs(60)))).unwrap();
    let code = host.client.room().unwrap().to_owned();
    let mut killed = attempt(&old, joining(&code)).unwrap();
    let ticket = killed.client.ticket().unwrap().clone();
    let id = killed.client.member();
    let new = take_over(Setup::ANY, &old, &[]);
    time_left(&mut killed);

    let mut returned = attempt(&new, Join::returning(ticket)).unwrap();
    assert_eq!(returned.client.member(), id);
    assert!(time_left(&mut returned).is_some());
    attempt(&new, joining(&code)).unwrap().tell(&mut host, b"by code");
}

#[test]
fn a_name_that_the_old_process_lets_go_opens_in_the_new() {
    let mut old = Setup::ANY.start(&[]);
    let [keeper, leaver] = ["attic", "cellar"].map(|room| Player::enter(&old, room));
    let new = take_over(Setup::ANY, &old, &[]);
    leave([leaver]);
    wait_until("the room closes", || new.metric("nodestrike_link_rooms") == 1.0);
    let [mut ada, mut bob] = [(); 2].map(|()| Player::enter(&new, "cellar"));
    leave([keeper]);
    assert_eq!(old.process.wait().code(), Some(0));
    ada.tell(&mut bob, b"in the new one");
}

#[test]
fn the_old_process_closes_its_rooms_when_its_time_is_up() {
    let mut old = Setup::ANY.start(&[]);
    let mut host = Player::enter(&old, "attic");
    let new = take_over(Setup::ANY, &old, &["--linger=1s"]);
    assert!(time_left(&mut host) <= Some(Duration::from_secs(1)));
    assert!(matches!(host.next_event(), Event::Closed(Reason::ShuttingDown)));
    assert_eq!(old.process.wait().code(), Some(0));
    attempt(&new, hosting("attic", Options::new())).unwrap();
}

#[test]
fn a_drain_and_a_stop_of_the_new_process_are_the_whole_servers() {
    let mut old = Setup::ANY.start(&[]);
    let [mut host, mut guest] = [(); 2].map(|()| Player::enter(&old, "attic"));
    let mut new = take_over(Setup::ANY, &old, &["--drain=10m"]);
    time_left(&mut host);
    new.process.signal(Signal::SIGTERM);
    assert!(new.process.read_until("\"draining\"").pop().unwrap().contains("\"clients\":2"));
    wait_until("the old process refuses too", || {
        attempt(&new, joining("attic")).err() == Some(Reason::ShuttingDown)
    });
    guest.tell(&mut host, b"still here");

    new.process.signal(Signal::SIGTERM);
    assert!(matches!(host.next_event(), Event::Closed(Reason::ShuttingDown)));
    leave([guest]);
    assert_eq!([new.process.wait().code(), old.process.wait().code()], [Some(0); 2]);
}

#[test]
fn a_stop_with_no_time_to_wait_still_reaches_the_old_process() {
    let mut old = Setup::ANY.start(&[]);
    let mut host = Player::enter(&old, "attic");
    let new = take_over(Setup::ANY, &old, &["--stop-timeout=0"]);
    time_left(&mut host);
    new.process.signal(Signal::SIGTERM);
    assert!(matches!(host.next_event(), Event::Closed(Reason::ShuttingDown)));
    assert_eq!(old.process.wait().code(), Some(0));
}

#[test]
fn upgrades_leak_no_file() {
    let mut server = Setup::ANY.start(&[]);
    let mut first_count = None;
    for _ in 0..5 {
        let mut next = take_over(Setup::ANY, &server, &[]);
        assert_eq!(server.process.wait().code(), Some(0));
        next.process.read_until("the old process has ended");
        let most = *first_count.get_or_insert(open_files(&next));
        wait_until("it has no more files than the first", || open_files(&next) <= most);
        server = next;
    }
}
