//! `--tls-cert` and `--tls-key` as their files change, and `--web-domain` against Pebble.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::time::SystemTime;

use super::pebble::{DOMAIN, HTTPS, Pebble, get};
use super::rig::{SETUP, Web, start_with_tls};
use crate::support::{Folder, Player, Server, stderr, wait_until};
use crate::take_over::take_over;

const EXPIRY: &str = "nodestrike_web_certificate_expiry_timestamp_seconds";
const DAY: u64 = 24 * 3600;

/// Writes `cert.pem` and `key.pem` in a new folder, and gives the certificate. It expires as that year begins.
fn write_pair(folder: &Path, year: i32) -> String {
    let mut params = rcgen::CertificateParams::new([DOMAIN, "127.0.0.1"].map(String::from)).unwrap();
    params.not_after = rcgen::date_time_ymd(year, 1, 1);
    let key = rcgen::KeyPair::generate().unwrap();
    let certificate = params.self_signed(&key).unwrap().pem();
    fs::create_dir(folder).unwrap();
    fs::write(folder.join("cert.pem"), &certificate).unwrap();
    fs::write(folder.join("key.pem"), key.serialize_pem()).unwrap();
    certificate
}

/// As certbot replaces a file.
fn relink(link: &Path, target: &Path) {
    fs::remove_file(link).unwrap();
    symlink(target, link).unwrap();
}

#[test]
fn new_files_are_served_and_no_socket_is_dropped() {
    let (mut server, web, files) = start_with_tls(SETUP, &[]);
    let [mut ada, mut bob] = [(); 2].map(|()| web.enter("attic"));
    let archive = Folder::new("certbot");
    for (year, expiry) in [(2100, 4_102_444_800.0), (2101, 4_133_980_800.0)] {
        let folder = archive.0.join(year.to_string());
        let certificate = write_pair(&folder, year);
        relink(&files.certificate, &folder.join("cert.pem"));
        relink(&files.key, &folder.join("key.pem"));
        wait_until("it has the new certificate", || server.metric(EXPIRY) == expiry);
        server.process.read_until("read the certificate");
        let page = get(web.socket_address(), &certificate, "/").unwrap();
        assert_eq!(page.protocol.as_deref(), Some("http/1.1"));
        ada.tell(&mut bob, b"still here");
    }
    assert_eq!(server.metric("nodestrike_web_resumes_total"), 0.0);
}

#[test]
fn a_half_written_or_mismatched_pair_keeps_the_old_certificate() {
    let (mut server, web, files) = start_with_tls(SETUP, &[]);
    let next = Folder::new("half-written");
    let certificate = write_pair(&next.0.join("pair"), 2100);
    for (text, cause) in [(&certificate[..200], "cut short"), (&certificate, "does not match")] {
        fs::write(&files.certificate, text).unwrap();
        let warning = server.process.read_until("keeping the old certificate").pop().unwrap();
        assert!(warning.contains(cause) && warning.contains("cert.pem"), "{warning}");
        web.enter("attic");
    }
    fs::copy(next.0.join("pair/key.pem"), &files.key).unwrap();
    wait_until("it has the new certificate", || get(web.socket_address(), &certificate, "/").is_ok());
}

#[test]
fn a_start_that_fails_names_the_flag_the_file_and_the_cause() {
    let folder = Folder::new("bad certificates");
    write_pair(&folder.0.join("a"), 2100);
    write_pair(&folder.0.join("b"), 2100);
    let acme = "--web-domain game.test --acme-directory https://127.0.0.1:1/dir";
    for (flags, expected) in [
        ("--tls-cert a/none.pem --tls-key a/key.pem", "--tls-cert: cannot use 'a/none.pem': No such file"),
        ("--tls-cert a/cert.pem --tls-key a", "--tls-key: cannot use 'a': Is a directory"),
        (
            "--tls-cert a/key.pem --tls-key a/cert.pem",
            "'a/key.pem': it holds a private key and no certificate",
        ),
        (
            "--tls-cert a/cert.pem --tls-key b/key.pem",
            "'b/key.pem' does not match the first certificate in 'a/",
        ),
        (acme, "add --state-dir"),
        (
            &format!("{acme} --state-dir a/key.pem"),
            "--state-dir: cannot keep a certificate in 'a/key.pem/acme",
        ),
        (
            &format!("{acme} --state-dir a --acme-ca-file a/none.pem"),
            "--acme-ca-file: cannot use 'a/none.pem'",
        ),
        (&format!("{acme} --web-plain"), "--web-domain gets its own certificate"),
        ("--acme-contact me@example.com", "need --web-domain"),
    ] {
        let flags: Vec<_> = flags.split(' ').chain(["--web-listen=127.0.0.1:0"]).collect();
        let output = SETUP.command(&flags).current_dir(&folder.0).output().unwrap();
        let said = stderr(&output).replace("\\\"", "'");
        assert!(!output.status.success() && said.contains(expected), "{flags:?}: {said}");
    }
}

#[test]
fn an_expired_certificate_is_served_with_a_warning() {
    let folder = Folder::new("expired");
    write_pair(&folder.0.join("old"), 2000);
    let files = [folder.flag("--tls-cert", "old/cert.pem"), folder.flag("--tls-key", "old/key.pem")];
    let server = SETUP.start(&["--web-listen=127.0.0.1:0", &files[0], &files[1]]);
    assert!(server.warned("has expired"), "{:?}", server.log);
    assert_eq!(server.metric(EXPIRY), 946_684_800.0);
}

fn served_certificate(pebble: &Pebble) -> Vec<u8> {
    let page = get(HTTPS, &pebble.root(), "/").unwrap();
    assert!(page.body.contains("NodeStrike server"), "{}", page.body);
    page.certificate
}

