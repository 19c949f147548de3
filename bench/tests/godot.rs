//! The real Godot client and server. Run with `cargo test -p nodestrike-bench --test godot -- --ignored`,
//! with Godot 4 in `$GODOT` or on `PATH`, and after `godot/build-extension`.

mod common;

use std::collections::HashSet;
use std::fs::{self, File};
use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use common::{BENCH, Lab, quoted, wait_until};
use nodestrike::internal::Walker;

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../godot");

fn godot(arguments: &str) -> Command {
    godot_in(Path::new(PROJECT), arguments)
}

fn godot_in(project: &Path, arguments: &str) -> Command {
    let mut command = Command::new(std::env::var("GODOT").unwrap_or("godot".into()));
    command.args(["--headless", "--path"]).arg(project).args(arguments.split(' '));
    command
}

fn serve(address: &str, flags: &[&str]) -> Command {
    let mut server = Command::new(BENCH);
    server.args(["nodestrike", "serve", "--listen", address, "--metrics-listen", "127.0.0.1:0"]).args(flags);
    server
}

/// A process whose output goes to a file, and which ends with the test.
struct Watched {
    process: Child,
    log: PathBuf,
}

impl Watched {
    fn start(mut command: Command, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        let process = command.stdout(file.try_clone().unwrap()).stderr(file).spawn();
        Self { process: process.expect("cannot start it; for Godot 4, set $GODOT"), log }
    }

    /// The rest of each line that starts with `start`.
    fn lines_after(&self, start: &str) -> Vec<String> {
        let log = fs::read_to_string(&self.log).unwrap();
        log.lines().filter_map(|line| Some(line.strip_prefix(start)?.into())).collect()
    }

    fn id(&self) -> String {
        wait_until("the client joins", || {
            assert_eq!(self.lines_after("error: "), [""; 0]);
            !self.lines_after("joined ").is_empty()
        });
        self.lines_after("joined ").remove(0)
    }

    fn sees_move(&self, id: &str) {
        let cells = || HashSet::<String>::from_iter(self.lines_after(&format!("player {id} at ")));
        wait_until("the other player is seen on five cells", || cells().len() >= 5);
    }

