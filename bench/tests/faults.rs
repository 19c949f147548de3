//! What goes wrong during a run. `Lab::finish` also checks that each case leaves no process behind.

mod common;

use std::fs;
use std::net::UdpSocket;
use std::process::Child;

use common::{BENCH, Lab, pid, quoted, wait_until};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

const TWO_ROUNDS: [&str; 4] = ["--backends", "select", "--repetitions", "2"];

/// Starts a long round whose server is a grandchild, behind a wrapper that ignores SIGTERM.
fn start_long_round(lab: &Lab) -> Child {
    let server = format!(
        "sh -c 'trap \"\" TERM; \"$@\"; echo out of cheese' sh {} select-loop --listen {{listen}}",
        quoted(BENCH)
    );
    let run =
        lab.start("quick", &["--backends", "command", "--server-command", &server, "--duration", "10m"]);
    let has_bots = |(pid, _): &(Pid, String)| {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        threads
            .filter_map(|thread| fs::read_to_string(thread.path().join("comm")).ok())
            .any(|name| name.starts_with("bots"))
    };
    wait_until("the bots play", || lab.processes().iter().any(has_bots));
    run
}

fn kill_those(lab: &Lab, command_start: &str) {
    for (pid, _) in lab.processes().iter().filter(|(_, command)| command.starts_with(command_start)) {
        // One death can bring about the next before its turn.
        let _ = kill(*pid, Signal::SIGKILL);
    }
}

#[test]
fn a_back_end_that_crashes_in_a_round_is_reported_with_its_last_output() {
    let lab = Lab::new();
    let run = start_long_round(&lab);
    kill_those(&lab, &format!("{BENCH} select-loop"));
    lab.finish(run).expect(1, &["the server ended early", "out of cheese"]);
    assert!(lab.read("report.html").contains("out of cheese"));
}

#[test]
fn a_back_end_that_cannot_start_costs_the_others_nothing() {
    let lab = Lab::new();
    let flags = ["--server-command", "sh -c 'exit 7' {port}", "--server-command", "./absent {port}"];
    lab.run("quick", &[&TWO_ROUNDS[..], &flags].concat()).expect(1, &["exit status: 7", "\"./absent\""]);
    assert_eq!(lab.rounds(), ["command-1_3_1", "command-2_3_1", "select_3_1", "select_3_2"]);
    assert_eq!(lab.json("results.json")["backends"], serde_json::json!(["select"]));
}

#[test]
fn a_taken_port_is_named_and_the_round_runs_once_it_is_free() {
    let lab = Lab::new();
    let holder = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = holder.local_addr().unwrap().port().to_string();
    lab.run("quick", &["--backends", "select", "--port", &port])
        .expect(1, &[&format!("port {port} is in use"), "--port"]);
    lab.run("quick", &["--backends", "select"]).expect(0, &[]);
    assert!(lab.figure("select_3_1", "messages_per_s") > 0.0);
    assert!(!lab.read("report.html").contains("in use"));
}

#[test]
fn a_prefix_that_fails_shows_its_own_complaint() {
    let prefix = "sh -c 'echo no route to host >&2'";
    let finished = Lab::new().run("quick", &["--server-prefix", prefix, "--server-address", "127.0.0.1"]);
    finished.expect(1, &["the agent ended (no route to host)"]);
}

#[test]
fn ctrl_c_keeps_the_finished_rounds_and_the_same_command_resumes() {
    let lab = Lab::new();
    let flags = ["--backends", "select", "--repetitions", "4"];
    let run = lab.start("quick", &flags);
    wait_until("a round is saved", || !lab.rounds().is_empty());
    killpg(pid(&run), Signal::SIGINT).unwrap();
    lab.finish(run).expect(130, &["repeat the command to resume"]);
    assert!(lab.read("report.html").contains("unfinished"));
    let first = lab.read("steps/select_3_1.json");

    lab.run("quick", &flags).expect(0, &["Resuming"]);
    assert_eq!((lab.rounds().len(), lab.read("steps/select_3_1.json")), (4, first));
    assert!(!lab.read("report.html").contains("unfinished"));
}

#[test]
fn killing_the_runner_leaves_no_process_behind() {
    let lab = Lab::new();
    let run = start_long_round(&lab);
    kill(pid(&run), Signal::SIGKILL).unwrap();
    assert_eq!((lab.finish(run).code, lab.processes()), (None, Vec::new()));
}

#[test]
fn killing_the_agents_leaves_no_process_behind() {
    let lab = Lab::new();
    let run = start_long_round(&lab);
    kill_those(&lab, &format!("{BENCH} agent"));
    lab.finish(run).expect(1, &["the agent ended"]);
}

#[test]
fn a_second_run_cannot_write_to_a_folder_in_use() {
    let lab = Lab::new();
    let first = start_long_round(&lab);
    let second = lab.start("quick", &TWO_ROUNDS).wait_with_output().unwrap();
    kill(pid(&first), Signal::SIGTERM).unwrap();
    lab.finish(first).expect(130, &[]);
    assert!(String::from_utf8_lossy(&second.stderr).contains("another run is writing"));
}

#[test]
fn damaged_files_are_named_and_only_what_they_held_is_lost() {
    let lab = Lab::new();
    lab.run("quick", &TWO_ROUNDS).expect(0, &[]);
    let kept = lab.read("steps/select_3_1.json");
    let cut = lab.read("steps/select_3_2.json");
    fs::write(lab.path("out/steps/select_3_2.json"), &cut[..cut.len() / 2]).unwrap();
    lab.report().expect(1, &["steps/select_3_2.json is damaged"]);
    assert_eq!(lab.json("results.json")["cells"][0]["repetitions"], 1);

    fs::write(lab.path("out/run.json"), [0; 100]).unwrap();
    lab.run("quick", &TWO_ROUNDS).expect(1, &["run.json is damaged; delete it"]);
    fs::remove_file(lab.path("out/run.json")).unwrap();
    lab.run("quick", &TWO_ROUNDS).expect(0, &["select_3_2.json is damaged"]);
    assert_eq!(lab.read("steps/select_3_1.json"), kept);
    assert_eq!(lab.json("results.json")["cells"][0]["repetitions"], 2);
}

#[test]
fn a_folder_is_never_resumed_with_other_settings() {
    let lab = Lab::new();
    lab.run("quick", &["--backends", "select"]).expect(0, &[]);
    lab.run("quick", &["--backends", "select", "--duration", "2s"])
        .expect(1, &["duration_s was 1, and is now 2"]);
}
