//! A stop first finishes spawned work and delivers reliable messages.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, ExitCode, Stdio};

use nix::sys::signal::Signal;
use nodestrike::games::relay::Event;
use nodestrike::link::{Context, Games, Join, MemberId, Message, Reason, Room};
use nodestrike::sim::Conditions;

use crate::support::{Player, Server, Setup, wait_until};

/// No test can pass by waiting these out.
const ENDLESS: [&str; 2] = ["--stop-timeout=1h", "--link-timeout=1h"];

on_every_setup!(what_the_relay_has_acknowledged_arrives_before_shutting_down);

fn what_the_relay_has_acknowledged_arrives_before_shutting_down(setup: Setup) {
    let mut server = setup.start(&ENDLESS);
    // The first is enough to pause the host, so the second waits in its connection.
    let level = vec![7; 300_000];
    let result = b"result".to_vec();
    let [mut host, mut guest] = Player::with_guest_owed(&server, &level);
    host.post(&result);
    guest.client.set_conditions(Conditions::default().loss(0.05));
    server.process.signal(Signal::SIGTERM);
    server.process.read_until("finishing");

    let mut received = Vec::new();
    wait_until("both have been told", || {
        host.try_next_event();
        match guest.try_next_event() {
            Some(Event::Message(message)) => received.push(message.bytes().to_vec()),
            Some(Event::Closed(reason)) => assert_eq!(reason, Reason::ShuttingDown),
            _ => {}
        }
        received.len() == 2 && guest.client.close_reason().is_some() && host.client.close_reason().is_some()
    });
    assert!(received == [level, result] && guest.client.close_reason() == Some(&Reason::ShuttingDown));
    assert!(!rest_of_log(&mut server).contains("gave up"));
}

fn rest_of_log(server: &mut Server) -> String {
    assert_eq!(server.process.wait().code(), Some(0));
    let mut log = String::new();
    server.process.stderr.read_to_string(&mut log).unwrap();
    log
}

#[test]
fn a_client_that_has_vanished_and_is_owed_nothing_is_not_waited_for() {
    let mut server = Setup::ANY.start(&ENDLESS);
    let _silent = Player::enter(&server, "attic");
    server.process.signal(Signal::SIGTERM);
    let log = rest_of_log(&mut server);
    assert_eq!(log.lines().filter(|line| !line.contains("\"event\":")).count(), 1);
    assert!(log.contains("a member was dropped") && log.contains("shutting_down"), "{log}");
}

#[test]
fn a_further_signal_ends_the_wait_and_what_was_given_up_is_logged() {
    let mut server = Setup::ANY.start(&[ENDLESS[0], ENDLESS[1], "--drain=1h"]);
    let _players = Player::with_guest_owed(&server, b"result");
    for stage in ["draining", "finishing", "gave up delivering"] {
        server.process.signal(Signal::SIGTERM);
        server.process.read_until(stage);
    }
    rest_of_log(&mut server);
}

/// Saves each member's result as it leaves, to stdout. A save takes until a line comes on stdin.
struct Saver;

impl Room for Saver {
    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}

    fn leave(&mut self, room: &mut Context, member: MemberId, _: &Reason) {
        let save = move || {
            std::io::stdin().read_line(&mut String::new()).unwrap();
            println!("saved {member}");
        };
        room.spawn(save).unwrap();
    }
}

/// Starts a developer's own server, by running the named test again in a process where it is that server.
fn own_server(test: &str, flags: &str) -> Server {
    const FLAGS_VARIABLE: &str = "OWN_SERVER_FLAGS";
    if let Ok(flags) = std::env::var(FLAGS_VARIABLE) {
        let line = format!("saver --listen=127.0.0.1:0 --metrics-listen=0 --log-format=json {flags}");
        let games = Games::new().with("saver", "1", |_| Saver);
        let code = nodestrike::cli::run_with_arguments(games, line.split(' ').map(Into::into).collect());
        std::process::exit((code != ExitCode::SUCCESS).into());
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &format!("stopping::{test}"), "--nocapture"]).env_clear().stdin(Stdio::piped());
    Server::start(command.env(FLAGS_VARIABLE, flags).env("NODESTRIKE_DATABASE_URL", "its own"))
}

fn enter_saver(server: &Server) -> nodestrike::client::Client {
    server.admit(Join::or_create("saver", "1", "final"))
}

#[test]
fn an_own_server_outlives_sighup_and_finishes_what_leave_spawns() {
    // More than there are workers, so that some saves are still queued.
    const MEMBERS: usize = 20;
    let mut server = own_server("an_own_server_outlives_sighup_and_finishes_what_leave_spawns", ENDLESS[0]);
    server.process.signal(Signal::SIGHUP);
    server.process.read_until("nothing to reload");
    let mut clients: Vec<_> = (0..MEMBERS).map(|_| enter_saver(&server)).collect();
    server.process.signal(Signal::SIGTERM);
    for client in &mut clients {
        wait_until("it is told while the work goes on", || {
            client.poll();
            client.close_reason() == Some(&Reason::ShuttingDown)
        });
    }

    server.process.child.stdin.take().unwrap().write_all(&[b'\n'; MEMBERS]).unwrap();
    assert!(!rest_of_log(&mut server).contains("gave up"));
    let output = BufReader::new(server.process.child.stdout.take().unwrap()).lines();
    assert_eq!(output.filter(|line| line.as_ref().unwrap().contains("saved")).count(), MEMBERS);
}

#[test]
fn work_that_outlasts_the_stop_timeout_is_logged_with_its_room() {
    let mut server =
        own_server("work_that_outlasts_the_stop_timeout_is_logged_with_its_room", "--stop-timeout=300ms");
    let _client = enter_saver(&server);
    let _open_until_the_end = server.process.child.stdin.take();
    server.process.signal(Signal::SIGTERM);
    let log = rest_of_log(&mut server);
    assert!(log.contains("gave up waiting for spawned work") && log.contains("saver/final"), "{log}");
}
