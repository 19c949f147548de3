//! The HTTP routes, and the metrics against their documentation.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::net::TcpStream;

use crate::support::{Client, Setup, wait_until};

on_every_setup!(the_counters_add_up);

const DOCS: &str = include_str!("../../docs/metrics.md");

/// The cells of the table rows under a heading, without their backticks.
fn documented(heading: &str) -> Vec<Vec<String>> {
    let section = DOCS.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let rows = section.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| row.split('|').skip(1).map(|cell| cell.trim().replace('`', "")).collect()).collect()
}

#[test]
fn the_docs_list_exactly_the_metrics_types_labels_and_drop_reasons_that_are_served() {
    let page = Setup::ANY.start(&[]).scrape();
    let mut served = BTreeMap::new();
    let mut reasons = BTreeSet::new();
    for (name, kind) in page.text().lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split_once(' ')) {
        assert!(page.text().contains(&format!("# HELP {name} ")), "{name}");
        assert_eq!(kind == "counter", name.ends_with("_total"), "{name}");
        let series = page.all().filter(|series| series.name.trim_end_matches("_count") == name);
        let mut labels = BTreeSet::new();
        for (label, value) in series.flat_map(|series| series.label_pairs()) {
            labels.insert(label.to_owned());
            reasons.extend((label == "reason" && name.contains("dropped")).then(|| value.to_owned()));
        }
        served.insert(name.to_owned(), (kind.to_owned(), labels));
    }
    let labels = |cell: &str| cell.split(", ").filter(|label| !label.is_empty()).map(String::from).collect();
    let metrics =
        documented("Metrics").into_iter().map(|row| (row[0].clone(), (row[1].clone(), labels(&row[2]))));
    assert_eq!(served, metrics.collect());
    assert_eq!(reasons, documented("Drop reasons").into_iter().map(|row| row[0].clone()).collect());
}

fn the_counters_add_up(setup: Setup) {
    let server = setup.start(&[]);
    let client = Client::new(server.address);
    let mut received = Vec::new();
    client.send(&[1]);
    received.extend((0..4).map(|_| client.receive()));
    assert_eq!(server.metric("nodestrike_unconfirmed_clients"), 1.0);
    for message in [&[3, 9][..], &[3, 1, 0], &[4, 1]] {
        client.send(message);
    }
    wait_until("it has left", || server.metric("nodestrike_packets_received_total") == 4.0);
    wait_until("all that was sent has come", || {
        received.extend(client.drain());
        server.metric("nodestrike_packets_sent_total") == received.len() as f64
    });
    for (name, expected) in [
        ("nodestrike_bytes_received_total", 8),
        ("nodestrike_bytes_sent_total", received.concat().len()),
        ("nodestrike_packets_dropped_total", 2),
        ("nodestrike_joins_total", 1),
        ("nodestrike_disconnects_total", 1),
        ("nodestrike_clients", 0),
        ("nodestrike_unconfirmed_clients", 0),
        ("nodestrike_rooms", 0),
    ] {
        assert_eq!(server.metric(name), expected as f64, "{name}");
    }
    for name in [
        "nodestrike_tick_lateness_seconds_count",
        "nodestrike_merge_duration_seconds_count",
        "nodestrike_ticks_total",
    ] {
        assert!(server.metric(name) >= 3.0, "{name}");
    }
    for name in
        ["nodestrike_shard_busy_seconds_total", "process_cpu_seconds_total", "process_resident_memory_bytes"]
    {
        assert!(server.metric(name) > 0.0, "{name}");
    }
    let frames = if setup.is_xdp() { received.len() } else { 0 };
    assert_eq!(server.metric("nodestrike_xdp_packets_sent_total"), frames as f64);
    let info = format!("version=\"{}\",io=\"{}\"", env!("CARGO_PKG_VERSION"), setup.io);
    assert_eq!(server.series("nodestrike_info", &info), [1.0]);
}

#[test]
fn each_kind_of_request_gets_its_status() {
    let server = Setup::ANY.start(&[]);
    let huge = format!("GET /metrics HTTP/1.1\r\nCookie: {}\r\n\r\n", "x".repeat(40_000));
    for (request, status) in [
        ("GET /healthz HTTP/1.0\r\n\r\n", 200),
        ("GET /readyz/?verbose HTTP/1.1\n\n", 200),
        ("GET http://localhost:9777/healthz HTTP/1.1\r\n\r\n", 200),
        ("GET /other HTTP/1.1\r\n\r\n", 404),
        ("POST /metrics HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi", 405),
        ("\x16\x03\x01 hello", 400),
        (&huge, 431),
    ] {
        assert_eq!(server.raw_request(request.as_bytes()).0, status, "{request:.40}");
    }
    assert_eq!(server.raw_request(b"HEAD /metrics HTTP/1.1\r\n\r\n"), (200, String::new()));
}

#[test]
fn idle_slow_and_unread_connections_block_nothing() {
    let server = Setup::ANY.start(&[]);
    let openings = ["", "GET /metr", "GET /metrics HTTP/1.1\r\n\r\n"];
    let connect = |opening: &&str| {
        let mut stream = TcpStream::connect(server.http).unwrap();
        stream.write_all(opening.as_bytes()).unwrap();
        stream
    };
    let _held: Vec<_> = openings.iter().cycle().take(300).map(connect).collect();
    assert_eq!(server.get("/healthz"), (200, "ok\n".into()));
    assert!((250.0..280.0).contains(&server.metric("process_open_fds")), "they are held, up to the cap");
}
