//! Starting, stopping and starting again.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use nix::sys::signal::Signal;

use crate::support::{Client, Setup, ids, stderr};

on_every_setup!(
    a_signal_evicts_everyone_and_an_immediate_restart_takes_them_back,
    a_restart_straight_after_a_kill_works,
    a_second_server_on_the_same_port_is_an_error,
    each_shard_is_pinned_to_the_core_in_the_log,
);

fn a_signal_evicts_everyone_and_an_immediate_restart_takes_them_back(setup: Setup) {
    // Addresses of its own, where no other test can take the ports in between.
    let own = format!("{}:0", setup.server_ip(201));
    let mut server = setup.start(&["--listen", &own, "--metrics-listen", &own]);
    let address = server.address.to_string();
    let http = server.http.to_string();
    let mut clients: Vec<_> = (0..20).map(|_| Client::join(server.address)).collect();
    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        assert_eq!(server.get("/readyz").0, 200);
        server.process.signal(signal);
        assert_eq!(server.process.wait().code(), Some(0));
        server = setup.start(&["--listen", &address, "--metrics-listen", &http]);
        for client in &mut clients {
            assert_eq!(client.drain().last().unwrap(), &[5, client.id]);
            client.id = client.ping();
        }
    }
}

fn a_restart_straight_after_a_kill_works(setup: Setup) {
    let mut server = setup.start(&[&format!("--listen={}:0", setup.server_ip(202))]);
    let client = Client::join(server.address);
    server.process.child.kill().unwrap();
    server.process.child.wait().unwrap();
    let _restarted = setup.start(&["--listen", &server.address.to_string()]);
    client.send(&[3, client.id]);
    assert_eq!(client.receive_until(|message| message[0] != 2), [5, client.id]);
    assert_eq!(client.ping(), 1);
}

#[test]
fn a_log_that_nobody_reads_holds_up_neither_a_drain_nor_the_exit() {
    let mut server = Setup::ANY.start(&["--drain=10m"]);
    let client = Client::join(server.address);
    let path = format!("/proc/{}/fd/2", server.process.child.id());
    let mut log = OpenOptions::new().write(true).custom_flags(nix::libc::O_NONBLOCK).open(path).unwrap();
    while log.write(b"\n").is_ok() {}
    server.process.signal(Signal::SIGTERM);
    client.send(&[4, client.id]);
    assert_eq!(server.process.wait().code(), Some(0));
}

fn a_second_server_on_the_same_port_is_an_error(setup: Setup) {
    let server = setup.start(&[]);
    for (flag, taken) in [("--listen", server.address), ("--metrics-listen", server.http)] {
        let second = setup.command(&[flag, &taken.to_string()]).output().unwrap();
        let last_line: serde_json::Value =
            serde_json::from_str(stderr(&second).lines().last().unwrap()).unwrap();
        let expected = format!("cannot bind {taken}: address in use; stop the other server or pass {flag}");
        let expected = expected + if flag == "--listen" { ", or replace it with --take-over" } else { "" };
        assert_eq!((second.status.code(), &last_line["message"]), (Some(1), &expected.into()));
    }
    assert_eq!(ids(&Client::join(server.address).move_to(1)), [1]);
}

fn each_shard_is_pinned_to_the_core_in_the_log(setup: Setup) {
    let core = core_affinity::get_core_ids().unwrap().last().unwrap().id.to_string();
    let server = setup.start(&["--cores", &core]);
    assert_eq!(server.field("cores"), &vec![&core[..]; setup.shards].join(","));
    let shards = server.threads("shard-");
    assert_eq!(shards.len(), setup.shards);
    assert!(shards.iter().all(|(_, status)| status.contains(&format!("Cpus_allowed_list:\t{core}\n"))));
    assert_eq!(server.warned("more shards"), setup.shards > 1);
}
