//! `nodestrike load`, against our server and against small servers of other habits.

use std::collections::HashMap;
use std::net::UdpSocket;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use nodestrike::internal::Scrape;
use serde_json::Value;

use crate::support::{BINARY, Client, Process, Setup, nodestrike, stderr, wait_until};

mod link;
#[cfg(feature = "web")]
mod web;

on_every_setup!(bots_play_and_then_disconnect);

fn report(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no report: {}", stderr(output)))
}

fn load(address: impl ToString, flags: &[&str]) -> Output {
    nodestrike(&["load", &address.to_string(), "--json", "--duration=1s"]).args(flags).output().unwrap()
}

fn bots_play_and_then_disconnect(setup: Setup) {
    let server = setup.start(&["--room-size=16"]);
    let sockets =
        if setup.shards == 1 && !setup.is_xdp() { "--sockets=shared" } else { "--sockets=per-client" };
    let output = load(server.address, &["--clients=40", "--threads=3", sockets]);
    let report = report(&output);
    assert!(output.status.success());
    assert_eq!(["clients", "joined", "invalid", "evictions"].map(|key| &report[key]), [40, 40, 0, 0]);
    let number = |path: &str| report.pointer(path).and_then(Value::as_f64).expect(path);
    assert!((14.0..14.8).contains(&number("/players_per_tick")), "rooms of 16, 16 and 8: {report}");
    assert!((0.5..1.5).contains(&number("/delivered")), "{report}");
    for delay in ["rtt_ms", "state_age_ms"] {
        let percentiles = ["p50", "p95", "p99"].map(|key| number(&format!("/{delay}/{key}")));
        assert!(percentiles[0] > 0.0 && percentiles.is_sorted(), "{report}");
    }
    assert!(number("/sent/packets_per_s") > 0.0 && number("/received/mb_per_s") > number("/sent/mb_per_s"));
    wait_until("every bot has left", || server.metric("nodestrike_disconnects_total") == 40.0);
    assert_eq!(server.metric("nodestrike_packets_dropped_total"), 0.0);
}

#[test]
fn with_no_address_it_starts_a_server_says_so_and_raises_its_file_limit() {
    let script = "ulimit -Sn 64 && exec \"$0\" load --clients 100 --duration 500ms";
    let output = Command::new("/bin/sh").args(["-c", script, BINARY]).output().unwrap();
    assert!(
        output.status.success() && stderr(&output).contains("its own server on 127.0.0.1:"),
        "{}",
        stderr(&output)
    );
    assert!(String::from_utf8(output.stdout).unwrap().contains("joined      100\n"));
}

#[test]
fn a_hard_file_limit_that_is_too_low_is_named() {
    let script = "ulimit -n 64 && exec \"$0\" load --clients 100";
    let output = Command::new("/bin/sh").args(["-c", script, BINARY]).output().unwrap();
    assert!(
        !output.status.success() && stderr(&output).contains("limit on open files is 64"),
        "{}",
        stderr(&output)
    );
}

#[test]
fn a_pause_marks_the_generator_as_saturated_and_ctrl_c_still_reports() {
    let server = Setup::ANY.start(&[]);
    let address = server.address.to_string();
    let mut load =
        Process::spawn(&mut nodestrike(&["load", &address, "--clients=5", "--duration=10s", "--json"]));
    load.read_until("1/10 s");
    load.signal(Signal::SIGSTOP);
    std::thread::sleep(Duration::from_millis(400));
    load.signal(Signal::SIGCONT);
    load.read_until("2/10 s");
    load.signal(Signal::SIGINT);
    assert!(load.wait().success());
    let report: Value = serde_json::from_reader(load.child.stdout.take().unwrap()).unwrap();
    assert!(
        (2.0..10.0).contains(&report["duration_s"].as_f64().unwrap())
            && report["generator_saturated"] == true
    );
    wait_until("every bot has left", || server.metric("nodestrike_disconnects_total") == 5.0);
}

#[test]
fn a_server_that_refuses_some_bots_and_then_dies_is_reported_as_both() {
    let server = Setup::ANY.start(&["--max-clients=2"]);
    let mut load = Process::spawn(&mut nodestrike(&["load", &server.address.to_string(), "-c3", "-d4"]));
    load.read_until("it seated 2 bots and refused the rest");
    load.read_until("1/4 s");
    drop(server);
    load.read_until("stopped sending TICKs");
    assert_eq!(load.wait().code(), Some(1));
}

