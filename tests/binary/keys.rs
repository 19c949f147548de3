//! `keygen`, `token`, and the flags that take their files.

use nodestrike::link::Reason;

use crate::support::{Client, Folder, Player, Setup, stderr, wait_until};

#[test]
fn a_key_lasts_however_it_was_saved_and_is_never_overwritten() {
    let folder = Folder::new("lasting key");
    let public = folder.print(&["keygen"]);
    let path = folder.0.join("nodestrike.key");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
    assert!(stderr(&folder.run(&["keygen"])).contains("never overwritten"));
    assert_eq!(folder.print(&["keygen", "--public", "nodestrike.key"]), public);

    let windows = format!("\u{feff}{}\r\n\r\n", std::fs::read_to_string(&path).unwrap().trim());
    for bytes in [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        std::fs::write(&path, bytes).unwrap();
        let server = Setup::ANY.start(&[&folder.flag("--key-file", "nodestrike.key")]);
        assert_eq!(server.field("key"), &public);
        assert!(
            Player::attempt(&server.address.to_string(), Player::room("a").pin(public.parse().unwrap()))
                .is_ok()
        );
    }
    let other = Setup::ANY.start(&[]);
    let pinned = |key: &str| {
        Player::attempt(&other.address.to_string(), Player::room("a").pin(key.parse().unwrap())).err()
    };
    assert_eq!(
        [pinned(&public), pinned(other.field("key").as_str().unwrap())],
        [Some(Reason::WrongKey), None]
    );
}

#[test]
fn a_wrong_key_file_stops_the_start_with_its_cause() {
    let folder = Folder::new("wrong key");
    std::fs::write(folder.0.join("public"), folder.print(&["keygen", "server"])).unwrap();
    folder.print(&["keygen", "--token-key", "token"]);
    std::fs::write(folder.0.join("short"), "secret\n").unwrap();
    for (flag, file, cause) in [
        ("--key-file", "missing", "(os error 2)"),
        ("--key-file", "token", "token key"),
        #[cfg(unix)]
        ("--key-file", "/dev/zero", "too long"),
        ("--token-key-file", "server", "the server's own key"),
        ("--token-key-file", "public", "every client has"),
        ("--token-key-file", "short", "at least 32"),
    ] {
        let output = Setup::ANY
            .command(&[&folder.flag("--key-file", "server"), &folder.flag(flag, file)])
            .output()
            .unwrap();
        assert!(output.status.code() == Some(1) && stderr(&output).contains(cause), "{}", stderr(&output));
    }
}

#[test]
fn a_minted_token_opens_its_room_and_tokens_turn_classic_off_unless_it_is_named() {
    let folder = Folder::new("tokens");
    folder.print(&["keygen", "--token-key"]);
    let token = folder.print(&["token", "--token-key-file=token.key", "--player=Ada \"L\"", "--room=attic"]);
    let flag = folder.flag("--token-key-file", "token.key");
    let server = Setup::ANY.start(&[&flag]);
    let attempt = |room| {
        Player::attempt(&server.address.to_string(), Player::room(room).token(&token).trust_any_key()).err()
    };
    assert_eq!(
        [attempt("attic"), attempt("cellar")],
        [None, Some(Reason::BadToken("it is for another room".into()))]
    );

    Client::new(server.address).send(&[1]);
    wait_until("the JOIN is dropped", || server.dropped("not_allowed") == 1.0);
    let is_classic_on = |flags: &[&str], variable| {
        crate::support::Server::start(Setup::ANY.command(flags).env(variable, "Yes")).field("classic") == true
    };
    assert!(
        is_classic_on(&[&flag], "NODESTRIKE_CLASSIC")
            && is_classic_on(&["--classic"], "NODESTRIKE_NO_CLASSIC")
    );
    assert!(
        !is_classic_on(&["--no-classic"], "NODESTRIKE_CLASSIC")
            && !is_classic_on(&[], "NODESTRIKE_NO_CLASSIC")
    );
}
