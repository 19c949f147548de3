//! Whole runs of the real program, as short as they can be.

mod common;

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use common::{BENCH, Lab, quoted};

/// Like `ssh HOST`, it prints a banner, joins its arguments, and has a shell parse them again.
const LIKE_SSH: &str = r#"sh -c 'printf "Welcome"; eval "$*"' ssh"#;

#[test]
fn a_run_measures_each_back_end_and_writes_every_file() {
    let lab = Lab::new();
    lab.run("quick", &["--backends", "mmsg,select", "--repetitions", "2"])
        .expect(0, &["left]", "H0 is", "report.html"]);

    assert_eq!(lab.rounds(), ["mmsg_3_1", "mmsg_3_2", "select_3_1", "select_3_2"]);
    for round in lab.rounds() {
        for key in
            ["messages_per_s", "rtt_p50_ms", "state_age_p99_ms", "server_cpu_percent", "server_memory_mb"]
        {
            assert!(lab.figure(&round, key) > 0.0, "{key} of {round}");
        }
        assert!(lab.figure(&round, "wire_packets_per_s") > lab.figure(&round, "messages_per_s"));
        assert_eq!(lab.figure(&round, "invalid_per_s"), 0.0);
    }
    let results = lab.json("results.json");
    assert_eq!((&results["version"], &results["settings"]["duration_s"]), (&1.into(), &1.into()));
    assert_eq!(
        results["server"]["machine"]["kernel"],
        fs::read_to_string("/proc/sys/kernel/osrelease").unwrap().trim()
    );
    assert_eq!(["steps.csv", "seconds.csv"].map(|name| lab.read(name).lines().count()), [5, 5]);
    assert!(lab.read("tests.csv").contains("mmsg,select,3,rtt_p50_ms,2,"));
    assert!(lab.read("plots/loss_percent_over_time_3.svg").starts_with("<svg xmlns="));

    let page = lab.read("report.html");
    fs::remove_file(lab.path("out/report.html")).unwrap();
    lab.report().expect(0, &[]);
    assert_eq!(lab.read("report.html"), page);
}

#[test]
fn link_and_plain_enet_play_the_same_game_and_two_generators_fill_one_room() {
    let lab = Lab::new();
    let two =
        ["--generator-prefix", "env A=1", "--generator-prefix", "env A=2", "--server-address", "127.0.0.1"];
    lab.run("quick", &[&["--backends", "enet,link", "--clients", "64"], &two[..]].concat()).expect(0, &[]);
    for round in ["link_64_1", "enet_64_1"] {
        assert_eq!(lab.figure(round, "invalid_per_s"), 0.0);
        assert!(lab.figure(round, "rtt_p50_ms") > 0.0 && lab.figure(round, "state_age_p50_ms") > 0.0);
        let bytes_for_a_tick = 1e6 * lab.figure(round, "mb_per_s") / lab.figure(round, "messages_per_s");
        assert!(bytes_for_a_tick > 64.0 * 9.0, "{round} has no room of 64: {bytes_for_a_tick}");
    }
    assert!(["NodeStrike Link", "Plain ENet"].iter().all(|title| lab.read("report.html").contains(title)));
    Lab::new().run("paper", &["--backends", "enet"]).expect(1, &["pass --client-kind bots"]);
}

#[test]
fn the_server_and_a_local_generator_get_different_cores_if_there_are_two() {
    let lab = Lab::new();
    let server = format!(
        "sh -c 'while read -r line; do echo \"$line\"; done </proc/self/status >status; \
         exec \"$@\"' sh {} select-loop --listen {{listen}}",
        quoted(BENCH)
    );
    let finished = lab.run("quick", &["--backends", "command", "--server-command", &server]);
    finished.expect(0, &[]);
    let run = lab.json("run.json");
    let core = &run["server"]["cores"][0];
    assert!(
        fs::read_to_string(lab.path("status")).unwrap().contains(&format!("Cpus_allowed_list:\t{core}\n"))
    );
    let generator_cores = run["generators"][0]["cores"].as_array().unwrap();
    if generator_cores.contains(core) {
        assert_eq!(generator_cores.len(), 1);
        finished.expect(0, &["share a core"]);
    }
}

#[test]
fn the_users_variables_do_not_change_a_built_in_server() {
    let lab = Lab::new();
    let flags = "run quick --out out --backends mmsg --clients 3 --duration 1s --repetitions 1";
    let mut command = lab.command(&Vec::from_iter(flags.split(' ')));
    lab.finish(command.env("NODESTRIKE_CLASSIC_ALLOW", "192.0.2.0/24").spawn().unwrap()).expect(0, &[]);
    assert!(lab.figure("mmsg_3_1", "messages_per_s") > 0.0);
}

#[test]
fn without_godot_the_run_says_so_and_the_report_marks_it() {
    let lab = Lab::new();
    let finished = lab.run("quick", &["--backends", "select,godot,godot-best", "--godot", "/no/godot"]);
    finished.expect(0, &["Godot ENet at its best was not run", "/no/godot"]);
    assert_eq!(lab.rounds(), ["select_3_1"]);
    let page = lab.read("report.html");
    assert!(page.contains("default frame rate was not run") && !page.contains("unfinished"));

    Lab::new().run("paper", &["--godot", "/no/godot"]).expect(1, &["NodeStrike io_uring was not run"]);
}

