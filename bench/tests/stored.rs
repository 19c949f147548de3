//! `version-1/` is a real result folder in the first released format. It must open for ever, so never
//! regenerate it: add a folder for each new version.

mod common;

use std::fs;
use std::path::Path;

use common::Lab;

fn lab_with_version_1() -> Lab {
    let lab = Lab::new();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1");
    fs::create_dir_all(lab.path("out/steps")).unwrap();
    fs::copy(stored.join("run.json"), lab.path("out/run.json")).unwrap();
    for round in fs::read_dir(stored.join("steps")).unwrap().flatten() {
        fs::copy(round.path(), lab.path("out/steps").join(round.file_name())).unwrap();
    }
    lab
}

#[test]
fn a_version_1_folder_gives_its_figures_and_verdicts() {
    let lab = lab_with_version_1();
    lab.report().expect(0, &["H0 is rejected and H1 does not hold", "The Godot server is an editor build"]);

    let results = lab.json("results.json");
    let tests = results["comparisons"][0]["tests"].as_array().unwrap();
    let test = tests.iter().find(|test| test["clients"] == 20 && test["measure"] == "rtt_p50_ms").unwrap();
    // SciPy's p for the round trips in the stored rounds.
    assert!((test["p"].as_f64().unwrap() - 0.0913084421404264).abs() < 1e-9, "{test}");

    let page = lab.read("report.html");
    assert!(page.contains("no difference found") && !page.contains("the same"));
    assert!(!page.contains("NaN") && !page.contains("unfinished"));
    for outside_resource in ["<script", "<link", "src=", "href=", "url("] {
        assert!(!page.contains(outside_resource), "{outside_resource}");
    }
}

#[test]
fn a_capacity_run_that_confirmed_nothing_keeps_its_counts_and_says_what_they_mean() {
    let lab = lab_with_version_1();
    let run = lab.read("run.json").replace("\"quick\"", "\"capacity\"").replace("50000", "20");
    fs::write(lab.path("out/run.json"), run).unwrap();
    lab.report()
        .expect(0, &["18 TICKs/s", "Capacity of uring: at least 20 (the search stopped at --max-clients)"]);
}

#[test]
fn a_later_version_is_refused_and_left_alone() {
    let lab = lab_with_version_1();
    fs::write(lab.path("out/run.json"), r#"{"version": 2, "all": "new"}"#).unwrap();
    lab.report().expect(1, &["format version 2", "newer nodestrike-bench"]);
    lab.run("quick", &["--backends", "select"]).expect(1, &["format version 2"]);
    assert!(lab.read("run.json").contains("\"all\""));
}

#[test]
fn a_copy_of_a_round_is_no_further_repetition() {
    let lab = lab_with_version_1();
    fs::copy(lab.path("out/steps/uring_1_1.json"), lab.path("out/steps/uring_1_1 (copy).json")).unwrap();
    lab.report().expect(1, &["(copy).json holds uring_1_1.json"]);
    assert_eq!(lab.json("results.json")["cells"][0]["repetitions"], 2);
}

#[test]
fn a_folder_without_results_says_what_to_pass() {
    Lab::new().report().expect(1, &["has no run.json"]);
}
