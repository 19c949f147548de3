//! `run --metrics-listen`, against the figures that the same run saves.

mod common;

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::Child;

use common::{Lab, pid, wait_until};
use nix::sys::signal::{Signal, kill};
use nodestrike::internal::Scrape;

/// A client program that gets 10 of its 20 TICKs in each of the next 90 seconds, and says so at once.
const HALF_DEAF_CLIENT: &str = r#"sh -c '
    now=$(date +%s); exec >"$0"; echo unix_ms,event,value; echo ${now}000,joined,1
    for second in $(seq $now $((now + 90))); do
        echo ${second}000,rtt,0.3; for tenth in 0 1 2 3 4 5 6 7 8 9; do echo $second${tenth}00,tick,11; done
    done | cat; exec sleep 90' {measurements}"#;

struct Watched {
    run: Child,
    address: SocketAddr,
}

struct Page(Scrape);

impl Watched {
    fn start(lab: &Lab, flags: &[&str]) -> Self {
        let mut run = lab.start("quick", &[flags, &["--metrics-listen", "0"]].concat());
        let line = BufReader::new(run.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { address: line.split('/').nth(2).expect(&line).parse().unwrap(), run }
    }

    fn page(&self) -> Page {
        Page(Scrape::fetch(self.address).unwrap())
    }

    fn page_when(&self, what: &str, holds: impl Fn(&Page) -> bool) -> Page {
        let mut page = self.page();
        wait_until(what, || {
            page = self.page();
            holds(&page)
        });
        page
    }

    fn interrupt(self, lab: &Lab) {
        kill(pid(&self.run), Signal::SIGINT).unwrap();
        lab.finish(self.run).expect(130, &[]);
    }
}

impl Page {
    fn get(&self, name: &str, backend: &str) -> f64 {
        self.0.sum(&format!("nodestrike_load_{name}"), &format!("backend=\"{backend}\"")).unwrap()
    }
}

#[test]
fn a_finished_round_reads_as_it_was_saved_for_a_server_with_no_metrics_and_two_generators() {
    let lab = Lab::new();
    // The second server never binds its port, which holds the run still after the first round.
    let server = format!(
        "sh -c 'mkdir first || exec sleep 90; exec \"$@\"' sh {} select-loop --listen {{listen}}",
        common::quoted(common::BENCH)
    );
    let flags = "--backends command --duration 2s --repetitions 2 --server-address 127.0.0.1 \
                 --generator-prefix env --generator-prefix env --server-command";
    let watched = Watched::start(&lab, &flags.split_whitespace().chain([&*server]).collect::<Vec<_>>());
    wait_until("the first round is saved", || !lab.rounds().is_empty());
    let page = watched.page();
    watched.interrupt(&lab);

    let shown = |name| page.get(name, "command-1");
    let saved = |key| lab.figure("command-1_3_1", key);
    assert_eq!(["measured_seconds_total", "ticks_due_total", "clients"].map(shown), [2.0, 120.0, 0.0]);
    assert_eq!(shown("ticks_received_total"), 2.0 * saved("messages_per_s"));
    assert!((50.0 * shown("server_cpu_seconds_total") - saved("server_cpu_percent")).abs() < 1e-4);
    assert!(saved("server_cpu_percent") > 0.0 && shown("state_age_seconds_count") > 0.0);
}

#[test]
fn client_programs_are_shown_while_they_play_and_each_second_once() {
    let lab = Lab::new();
    let flags = ["--backends", "select", "--client-command", HALF_DEAF_CLIENT];
    let long = Watched::start(&lab, &[&flags[..], &["--duration", "80s"]].concat());
    let page =
        long.page_when("two seconds are shown", |page| page.get("measured_seconds_total", "select") >= 2.0);
    long.interrupt(&lab);
    let seconds = page.get("measured_seconds_total", "select");
    assert_eq!(
        [
            "clients",
            "responding_clients",
            "ticks_due_total",
            "ticks_received_total",
            "round_trip_seconds_count"
        ]
        .map(|name| page.get(name, "select")),
        [3.0, 3.0, 60.0 * seconds, 30.0 * seconds, 3.0 * seconds]
    );
    assert!(page.get("server_resident_memory_bytes", "select") > 0.0);

    let lab = Lab::new();
    let short = Watched::start(&lab, &[&flags[..], &["--duration", "3s", "--repetitions", "9"]].concat());
    let page = short.page_when("a round has ended", |page| {
        page.get("measured_seconds_total", "select") > 0.0 && page.get("clients", "select") == 0.0
    });
    short.interrupt(&lab);
    let seconds = page.get("measured_seconds_total", "select");
    assert_eq!((seconds % 3.0, page.get("ticks_received_total", "select")), (0.0, 30.0 * seconds));
}

#[test]
fn every_back_end_is_on_the_page_before_its_first_round() {
    let lab = Lab::new();
    let flags = "--backends mmsg,godot-best --frame-rates 250 --godot /no/godot --warm-up 80s";
    let watched = Watched::start(&lab, &flags.split(' ').collect::<Vec<_>>());
    let page = watched.page();
    wait_until("the run has begun", || lab.path("out/run.json").exists());
    watched.interrupt(&lab);
    for backend in ["mmsg", "godot", "godot-250fps"] {
        assert_eq!(page.get("server_cpu_seconds_total", backend), 0.0);
    }
    assert!(!page.0.text().contains("godot-best"), "no round carries that name");
}
