//! The operator's commands. This file has looking and acting; the others have bans, the socket and take-overs.

mod bans;
mod socket;
mod take_over;

use std::process::{Command, Output};
use std::time::{Duration, SystemTime};

use nodestrike::games::relay::{self, Event};
use nodestrike::link::{Join, Reason, TokenKey};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Player, Server, Setup, Stall, nodestrike, stderr, wait_until};

/// A runtime folder and a state folder, in which commands can find only this test's servers.
struct Machine {
    /// Not under `target`, whose path may be too long for a socket's.
    folder: TempDir,
    key: TokenKey,
}

impl Machine {
    fn new() -> Self {
        let machine = Self { folder: tempfile::tempdir().unwrap(), key: TokenKey::generate() };
        std::fs::write(machine.path("token.key"), machine.key.to_file_text()).unwrap();
        machine
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().into()
    }

    fn here(&self, mut command: Command) -> Command {
        command.env("RUNTIME_DIRECTORY", self.path("run")).current_dir(self.folder.path());
        command
    }

    fn serve(&self, flags: &[&str]) -> Server {
        Server::start(&mut self.here(Setup::ANY.command(flags)))
    }

    fn serve_with_tokens(&self, flags: &[&str]) -> Server {
        self.serve(&[&["--token-key-file=token.key"], flags].concat())
    }

    fn join(&self, server: &Server, room: &str, player: &str) -> Result<Player, Reason> {
        let token = self.key.mint(player, room, SystemTime::now() + Duration::from_secs(600));
        Player::attempt(&server.address.to_string(), Player::room(room).token(&token).trust_any_key())
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.here(nodestrike(arguments)).output().unwrap()
    }

    #[track_caller]
    fn print(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{}", stderr(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.print(&[arguments, &["--json"]].concat())).unwrap()
    }

    #[track_caller]
    fn assert_fails(&self, arguments: &[&str], words: &str) {
        assert_fails(&mut self.here(nodestrike(arguments)), words);
    }
}

#[track_caller]
fn assert_fails(command: &mut Command, words: &str) {
    let output = command.output().unwrap();
    assert!(!output.status.success() && stderr(&output).contains(words), "{output:?}");
}

/// One field of each row.
fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[track_caller]
fn end_of(player: &mut Player) -> Reason {
    loop {
        if let Event::Closed(reason) = player.next_event() {
            return reason;
        }
    }
}

#[test]
fn status_rooms_and_room_show_who_is_playing() {
    let machine = Machine::new();
    let server = machine.serve_with_tokens(&["--games=relay,ships"]);
    let _players = [("attic", "ada"), ("École", "bob"), ("École", "cy")]
        .map(|(room, player)| machine.join(&server, room, player).unwrap());

    let status = machine.json(&["status"]);
    let process = &status["processes"][0];
    assert_eq!(json!([process["state"], process["rooms"], process["players"]]), json!(["serving", 2, 3]));
    assert_eq!(column(&status["games"], "game"), json!(["relay", "ships"]));
    assert_eq!(column(&status["games"], "players"), json!([3, 0]));
    assert!(machine.print(&["status"]).contains(&server.address.to_string()));

    assert_eq!(column(&machine.json(&["rooms"])["rooms"], "name"), json!(["École", "attic"]));
    assert_eq!(machine.print(&["rooms", "--game=ships"]), "No rooms.\n");
    assert!(machine.print(&["rooms", "-n1"]).contains("the first 1 of 2"));
    wait_until("rooms have a cost", || {
        machine.json(&["rooms", "--sort=cost"])["rooms"][0]["cost"].as_f64() > Some(0.0)
    });

    let members = &machine.json(&["room", " e\u{301}COLE"])["rooms"][0]["members"];
    assert_eq!(column(members, "player"), json!(["bob", "cy"]));
    assert!(members[0]["address"] == "127.0.0.1" && members[0]["received_bytes"].as_u64() > Some(0));
    assert!(machine.print(&["room", "attic"]).contains("MEMBER  PLAYER  ADDRESS"));
    machine.assert_fails(&["room", "cellar"], "there is no room called \"cellar\"");
    assert!(!server.get("/metrics").1.contains("bob"));
}

