//! `nodestrike-bench web`, as small as it can be. With `COLYSEUS` set, the rival is measured too.

mod common;

use common::Lab;

#[test]
fn every_row_gives_its_figures() {
    let lab = Lab::new();
    let small = "--clients=7 --duration=1s --repetitions=1 --message-kib=16 --idle-sockets=40";
    let runs = ["relay", "throttle", "udp"].map(|row| {
        let arguments: Vec<_> = ["web", row].into_iter().chain(small.split(' ')).collect();
        lab.command(&arguments).spawn().unwrap()
    });
    let [relay, throttle, udp] = runs.map(|run| run.wait_with_output().unwrap()).map(|output| {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    });
    let figures = |said: &str, name: &str| -> Vec<f64> {
        let lines = said.lines().filter_map(|line| line.strip_prefix(&format!("  {name} ")));
        lines.filter_map(|line| line.split([' ', '%']).find_map(|word| word.parse().ok())).collect()
    };

    assert!(relay.starts_with("8 WebSocket members"), "{relay}");
    assert!(matches!(figures(&relay, "ours")[..], [10.0..150.0]), "{relay}");
    match std::env::var_os("COLYSEUS") {
        Some(_) => assert!(matches!(figures(&relay, "Colyseus")[..], [10.0..150.0]), "{relay}"),
        None => assert!(relay.contains("Colyseus not measured") && relay.contains("MISSED"), "{relay}"),
    }

    // 16 KiB cannot cross 1 Mbit/s in less, so the throttle was in the way.
    let seconds =
        throttle.lines().filter_map(|line| line.strip_suffix(" s")?.rsplit(' ').next()?.parse::<f64>().ok());
    assert_eq!(seconds.filter(|&seconds| seconds >= 0.1).count(), 8, "{throttle}");

    for server in ["idle", "crowded"] {
        assert!(matches!(figures(&udp, server)[..], [10.0..150.0]), "{udp}");
    }
    assert!(udp.contains("42 of the first two kinds were connected"), "{udp}");
    assert!(lab.processes().is_empty(), "{:?}", lab.processes());
}
