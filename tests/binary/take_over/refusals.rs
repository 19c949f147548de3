//! Take-overs that must not happen. The running server goes on after each.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use nodestrike::games::relay::Event;
use nodestrike::link::Reason;

use super::{go_between, successor, take_over, time_left};
use crate::support::{Folder, Player, Server, Setup, stderr};

#[track_caller]
pub fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", stderr(&output));
    stderr(&output)
}

#[test]
fn a_setting_that_cannot_change_is_named_and_a_build_that_cannot_start_changes_nothing() {
    let old = Setup::ANY.start(&[]);
    let [mut host, mut guest] = [(); 2].map(|()| Player::enter(&old, "attic"));
    let every_address = format!("--listen=0.0.0.0:{}", old.address.port());
    for (flags, cause) in [
        (
            &["--shards=3"][..],
            "--shards cannot change this way, and the running server has 2; pass --shards 2",
        ),
        (&["--metrics-listen=off"], "--metrics-listen cannot change"),
        (&[&every_address], "another --listen, which cannot change"),
        (&["--io=portable", "--shards=1"], "--io portable cannot"),
        (&["--key-file=/nonexistent"], "/nonexistent"),
    ] {
        let said = refusal(&mut successor(Setup::ANY, &old, flags));
        assert!(said.contains(cause), "{said}");
        guest.tell(&mut host, b"still here");
    }
    Player::enter(&old, "cellar");
}

#[test]
fn a_build_that_has_forgotten_the_token_key_does_not_open_the_server_to_all() {
    let folder = Folder::new("forgotten token key");
    folder.print(&["keygen", "--token-key", "key"]);
    let old = Setup::ANY.start(&[&folder.flag("--token-key-file", "key")]);
    assert!(refusal(&mut successor(Setup::ANY, &old, &[])).contains("repeat its --token-key-file"));
}

#[test]
fn a_third_build_is_told_the_time_left_unless_it_is_forced() {
    let mut first = Setup::ANY.start(&[]);
    let mut oldest = Player::enter(&first, "attic");
    let second = take_over(Setup::ANY, &first, &["--linger=30m"]);
    let [mut host, mut guest] = [(); 2].map(|()| Player::enter(&second, "cellar"));
    let said = refusal(&mut successor(Setup::ANY, &second, &[]));
    let expected = format!("(process {}) still has a room in play, for at most ", first.process.child.id());
    assert!(said.contains(&expected) && (said.contains("30m more") || said.contains(" 29m ")), "{said}");

    time_left(&mut oldest);
    let third = take_over(Setup::ANY, &second, &["--force-take-over"]);
    assert!(third.warned("ending the matches"));
    assert!(matches!(oldest.next_event(), Event::Closed(Reason::ShuttingDown)));
    assert_eq!(first.process.wait().code(), Some(0));
    guest.tell(&mut host, b"still here");
}

#[test]
fn another_version_of_the_hand_over_is_refused_in_words_that_any_build_reads() {
    let old = Setup::ANY.start(&[]);
    let mut stream = go_between::call(old.address);
    let mut answer = String::new();
    stream
        .write_all(b"{\"type\":\"version\",\"version\":2}\n{\"type\":\"request\",\"of\":\"another shape\"}\n")
        .unwrap();
    stream.read_to_string(&mut answer).unwrap();
    assert!(
        answer.starts_with("{\"type\":\"refused\",\"problem\":\"the new build speaks version 2"),
        "{answer}"
    );
    Player::enter(&old, "attic");
}

#[test]
#[ignore = "needs root, to be two users"]
fn another_user_is_told_so_and_is_given_nothing() {
    const NOBODY: u32 = 65534;
    // The build's folder may be closed to other users.
    let folder = Folder::new("another user");
    let copy = folder.0.join("nodestrike");
    std::fs::copy(crate::support::BINARY, &copy).unwrap();
    let mut command = Command::new("setpriv");
    command.arg(format!("--reuid={NOBODY}")).arg(copy).args(Setup::ANY.command(&[]).get_args()).gid(NOBODY);
    let old = Server::start(&mut command);

    assert!(refusal(&mut successor(Setup::ANY, &old, &[])).contains("belongs to the user with id 65534"));
    let mut stream = go_between::call(old.address);
    let mut answer = Vec::new();
    let _ = stream.write_all(b"{\"type\":\"version\",\"version\":2}\n");
    let _ = stream.read_to_end(&mut answer);
    assert_eq!(answer, b"");
    Player::enter(&old, "attic");
}
