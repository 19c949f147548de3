//! Tokens from `nodestrike token`, on a server with real shards.

use std::path::PathBuf;
use std::process::Output;

use nodestrike::games::relay::{self, Event};
use nodestrike::link::{Join, Reason, TokenKey};

use crate::support::{Player, Server, Setup, nodestrike, stderr};

/// A token key's file, which goes with its test.
struct KeyFile(PathBuf);

impl KeyFile {
    fn new(name: &str) -> Self {
        let path =
            PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("{name} {}.key", std::process::id()));
        std::fs::write(&path, TokenKey::generate().to_file_text()).unwrap();
        Self(path)
    }

    fn flag(&self) -> String {
        format!("--token-key-file={}", self.0.display())
    }

    fn run(&self, flags: &[&str]) -> Output {
        nodestrike(&["token", &self.flag(), "--room=lobby"]).args(flags).output().unwrap()
    }

    fn mint(&self, flags: &[&str]) -> String {
        let output = self.run(flags);
        assert!(output.status.success(), "{}", stderr(&output));
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for KeyFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

fn enter(server: &Server, version: &str, token: &str) -> Result<Player, Reason> {
    let join = Join::or_create(relay::NAME, version, "lobby").token(token).trust_any_key();
    Player::attempt(&server.address.to_string(), join)
}

#[test]
fn one_token_holds_one_seat_across_shards_whatever_the_version() {
    let key = KeyFile::new("one seat");
    let server = Setup::ANY.start(&[&key.flag()]);
    let token = key.mint(&["--player=ada"]);
    let mut earlier = enter(&server, "0", &token).unwrap();
    for version in 1..10 {
        let later = enter(&server, &version.to_string(), &token).unwrap();
        assert!(matches!(earlier.next_event(), Event::Closed(Reason::Replaced)));
        earlier = later;
    }
}

#[test]
fn a_token_is_minted_for_one_relayed_game_one_version_or_a_guest() {
    let key = KeyFile::new("restrictions");
    let server = Setup::ANY.start(&[&key.flag()]);
    let host = key.mint(&["--player=ada", "--game=space chess", "--game-version=2"]);
    let guest = key.mint(&["--player=bob", "--game=space chess 2", "--guest"]);
    assert!(matches!(enter(&server, "gd1 space chess 3", &host), Err(Reason::BadToken(_))));
    assert!(matches!(enter(&server, "gd1 go", &guest), Err(Reason::BadToken(_))));
    assert_eq!(enter(&server, "gd1 space chess 2", &guest).err(), Some(Reason::NoSuchRoom));
    let players = [host, guest].map(|token| enter(&server, "gd1 space chess 2", &token).unwrap());
    assert_eq!(players.map(|player| player.client.member().unwrap().0), [1, 2]);
}

#[test]
fn the_version_flag_of_the_token_command_is_the_games() {
    let key = KeyFile::new("version");
    let server = Setup::ANY.start(&[&key.flag()]);
    let token = key.mint(&["--player=ada", "--version", "2"]);
    assert!(matches!(enter(&server, "3", &token), Err(Reason::BadToken(_))));
    assert!(enter(&server, "2", &token).is_ok());
}

#[test]
fn claims_of_ones_own_are_minted_as_text_or_json_and_a_mistake_is_named() {
    use base64::Engine;

    let key = KeyFile::new("claims");
    let token = key.mint(&[
        "--player=ada",
        "--claim=team=007",
        "--claim",
        "motto = a=b",
        "--claim-json=decks=[3, 5]",
    ]);
    let claims = base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap());
    let claims: serde_json::Value = serde_json::from_slice(&claims.unwrap()).unwrap();
    assert_eq!(
        serde_json::json!([claims["team"], claims["motto"], claims["decks"]]),
        serde_json::json!(["007", "a=b", [3, 5]])
    );
    for (flag, cause) in [
        ("--claim=guest=true", "its guest is not true or false"),
        ("--claim=sub=bob", "twice"),
        ("--claim=team", "such as team=red"),
        ("--claim-json=team=red", "for text, use --claim"),
    ] {
        let output = key.run(&["--player=ada", flag]);
        assert!(!output.status.success() && stderr(&output).contains(cause), "{}", stderr(&output));
    }
}