#[test]
fn a_kick_is_told_to_the_player_and_to_the_log_and_is_kept_as_an_event() {
    let machine = Machine::new();
    let mut server = machine.serve_with_tokens(&[]);
    let [_host, mut bob] = ["ada", "bob"].map(|player| machine.join(&server, "attic", player).unwrap());
    machine.assert_fails(&["kick", "Bob"], "no member matches");
    assert!(machine.print(&["kick", "bob", "--reason", "be kind"]).contains("bob"));
    assert_eq!(end_of(&mut bob), Reason::Kicked("be kind".into()));

    let logged: Value =
        serde_json::from_str(server.process.read_until("a member was dropped").last().unwrap()).unwrap();
    let events = machine.json(&["events", "--player=bob"]);
    assert_eq!(events["total"], 1);
    for event in [&logged, &events["events"][0]] {
        let told = json!([event["player"], event["room"], event["reason"], event["detail"]]);
        assert_eq!(told, json!(["bob", "attic", "kicked", "be kind"]));
        assert!(event["round_trip_ms"].is_number() && event["loss"].is_number());
    }
    assert!(machine.print(&["events", "--room=ATTIC", "--since=1h"]).contains("kicked: be kind"));
    machine.join(&server, "attic", "bob").unwrap();
}

#[test]
fn with_no_tokens_a_member_is_kicked_by_its_id_or_its_socket_and_never_by_a_local_address() {
    let machine = Machine::new();
    let server = machine.serve(&[]);
    let [_host, mut second, mut third] = [(); 3].map(|()| Player::enter(&server, "attic"));
    machine.assert_fails(&["kick", "127.0.0.1"], "may be a proxy");
    machine.assert_fails(&["kick", "--member=2"], "--room");
    let port = &machine.json(&["room", "attic"])["rooms"][0]["members"][2]["port"];
    machine.print(&["kick", &format!("127.0.0.1:{port}")]);
    assert!(matches!(end_of(&mut third), Reason::Kicked(_)));
    machine.print(&["kick", "--room=attic", "--member=2"]);
    assert!(matches!(end_of(&mut second), Reason::Kicked(_)));
    assert_eq!(machine.json(&["rooms"])["rooms"][0]["players"], 1);
}

#[test]
fn close_asks_which_room_is_meant_when_two_have_the_name() {
    let machine = Machine::new();
    let server = machine.serve(&[]);
    let enter = |version| {
        Player::attempt(&server.address.to_string(), Join::or_create(relay::NAME, version, "attic"))
    };
    let [mut first, mut second, _third] = ["1", "2", "gd1 Chess"].map(|version| enter(version).unwrap());
    machine.assert_fails(&["close", "attic"], "3 rooms have that name");
    assert_eq!(column(&machine.json(&["rooms", "--game=chess"])["rooms"], "version"), json!(["gd1 Chess"]));
    machine.print(&["close", "Attic", "--game-version=1"]);
    assert_eq!(end_of(&mut first), Reason::RoomClosed);
    let closed = machine.json(&["close", "attic", "--all", "--reason=maintenance"]);
    assert_eq!(column(&closed["rooms"], "version"), json!(["2", "gd1 Chess"]));
    assert_eq!(end_of(&mut second), Reason::Kicked("maintenance".into()));
    machine.assert_fails(&["close", "attic"], "there is no room");
}

#[test]
fn drain_lets_players_finish_even_on_a_server_with_no_drain_of_its_own() {
    let machine = Machine::new();
    let mut server = machine.serve(&[]);
    let [mut host, mut guest] = [(); 2].map(|()| Player::enter(&server, "attic"));
    let process = &machine.json(&["drain"])["processes"][0];
    assert!(process["state"] == "draining" && process["time_left_s"].as_u64() > Some(3000), "{process}");
    wait_until("newcomers are refused", || {
        Player::attempt(&server.address.to_string(), Join::existing(relay::NAME, "test", "none")).err()
            == Some(Reason::ShuttingDown)
    });
    host.tell(&mut guest, b"still here");
    machine.print(&["close", "attic"]);
    drop([host, guest].map(|mut player| end_of(&mut player)));
    assert_eq!(server.process.wait().code(), Some(0));
    assert_eq!(std::fs::read_dir(machine.path("run")).unwrap().count(), 0);
}

