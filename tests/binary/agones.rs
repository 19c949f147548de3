//! The server beside a stand-in for Agones' sidecar.

use std::io::Read;

use nix::sys::signal::Signal;

use crate::support::sidecar::{Cluster, Fault, Sidecar};
use crate::support::{Client, Player, Server, Setup, Stall, ids, nodestrike, stderr, wait_until};

const ROUND: &str = "GET /gameserver";

fn start(sidecar: &Sidecar, flags: &[&str]) -> Server {
    Server::start(Setup::ANY.command(flags).env("AGONES_SDK_HTTP_PORT", sidecar.port()))
}

fn is_on_offer(cluster: &Cluster) -> bool {
    cluster.state == "Ready" && cluster.is_accepting()
}

/// Sends SIGTERM, and returns the rest of the log.
fn stop(mut server: Server) -> String {
    server.process.signal(Signal::SIGTERM);
    assert_eq!(server.process.wait().code(), Some(0));
    let mut log = String::new();
    server.process.stderr.read_to_string(&mut log).unwrap();
    log
}

#[test]
fn it_is_ready_then_allocated_with_its_counts_then_ready_again_then_shut_down() {
    let sidecar = Sidecar::start();
    let server = start(&sidecar, &["--max-clients=9", "--room-size=2", "--agones-hold=1s", "--games=none"]);
    let counts = |cluster: &Cluster| (cluster.counters["clients"], cluster.counters["rooms"]);
    sidecar.wait_until("it is ready", |cluster| is_on_offer(cluster) && counts(cluster) == ((0, 9), (0, 5)));

    let clients = [(); 3].map(|()| Client::join(server.address));
    sidecar.wait_until("it is counted", |cluster| counts(cluster) == ((3, 9), (2, 5)));
    sidecar.wait_for(10, ROUND);
    assert_eq!(sidecar.cluster().state, "Allocated", "for longer than the hold");

    clients.iter().for_each(|client| client.send(&[4, client.id]));
    sidecar.wait_until("it is free", |cluster| is_on_offer(cluster) && counts(cluster) == ((0, 9), (0, 5)));
    stop(server);
    sidecar.wait_until("it has shut down", |cluster| cluster.state == "Shutdown");
    let asked = ["/ready", "/allocate", "/shutdown"]
        .map(|path| sidecar.cluster().times_heard(&format!("POST {path}")));
    assert_eq!(asked, [2, 1, 1]);
}

#[test]
fn an_allocation_is_kept_for_players_who_are_on_their_way() {
    let sidecar = Sidecar::start();
    let _server = start(&sidecar, &["--agones-hold=1h"]);
    sidecar.wait_until("it is ready", is_on_offer);
    sidecar.cluster().allocate();
    sidecar.wait_for(5, ROUND);
    let cluster = sidecar.cluster();
    assert_eq!((cluster.state, cluster.is_accepting()), ("Allocated", true));
}

#[test]
fn health_is_reported_only_while_every_shard_ticks() {
    let sidecar = Sidecar::start();
    let server = start(&sidecar, &[]);
    sidecar.wait_for(2, "POST /health");
    let stall = Stall::new(&server, "shard-1");
    wait_until("it is unhealthy", || server.get("/healthz").0 == 503);
    sidecar.wait_for(1, ROUND);
    sidecar.cluster().heard.clear();
    sidecar.wait_for(6, ROUND);
    assert_eq!(sidecar.cluster().times_heard("POST /health"), 0);
    drop(stall);
    sidecar.wait_for(1, "POST /health");
}

#[test]
fn a_deletion_starts_a_drain_which_the_kubelets_signal_does_not_cut_short() {
    let sidecar = Sidecar::start();
    let mut server = start(&sidecar, &["--drain=1h"]);
    let client = Client::join(server.address);
    sidecar.wait_until("it is allocated", |cluster| cluster.state == "Allocated" && cluster.is_accepting());
    sidecar.cluster().is_deleted = true;
    sidecar.wait_until("it offers no room", |cluster| {
        !cluster.is_accepting() && cluster.counters["clients"] == (1, 1)
    });
    assert_eq!(server.get("/readyz"), (503, "draining\n".into()));

    server.process.signal(Signal::SIGTERM);
    sidecar.wait_for(2, "POST /health");
    assert_eq!(ids(&client.move_to(1)), [1]);
    client.send(&[4, client.id]);
    assert_eq!(server.process.wait().code(), Some(0));
    sidecar.wait_until("it has said so", |cluster| cluster.times_heard("POST /shutdown") == 1);
}