#[test]
fn capacity_climbs_for_each_shard_count_and_says_at_least_at_the_ceiling() {
    let lab = Lab::new();
    // Long enough for a stall on a busy machine to stay inside the criteria.
    let flags =
        Vec::from_iter("--backends mmsg --shards 1,2 --max-clients 3 --duration 2s --confirm 3s".split(' '));
    let said = ["Capacity of mmsg: ", "Capacity of mmsg-2shards: ", "confirmed over only 3 s"];
    lab.run("capacity", &flags).expect(0, &said);
    for found in lab.json("results.json")["capacities"].as_array().unwrap() {
        assert!(found["clients"] != 3 || found["at_least"] == true, "{found}");
        if found["clients"] != 0 {
            let round = lab.json(&format!(
                "steps/{}_{}_9999.json",
                found["backend"].as_str().unwrap(),
                found["clients"]
            ));
            assert_eq!(round["seconds"].as_array().unwrap().len(), 3);
            assert!(round["figures"]["loss_percent"].as_f64().unwrap() <= 0.1, "{round}");
        }
    }
    assert!(lab.read("plots/capacity.svg").contains("2 shards"));

    let rounds = lab.rounds();
    lab.run("capacity", &flags).expect(0, &["Resuming"]);
    assert_eq!(lab.rounds(), rounds);
}

#[test]
fn generators_behind_a_reparsing_prefix_share_the_clients_and_hostile_text_stays_text() {
    let lab = Lab::new();
    let program = "=a $(>ran) <b>'\"; x";
    std::os::unix::fs::symlink(BENCH, lab.path(program)).unwrap();
    fs::create_dir(lab.path("@bin")).unwrap();
    std::os::unix::fs::symlink(BENCH, lab.path("@bin").join(&program[1..])).unwrap();
    let server = format!("@bin/{} select-loop --listen {{listen}}", quoted(&program[1..]));
    let agent = lab.path(program);
    #[rustfmt::skip]
    let flags = [
        "--backends", "command", "--server-command", &server, "--agent", agent.to_str().unwrap(),
        "--server-prefix", LIKE_SSH, "--generator-prefix", LIKE_SSH, "--generator-prefix", LIKE_SSH,
    ];
    lab.run("quick", &flags).expect(0, &[]);

    assert_eq!(lab.figure("command-1_3_1", "responding_percent"), 100.0);
    assert!(!lab.path("ran").exists());
    let page = lab.read("report.html");
    assert!(page.contains("$(&gt;ran) &lt;b&gt;") && !page.contains("ran) <b>"));
    let rounds = lab.read("steps.csv");
    let row = csv::Reader::from_reader(rounds.as_bytes()).records().next().unwrap().unwrap();
    assert_eq!(row.iter().next_back().unwrap(), format!("'{server}"));
}

/// Runs client programs that hand in `csv` as their measurements.
fn run_with_clients_that_write(lab: &Lab, csv: &str) -> common::Finished {
    fs::write(lab.path("prepared.csv"), csv).unwrap();
    let client = "sh -c 'cp prepared.csv \"$0\"; echo \"$@\" >>told; exec sleep 600' \
                  {measurements} {transport} {player}";
    lab.run("quick", &["--backends", "select", "--client-command", client])
}

#[test]
fn a_client_command_is_measured_through_its_csv() {
    let now_ms = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
    let mut csv = format!("\u{feff}unix_ms;event;value\r\n{now_ms};joined;1\r\n");
    for at in (now_ms..now_ms + 120_000).step_by(100) {
        csv += &format!("{at};tick;29\r\n{at};rtt;0,5\r\n");
    }
    let lab = Lab::new();
    run_with_clients_that_write(&lab, &csv).expect(0, &[]);
    let figures = ["messages_per_s", "loss_percent", "rtt_p95_ms"].map(|key| lab.figure("select_3_1", key));
    assert_eq!(figures, [30.0, 50.0, 0.5]);
    let told = fs::read_to_string(lab.path("told")).unwrap();
    assert!((0..3).all(|player| told.contains(&format!("udp {player}\n"))), "{told}");
}

#[test]
fn a_bad_client_csv_names_the_line_and_the_cause() {
    let finished = run_with_clients_that_write(&Lab::new(), "unix_ms,event,value\n1767225600,joined,1\n");
    finished.expect(1, &["the measurements of client", "line 2", "milliseconds since 1970"]);
}

#[test]
fn flags_that_cannot_work_say_what_to_pass() {
    let mistakes: [(&[&str], i32, &str); 8] = [
        (&["--clients", "0"], 2, "1,50,1000"),
        (&["--duration", "1.5s"], 2, "whole seconds"),
        (&["--backends", "epoll"], 2, "choose from uring"),
        (&["--backends", "command"], 1, "needs a --server-command"),
        (&["--server-command", "./server"], 1, "{port}"),
        (&["--client-command", "./client"], 1, "{measurements}"),
        (&["--server-prefix", "env"], 1, "--server-address"),
        (&["--backends", "select", "--server-cores", "1000"], 1, "--server-cores names core 1000"),
    ];
    for (flags, code, advice) in mistakes {
        Lab::new().run("quick", flags).expect(code, &[advice]);
    }
}
