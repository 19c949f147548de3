//! Addresses to listen on, and to dial.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use super::ParseError;
use super::text::plain_address;

/// An address as it was typed, before any name is looked up.
#[derive(Debug, PartialEq, Eq)]
pub enum HostAndPort {
    /// It needs no lookup.
    Ip(SocketAddr),
    /// A host's name, and a port.
    Name(String, u16),
}

/// An address to listen on. With no host (`7777`, `:7777`) it is every address, IPv4 and IPv6.
pub fn listen_address(text: &str, default_port: u16) -> Result<SocketAddr, ParseError> {
    Ok(resolve(place(text, default_port)?, default_port)?[0])
}

/// Where to serve HTTP, or `off`. It has no authentication, so a bare port (`9777`) stays on loopback.
pub fn metrics_address(text: &str, default_port: u16) -> Result<Option<SocketAddr>, ParseError> {
    let text = plain_address(text).to_lowercase();
    match (text.as_str(), text.parse::<u16>()) {
        ("off" | "none", _) => Ok(None),
        (_, Ok(port)) => Ok(Some((Ipv4Addr::LOCALHOST, port).into())),
        _ => listen_address(text.trim_start_matches("http://"), default_port).map(Some),
    }
}

/// A server to dial. With no host, or with a wildcard one as a server logs it, it is on loopback.
pub fn server_place(text: &str, default_port: u16) -> Result<HostAndPort, ParseError> {
    let undiallable = || ParseError::new("port 0 cannot be dialled", format!("localhost:{default_port}"));
    match place(text, default_port)? {
        HostAndPort::Name(_, 0) => Err(undiallable()),
        HostAndPort::Ip(address) if address.port() == 0 => Err(undiallable()),
        HostAndPort::Ip(address) if address.ip().is_unspecified() => {
            Ok(HostAndPort::Ip((Ipv4Addr::LOCALHOST, address.port()).into()))
        }
        place => Ok(place),
    }
}

/// Like [`server_place`], and blocks to look a name up. It gives at least one address, in the order to try them.
pub fn server_addresses(text: &str, default_port: u16) -> Result<Box<[SocketAddr]>, ParseError> {
    resolve(server_place(text, default_port)?, default_port)
}

pub fn place(text: &str, default_port: u16) -> Result<HostAndPort, ParseError> {
    let fail = |problem| error(problem, default_port);
    let text = plain_address(text);
    let text = text.trim_start_matches("udp://").trim_end_matches('/');
    let (host, port) = match text.rsplit_once(':') {
        _ if text.is_empty() => return Err(fail("the address is empty")),
        _ if text.contains('/') => return Err(fail("an address is a host and a port, and not a URL")),
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => (host.trim(), Some(port.trim())),
        None if text.parse::<i64>().is_ok() => ("", Some(text)),
        _ => (text, None),
    };
    let port =
        port.map_or(Ok(default_port), str::parse).map_err(|_| fail("a port is a number up to 65535"))?;
    let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    match host.parse::<IpAddr>() {
        Ok(ip) => Ok(HostAndPort::Ip((ip.to_canonical(), port).into())),
        _ if matches!(host, "" | "*") => Ok(HostAndPort::Ip((Ipv6Addr::UNSPECIFIED, port).into())),
        // A resolver would read `10.0.1` as 10.0.0.1, which is some stranger's.
        _ if host.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') => {
            Err(fail("an IPv4 address is four numbers up to 255"))
        }
        _ if host.contains(' ') => Err(fail("a host's name has no spaces")),
        // An IPv6 address with a numbered zone is whole only with its port.
        _ => Ok(text.parse().map_or_else(|_| HostAndPort::Name(host.into(), port), HostAndPort::Ip)),
    }
}

/// Gives at least one address.
fn resolve(place: HostAndPort, default_port: u16) -> Result<Box<[SocketAddr]>, ParseError> {
    let (host, port) = match place {
        HostAndPort::Ip(address) => return Ok([address].into()),
        HostAndPort::Name(host, port) => (host, port),
    };
    let fail = |cause: &str| error(&format!("cannot resolve the host {host:?} ({cause})"), default_port);
    let found = (&*host, port).to_socket_addrs().map_err(|cause| fail(&cause.to_string()))?;
    let addresses = alternate_families(found);
    if addresses.is_empty() { Err(fail("it has no address")) } else { Ok(addresses) }
}

/// Drops repeats too. IPv4 goes first, so that `localhost` means the same to a server and to its clients.
fn alternate_families(addresses: impl IntoIterator<Item = SocketAddr>) -> Box<[SocketAddr]> {
    let mut seen = HashSet::new();
    let (ipv4, ipv6): (Vec<_>, Vec<_>) =
        addresses.into_iter().filter(|&address| seen.insert(address)).partition(SocketAddr::is_ipv4);
    (0..seen.len()).flat_map(|index| [ipv4.get(index), ipv6.get(index)]).flatten().copied().collect()
}