#[test]
fn without_a_drain_the_shutdown_state_stops_it() {
    let sidecar = Sidecar::start();
    let mut server = start(&sidecar, &[]);
    let client = Client::join(server.address);
    sidecar.cluster().state = "Shutdown";
    assert_eq!(server.process.wait().code(), Some(0));
    assert_eq!(client.drain().last().unwrap(), &[5, client.id]);
}

#[test]
fn a_stop_that_waits_stays_healthy_and_off_offer_and_asks_for_shutdown_last() {
    let sidecar = Sidecar::start();
    let server = start(&sidecar, &["--stop-timeout=1h", "--link-timeout=1h"]);
    let _players = Player::with_guest_owed(&server, b"result");
    sidecar.wait_until("it is on offer", |cluster| cluster.is_accepting());
    server.process.signal(Signal::SIGTERM);
    sidecar.wait_until("it is off offer", |cluster| !cluster.is_accepting());
    sidecar.wait_for(5, "POST /health");
    assert_eq!(sidecar.cluster().times_heard("POST /shutdown"), 0);
    stop(server);
    sidecar.wait_until("it has shut down", |cluster| cluster.state == "Shutdown");
}

#[test]
fn a_sidecar_that_starts_late_is_told_everything() {
    let mut sidecar = Sidecar::not_yet_started();
    let mut server = start(&sidecar, &[]);
    assert!(server.process.read_until("sidecar fails").last().unwrap().contains("Connection refused"));
    assert_eq!(ids(&Client::join(server.address).move_to(1)), [1]);
    sidecar.listen();
    sidecar.wait_until("it has caught up", |cluster| {
        cluster.state == "Allocated" && cluster.counters["clients"].0 == 1
    });
    server.process.read_until("the Agones sidecar answers");
}

#[test]
fn what_the_sidecar_forgets_or_refuses_is_asked_for_again() {
    for fault in [Fault::Forgets, Fault::Refuses("POST /ready")] {
        let sidecar = Sidecar::start();
        sidecar.cluster().fault = Some(fault);
        let _server = start(&sidecar, &[]);
        sidecar.wait_until("it has asked", |cluster| cluster.times_heard("POST /ready") > 0);
        sidecar.cluster().fault = None;
        sidecar.wait_until("it is ready", is_on_offer);
    }
}

#[test]
fn one_route_that_fails_holds_back_no_other() {
    for route in ["POST /health", "PUT", "PATCH"] {
        let sidecar = Sidecar::start();
        sidecar.cluster().fault = Some(Fault::Refuses(route));
        let mut server = start(&sidecar, &[]);
        let _client = Client::join(server.address);
        sidecar.wait_until("it is allocated", |cluster| cluster.state == "Allocated");
        assert!(server.process.read_until("sidecar fails").last().unwrap().contains("status 500"));
    }
}

#[test]
fn a_fleet_without_counters_gets_a_warning_and_the_rest() {
    let sidecar = Sidecar::start();
    sidecar.cluster().counters.clear();
    let server = start(&sidecar, &[]);
    let _client = Client::join(server.address);
    sidecar.wait_until("it is allocated", |cluster| cluster.state == "Allocated");
    assert_eq!(stop(server).matches("add it to the Fleet's counters").count(), 2);
}

#[test]
fn a_broken_sidecar_costs_one_warning_and_neither_ticks_nor_a_clean_exit() {
    let faults = [
        (Fault::Hangs, "timed out"),
        (Fault::Streams(1), "timed out"),
        (Fault::Streams(1 << 20), "too long"),
        (Fault::Refuses(""), "status 500"),
        (Fault::Answers(b""), "not HTTP"),
        (Fault::Answers(b"\0\xff\xfe\r\n\r\n"), "not HTTP"),
        (Fault::Answers(b"HTTP/1.0 503 -\r\n\r\n\xff\nforged line"), "status 503"),
        (Fault::Answers(b"HTTP/1.0 200 OK\r\n\r\n{\"status\": {\"state\": \"Shutdown\""), "no GameServer"),
        (Fault::Answers(b"HTTP/1.0 200 OK\r\n\r\n{\"status\": null}"), "no GameServer"),
    ];
    let rigs = faults.map(|(fault, cause)| {
        let sidecar = Sidecar::start();
        sidecar.cluster().fault = Some(fault);
        (start(&sidecar, &["--shards=1"]), sidecar, cause)
    });
    for (server, sidecar, cause) in rigs {
        let client = Client::join(server.address);
        sidecar.wait_until("it has tried again", |cluster| cluster.times_heard(ROUND) >= 2);
        assert_eq!(ids(&client.move_to(1)), [1]);
        let log = stop(server);
        let warnings: Vec<_> = log.lines().filter(|line| line.contains("sidecar fails")).collect();
        assert!(matches!(warnings[..], [warning] if warning.contains(cause)), "{cause}: {log}");
        assert!(log.lines().all(|line| line.starts_with('{')) && !log.contains("gave up"), "{log}");
        assert_eq!(client.drain().last().unwrap(), &[5, client.id]);
    }
}

