//! A server, a router and a client's machine, each in a namespace, and bots that play from the last.
//!
//! ```text
//! server  one  10.77.1.1 ── 10.77.1.2  router  10.88.0.1 ── 10.88.0.2  client
//!         two  10.77.2.1 ── 10.77.2.2
//! ```
//!
//! IPv6 is alike, in fd77:1::/64, fd77:2::/64 and fd88::/64. The server's default routes are on `one`.
//! Both machines also have a whole network of addresses, for `Setup` to hand out.

use std::fs::File;
use std::process::Command;

use nix::sched::{CloneFlags, setns};
use serde_json::Value;

use super::setup::{CLIENT_NETWORK, SERVER_NETWORK, namespace};
use super::{BINARY, Process, Server, Setup, stderr, wait_until};

/// A thread has one at a time, and uses it alone.
pub struct Site(());

impl Site {
    /// The calling thread moves to the server's namespace, so it must be the test's own.
    pub fn enter() -> Self {
        let site = Self(());
        for machine in ["server", "router", "client"] {
            run(Command::new("ip").args(["netns", "add", &namespace(machine)]));
            site.run(machine, "ip link set lo up; echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad");
        }
        site.lay_cable("one", 1);
        site.lay_cable("two", 2);
        let client = namespace("client");
        site.run("router", &format!("ip link add far type veth peer name far netns {client}"));
        for (machine, number) in [("router", 1), ("client", 2)] {
            site.run(machine, &format!("ip a add 10.88.0.{number}/24 dev far; ip a add fd88::{number}/64 dev far; ip link set far up"));
        }
        site.run(
            "router",
            "echo 1 | tee /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv6/conf/all/forwarding",
        );
        site.run("client", "ip route add default via 10.88.0.1; ip route add default via fd88::1");
        site.run("server", "ip route add default via 10.77.1.2; ip route add default via fd77:1::2");
        for (machine, network, address) in
            [("server", SERVER_NETWORK, "10.77.1.1"), ("client", CLIENT_NETWORK, "10.88.0.2")]
        {
            site.run(machine, &format!("ip route add local {network}/17 dev lo"));
            site.run("router", &format!("ip route add {network}/17 via {address}"));
        }
        move_to("server");
        site
    }

    /// `one` has one queue, and `two` has two.
    pub fn lay_cable(&self, name: &str, number: u8) {
        let router = namespace("router");
        let queues = format!("numtxqueues {number} numrxqueues {number}");
        self.run(
            "server",
            &format!("ip link add {name} {queues} type veth peer name {name} {queues} netns {router}"),
        );
        for (machine, end) in [("router", 2), ("server", 1)] {
            let addresses = format!(
                "ip a add 10.77.{number}.{end}/24 dev {name}; ip a add fd77:{number}::{end}/64 dev {name}"
            );
            self.run(machine, &format!("{addresses}; ip link set {name} up"));
        }
    }

    fn command(&self, machine: &str) -> Command {
        let mut command = Command::new("ip");
        command.args(["netns", "exec", &namespace(machine)]);
        command
    }

    pub fn run(&self, machine: &str, script: &str) -> String {
        run(self.command(machine).args(["sh", "-ec", script]))
    }

    /// On port 7777 of every address.
    pub fn serve(&self, shards: usize, flags: &[&str]) -> Server {
        let flags = [&["--listen=[::]:7777", "--link-timeout=1m"], flags].concat();
        Server::start(&mut Setup { io: "xdp", shards }.command(&flags))
    }

    fn load(&self, address: &str, flags: &[&str]) -> Command {
        let mut command = self.command("client");
        command.args([BINARY, "load", address, "--json", "-c24"]).args(flags);
        command
    }

    /// They play until this is dropped.
    pub fn start_bots(&self, address: &str, protocol: &str) -> Process {
        Process::spawn(&mut self.load(address, &["--protocol", protocol, "-d5m"]))
    }

    /// Has bots play for 2 s, and checks that all were served. Gives how many datagrams were frames, how many took the
    /// socket, and how many arrived.
    pub fn play(&self, server: &Server, address: &str, flags: &[&str]) -> [f64; 3] {
        let read = || {
            let arrived = self.client_count("UdpInDatagrams Udp6InDatagrams UdpNoPorts Udp6NoPorts");
            [
                server.metric("nodestrike_xdp_packets_sent_total"),
                server.metric("nodestrike_xdp_detours_total"),
                arrived,
            ]
        };
        let before = read();
        let output = self.load(address, &[&["-d2"], flags].concat()).output().unwrap();
        let report: Value =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", stderr(&output)));
        assert!(report["responding"] == report["clients"] && report["invalid"] == 0, "{report}");
        let after = read();
        [0, 1, 2].map(|index| after[index] - before[index])
    }

    /// Sums the kernel's counters of these names on the client's machine.
    pub fn client_count(&self, names: &str) -> f64 {
        let table = self.run("client", &format!("nstat -asz {names}"));
        let rows: Vec<_> = table.lines().skip(1).map(|row| row.split_whitespace().nth(1).unwrap()).collect();
        assert_eq!(rows.len(), names.split(' ').count(), "{table}");
        rows.into_iter().map(|count| count.parse::<f64>().unwrap()).sum()
    }

    /// Waits for a stretch of 500 datagrams of which 99% went this way, and most arrived. It is `xdp`, or a detour.
    #[track_caller]
    pub fn await_way(&self, server: &Server, way: &str) {
        let read = || {
            let page = server.scrape();
            let sum = |name: &str| page.sum(name, "").unwrap();
            let by_way = match way {
                "xdp" => sum("nodestrike_xdp_packets_sent_total"),
                cause => page.sum("nodestrike_xdp_detours_total", &format!("cause=\"{cause}\"")).unwrap(),
            };
            let all = sum("nodestrike_xdp_packets_sent_total") + sum("nodestrike_xdp_detours_total");
            [all, by_way, self.client_count("UdpInDatagrams Udp6InDatagrams")]
        };
        // A classic bot's PONGs are never too long.
        let mut before = read();
        let share = if way == "too_long" { 0.6 } else { 0.99 };
        wait_until(&format!("datagrams go by {way}"), || {
            let now = read();
            let [sent, by_way, arrived] = [0, 1, 2].map(|index| now[index] - before[index]);
            if sent >= 500.0 {
                before = now;
                eprintln!("of {sent} datagrams, {by_way} went by {way} and {arrived} arrived");
            }
            sent >= 500.0 && by_way >= share * sent && arrived >= 0.9 * sent
        });
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        for machine in ["server", "router", "client"] {
            let _ = Command::new("ip").args(["netns", "delete", &namespace(machine)]).status();
        }
    }
}

/// Moves this thread to a machine of its site.
pub fn move_to(machine: &str) {
    let namespace = File::open(format!("/run/netns/{}", namespace(machine))).unwrap();
    setns(namespace, CloneFlags::CLONE_NEWNET).unwrap();
}

pub fn detours(server: &Server, cause: &str) -> f64 {
    server.series("nodestrike_xdp_detours_total", &format!("\"{cause}\""))[0]
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", stderr(&output));
    String::from_utf8(output.stdout).unwrap()
}
