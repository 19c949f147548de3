//! Two namespaces on one cable, with no link to anything else. Their addresses are those kept for documentation, which
//! a server takes for remote.
//!
//! ```text
//! remote  198.51.100.0/24  ──  server  192.0.2.1
//!         2001:db8::/32                3fff::1
//! ```

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::Result;

use super::network::CABLE_END;
use super::{Namespace, PORT};

const SERVER_V4: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);
const SERVER_V6: Ipv6Addr = Ipv6Addr::new(0x3fff, 0, 0, 0, 0, 0, 0, 1);

pub struct Internet {
    /// Bots here play over loopback.
    pub server: Namespace,
    /// A socket here may take any address of its two networks. Bots have [`Self::remote_v4`]`(1)`.
    pub remote: Namespace,
}

impl Internet {
    /// Builds it, and moves this thread to the server's namespace.
    pub fn enter() -> Result<Self> {
        let mut server = Namespace::new()?;
        let mut remote = Namespace::new()?;
        server.server = Self::server_from(Ipv4Addr::LOCALHOST.into());
        remote.server = Self::server_from(Self::remote_v4(1));
        server.run(&format!("ip link add name cable type veth peer name cable netns {}", remote.path()))?;
        for namespace in [&server, &remote] {
            namespace.run(&format!("ip link set dev cable {CABLE_END}"))?;
        }
        server.run(&format!("ip address add {SERVER_V4} peer 198.51.100.0/24 dev cable"))?;
        server.run(&format!("ip address add {SERVER_V6} dev cable nodad"))?;
        server.run("ip route add 2001:db8::/32 dev cable")?;
        remote.run(&format!("ip address add {} peer {SERVER_V4} dev cable", Self::remote_v4(1)))?;
        remote.run(&format!("ip route add {SERVER_V6} dev cable"))?;
        remote.run("ip route add local 198.51.100.0/24 dev lo")?;
        remote.run("ip route add local 2001:db8::/32 dev lo")?;
        remote.within(|| Ok(fs::write("/proc/sys/net/ipv6/ip_nonlocal_bind", "1")?))?;
        server.enter()?;
        Ok(Self { server, remote })
    }

    pub fn remote_v4(number: u8) -> IpAddr {
        Ipv4Addr::new(198, 51, 100, number).into()
    }

    /// An address in the /64 `subnet` of the /48 `site`.
    pub fn remote_v6(site: u16, subnet: u16) -> IpAddr {
        Ipv6Addr::new(0x2001, 0xdb8, site, subnet, 0, 0, 0, 1).into()
    }

    /// Where a socket with this address finds the server.
    pub fn server_from(source: IpAddr) -> SocketAddr {
        let address = match source {
            _ if source.is_loopback() => source,
            IpAddr::V4(_) => SERVER_V4.into(),
            IpAddr::V6(_) => SERVER_V6.into(),
        };
        SocketAddr::new(address, PORT)
    }

    /// The namespace that has this address.
    pub fn namespace_of(&self, source: IpAddr) -> &Namespace {
        if source.is_loopback() { &self.server } else { &self.remote }
    }
}