#[test]
fn the_port_may_be_blank_or_padded_but_not_nonsense() {
    let sidecar = Sidecar::start();
    let with_port = |port: &str| {
        let mut command = Setup::ANY.command(&[]);
        command.env("AGONES_SDK_HTTP_PORT", port);
        command
    };
    assert!(!stop(Server::start(&mut with_port(" "))).contains("Agones"));
    let _server = Server::start(&mut with_port(&format!(" {}\r", sidecar.port())));
    sidecar.wait_until("it is ready", is_on_offer);
    for port in ["0", "65536", "http"] {
        let output = with_port(port).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(stderr(&output).contains("invalid value for AGONES_SDK_HTTP_PORT"), "{port}");
    }
}

/// The number or word after `key:`, in what follows `anchor`.
fn value<'a>(yaml: &'a str, anchor: &str, key: &str) -> &'a str {
    let rest = yaml.split_once(anchor).expect(anchor).1.split_once(&format!("{key}: ")).expect(key).1;
    rest.lines().next().unwrap().trim_matches('"')
}

#[test]
fn the_manifests_agree_with_each_other_and_with_a_server_run_from_them() {
    let fleet = include_str!("../../deploy/agones/fleet.yaml");
    let autoscaler = include_str!("../../deploy/agones/autoscaler.yaml");
    let allocation = include_str!("../../deploy/agones/allocation.yaml");
    let number = |yaml, anchor, key| value(yaml, anchor, key).trim_end_matches('s').parse::<i64>().unwrap();

    let sidecar = Sidecar::start();
    let mut command = Setup::ANY.command(&[]);
    let help = String::from_utf8(nodestrike(&["serve", "--help"]).output().unwrap().stdout).unwrap();
    for name in fleet.lines().filter_map(|line| line.trim().strip_prefix("- name: NODESTRIKE_")) {
        assert!(help.contains(&format!("NODESTRIKE_{name}=")), "{name}");
        command
            .env(format!("NODESTRIKE_{name}"), value(fleet, &format!("name: NODESTRIKE_{name}\n"), "value"));
    }
    let folder = value(fleet, "volumeMounts:", "mountPath");
    let key_file = "nodestrike.key";
    assert_eq!(value(fleet, "name: NODESTRIKE_KEY_FILE", "value"), format!("{folder}/{key_file}"));
    command
        .env("NODESTRIKE_KEY_FILE", concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/gcp/tests/keys/rfc-7748"));
    let _server = Server::start(command.env("AGONES_SDK_HTTP_PORT", sidecar.port()));
    let [seats, rooms] = ["clients:\n", "rooms:\n"].map(|counter| number(fleet, counter, "capacity"));
    sidecar.wait_until("it reports the capacities that the Fleet declares", |cluster| {
        is_on_offer(cluster) && cluster.counters["clients"].1 == seats && cluster.counters["rooms"].1 == rooms
    });

    let selectors = allocation.matches("- gameServerState").count();
    for (label, value) in &sidecar.cluster().labels {
        assert_eq!(allocation.matches(&format!("{label}: \"{value}\"")).count(), selectors);
    }
    assert!(
        number(fleet, "", "terminationGracePeriodSeconds") > number(fleet, "name: NODESTRIKE_DRAIN", "value")
    );
    assert_eq!(value(autoscaler, "counter:", "key"), "clients");
    let unusable = number(autoscaler, "", "maxCapacity") / seats * number(allocation, "", "minAvailable");
    assert!(number(autoscaler, "", "bufferSize") > unusable, "or a full fleet would not grow");
}
