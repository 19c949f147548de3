//! Where the socket is, and who may use it.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;

use super::*;

fn listen_of(machine: &Machine, flags: &[&str]) -> Value {
    machine.json(&[&["status"], flags].concat())["processes"][0]["listen"].clone()
}

#[test]
fn several_servers_are_told_apart_by_port_and_a_killed_one_is_passed_over() {
    let machine = Machine::new();
    machine.assert_fails(&["status"], "no running server has a socket in");
    let [first, second] = [(); 2].map(|()| machine.serve(&[]));
    machine.assert_fails(&["status"], "several servers are running");
    for server in [&first, &second] {
        assert_eq!(
            listen_of(&machine, &["--port", &server.address.port().to_string()]),
            server.address.to_string()
        );
    }
    drop(first);
    assert_eq!(listen_of(&machine, &[]), second.address.to_string());
    let _third = machine.serve(&[]);
    assert_eq!(fs::read_dir(machine.path("run")).unwrap().count(), 2);
}

#[test]
fn a_path_that_is_given_is_private_and_replaces_nothing_but_an_abandoned_socket() {
    let machine = Machine::new();
    let refused = |path: &str, words| {
        assert_fails(&mut machine.here(Setup::ANY.command(&["--admin-socket", path])), words)
    };
    let server = machine.serve(&["--admin-socket=my.sock"]);
    assert_eq!(fs::metadata(machine.path("my.sock")).unwrap().mode() & 0o777, 0o600);
    refused("my.sock", "another running program has it");
    refused("token.key", "something else has that name");
    refused("nowhere/my.sock", "No such file");
    refused(&"long".repeat(30), "choose a shorter one");
    drop(server);
    let server = machine.serve(&["--admin-socket=my.sock"]);
    assert_eq!(listen_of(&machine, &["--admin-socket=my.sock"]), server.address.to_string());
}

#[test]
fn a_socket_that_was_cleaned_away_comes_back() {
    let machine = Machine::new();
    let _server = machine.serve(&[]);
    fs::rename(machine.path("run"), machine.path("gone")).unwrap();
    wait_until("it answers again", || machine.run(&["status"]).status.success());
}

#[test]
fn a_server_with_no_safe_folder_warns_and_serves_and_one_told_off_makes_no_file() {
    let machine = Machine::new();
    let _quiet = machine.serve(&["--admin-socket=off"]);
    fs::create_dir(machine.path("run")).unwrap();
    fs::set_permissions(machine.path("run"), Permissions::from_mode(0o777)).unwrap();
    let server = machine.serve(&[]);
    assert!(server.warned("the operator's commands are off"));
    assert_eq!(fs::read_dir(machine.path("run")).unwrap().count(), 0);
    Player::enter(&server, "attic");
}

#[test]
fn a_request_that_cannot_be_read_gets_an_error_and_a_silent_caller_holds_nobody_up() {
    let machine = Machine::new();
    let _server = machine.serve(&["--admin-socket=my.sock"]);
    let _silent = UnixStream::connect(machine.path("my.sock")).unwrap();
    for request in [&b"status\n"[..], b"\xff\0\n", b"{\"command\":\"later\"}\n", &[b'['; 64 << 10]] {
        let mut stream = UnixStream::connect(machine.path("my.sock")).unwrap();
        stream.write_all(request).unwrap();
        assert!(std::io::read_to_string(stream).unwrap().contains("cannot read this command"));
    }
    machine.print(&["status", "--admin-socket=my.sock"]);
}

#[test]
#[ignore = "needs root, to be several users"]
fn only_the_servers_user_and_root_are_served_and_only_a_socket_in_its_users_own_place_is_trusted() {
    const OWNER: u32 = 65534;
    const STRANGER: u32 = 65533;
    let machine = Machine::new();
    let open_up = |name, mode| fs::set_permissions(machine.path(name), Permissions::from_mode(mode)).unwrap();
    // The build's folder may be closed to other users. Another test's child could inherit a file that this process
    // had open for writing, which would keep the copy from running.
    assert!(
        Command::new("cp")
            .arg(crate::support::BINARY)
            .arg(machine.path("nodestrike"))
            .status()
            .unwrap()
            .success()
    );
    let as_user = |user, command: Command| {
        let mut as_user = Command::new(machine.path("nodestrike"));
        as_user.args(command.get_args()).env_clear().uid(user).gid(user);
        machine.here(as_user)
    };
    // As systemd makes a service's folder.
    open_up("", 0o755);
    fs::create_dir(machine.path("run")).unwrap();
    chown(machine.path("run"), Some(OWNER), None).unwrap();
    open_up("run", 0o755);
    let _server = Server::start(&mut as_user(OWNER, Setup::ANY.command(&[])));
    machine.print(&["status"]);
    assert!(as_user(OWNER, nodestrike(&["status"])).output().unwrap().status.success());
    assert_fails(
        &mut as_user(STRANGER, nodestrike(&["status"])),
        "run this as the server's user, or with sudo",
    );

    let socket = fs::read_dir(machine.path("run")).unwrap().next().unwrap().unwrap().path();
    fs::set_permissions(socket, Permissions::from_mode(0o666)).unwrap();
    assert_fails(&mut as_user(STRANGER, nodestrike(&["status"])), "only the server's user and root");

    // As under /tmp, anyone could now have made that folder.
    open_up("", 0o1777);
    machine.assert_fails(&["status"], "anyone could have put it");
    assert!(
        machine
            .here(nodestrike(&["status"]))
            .env("SUDO_UID", OWNER.to_string())
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[test]
fn a_command_runs_at_a_lower_priority_than_the_shards() {
    let machine = Machine::new();
    let server = machine.serve(&["--admin-socket=my.sock"]);
    let niceness = |name: &str| {
        let thread = server.threads(name).first()?.0;
        rustix::process::getpriority_process(rustix::process::Pid::from_raw(thread.as_raw())).ok()
    };
    let _unfinished = UnixStream::connect(machine.path("my.sock")).unwrap();
    let own = rustix::process::getpriority_process(None).unwrap();
    wait_until("its thread gives way", || niceness("command") == Some((own + 10).min(19)));
    assert_eq!(niceness("shard-0"), Some(own));
}
