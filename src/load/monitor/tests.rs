use std::collections::BTreeSet;
use std::time::Duration;

use super::*;

const METERED: Metered =
    Metered { server_cpu_seconds: 0.25, server_resident_bytes: 4096, is_generator_full: false };

fn page_of(records: &[(&str, &Sample, Option<Metered>)]) -> String {
    let mut backends = BTreeMap::<String, Totals>::new();
    for &(backend, sample, metered) in records {
        backends.entry(backend.into()).or_default().add(sample, metered);
    }
    page::render(&backends)
}

#[track_caller]
fn assert_has(page: &str, series: &[&str]) {
    for line in series.iter().map(|series| format!("\nnodestrike_load_{series}\n")) {
        assert!(page.contains(&line), "{line} is not in {page}");
    }
}

#[test]
fn counters_add_up_and_gauges_are_the_latest_for_each_back_end_apart() {
    let second = Sample {
        seconds: 1.0,
        clients: 5,
        responding: 4,
        ticks_due: 100.0,
        ticks: 90,
        invalid: 1,
        evictions: 2,
        bytes_sent: 30,
        bytes_received: 70,
        turns: 400,
        late_turns: 3,
        busy_seconds: 0.125,
        ..Sample::default()
    };
    let dropping = Sample { socket_drops: 7, ..second.clone() };
    let idle = Sample::default();
    let page = page_of(&[
        ("a", &second, Some(METERED)),
        ("b", &second, Some(Metered { is_generator_full: true, ..METERED })),
        ("a", &dropping, Some(METERED)),
        ("b", &idle, Some(Metered::default())),
    ]);
    assert_has(
        &page,
        &[
            r#"clients{backend="a"} 5"#,
            r#"responding_clients{backend="a"} 4"#,
            r#"measured_seconds_total{backend="a"} 2"#,
            r#"ticks_due_total{backend="a"} 200"#,
            r#"ticks_received_total{backend="a"} 180"#,
            r#"invalid_messages_total{backend="a"} 2"#,
            r#"evictions_total{backend="a"} 4"#,
            r#"bytes_sent_total{backend="a"} 60"#,
            r#"bytes_received_total{backend="a"} 140"#,
            r#"turns_total{backend="a"} 800"#,
            r#"late_turns_total{backend="a"} 6"#,
            r#"socket_drops_total{backend="a"} 7"#,
            r#"saturated_seconds_total{backend="a"} 1"#,
            r#"generator_busy_seconds_total{backend="a"} 0.25"#,
            r#"server_cpu_seconds_total{backend="a"} 0.5"#,
            r#"server_resident_memory_bytes{backend="a"} 4096"#,
            r#"clients{backend="b"} 0"#,
            r#"ticks_received_total{backend="b"} 90"#,
            r#"saturated_seconds_total{backend="b"} 1"#,
            r#"server_resident_memory_bytes{backend="b"} 0"#,
        ],
    );
}

#[test]
fn a_bucket_includes_its_bound_and_the_last_includes_all() {
    let mut sample = Sample::default();
    [100, 101, 101].into_iter().for_each(|micros| sample.round_trip.record(Duration::from_micros(micros)));
    [25, 9000].into_iter().for_each(|millis| sample.state_age.record(Duration::from_millis(millis)));
    assert_has(
        &page_of(&[("a", &sample, None)]),
        &[
            r#"round_trip_seconds_bucket{backend="a",le="0.00008"} 0"#,
            r#"round_trip_seconds_bucket{backend="a",le="0.0001"} 1"#,
            r#"round_trip_seconds_bucket{backend="a",le="0.00015"} 3"#,
            r#"round_trip_seconds_sum{backend="a"} 0.000302"#,
            r#"state_age_seconds_bucket{backend="a",le="0.025"} 1"#,
            r#"state_age_seconds_bucket{backend="a",le="8"} 1"#,
            r#"state_age_seconds_bucket{backend="a",le="+Inf"} 2"#,
            r#"state_age_seconds_count{backend="a"} 2"#,
        ],
    );
}

#[test]
fn an_unmetered_server_has_no_figures_and_a_name_stays_text() {
    let page = page_of(&[("say \"hi\"\n", &Sample::default(), None)]);
    assert_has(&page, &[r#"clients{backend="say \"hi\"\n"} 0"#]);
    assert!(!page.contains("nodestrike_load_server_"), "{page}");
}

#[test]
fn the_docs_list_exactly_the_metrics_and_types_that_are_served() {
    let page = page_of(&[("a", &Sample::default(), Some(METERED))]);
    let served: BTreeSet<_> =
        page.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split_once(' ')).collect();
    let rows = include_str!("../../../docs/monitoring-reference.md").lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("| `")?.split_once("` | ")?;
        name.starts_with("nodestrike_load_").then_some((name, rest.split(' ').next()?))
    });
    assert_eq!(served, rows.collect());
}

#[test]
fn the_address_is_spelled_as_for_serve_with_a_port_of_its_own() {
    for (text, address) in [
        (" OFF\r", None),
        ("none", None),
        ("9000", Some("127.0.0.1:9000")),
        (":9000", Some("[::]:9000")),
        ("localhost", Some("127.0.0.1:9778")),
        ("0.0.0.0", Some("0.0.0.0:9778")),
    ] {
        assert_eq!(text.parse::<MetricsListen>().unwrap().0, address.map(|address| address.parse().unwrap()));
    }
}
