//! A server on a developer's desk, whatever system that has.

use std::net::UdpSocket;

use nodestrike::games::relay::{self, Event, Relay};
use nodestrike::link::{Games, Reason};
use nodestrike::server::{self, Io, Settings};

use crate::support::{Client, Player, Process, Setup, has_ipv6, ids, nodestrike, stderr, wait_until};

const PORTABLE: Setup = Setup { io: "portable", shards: 1 };

#[test]
fn it_is_one_shard_and_off_linux_it_is_the_default_and_unpinned() {
    let mut command = nodestrike(&["serve", "--listen=localhost:0", "--metrics-listen=off"]);
    command.args(cfg!(target_os = "linux").then_some("--io=Portable"));
    let line = Process::spawn(&mut command).read_until("listening").pop().unwrap();
    assert!(line.contains("io=portable shards=1 "), "{line}");
    assert_eq!(line.contains("cores=none"), !cfg!(target_os = "linux"), "{line}");
}

#[test]
fn more_shards_are_refused() {
    let output = PORTABLE.command(&["--shards=4"]).output().unwrap();
    let message = stderr(&output);
    assert!(output.status.code() == Some(1) && message.contains("invalid value for --shards"), "{message}");
}

#[test]
fn a_second_server_cannot_take_either_port() {
    let server = PORTABLE.start(&[]);
    for (flag, taken) in [("--listen", server.address), ("--metrics-listen", server.http)] {
        let message = stderr(&PORTABLE.command(&[flag, &taken.to_string()]).output().unwrap());
        assert!(message.contains(&format!("cannot bind {taken}: address in use")), "{message}");
    }
    assert_eq!(server.get("/readyz").0, 200);
}

#[test]
fn link_clients_of_both_families_pass_a_long_message() {
    let server = PORTABLE.start(&["--listen=:0", "--no-classic"]);
    let enter =
        |host| Player::attempt(&format!("{host}:{}", server.address.port()), Player::room("a")).unwrap();
    let mut host = enter("localhost");
    for address in ["127.0.0.1"].into_iter().chain(has_ipv6().then_some("[::1]")) {
        enter(address).tell(&mut host, &vec![7; 100_000]);
    }
}

/// On Windows, each TICK to the closed port comes back as a reset.
#[test]
fn a_vanished_client_and_an_oversized_datagram_disturb_no_one() {
    let server = PORTABLE.start(&[]);
    let survivor = Client::join(server.address);
    drop(Client::join(server.address));
    UdpSocket::bind("127.0.0.1:0").unwrap().send_to(&[1; 9000], server.address).unwrap();
    wait_until("the long one is counted", || server.dropped("bad_length") == 1.0);
    (1..=5).for_each(|x| assert_eq!(ids(&survivor.move_to(x)), [1, 2]));
}

#[test]
fn an_embedded_server_tells_its_clients_that_it_stops() {
    let mut settings = Settings::default();
    settings.listen = "127.0.0.1:0".parse().unwrap();
    settings.metrics_listen = None;
    settings.io = Io::Portable;
    settings.link.games = Games::new().with_any_version(relay::NAME, Relay::open);
    let server = server::Server::start(settings).unwrap();
    let mut player = Player::attempt(&server.address().to_string(), Player::room("a")).unwrap();
    server.stopper().stop();
    assert!(matches!(player.next_event(), Event::Closed(Reason::ShuttingDown)));
    server.wait().unwrap();
}

#[test]
fn bots_play_against_it() {
    let server = PORTABLE.start(&[]);
    let address = server.address.to_string();
    let output = nodestrike(&["load", &address, "--game=relay", "-c8", "-d1s", "--json"]).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).expect("a report");
    assert_eq!(["joined", "responding", "invalid"].map(|key| &report[key]), [8, 8, 0], "{report}");
}