#[test]
fn players_text_stays_text_in_tables_json_and_both_logs() {
    const PLAYER: &str = "eve\u{1b}[2J\u{9b}1m\u{202e}\nINFO forged";
    for format in ["--log-format=json", "--log-format=text"] {
        let machine = Machine::new();
        let mut command = machine.here(Setup::ANY.command(&["--token-key-file=token.key", format]));
        let mut process = crate::support::Process::spawn(&mut command);
        process.read_until("listening");
        let listen = machine.json(&["status"])["processes"][0]["listen"].as_str().unwrap().to_owned();
        let token = machine.key.mint(PLAYER, "attic", SystemTime::now() + Duration::from_secs(600));
        let _eve =
            Player::attempt(&listen, Player::room("at\u{202e}tic").token(&token).trust_any_key()).unwrap();

        let mut outputs = vec![process.read_until("a room has opened").pop().unwrap()];
        for command in
            [&["room", "attic"][..], &["room", "attic", "--json"], &["events"], &["ban", "--player", PLAYER]]
        {
            outputs.push(machine.print(command));
        }
        for output in &outputs {
            assert!(output.contains("eve\\u") && output.contains("INFO forged"), "{output}");
            assert!(
                !output.contains(['\u{1b}', '\u{9b}', '\u{202e}']) && !output.contains("\nINFO"),
                "{output:?}"
            );
        }
        assert_eq!(machine.json(&["bans"])["bans"][0]["target"]["player"], PLAYER);
    }
}

#[test]
fn the_log_level_quiets_the_log_and_events_are_kept_all_the_same() {
    let machine = Machine::new();
    let mut process =
        crate::support::Process::spawn(&mut machine.here(Setup::ANY.command(&["--log-level=WARN"])));
    wait_until("it answers", || machine.run(&["status"]).status.success());
    let listen = machine.json(&["status"])["processes"][0]["listen"].as_str().unwrap().to_owned();
    assert!(Player::attempt(&listen, Join::existing(relay::NAME, "test", "attic")).is_err());
    assert!(machine.print(&["events", "--kind=refused", "--address=127.0.0.1"]).contains("no_such_room"));
    machine.print(&["drain"]);
    assert_eq!(process.wait().code(), Some(0));
    let log = std::io::read_to_string(&mut process.stderr).unwrap();
    assert!(!log.contains("INFO"), "{log}");
}

#[test]
#[ignore = "waits 5 s for a shard"]
fn a_stalled_shard_is_named_and_a_ban_reaches_it_when_it_runs_again() {
    let machine = Machine::new();
    let server = machine.serve_with_tokens(&["--shards=1", "--link-timeout=1m"]);
    let mut ada = machine.join(&server, "attic", "ada").unwrap();
    let stall = Stall::new(&server, "shard-0");
    machine.assert_fails(&["ban", "ada"], "shard-0 of process");
    drop(stall);
    assert!(matches!(end_of(&mut ada), Reason::Banned(_)));
}

#[test]
fn a_developers_own_server_has_the_commands() {
    const ARGUMENTS: &str = "OWN_SERVER_ARGUMENTS";
    if let Ok(line) = std::env::var(ARGUMENTS) {
        let games = nodestrike::link::Games::new().with_any_version("arena", relay::Relay::open);
        let code = nodestrike::cli::run_with_arguments(games, line.split(' ').map(Into::into).collect());
        std::process::exit((code != std::process::ExitCode::SUCCESS).into());
    }
    let machine = Machine::new();
    let own = |line: &str| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "operator::a_developers_own_server_has_the_commands", "--nocapture"]);
        command.env_clear().env(ARGUMENTS, line);
        machine.here(command)
    };
    let _server = Server::start(&mut own("arena --listen=127.0.0.1:0 --metrics-listen=0 --log-format=json"));
    let output = own("arena status").output().unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("\narena  0"),
        "{output:?}"
    );
}
