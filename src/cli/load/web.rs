//! What `load --protocol websocket` adds: the authorities to believe, and a web port on its own server.

use std::net::Ipv4Addr;
use std::path::Path;

use super::address::Address;
use crate::cli::Failure;
use crate::client::WebAddress;
use crate::load::WebTarget;
use crate::server::{self, Server, WebSettings};
use crate::web::dial::Trust;

pub fn target(address: WebAddress, authorities: Option<&Path>) -> Result<WebTarget, Failure> {
    let trust = match authorities {
        Some(file) => Trust::from_file(file)
            .map_err(|cause| format!("cannot use --tls-ca {}: {cause}", file.display()))?,
        None if address.is_secure => Trust::of_system(),
        None => Trust::new([]),
    };
    Ok(WebTarget { address, trust })
}

/// On loopback, with no TLS.
pub fn add_port(settings: &mut server::Settings) {
    settings.web = Some(WebSettings::new((Ipv4Addr::LOCALHOST, 0).into()));
}

pub fn address_of(server: &Server) -> Option<Address> {
    let place = server.web_address()?;
    let web =
        WebAddress { is_secure: false, host: place.ip().to_string(), port: place.port(), path: "/".into() };
    Some(Address { web: Some(web), places: vec![place] })
}