/// The log's next line that says "got a certificate" or "cannot get a certificate".
fn next_outcome(server: &mut Server) -> String {
    let in_both = "t a certificate";
    match server.log.iter().position(|entry| entry.to_string().contains(in_both)) {
        Some(index) => server.log.remove(index).to_string(),
        None => server.process.read_until(in_both).pop().unwrap(),
    }
}

#[track_caller]
fn await_success(server: &mut Server) {
    let outcome = next_outcome(server);
    assert!(outcome.contains("got a certificate"), "{outcome}");
}

fn await_certificate(server: &Server, expiring_after: f64) -> f64 {
    wait_until("it has a new certificate", || server.metric(EXPIRY) > expiring_after);
    server.metric(EXPIRY)
}

#[test]
#[ignore = "needs pebble, and root to make a network namespace"]
fn a_certificate_is_got_and_stored_privately_and_serves_a_take_over_and_a_restart() {
    Pebble::run(90 * DAY, |pebble| {
        let flags = pebble.flags(&["--acme-contact=me@example.com"]);
        let mut first = SETUP.start(&flags);
        assert_eq!(Web::plain(&first).address.port, 443);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
        await_success(&mut first);
        assert!(first.metric(EXPIRY) > (now + 89 * DAY) as f64);
        let certificate = served_certificate(pebble);
        assert_eq!(first.series("nodestrike_web_sockets_dropped_total", "\"http\""), [0.0]);

        let mode = |path: &Path| fs::metadata(path).unwrap().mode() & 0o777;
        let store = pebble.store();
        let modes = [mode(&store), mode(&store.join("account.json")), mode(&store.join("game.test.pem"))];
        assert_eq!(modes, [0o700, 0o600, 0o600]);

        let second = take_over(SETUP, &first, &flags);
        assert!(first.process.wait().success());
        assert_eq!(served_certificate(pebble), certificate);
        drop(second);
        let third = SETUP.start(&flags);
        assert!(third.log.iter().any(|entry| entry["message"] == "using the stored certificate"));
        assert_eq!(served_certificate(pebble), certificate);
        assert_eq!(pebble.times_logged("Added order"), 1);
    });
}

#[test]
#[ignore = "needs pebble, and root to make a network namespace"]
fn a_certificate_is_renewed_with_one_account_and_not_by_a_process_that_was_taken_over() {
    Pebble::run(4, |pebble| {
        let mut old = SETUP.start(&pebble.flags(&["--acme-contact=me@example.com"]));
        let _keeps_it_running = Player::enter(&old, "attic");
        let stored = || fs::read(pebble.store().join("game.test.pem")).unwrap();
        await_success(&mut old);
        let first = stored();
        await_success(&mut old);
        assert_ne!(stored(), first);

        // With another name, the new process leaves the old one's certificate to fall due.
        let new = take_over(SETUP, &old, &pebble.flags(&["--web-domain=other.test", "--linger=1h"]));
        let expiry = await_certificate(&new, 0.0);
        let last = stored();
        let orders = pebble.times_logged("Added order");
        let issued = pebble.times_logged("Issued certificate");
        await_certificate(&new, expiry + 3.0);
        assert_eq!(old.process.child.try_wait().unwrap(), None);
        assert_eq!(stored(), last);
        // An order of the old process could not be validated, so it would never end in a certificate.
        wait_until("every new order has its certificate", || {
            pebble.times_logged("Added order") - orders == pebble.times_logged("Issued certificate") - issued
        });
        assert_eq!(pebble.times_logged("accounts in memory"), 1);
    });
}

#[test]
#[ignore = "needs pebble, and root to make a network namespace"]
fn a_damaged_certificate_and_a_forgotten_account_are_replaced() {
    Pebble::run(90 * DAY, |pebble| {
        await_success(&mut SETUP.start(&pebble.flags(&[])));
        fs::write(pebble.store().join("game.test.pem"), "").unwrap();
        pebble.restart();
        let server = SETUP.start(&pebble.flags(&[]));
        assert!(server.warned("will be replaced"), "{:?}", server.log);
        await_certificate(&server, 0.0);
        served_certificate(pebble);
    });
}

#[test]
#[ignore = "needs pebble, and root to make a network namespace"]
fn a_failure_says_what_to_do_and_when_the_next_try_is_and_udp_players_go_on() {
    Pebble::run(90 * DAY, |pebble| {
        let folder = Folder::new("another authority");
        write_pair(&folder.0.join("ca"), 2100);
        let wrong_root = folder.flag("--acme-ca-file", "ca/cert.pem");
        let cases: [(&str, &[&str]); 4] = [
            (
                "--web-listen=8443",
                &["Failed to connect to 127.0.0.1:443", "public TCP port 443", "to port 8443"],
            ),
            (&wrong_root, &["invalid peer certificate", "--acme-ca-file"]),
            ("--acme-directory=https://127.0.0.1:1/dir", &["Connection refused"]),
            ("--acme-directory=https://127.0.0.1:14000/", &["did not answer in ACME"]),
        ];
        for (flag, phrases) in cases {
            let mut server = SETUP.start(&pebble.flags(&[flag]));
            let warning = next_outcome(&mut server);
            for phrase in
                phrases.iter().chain(&["cannot get a certificate for game.test", "The next try is in 2m"])
            {
                assert!(warning.contains(phrase), "{phrase:?} is not in {warning}");
            }
            assert_eq!(server.metric(EXPIRY), 0.0);
            let [mut ada, mut bob] = [(); 2].map(|()| Player::enter(&server, "attic"));
            ada.tell(&mut bob, b"by UDP");
        }
    });
}
