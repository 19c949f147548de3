//! What the server tells systemd, heard on a socket that stands in for it.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::process::Command;
use std::time::Instant;

use nix::sys::signal::Signal;

use crate::support::{BINARY, Client, PATIENCE, Player, Server, Setup, Stall, ids, stderr};
use crate::take_over::successor;

struct Manager {
    socket: UnixDatagram,
    name: String,
}

impl Manager {
    fn at_abstract_name(test: &str) -> Self {
        let name = format!("nodestrike-{}-{test}", std::process::id());
        Self::bind(&SocketAddr::from_abstract_name(&name).unwrap(), format!("@{name}"))
    }

    fn at_path(test: &str) -> Self {
        let path = std::env::temp_dir().join(format!("nodestrike-{}-{test}", std::process::id()));
        Self::bind(&SocketAddr::from_pathname(&path).unwrap(), path.to_str().unwrap().into())
    }

    fn bind(address: &SocketAddr, name: String) -> Self {
        let socket = UnixDatagram::bind_addr(address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Self { socket, name }
    }

    fn command(&self, flags: &[&str]) -> Command {
        let mut command = Setup::ANY.command(flags);
        command.env("NOTIFY_SOCKET", &self.name).env("WATCHDOG_USEC", "200000");
        command
    }

    fn next(&self) -> String {
        let mut buffer = [0; 4096];
        let len = self.socket.recv(&mut buffer).expect("a message comes");
        String::from_utf8(buffer[..len].to_vec()).unwrap()
    }

    #[track_caller]
    fn next_with(&self, text: &str) -> String {
        let started = Instant::now();
        let mut messages =
            std::iter::repeat_with(|| self.next()).take_while(|_| started.elapsed() < PATIENCE);
        messages.find(|message| message.contains(text)).expect(text)
    }
}

impl Drop for Manager {
    fn drop(&mut self) {
        if self.name.starts_with('/') {
            let _ = std::fs::remove_file(&self.name);
        }
    }
}

#[test]
fn it_says_ready_then_its_status_then_stopping() {
    for manager in [Manager::at_path("life"), Manager::at_abstract_name("life")] {
        let mut server = Server::start(&mut manager.command(&["--io=mmsg"]));
        assert!(manager.next().starts_with("READY=1\n"));
        let _clients = [(); 3].map(|()| Client::join(server.address));
        manager.next_with(&format!(
            "WATCHDOG=1\nSTATUS=Serving {} on mmsg; clients: 3, rooms: 1\n",
            server.address
        ));
        server.process.signal(Signal::SIGTERM);
        assert_eq!(manager.next_with("STOPPING"), "STOPPING=1\nSTATUS=Stopping\n");
        assert_eq!(server.process.wait().code(), Some(0));
    }
}

#[test]
fn a_reload_moves_the_unit_and_its_watchdog_to_the_new_process_and_its_death_moves_them_back() {
    let manager = Manager::at_abstract_name("reload");
    let old = Server::start(&mut manager.command(&["--io=mmsg"]));
    let _host = Player::enter(&old, "attic");
    let by_hand = successor(Setup::ANY, &old, &[]).output().unwrap();
    assert!(stderr(&by_hand).contains("use `systemctl reload`"), "{by_hand:?}");

    // A unit's other commands are not told of its watchdog.
    let mut reload = successor(Setup::ANY, &old, &["--io=uring"]);
    reload.env("NOTIFY_SOCKET", &manager.name).env("MAINPID", old.process.child.id().to_string());
    let new = Server::start(&mut reload);
    manager.next_with(&format!("MAINPID={}\n", new.process.child.id()));
    manager
        .next_with(&format!("WATCHDOG=1\nSTATUS=Serving {} on uring; clients: 1, rooms: 1\n", old.address));
    assert!((0..5).all(|_| manager.next().contains("on uring")));

    drop(new);
    manager.next_with(&format!("MAINPID={}\n", old.process.child.id()));
    manager.next_with(&format!("WATCHDOG=1\nSTATUS=Serving {} on mmsg", old.address));
}

#[test]
fn a_reload_with_another_address_is_refused_and_starts_no_second_server() {
    let output = Setup::ANY.command(&["--take-over"]).env("MAINPID", "7").output().unwrap();
    assert!(stderr(&output).contains("another --listen"), "{output:?}");
}

#[test]
fn a_server_that_cannot_start_never_says_ready() {
    let manager = Manager::at_abstract_name("taken");
    let first = Setup::ANY.start(&[]);
    let second = manager.command(&["--listen", &first.address.to_string()]).output().unwrap();
    assert_eq!(second.status.code(), Some(1));
    manager.socket.set_nonblocking(true).unwrap();
    assert_eq!(manager.socket.recv(&mut [0; 64]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn the_watchdog_starves_while_any_thread_is_stalled() {
    let manager = Manager::at_abstract_name("stall");
    let server = Server::start(&mut manager.command(&[]));
    for thread in ["shard-1", "coordinator"] {
        manager.next_with("WATCHDOG=1");
        let stall = Stall::new(&server, thread);
        manager.next_with(&format!("STATUS=Not ticking: {thread};"));
        (0..5).for_each(|_| assert!(!manager.next().contains("WATCHDOG")));
        drop(stall);
    }
    manager.next_with("WATCHDOG=1");
}

#[test]
fn the_watchdog_is_fed_only_if_it_is_on_and_ours() {
    for (variable, value) in
        [("WATCHDOG_PID", "1"), ("WATCHDOG_PID", "me"), ("WATCHDOG_USEC", "0"), ("WATCHDOG_USEC", "soon")]
    {
        let manager = Manager::at_abstract_name(value);
        let _server = Server::start(manager.command(&[]).env(variable, value));
        assert!(!manager.next_with("STATUS=Serving").contains("WATCHDOG"), "{variable}={value}");
    }
    let manager = Manager::at_abstract_name("ours");
    let serve = manager.command(&[]);
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"WATCHDOG_PID=$$ exec "$0" "$@""#, BINARY]).args(serve.get_args()).env_clear();
    let _server = Server::start(shell.envs(serve.get_envs().map(|(name, value)| (name, value.unwrap()))));
    manager.next_with("WATCHDOG=1");
}

#[test]
fn a_drain_extends_the_stop_timeout_past_its_own_end() {
    let manager = Manager::at_abstract_name("drain");
    let mut server = Server::start(&mut manager.command(&["--drain=1h"]));
    let client = Client::join(server.address);
    let signalled = Instant::now();
    server.process.signal(Signal::SIGTERM);
    let message = manager.next_with("STATUS=Draining");
    let extension = message.split_once("STOPPING=1\nEXTEND_TIMEOUT_USEC=").unwrap().1.lines().next().unwrap();
    let least = 3_605_000_000 - signalled.elapsed().as_micros() - 1;
    assert!((least..=3_605_000_000).contains(&extension.parse().unwrap()), "{message}");
    client.send(&[4, client.id]);
    assert_eq!(server.process.wait().code(), Some(0));
}

#[test]
fn a_stop_that_waits_extends_the_stop_timeout_and_feeds_the_watchdog() {
    let manager = Manager::at_abstract_name("stop");
    let mut server = Server::start(&mut manager.command(&["--stop-timeout=1h", "--link-timeout=1h"]));
    let _players = Player::with_guest_owed(&server, b"result");
    server.process.signal(Signal::SIGTERM);
    // By then the other shard has been gone for longer than a stalled one may be silent.
    let message = manager.next_with("STATUS=Finishing for up to 3597 s more");
    assert!(message.contains("WATCHDOG=1\nSTOPPING=1\nEXTEND_TIMEOUT_USEC=3601"), "{message}");
    assert_eq!([server.get("/healthz").0, server.get("/readyz").0], [200, 503]);
    server.process.signal(Signal::SIGTERM);
    assert_eq!(server.process.wait().code(), Some(0));
}

#[test]
fn a_manager_that_reads_nothing_is_told_ready_later_and_delays_nothing() {
    let manager = Manager::at_abstract_name("deaf");
    // A new socket each time, so that it is the manager's queue that fills and not the sender's.
    let add_one = || {
        let filler = UnixDatagram::unbound().unwrap();
        filler.set_nonblocking(true).unwrap();
        filler.send_to_addr(b"", &manager.socket.local_addr().unwrap())
    };
    let fill = || while add_one().is_ok() {};
    fill();
    let mut server = Server::start(&mut manager.command(&[]));
    let client = Client::join(server.address);
    (1..=3).for_each(|x| drop(client.move_to(x)));
    manager.next_with("READY=1");
    fill();
    server.process.signal(Signal::SIGTERM);
    assert_eq!(server.process.read_until("\"stopped\"").len(), 1);
}

#[test]
fn an_unusable_socket_is_one_warning_and_the_game_goes_on() {
    for name in ["/nonexistent/notify", "relative", &format!("/{}", "long".repeat(50))] {
        let mut server = Server::start(Setup::ANY.command(&[]).env("NOTIFY_SOCKET", name));
        server.process.read_until("cannot notify systemd; check NOTIFY_SOCKET");
        assert_eq!(ids(&Client::join(server.address).move_to(1)), [1]);
        server.process.signal(Signal::SIGTERM);
        assert_eq!(server.process.read_until("\"stopped\"").len(), 1);
    }
}