    fn sees_leave(&self, id: &str) {
        wait_until("the other player is seen to leave", || {
            !self.lines_after(&format!("player {id} left")).is_empty()
        });
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn free_address() -> String {
    UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

fn clients_see_each_other_move_and_leave(server: Command, transport: &str, address: &str) {
    let lab = Lab::new();
    let _server = Watched::start(server, lab.path("server"));
    let client = |player: u32, seconds: u32| {
        let flags =
            format!("--transport {transport} --server {address} --player {player} --duration {seconds}");
        Watched::start(godot(&format!("-- {flags} --log-players")), lab.path(&player.to_string()))
    };
    let first = client(0, 120);
    let first_id = first.id();
    let second = client(1, 5);
    first.sees_move(&second.id());
    second.sees_move(&first_id);
    // The second says goodbye when its time is up. The first is killed, and has to time out.
    first.sees_leave(&second.id());
    let third = client(2, 120);
    third.sees_move(&first_id);
    drop(first);
    third.sees_leave(&first_id);
}

#[test]
#[ignore = "needs Godot 4"]
fn on_nodestrike_real_clients_see_each_other_move_and_leave() {
    let address = free_address();
    clients_see_each_other_move_and_leave(serve(&address, &[]), "udp", &address);
}

#[test]
#[ignore = "needs Godot 4 and the extension"]
fn on_link_real_clients_see_each_other_move_and_leave() {
    let address = free_address();
    clients_see_each_other_move_and_leave(serve(&address, &["--no-classic"]), "link", &address);
}

#[test]
#[ignore = "needs Godot 4 and the extension"]
fn on_link_a_client_rejoins_a_restarted_server_and_tells_why_one_refuses_it() {
    let (lab, address) = (Lab::new(), free_address());
    let server = |flags| Watched::start(serve(&address, flags), lab.path("server"));
    let first = server(&[]);
    let flags = format!("-- --transport link --server {address} --duration 120 --log-players");
    let client = Watched::start(godot(&flags), lab.path("client"));
    client.id();
    drop(first);
    // The port of a killed server stays bound for a moment.
    let is_free = || wait_until("the port is free", || UdpSocket::bind(&address).is_ok());
    is_free();
    let second = server(&[]);
    wait_until("the client rejoins", || client.lines_after("joined ").len() >= 2);
    drop(second);
    is_free();
    let _third = server(&["--games", "relay"]);
    wait_until("the client tells why it is refused", || {
        client.lines_after("warning: ").iter().any(|line| line.contains("does not serve this game"))
    });
}

#[test]
#[ignore = "needs Godot 4"]
fn without_the_extension_the_game_still_plays_and_link_says_what_to_do() {
    let (lab, address) = (Lab::new(), free_address());
    let project = lab.path("project");
    assert!(Command::new("cp").arg("-R").arg(PROJECT).arg(&project).status().unwrap().success());
    let _ = fs::remove_dir_all(project.join(".godot"));
    let _ = fs::remove_file(project.join("addons/nodestrike/nodestrike.gdextension"));
    let _server = Watched::start(serve(&address, &[]), lab.path("server"));
    let flags = |transport| format!("-- --transport {transport} --server {address} --log-players");

    let client = Watched::start(godot_in(&project, &flags("udp")), lab.path("client"));
    client.sees_move(&client.id());
    assert!(!fs::read_to_string(&client.log).unwrap().contains("ERROR"));

    let output = godot_in(&project, &flags("link")).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert!(said.contains("run godot/build-extension") && !said.contains("ERROR"), "{said}");
}

#[test]
#[ignore = "needs Godot 4"]
fn on_the_enet_server_real_clients_see_each_other_move_and_leave() {
    let address = free_address();
    let server = godot(&format!("res://demos/grid/server/enet_server.tscn -- --listen {address}"));
    clients_see_each_other_move_and_leave(server, "enet", &address);
}

#[test]
#[ignore = "needs Godot 4"]
fn the_godot_bot_walks_the_same_path_as_the_bots_of_load() {
    const TICKS: usize = 2000;
    for (seed, player) in [(1, 0), (0, 7), (u32::MAX, 49_999)] {
        let script =
            format!("-s demos/grid/tests/print_walk.gd -- --seed {seed} --player {player} --ticks {TICKS}");
        let output = godot(&script).output().expect("cannot start Godot 4; set $GODOT").stdout;
        let printed = String::from_utf8(output).unwrap();
        let printed: Vec<&str> = printed.lines().filter(|line| line.starts_with(char::is_numeric)).collect();

        let mut walker = Walker::new(seed, player);
        let walk = std::iter::repeat_with(|| {
            walker.tick();
            let (at, goal) = (walker.position(), walker.goal());
            format!("{},{},{},{}", at.x, at.y, goal.x, goal.y)
        });
        assert_eq!(printed, walk.take(TICKS).collect::<Vec<_>>(), "seed {seed}, player {player}");
    }
}

fn assert_played_well(lab: &Lab, round: &str) {
    assert_eq!(lab.figure(round, "responding_percent"), 100.0, "{round}");
    assert_eq!(lab.figure(round, "invalid_per_s"), 0.0, "{round}");
    assert!(lab.figure(round, "loss_percent") < 25.0, "{round}");
    assert!(lab.figure(round, "rtt_p50_ms") > 0.0 && lab.figure(round, "state_age_p50_ms") > 0.0, "{round}");
}

#[test]
#[ignore = "needs Godot 4"]
fn enet_bots_fill_two_rooms_of_the_real_server_and_find_its_best_frame_rate() {
    let lab = Lab::new();
    let flags = ["--backends", "godot-best", "--frame-rates", "5", "--clients", "130", "--duration", "3s"];
    lab.run("quick", &flags).expect(0, &[]);
    assert_eq!(lab.rounds(), ["godot-5fps_130_0", "godot_130_0", "godot_130_1"]);
    assert_played_well(&lab, "godot_130_1");
    // A STATE and a TICK 20 times a second and a ping with its answer make 42. ENet's default pings add 3.
    let packets_each = lab.figure("godot_130_1", "wire_packets_per_s") / 130.0;
    assert!(packets_each < 43.5, "{packets_each} packets a second for each client");
    assert!(lab.read("report.html").contains("default frame rate measured best"));
}

#[test]
#[ignore = "needs Godot 4"]
fn a_tiny_paper_run_measures_real_clients_on_both_transports() {
    let lab = Lab::new();
    lab.run("paper", &["--clients", "2", "--duration", "3s", "--backends", "mmsg,godot"]).expect(0, &[]);
    for round in ["mmsg_2_1", "godot_2_1"] {
        assert_played_well(&lab, round);
        assert!(lab.figure(round, "wire_packets_per_s") > lab.figure(round, "messages_per_s"));
    }
    assert!(lab.read("report.html").contains("Godot 4."));
}

#[test]
#[ignore = "needs Godot 4 and its release template"]
fn the_server_is_exported_unless_the_editor_is_asked_for_and_the_results_say_which() {
    let memory_with = |flags: &[&str], build: &str, title: &str| {
        let lab = Lab::new();
        lab.run("quick", &[&["--backends", "godot"], flags].concat()).expect(0, &[title]);
        assert_eq!(lab.json("results.json")["server"]["machine"]["godot_build"], build);
        assert!(lab.read("report.html").contains(title));
        lab.figure("godot_3_1", "server_memory_mb")
    };
    let exported = memory_with(&[], "exported", "is an exported release build");
    assert!(exported < memory_with(&["--godot-editor"], "editor", "is an editor build"));
}

#[test]
#[ignore = "needs Godot 4"]
fn the_editor_does_not_pass_for_a_template() {
    let lab = Lab::new();
    let editor = quoted(std::env::var("GODOT").unwrap_or("godot".into()));
    fs::write(lab.path("template"), format!("#!/bin/sh\nexec {editor} \"$@\"\n")).unwrap();
    let finished = lab.run("quick", &["--backends", "godot", "--godot-template", "template"]);
    finished.expect(1, &["was not run", "not a release export template"]);
}

#[test]
#[ignore = "needs Godot 4"]
fn the_users_own_enet_server_and_client_take_the_place_of_ours() {
    let as_typed = |arguments| {
        let command = godot(arguments);
        let words = [command.get_program()].into_iter().chain(command.get_args());
        words.map(common::quoted).collect::<Vec<_>>().join(" ")
    };
    let server = as_typed("res://demos/grid/server/enet_server.tscn -- --listen {host}:{port}");
    let client = as_typed("-- --transport {transport} --server {server} --measurements {measurements}");
    let lab = Lab::new();
    lab.run("paper", &["--enet-server-command", &server, "--client-command", &client]).expect(0, &[]);
    assert_eq!(lab.rounds(), ["enet-command_3_1", "uring_3_1"]);
    assert_played_well(&lab, "enet-command_3_1");
}
