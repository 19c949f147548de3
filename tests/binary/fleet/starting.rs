//! What a server needs in order to join a fleet.

use std::process::Command;

use super::rig::free_port;
use super::*;
use crate::support::{Folder, Setup, stderr};

#[track_caller]
fn assert_refused(command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    let error = stderr(&output);
    assert!(!output.status.success() && error.contains(cause) && !error.contains("s3cret"), "{error}");
}

#[test]
fn flags_that_cannot_make_a_fleet_are_refused_by_name() {
    let folder = Folder::new("fleet flags");
    folder.print(&["keygen", "server.key"]);
    let key = folder.flag("--key-file", "server.key");
    let nobody = format!("--directory=:s3cret@127.0.0.1:{}", free_port());
    for (flags, cause) in [
        (vec![&*nobody, &key], "needs --advertise"),
        (vec!["--advertise=eu1", &key], "needs --directory"),
        (vec!["--advertise-web=wss://eu1", &key], "--advertise-web is for a fleet"),
        (vec![&nobody, "--advertise=eu1", "--advertise-web=eu1", &key], "invalid value for --advertise-web"),
        (vec![&nobody, "--advertise=eu1"], "pass --key-file"),
        (vec![&nobody, "--advertise=7777", &key], "invalid value for --advertise"),
        (vec!["--directory=http://:s3cret@db", "--advertise=eu1", &key], "invalid value for --directory"),
        (vec![&nobody, "--advertise=eu1", &key, "--directory-password-file=none"], "password file"),
        (vec![&nobody, "--advertise=eu1", &key], "check that it is running"),
    ] {
        assert_refused(&mut Setup::ANY.command(&flags), cause);
    }
}

#[test]
#[ignore = "needs Valkey"]
fn another_key_another_schema_or_a_taken_address_is_refused_and_a_restart_is_not() {
    let fleet = Fleet::new("refusals");
    let first = fleet.start(&[]);
    fleet.folder.print(&["keygen", "other.key"]);
    assert_refused(
        &mut fleet.command(&[&fleet.folder.flag("--key-file", "other.key")]),
        &fleet.key.to_string(),
    );
    let address = format!("--advertise={}", first.address);
    assert_refused(&mut fleet.command(&[&address]), "give each its own address");

    let _host = fleet.attempt(&first, hosting("attic")).unwrap();
    drop(first);
    let again = fleet.start(&[&address]);
    assert!(fleet.names(&again).is_empty());
    fleet.valkey(&["hset", "nodestrike:fleet", "schema", "2"]);
    assert_refused(&mut fleet.command(&[]), "the fleet version 2");
}

#[test]
#[ignore = "needs Valkey"]
fn a_fleet_that_requires_tokens_takes_only_a_server_that_accepts_the_same_and_tells_of_a_difference() {
    let fleet = Fleet::new("token keys");
    fleet.make_token_key();
    fleet.folder.print(&["keygen", "--token-key", "other.key"]);
    let with = |file| fleet.folder.flag("--token-key-file", file);
    let mut first = fleet.start(&[&with("token.key")]);
    assert_refused(&mut fleet.command(&[]), "would let anyone in");
    assert_refused(&mut fleet.command(&[&with("other.key")]), "would refuse the fleet's tokens");

    let both =
        ["other.key", "token.key"].map(|file| std::fs::read_to_string(fleet.folder.0.join(file)).unwrap());
    std::fs::write(fleet.folder.0.join("both.key"), both.concat()).unwrap();
    let _rotated = fleet.start(&[&with("both.key")]);
    first.process.read_until("finish changing them");
}

#[test]
#[ignore = "needs Valkey and OpenSSL"]
fn a_directory_can_ask_for_a_password_and_speak_tls() {
    let folder = Folder::new("tls");
    let port = free_port().to_string();
    for name in ["tls", "other"] {
        let request = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={name} -keyout {name}.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -out {name}.crt"
        );
        let made = Command::new("openssl").args(request.split_whitespace()).current_dir(&folder.0).output();
        assert!(made.unwrap().status.success());
    }
    std::fs::write(folder.0.join("right"), "\u{feff}s3cret/@ #\r\n").unwrap();
    std::fs::write(folder.0.join("wrong"), "s3cret").unwrap();
    let tls =
        format!("--tls-port {port} --tls-cert-file tls.crt --tls-key-file tls.key --tls-auth-clients no");
    let fleet = Fleet::with_valkey_flags(
        folder,
        &tls.split(' ').chain(["--requirepass", "s3cret/@ #"]).collect::<Vec<_>>(),
    );

    let secure = |password| {
        let file = fleet.folder.flag("--directory-password-file", password);
        fleet.command(&[&format!("--directory=rediss://127.0.0.1:{port}"), &file])
    };
    let authority = fleet.folder.0.join("tls.crt");
    assert_refused(&mut fleet.command(&[]), "check the password");
    assert_refused(secure("wrong").env("SSL_CERT_FILE", &authority), "check the password");
    assert_refused(secure("right").env("SSL_CERT_FILE", fleet.folder.0.join("other.crt")), "SSL_CERT_FILE");
    let server = Server::start(secure("right").env("SSL_CERT_FILE", &authority));
    assert!(fleet.names(&server).is_empty() && server.metric("nodestrike_directory_up") == 1.0);
    assert!(!server.log.iter().any(|entry| entry.to_string().contains("s3cret")));
}
