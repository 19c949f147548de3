//! A back end and a number of shards, and where a server with those runs.
//!
//! Loopback never goes through AF_XDP. So on `xdp` the server is on one machine of the test's `Site`, and the test on another.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::process::Command;

use super::{BINARY, Server, nodestrike, with_no_settings};

/// The site's machines each have a /17 of addresses, which do for 127.0.0.0/8.
pub const SERVER_NETWORK: Ipv4Addr = Ipv4Addr::new(10, 77, 128, 0);
pub const CLIENT_NETWORK: Ipv4Addr = Ipv4Addr::new(10, 88, 128, 0);
const LOOPBACK_NETWORK: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 0);

/// The name of a network namespace of this thread's site.
pub fn namespace(machine: &str) -> String {
    let thread = format!("{:?}", std::thread::current().id());
    format!("xdp-{}-{}-{machine}", std::process::id(), thread.trim_matches(|c: char| !c.is_ascii_digit()))
}

#[derive(Clone, Copy)]
pub struct Setup {
    pub io: &'static str,
    pub shards: usize,
}

impl Setup {
    pub const ANY: Self = Self { io: "auto", shards: if cfg!(target_os = "linux") { 2 } else { 1 } };

    pub fn is_xdp(self) -> bool {
        self.io == "xdp"
    }

    /// One of the addresses of the server's machine. It listens on the first, unless it is told otherwise.
    pub fn server_ip(self, number: u32) -> IpAddr {
        self.address_in(SERVER_NETWORK, number)
    }

    /// One that the test can bind.
    pub fn client_ip(self, number: u32) -> IpAddr {
        self.address_in(CLIENT_NETWORK, number)
    }

    fn address_in(self, network: Ipv4Addr, number: u32) -> IpAddr {
        let network = if self.is_xdp() { network } else { LOOPBACK_NETWORK };
        Ipv4Addr::from_bits(network.to_bits() + number).into()
    }

    pub fn server_ipv6(self) -> Option<IpAddr> {
        if self.is_xdp() {
            return "fd77:1::1".parse().ok();
        }
        super::has_ipv6().then_some(Ipv6Addr::LOCALHOST.into())
    }

    pub fn server_broadcast(self) -> Ipv4Addr {
        if self.is_xdp() { Ipv4Addr::new(10, 77, 1, 255) } else { Ipv4Addr::new(127, 255, 255, 255) }
    }

    /// The sockets and threads that `work` makes stay there.
    pub fn on_server_machine<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_os = "linux")]
        if self.is_xdp() {
            super::site::move_to("server");
            let result = work();
            super::site::move_to("client");
            return result;
        }
        work()
    }

    /// Later flags override the earlier. The long timeout spares tests from sending heartbeats.
    pub fn command(self, flags: &[&str]) -> Command {
        let mut command = if self.is_xdp() {
            with_no_settings("nsenter", &[&format!("--net=/run/netns/{}", namespace("server")), BINARY])
        } else {
            nodestrike(&[])
        };
        let any_port = format!("{}:0", self.server_ip(1));
        command.args(["serve", "--listen", &any_port, "--metrics-listen", &any_port]);
        command.args(["--log-format=json", "--timeout=10m"]);
        command.args(["--io", self.io, "--shards", &self.shards.to_string()]).args(flags);
        command
    }

    pub fn start(self, flags: &[&str]) -> Server {
        let mut server = Server::start(&mut self.command(flags));
        // The kernel frees a queue a moment after the server that had it has ended.
        let has_queue = server.log.iter().any(|entry| entry["message"] == "sending through AF_XDP");
        if server.warned("a queue cannot be had") && !has_queue {
            server.process.read_until("sending through AF_XDP");
        }
        server
    }
}
