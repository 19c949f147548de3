//! The address of a server's WebSocket port.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use crate::parse::{self, HostAndPort};

/// `ws://` or `wss://`, a host, and perhaps a port and a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WebAddress {
    /// Whether it has TLS.
    pub is_secure: bool,
    /// A name or an IP address, with no brackets.
    pub host: String,
    /// As given, or the scheme's own.
    pub port: u16,
    /// It starts with `/`.
    pub path: String,
}

impl WebAddress {
    /// Whether some text is meant as one, well-formed or not.
    pub fn is_meant(text: &str) -> bool {
        let text = parse::plain_address(text).to_ascii_lowercase();
        text.starts_with("ws://") || text.starts_with("wss://")
    }

    /// Whether it leads to this machine.
    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }

    /// Whether a client that began here may be sent on to `next`. A token that was allowed here must be as safe there.
    pub(crate) fn may_lead_to(&self, next: &Self) -> bool {
        next.is_secure || (!self.is_secure && (next.is_loopback() || !self.is_loopback()))
    }
}

/// A page's address is what people have at hand, and it leads to the same port.
fn scheme_and_rest(text: &str) -> Option<(bool, &str)> {
    let (scheme, rest) = text.split_once("://")?;
    match scheme.to_ascii_lowercase().as_str() {
        "ws" | "http" => Some((false, rest)),
        "wss" | "https" => Some((true, rest)),
        _ => None,
    }
}

impl FromStr for WebAddress {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let fail = || {
            format!(
                "{typed:?} is not a server's address on the web; try wss://example.com or ws://localhost:8080"
            )
        };
        let text = parse::plain_address(typed);
        let (is_secure, rest) = scheme_and_rest(&text).ok_or_else(fail)?;
        let (place, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if place.contains(['@', '#']) || !path.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(fail());
        }
        let (host, port) = match parse::server_place(place, if is_secure { 443 } else { 80 }) {
            Ok(HostAndPort::Ip(address)) => (address.ip().to_string(), address.port()),
            Ok(HostAndPort::Name(name, port)) => (name.to_lowercase(), port),
            Err(_) => return Err(fail()),
        };
        Ok(Self { is_secure, host, port, path: format!("/{}", path.strip_prefix('/').unwrap_or(path)) })
    }
}

impl fmt::Display for WebAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { is_secure, host, port, path } = self;
        let (open, close) = if host.contains(':') { ("[", "]") } else { ("", "") };
        write!(f, "{}://{open}{host}{close}:{port}{path}", if *is_secure { "wss" } else { "ws" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_web_address_is_read_in_its_ordinary_spellings() {
        for (typed, meant) in [
            (" WSS://Example.com\n", "wss://example.com:443/"),
            ("https://example.com:8443/Play?a=b", "wss://example.com:8443/Play?a=b"),
            ("ws://[::1]:8080/", "ws://[::1]:8080/"),
            ("ws://[::]:8080", "ws://127.0.0.1:8080/"),
        ] {
            assert_eq!(typed.parse::<WebAddress>().unwrap().to_string(), meant);
        }
        for typed in ["example.com", "wss://", "wss://a@b", "ws://a:0", "ws://a/b c", "udp://a"] {
            assert!(typed.parse::<WebAddress>().is_err(), "{typed}");
        }
    }
}