fn error(problem: &str, port: u16) -> ParseError {
    ParseError::new(problem, format!("{port}, localhost:{port} or [::1]:{port}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listen_addresses_work_in_their_ordinary_spellings() {
        for (typed, meant) in [
            ("9000", "[::]:9000"),
            (":9000", "[::]:9000"),
            ("*:9000", "[::]:9000"),
            (" [::]:9000 ", "[::]:9000"),
            ("0", "[::]:0"),
            ("0.0.0.0", "0.0.0.0:7777"),
            ("localhost", "127.0.0.1:7777"),
            ("localhost:9000", "127.0.0.1:9000"),
            ("udp://127.0.0.1:9000/", "127.0.0.1:9000"),
            ("::1", "[::1]:7777"),
            ("[::1]", "[::1]:7777"),
            ("[::ffff:127.0.0.1]:9000", "127.0.0.1:9000"),
        ] {
            assert_eq!(listen_address(typed, 7777), Ok(meant.parse().unwrap()), "{typed}");
        }
    }

    #[test]
    fn a_bad_address_names_its_fault_and_a_good_one() {
        for (typed, fault) in [
            ("", "empty"),
            ("70000", "port"),
            ("-1", "port"),
            ("localhost:", "port"),
            ("10.0.1:7777", "IPv4"),
        ] {
            let message = listen_address(typed, 7777).unwrap_err().to_string();
            assert!(message.contains(fault) && message.contains("localhost:7777"), "{typed}: {message}");
        }
    }

    #[test]
    fn a_server_with_no_host_is_on_loopback() {
        for typed in ["9000", ":9000", "0.0.0.0:9000", "[::]:9000"] {
            assert_eq!(*server_addresses(typed, 7777).unwrap(), ["127.0.0.1:9000".parse().unwrap()]);
        }
        assert!(server_addresses("localhost:0", 7777).is_err());
    }

    #[test]
    fn a_server_is_understood_in_its_ordinary_spellings_without_a_look_up() {
        let ip = |address: &str| Some(HostAndPort::Ip(address.parse().unwrap()));
        let name = |host: &str, port| Some(HostAndPort::Name(host.into(), port));
        for (typed, meant) in [
            (" example.com : 9000\r\n", name("example.com", 9000)),
            ("udp://example.com", name("example.com", 7777)),
            ("7.example.com", name("7.example.com", 7777)),
            ("192.0.2.1", ip("192.0.2.1:7777")),
            ("[::1]:9000", ip("[::1]:9000")),
            ("[::1]", ip("[::1]:7777")),
            ("2001:db8::7", ip("[2001:db8::7]:7777")),
            ("[fe80::1%2]:9000", ip("[fe80::1%2]:9000")),
            ("", None),
            ("192.0.2:7777", None),
            ("192.0.2.010", None),
            ("192.0.2.1.7777", None),
            ("example.com:0", None),
            ("example.com:99999", None),
            ("my server", None),
            ("https://example.com", None),
            ("http://example.com:7777", None),
        ] {
            assert_eq!(server_place(typed, 7777).ok(), meant, "{typed:?}");
        }
    }

    #[test]
    fn an_address_pasted_with_invisible_or_wide_characters_is_the_same_address() {
        let invisible =
            "\u{200b}\u{200c}\u{200d}\u{2060}\u{feff}\u{ad}\u{200e}\u{200f}\u{202a}\u{202c}\u{2066}\u{fe0f}";
        for address in ["example.com:9000", "192.0.2.1:9000", "[2001:db8::7]:9000", "udp://a.example", "9000"]
        {
            let meant = server_place(address, 7777).unwrap();
            let mut pastings = vec![format!("\u{a0}{address}\u{3000}\u{200b}"), address.replace('.', "。")];
            let widen = |ascii| char::from_u32(u32::from(ascii) + 0xfee0).unwrap();
            pastings.push(address.bytes().map(widen).collect());
            for (character, at) in
                invisible.chars().flat_map(|it| (0..=address.len()).map(move |at| (it, at)))
            {
                pastings.push(format!("{}{character}{}", &address[..at], &address[at..]));
            }
            for pasted in pastings {
                assert_eq!(server_place(&pasted, 7777).as_ref(), Ok(&meant), "{pasted:?}");
            }
        }
        assert_eq!(metrics_address("\u{feff}９０００", 9777), metrics_address("9000", 9777));
    }

    #[test]
    fn metrics_reach_beyond_loopback_only_when_asked_to() {
        for (typed, meant) in [
            ("9000", Some("127.0.0.1:9000")),
            ("http://localhost/", Some("127.0.0.1:9777")),
            (":9000", Some("[::]:9000")),
            (" OFF\r", None),
        ] {
            assert_eq!(metrics_address(typed, 9777), Ok(meant.map(|it| it.parse().unwrap())), "{typed}");
        }
    }
}
