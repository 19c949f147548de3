//! `ban`, `unban` and `bans`, and the file that keeps them.

use super::*;

#[test]
fn a_ban_removes_a_player_and_outlasts_a_kill_until_it_is_lifted() {
    let machine = Machine::new();
    let server = machine.serve_with_tokens(&["--state-dir=state"]);
    let banned = Reason::Banned("cheating".into());
    let [_host, mut bob] = ["ada", "bob"].map(|player| machine.join(&server, "attic", player).unwrap());
    let reply = machine.json(&["ban", "bob", "--reason=cheating", "--for=7d"]);
    assert_eq!(column(&reply["rooms"][0]["members"], "player"), json!(["bob"]));
    assert_eq!(end_of(&mut bob), banned);
    machine.print(&["ban", "203.0.113.9/24"]);
    drop(server);

    let mut under_systemd = machine.here(Setup::ANY.command(&["--token-key-file=token.key"]));
    let server =
        Server::start(under_systemd.env("STATE_DIRECTORY", format!("{}:/other", machine.path("state"))));
    assert_eq!(machine.join(&server, "cellar", "bob").err(), Some(banned));
    let targets = json!([{"player": "bob"}, {"network": "203.0.113.0/24"}]);
    assert_eq!(column(&machine.json(&["bans"])["bans"], "target"), targets);
    assert!(machine.print(&["events", "--player=bob"]).contains("banned: cheating"));
    machine.print(&["unban", "bob"]);
    machine.join(&server, "cellar", "bob").unwrap();
    drop(server);

    let server = machine.serve_with_tokens(&["--state-dir=state"]);
    machine.join(&server, "cellar", "bob").unwrap();
}

#[test]
fn a_ban_that_could_not_work_is_refused_with_the_reason() {
    let machine = Machine::new();
    let _server = machine.serve(&["--uncapped=198.51.100.0/24"]);
    assert!(stderr(&machine.run(&["ban", "203.0.113.0/24"])).contains("a restart will end this ban"));
    for (arguments, words) in [
        (&["ban", "ada"][..], "asks for no tokens"),
        (&["ban", "192.168.1.7"], "is local"),
        (&["ban", "::1"], "is local"),
        (&["ban", "198.51.100.7"], "is in --uncapped"),
        (&["ban", "203.0.113.0/2"], "too wide"),
        (&["ban", "203.0.113.256"], "not one address"),
        (&["ban", "203.0.113.9", "--for=7"], "7d"),
        (&["ban"], "required"),
        (&["unban", "203.0.113.9"], "part of the banned network 203.0.113.0/24"),
        (&["unban", "ada"], "player ada is not banned"),
    ] {
        machine.assert_fails(arguments, words);
    }
    assert_eq!(machine.json(&["status"])["processes"][0]["bans"], 1);
}

#[test]
fn a_damaged_file_stops_the_start_and_a_ban_that_cannot_be_saved_says_so() {
    let machine = Machine::new();
    let server = machine.serve(&["--state-dir=state"]);
    std::fs::write(machine.path("state/bans.json"), "{\"version\":1,\"bans\":[{").unwrap();
    machine.assert_fails(&["ban", "203.0.113.9"], "in force, but a restart would undo it");
    assert!(machine.print(&["bans"]).contains("203.0.113.9/32"));
    drop(server);
    assert_fails(&mut machine.here(Setup::ANY.command(&["--state-dir=state"])), "bans.json is damaged");
}
