use metrics::{counter, describe_counter, gauge, histogram, with_local_recorder};

use super::*;

fn record(work: impl FnOnce()) -> GameRecorder {
    let recorder = GameRecorder::new(HashMap::from([("match.players".into(), vec![2.0, 8.0])]));
    with_local_recorder(&recorder, work);
    recorder
}

fn text(samples: &GameSamples) -> String {
    let mut text = String::new();
    samples.write(&mut text);
    text
}

/// The page's lines, but for its comments.
fn values(samples: &GameSamples) -> Vec<String> {
    text(samples).lines().filter(|line| !line.starts_with('#')).map(Into::into).collect()
}

#[test]
fn counters_gauges_and_histograms_are_written_as_prometheus_text() {
    let recorder = record(|| {
        describe_counter!("kills_total", "Players killed.");
        counter!("kills_total", "weapon" => "rail", "map" => "ice").increment(2);
        counter!("kills_total", "map" => "ice", "weapon" => "rail").increment(1);
        gauge!("flags").set(2.5);
        for players in [2.0, 3.0, 9.0, f64::NAN] {
            histogram!("match.players", "map" => "ice").record(players);
        }
    });
    let expected = r#"# TYPE flags gauge
flags 2.5
# HELP kills_total Players killed.
# TYPE kills_total counter
kills_total{map="ice",weapon="rail"} 3
# TYPE match_players histogram
match_players_bucket{map="ice",le="2"} 1
match_players_bucket{map="ice",le="8"} 2
match_players_bucket{map="ice",le="+Inf"} 3
match_players_sum{map="ice"} 14
match_players_count{map="ice"} 3
"#;
    assert_eq!(text(&recorder.samples()), expected);
}

#[test]
fn the_default_buckets_are_round_numbers_from_microseconds_to_megabytes() {
    let lines = values(&record(|| histogram!("wait").record(0.03)).samples());
    for line in [r#"le="0.00001"} 0"#, r#"le="0.02"} 0"#, r#"le="0.05"} 1"#, r#"le="500000"} 1"#] {
        assert!(lines.contains(&format!("wait_bucket{{{line}")), "{lines:#?}");
    }
}

#[test]
fn a_labels_text_stays_text() {
    let recorder = record(|| counter!("joins", "who" => "a\\\"} 9\nzoë\\\\").increment(1));
    assert_eq!(values(&recorder.samples()), [r#"joins{who="a\\\"} 9\nzoë\\\\"} 1"#]);
}

#[test]
fn series_that_would_spoil_the_page_are_left_off_and_counted() {
    let recorder = record(|| {
        counter!("a.b").increment(1);
        counter!("a_b").increment(1);
        gauge!("a.b").set(7.0);
        gauge!("nodestrike_clients").set(7.0);
        counter!("").increment(1);
        counter!("c", "__name__" => "d").increment(1);
        histogram!("e", "le" => "1").record(1.0);
        counter!("f", "text" => "x".repeat(600)).increment(1);
    });
    assert_eq!(values(&recorder.samples()), ["a_b 2"]);
    assert_eq!(recorder.refusals(), 6);
}

#[test]
fn at_the_cap_new_series_are_refused_and_old_ones_go_on() {
    let recorder = record(|| {
        for player in (0..MAX_SERIES + 5).chain([0]) {
            counter!("joins", "player" => player.to_string()).increment(1);
        }
    });
    let lines = values(&recorder.samples());
    assert_eq!((lines.len(), &*lines[0], recorder.refusals()), (MAX_SERIES, r#"joins{player="0"} 2"#, 5));
}

#[test]
fn another_processs_figures_are_added_and_only_its_counts_outlast_it() {
    let old = record(|| {
        counter!("kills").increment(5);
        counter!("changed").increment(5);
        gauge!("flags").set(2.0);
        gauge!("ratio").set(f64::NAN);
    });
    let old: GameSamples = serde_json::from_str(&serde_json::to_string(&old.samples()).unwrap()).unwrap();
    let new = record(|| {
        gauge!("changed").set(1.0);
        gauge!("flags").set(1.0);
    });
    let with = |others: &GameSamples| {
        let mut page = new.samples();
        page.add(others);
        values(&page)
    };
    assert_eq!(with(&old), ["changed 1", "flags 3", "kills 5"]);
    let mut ended = GameSamples::default();
    ended.add_counters(&old);
    assert_eq!(with(&ended), ["changed 1", "flags 1", "kills 5"]);
    ended.add(&old.negated_counters());
    assert_eq!(with(&ended), ["changed 1", "flags 1", "kills 0"]);
}

#[test]
fn the_counts_of_ended_builds_have_a_cap() {
    let mut ended = GameSamples::default();
    for build in 0..4 {
        let count = |n| counter!("joins", "player" => format!("{build}-{n}")).increment(1);
        ended.add_counters(&record(|| (0..MAX_SERIES).for_each(count)).samples());
    }
    assert_eq!(values(&ended).len(), 2 * MAX_SERIES);
}
