//! Where an address that a script gave leads, as far as that shows without a name server.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use nodestrike::client::WebAddress;
use nodestrike::internal::{DEFAULT_PORT, HostAndPort, is_local, server_place, trim_name};

fn place(address: &str) -> Option<HostAndPort> {
    match server_place(address, DEFAULT_PORT).ok()? {
        HostAndPort::Name(name, port) => Some(HostAndPort::Name(name.to_lowercase(), port)),
        place => Some(place),
    }
}

pub fn is_same(one: &str, other: &str) -> bool {
    let is_same_on_udp = place(one).is_some() && place(one) == place(other);
    let on_web = |address: &str| address.parse::<WebAddress>().ok();
    is_same_on_udp || (on_web(one).is_some() && on_web(one) == on_web(other))
}

/// Whether it is on this machine or a private network.
pub fn is_nearby(address: &str) -> bool {
    match place(address) {
        Some(HostAndPort::Ip(address)) => is_local(address.ip()),
        Some(HostAndPort::Name(name, _)) => name == "localhost" || name.ends_with(".local"),
        None => false,
    }
}

/// Its socket addresses if it is on loopback, and otherwise none.
pub fn on_this_machine(address: &str) -> Vec<SocketAddr> {
    match place(address) {
        Some(HostAndPort::Ip(address)) if address.ip().is_loopback() => vec![address],
        Some(HostAndPort::Name(name, port)) if name == "localhost" => {
            vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
        }
        _ => Vec::new(),
    }
}

/// From a host and a port that are given apart, as ENet takes them.
pub fn with_port(host: &str, port: u16) -> String {
    match trim_name(host).parse::<IpAddr>() {
        Ok(ip) => SocketAddr::new(ip, port).to_string(),
        Err(_) => format!("{}:{port}", trim_name(host)),
    }
}