#[test]
fn its_metrics_count_what_the_bots_see_under_the_back_ends_name() {
    let server = Setup::ANY.start(&[]);
    let flags = ["-c5", "-d10m", "--metrics-listen=0", "--metrics-backend= mine "];
    let mut load = Process::spawn(nodestrike(&["load", &server.address.to_string()]).args(flags));
    let line = load.read_until("Metrics are at").pop().unwrap();
    let address: std::net::SocketAddr = line.split('/').nth(2).unwrap().parse().unwrap();
    assert_eq!(address.ip(), std::net::Ipv4Addr::LOCALHOST);
    let value = |page: &Scrape, name: &str| {
        page.sum(&format!("nodestrike_load_{name}"), r#"backend="mine""#).unwrap()
    };
    let mut page = Scrape::fetch(address).unwrap();
    wait_until("two seconds are measured, and every bot responds", || {
        page = Scrape::fetch(address).unwrap();
        value(&page, "measured_seconds_total") >= 2.0 && value(&page, "responding_clients") == 5.0
    });
    let seconds = value(&page, "measured_seconds_total");
    assert_eq!(["clients", "ticks_due_total"].map(|name| value(&page, name)), [5.0, 100.0 * seconds]);
    for name in ["ticks_received_total", "round_trip_seconds_count", "state_age_seconds_sum"] {
        assert!(value(&page, name) > 0.0, "{name}");
    }
    assert!((1e-6..seconds).contains(&value(&page, "generator_busy_seconds_total")), "{}", page.text());
    load.signal(Signal::SIGINT);
    assert!(load.wait().success());
}

#[test]
fn a_taken_metrics_port_or_a_blank_name_stops_it_before_any_bot_joins() {
    let server = Setup::ANY.start(&[]);
    for (flag, reason) in [
        (format!("--metrics-listen={}", server.http), "give --metrics-listen a free port"),
        ("--metrics-backend= ".into(), "the name is blank"),
    ] {
        let output = load(server.address, &[&flag]);
        assert!(!output.status.success() && stderr(&output).contains(reason), "{}", stderr(&output));
    }
    assert_eq!(server.metric("nodestrike_joins_total"), 0.0);
}

#[test]
fn silence_or_a_full_server_is_an_error_with_its_reason() {
    let mute = UdpSocket::bind("127.0.0.1:0").unwrap();
    let server = Setup::ANY.start(&["--max-clients=1"]);
    let _only_seat = Client::join(server.address);
    for (address, reason) in [(mute.local_addr().unwrap(), "no server answered"), (server.address, "is full")]
    {
        let output = load(address, &["--clients=2"]);
        assert!(output.status.code() == Some(1) && stderr(&output).contains(reason), "{}", stderr(&output));
    }
}

/// Plays against a server that gives each JOIN a new id and shows each client alone, as `edit` leaves it.
fn against_a_foreign_server(edit: fn(tick_number: u32, tick: &mut Vec<u8>)) -> Output {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let is_done = AtomicBool::new(false);
    socket.set_read_timeout(Some(Duration::from_millis(2))).unwrap();
    let serve = || {
        let mut ticks = HashMap::new();
        let mut last_id = 0;
        let mut number = 0;
        let start = Instant::now();
        while !is_done.load(Ordering::Relaxed) {
            let mut m = [0; 14];
            match socket.recv_from(&mut m) {
                Ok((1, from)) => {
                    last_id += 1;
                    ticks.insert(from, vec![2, 1, last_id, 0, 0, 0, 0, 0, 0, 0, 0]);
                    socket.send_to(&[1, last_id], from).unwrap();
                }
                Ok((14, from)) => drop(ticks.insert(from, [&[2, 1], &m[1..6], &m[10..]].concat())),
                _ => {}
            }
            if start.elapsed() > number * Duration::from_millis(50) {
                number += 1;
                for (to, mut tick) in ticks.clone() {
                    edit(number, &mut tick);
                    socket.send_to(&tick, to).unwrap();
                }
            }
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(serve);
        let output = load(socket.local_addr().unwrap(), &["--clients=4", "--duration=2s"]);
        is_done.store(true, Ordering::Relaxed);
        output
    })
}

#[test]
fn a_server_that_hands_out_new_ids_has_no_round_trip_and_its_wrong_ticks_are_counted() {
    let report =
        report(&against_a_foreign_server(|number, tick| tick[4] = if number % 2 == 0 { 99 } else { 0 }));
    assert!(
        report["rtt_ms"].is_null() && report["state_age_ms"].is_object() && report["joined"] == 4,
        "{report}"
    );
    assert!((0.3..0.7).contains(&report["delivered"].as_f64().unwrap()), "{report}");
    assert!((48..112).contains(&report["invalid"].as_u64().unwrap()), "{report}");
}

#[test]
fn a_server_that_sends_no_valid_tick_is_an_error_after_the_report() {
    let output = against_a_foreign_server(|_, tick| tick.push(0));
    assert!(
        report(&output)["delivered"] == 0.0
            && !output.status.success()
            && stderr(&output).contains("no valid TICK")
    );
}
