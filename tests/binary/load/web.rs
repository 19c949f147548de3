//! `load --protocol websocket`.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use nix::sys::signal::Signal;
use nodestrike::link::{SecretKey, TokenKey};
use serde_json::{Value, json};

use super::link::number;
use super::{load, report};
use crate::support::{Folder, Process, nodestrike, stderr, wait_until};
use crate::web::rig::{SETUP, start_plain, start_with_tls};

#[test]
fn bots_play_every_game_under_tls_with_tokens_and_then_leave() {
    let folder = Folder::new("web load tokens");
    let token_key = folder.0.join("token.key");
    std::fs::write(&token_key, TokenKey::generate().to_file_text()).unwrap();
    let tokens = format!("--token-key-file={}", token_key.display());
    let (server, web, certificate) = start_with_tls(SETUP, &[&tokens]);
    let authority = format!("--tls-ca={}", certificate.certificate.display());
    for game in ["positions", "relay", "nodes", "ships"] {
        let report =
            report(&load(&web.address, &["--game", game, "-c4", "--threads=2", &authority, &tokens]));
        assert_eq!(["joined", "invalid", "evictions"].map(|key| &report[key]), [4, 0, 0], "{report}");
        let expected = ["websocket", game, &web.socket_address().to_string()];
        assert_eq!(["protocol", "game", "server"].map(|key| &report[key]), expected);
        for figure in ["/delivered", "/rtt_ms/p50", "/sent/packets_per_s", "/received/mb_per_s"] {
            assert!(number(&report, figure) > 0.0, "{report}");
        }
    }
    // A relay room closes when its host goes, which may be before its guests have.
    let leaves = |reason| server.series("nodestrike_link_leaves_total", reason).iter().sum::<f64>();
    wait_until("every bot has left", || leaves("\"left\"") + leaves("\"room_closed\"") == 16.0);
    assert_eq!(server.metric("nodestrike_packets_received_total"), 0.0);
}

#[test]
fn with_no_address_it_starts_a_server_with_a_web_port() {
    let output = nodestrike(&["load", "--protocol=WebSocket", "-c5", "-d1"]).output().unwrap();
    let table = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{}", stderr(&output));
    assert!(table.contains("(positions over WebSocket)") && table.contains("joined      5\n"), "{table}");
}

/// Passes sockets on to a server, and can break them all.
struct Proxy {
    address: SocketAddr,
    sockets: Arc<Mutex<Vec<TcpStream>>>,
}

impl Proxy {
    fn start(server: SocketAddr, most_sockets: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), sockets: Arc::default() };
        let sockets = proxy.sockets.clone();
        thread::spawn(move || {
            for near in listener.incoming().flatten().take(most_sockets) {
                let far = TcpStream::connect(server).unwrap();
                sockets.lock().unwrap().extend([&near, &far].map(|it| it.try_clone().unwrap()));
                for ends in [[&near, &far], [&far, &near]] {
                    let [mut from, mut to] = ends.map(|it| it.try_clone().unwrap());
                    thread::spawn(move || io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Write)));
                }
            }
        });
        proxy
    }

    fn break_sockets(&self) {
        self.sockets.lock().unwrap().drain(..).for_each(|socket| _ = socket.shutdown(Shutdown::Both));
    }
}

#[test]
fn bots_resume_broken_sockets_and_keep_their_seats() {
    let (server, web) = start_plain(&[]);
    let proxy = Proxy::start(web.socket_address(), 20);
    let address = format!("ws://{}", proxy.address);
    let mut load = Process::spawn(&mut nodestrike(&["load", &address, "-c3", "-d10m", "--json"]));
    wait_until("all three play", || server.metric("nodestrike_link_messages_received_total") > 60.0);
    wait_until("all three are in", || server.metric("nodestrike_web_clients") == 3.0);
    proxy.break_sockets();
    wait_until("all three have resumed", || server.metric("nodestrike_web_resumes_total") >= 3.0);
    load.signal(Signal::SIGINT);
    load.read_until("Sockets that broke or would not open");
    let report: Value = serde_json::from_reader(load.child.stdout.take().unwrap()).unwrap();
    assert_eq!((&report["joined"], &report["closes"]), (&json!(3), &json!({})), "{report}");
    assert_eq!(server.metric("nodestrike_joins_total"), 3.0);
}

#[test]
fn what_cannot_work_over_websocket_says_why() {
    let (server, web, certificate) = start_with_tls(SETUP, &[]);
    let secure = web.address.to_string();
    let udp = server.address.to_string();
    let plain = secure.replace("wss:", "ws:");
    let pin = format!("--server-key={}", SecretKey::generate().public());
    let [authority, no_authority] =
        [&certificate.certificate, &certificate.key].map(|file| format!("--tls-ca={}", file.display()));
    let cases: [(_, &[&str], _); 10] = [
        (&secure, &[], "pass --tls-ca"),
        (&plain, &[], "use wss:// if that has TLS"),
        (&secure, &[&no_authority], "a private key and no certificate"),
        (&plain, &[&authority], "applies only to a wss:// address"),
        (&secure, &[&pin], "--server-key does not apply"),
        (&secure, &["--add-round-trip=50ms"], "--add-round-trip does not apply"),
        (&secure, &["--sockets=shared"], "cannot share sockets"),
        (&secure, &["--protocol=link"], "takes only --protocol websocket"),
        (&udp, &["--protocol=websocket"], "needs a web address"),
        (&secure, &[&authority, "--room", &"x".repeat(65)], "a bot cannot ask to join"),
    ];
    thread::scope(|scope| {
        for (address, flags, reason) in cases {
            scope.spawn(move || {
                let output = load(address, &[&["-c1"], flags].concat());
                let said = stderr(&output);
                assert!(output.status.code() == Some(1) && said.contains(reason), "{flags:?}: {said}");
            });
        }
    });
}
