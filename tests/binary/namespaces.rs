//! Awkward links, in network namespaces. These need root, `ip`, `tc`, `setpriv` and `unshare`.

use std::net::{Ipv4Addr, UdpSocket};
use std::process::Command;

use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::{BINARY, Folder, PATIENCE, Process, Setup, stderr};

/// A server's machine at 10.77.0.1 and a client's at 10.77.0.2, joined by a cable and to nothing else.
struct Machines {
    server: String,
    client: String,
}

fn run(line: &str) {
    let words: Vec<_> = line.split(' ').collect();
    let output = Command::new(words[0]).args(&words[1..]).output().expect(words[0]);
    assert!(output.status.success(), "{line}: {}", stderr(&output));
}

impl Machines {
    fn new(name: &str, mtu: u32) -> Self {
        let [server, client] =
            ["server", "client"].map(|role| format!("ns-{name}-{role}-{}", std::process::id()));
        let machines = Self { server, client };
        let Self { server, client } = &machines;
        run(&format!("ip netns add {server}"));
        run(&format!("ip netns add {client}"));
        run(&format!("ip -n {server} link add cable type veth peer name cable netns {client}"));
        for (machine, address) in [(server, "10.77.0.1"), (client, "10.77.0.2")] {
            run(&format!("ip -n {machine} address add {address}/24 dev cable"));
            run(&format!("ip -n {machine} link set cable mtu {mtu} up"));
            run(&format!("ip -n {machine} link set lo up"));
        }
        machines
    }

    /// Serves on all addresses, with no capability left that root has and a user has not.
    fn serve(&self, io: &str, flags: &[&str]) -> Process {
        let mut command = Command::new("ip");
        command.args([
            "netns",
            "exec",
            &self.server,
            "setpriv",
            "--bounding-set=-all",
            "--inh-caps=-all",
            BINARY,
        ]);
        let mut server = Process::spawn(command.args(["serve", "--io", io, "--shards=2"]).args(flags));
        server.read_until("listening");
        server
    }

    fn load(&self, clients: &str) -> Value {
        let load =
            ["netns", "exec", &self.client, BINARY, "load", "10.77.0.1", "--json", "-d2", "-c", clients];
        let output = Command::new("ip").args(load).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no report: {}", stderr(&output)))
    }
}

impl Drop for Machines {
    fn drop(&mut self) {
        for machine in [&self.server, &self.client] {
            let _ = Command::new("ip").args(["netns", "delete", machine]).status();
        }
    }
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn ticks_that_the_link_must_fragment_reach_another_machine() {
    for (io, mtu, clients) in
        [("uring", 600, "128"), ("mmsg", 600, "128"), ("uring", 1500, "255"), ("mmsg", 1500, "255")]
    {
        let machines = Machines::new("fragments", mtu);
        let _server = machines.serve(io, &["--room-size", clients]);
        let report = machines.load(clients);
        assert!(report["joined"] == report["clients"] && report["invalid"] == 0, "{report}");
        assert!(report["delivered"].as_f64().unwrap() > 0.9, "{report}");
    }
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn a_remote_machine_gets_no_classic_answer_until_it_is_allowed_and_both_ends_name_the_flag() {
    let machines = Machines::new("remote", 1500);
    run(&format!("ip -n {} address add 203.0.113.2/32 dev cable", machines.client));
    run(&format!("ip -n {} route add 10.77.0.1/32 dev cable src 203.0.113.2", machines.client));
    run(&format!("ip -n {} route add 203.0.113.2/32 dev cable", machines.server));

    let mut server = machines.serve("mmsg", &[]);
    let load = ["netns", "exec", &machines.client, BINARY, "load", "10.77.0.1", "-d1", "-c3"];
    let refused = Command::new("ip").args(load).output().unwrap();
    assert!(
        !refused.status.success() && stderr(&refused).contains("--classic-allow"),
        "{}",
        stderr(&refused)
    );
    assert!(server.read_until("--classic-allow").last().unwrap().contains("203.0.113.2"));
    drop(server);

    for allowed in ["local,203.0.113.0/24", "all"] {
        let _server = machines.serve("mmsg", &["--classic-allow", allowed]);
        assert_eq!(machines.load("3")["joined"], 3);
    }
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn load_reaches_a_names_live_family_after_one_try_of_its_dead_one() {
    let machines = Machines::new("families", 1500);
    let folder = Folder::new("families");
    let names = "127.0.0.2 game.test\n127.0.0.3 game.test\n::1 game.test\n";
    std::fs::write(folder.0.join("hosts"), names).unwrap();
    let _server = machines.serve("mmsg", &["--listen=[::1]:7777"]);
    let script = "mount --bind hosts /etc/hosts && exec \"$0\" load game.test --json -d1 -c3 --protocol $1";
    for protocol in ["classic", "link"] {
        let load =
            ["netns", "exec", &machines.server, "unshare", "--mount", "sh", "-c", script, BINARY, protocol];
        let output = Command::new("ip").args(load).current_dir(&folder.0).output().unwrap();
        assert!(output.status.success(), "{}", stderr(&output));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(report["server"] == "[::1]:7777" && report["joined"] == 3, "{report}");
        assert_eq!(stderr(&output).matches("No bot reached 127.").count(), 1, "{}", stderr(&output));
    }
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn every_farewell_crosses_a_link_that_is_slower_than_the_sends() {
    const CLIENTS: u32 = 20_000;
    const PORT: u16 = 5000;
    let test = |io| {
        unshare(CloneFlags::CLONE_NEWNET).unwrap();
        run("ip link set lo up");
        let mut server = Setup { io, shards: 1 }.start(&["--tick-hz=1", "--batch-wait=0"]);
        for client in 0..CLIENTS {
            let socket = UdpSocket::bind((Ipv4Addr::from_bits(0x7f01_0001 + client), PORT)).unwrap();
            socket.send_to(&[1], server.address).unwrap();
            socket.recv(&mut [0; 2]).unwrap();
        }
        let everyone = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, PORT)).unwrap();
        everyone.set_read_timeout(Some(PATIENCE)).unwrap();
        socket2::SockRef::from(&everyone).set_recv_buffer_size(4 << 20).unwrap();
        run("tc qdisc add dev lo root tbf rate 15mbit burst 8kb limit 8mb");

        server.process.signal(Signal::SIGTERM);
        let (mut evicts, mut message) = (0, [0; 2]);
        while evicts < CLIENTS {
            everyone.recv(&mut message).unwrap_or_else(|_| panic!("only {evicts} EVICTs came"));
            evicts += u32::from(message[0] == 5);
        }
        assert!(server.process.wait().success());
    };
    for io in ["uring", "mmsg"] {
        std::thread::spawn(move || test(io)).join().unwrap();
    }
}
