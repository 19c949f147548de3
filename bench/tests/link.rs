//! `nodestrike-bench link`, as small as it can be. Only simulated figures are judged here.

mod common;

use common::{Finished, Lab, wait_until};
use nix::sys::signal::{Signal, kill};

fn link(arguments: &str) -> Finished {
    let lab = Lab::new();
    let arguments = ["link"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>();
    lab.finish(lab.command(&arguments).spawn().unwrap())
}

/// The first number on each line that is about this server.
fn figures(finished: &Finished, server: &str) -> Vec<f64> {
    let lines = finished.said.lines().filter_map(|line| line.strip_prefix(&format!("  {server} ")));
    lines.map(|line| line.split([' ', '%']).find_map(|word| word.parse().ok()).expect(line)).collect()
}

#[test]
fn matches_are_whole_and_report_their_egress() {
    let finished = link("matches --clients 7 --duration 1s --repetitions 1");
    finished.expect(0, &["8 joined", "at 20 Hz, 2 at once", "% of a core", " MB"]);
    // 14.8 kB/s of messages, unless a busy machine makes the bots skip turns.
    assert!(matches!(figures(&finished, "egress")[..], [3.0..40.0]), "{}", finished.said);
}

#[test]
fn three_rows_share_their_rounds_and_the_relay_has_its_own() {
    let finished = link("relay,state-age CPU delivery --clients 8 --duration 1s --repetitions 1");
    finished.expect(0, &["× classic", "TICKs delivered to 8 clients", "State age at 8", "in matches of 4"]);
    assert_eq!(finished.said.matches("8 joined").count(), 4, "{}", finished.said);
    for (server, rows) in [("Link", 4), ("classic", 3), ("ENet", 3)] {
        let figures = figures(&finished, server);
        assert!(
            figures.len() == rows && figures.iter().all(|figure| figure.is_normal()),
            "{}",
            finished.said
        );
    }
}

#[test]
fn connections_are_timed_and_weighed_beside_enets() {
    let finished = link("connect memory --clients 4,12 --repetitions 1");
    finished.expect(0, &["12 clients connecting at once", "ticks missed: ", "from 4 to 12 clients"]);
    for server in ["Link", "ENet"] {
        let figures = figures(&finished, server);
        assert!(figures.len() == 3 && figures.iter().all(|figure| figure.is_finite()), "{}", finished.said);
    }
    link("memory --clients 4").expect(1, &["two rising counts"]);
    link("growth --clients 12,4").expect(1, &["rising counts"]);
}

#[test]
fn simulated_enet_is_as_fast_as_its_window_allows_and_link_is_no_slower() {
    let finished = link("bulk --seeds 1");
    finished.expect(0, &["no slower than ENet: met"]);
    let sixteen_windows = 1.55..2.0;
    assert!(sixteen_windows.contains(&figures(&finished, "ENet")[0]), "{}", finished.said);
}

#[test]
fn a_server_that_dies_while_it_is_measured_meets_no_target() {
    let lab = Lab::new();
    let run =
        lab.command(&["link", "relay", "--clients", "4", "--duration", "4s", "--repetitions", "1"]).spawn();
    let server = || lab.processes().into_iter().find(|(_, command)| command.contains(" serve "));
    wait_until("the server runs", || server().is_some());
    // Past the joining, unless the machine is busy, and then the outcome is the same.
    std::thread::sleep(std::time::Duration::from_secs(1));
    kill(server().unwrap().0, Signal::SIGKILL).unwrap();
    lab.finish(run.unwrap()).expect(1, &["the server ended early"]);
}
