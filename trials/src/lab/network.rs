//! Three namespaces around a router, with no link to anything else.
//!
//! ```text
//! clients    10.1.0.2 ──┐
//!                     router ── server 10.0.0.2
//! strangers  10.2.0.2 ──┘
//! ```

use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::Result;

use super::Namespace;

pub const PORT: u16 = 7777;
pub const SERVER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(10, 0, 0, 2)), PORT);

/// Both ends share an address and need no ARP, so a fault cannot also make the kernel forget a neighbour.
/// As on a real cable, what was sent in one piece crosses as separate datagrams.
pub(super) const CABLE_END: &str = "address 02:00:00:00:00:01 arp off gso_max_segs 1 up";

/// Each namespace's interface is `cable`. The router's are `server`, `clients` and `strangers`.
pub struct Network {
    pub server: Namespace,
    pub router: Namespace,
    pub clients: Namespace,
    pub strangers: Namespace,
}

impl Network {
    /// Builds it, and moves this thread to the server's namespace.
    pub fn enter() -> Result<Self> {
        let router = Router::new()?;
        let server = router.attach("server", 0)?;
        let clients = router.attach("clients", 1)?;
        let strangers = router.attach("strangers", 2)?;
        server.enter()?;
        Ok(Self { server, router: router.namespace, clients, strangers })
    }
}

/// It forwards between up to eight namespaces, each on a cable of its own.
pub struct Router {
    pub namespace: Namespace,
}

impl Router {
    pub fn new() -> Result<Self> {
        let namespace = Namespace::new()?;
        namespace.within(|| Ok(fs::write("/proc/sys/net/ipv4/ip_forward", "1")?))?;
        Ok(Self { namespace })
    }

    /// Makes a namespace at [`Self::address_in`] the subnet. `name` is for the router's end of its cable.
    pub fn attach(&self, name: &str, subnet: u8) -> Result<Namespace> {
        let router = &self.namespace;
        let namespace = Namespace::new()?;
        router
            .run(&format!("ip link add name {name} type veth peer name cable netns {}", namespace.path()))?;
        for (end, interface, number) in [(router, name, 1), (&namespace, "cable", 2)] {
            end.run(&format!("ip address add 10.{subnet}.0.{number}/16 dev {interface}"))?;
            end.run(&format!("ip link set dev {interface} {CABLE_END}"))?;
        }
        namespace.run("ip route add 10.0.0.0/13 dev cable")?;
        Ok(namespace)
    }

    pub fn address_in(subnet: u8) -> Ipv4Addr {
        Ipv4Addr::new(10, subnet, 0, 2)
    }
}
