//! Stands in for `web.rs` in a build without the feature `web`, where the flags refuse WebSocket.

use std::path::Path;

use super::address::Address;
use crate::cli::Failure;
use crate::client::WebAddress;
use crate::load::WebTarget;
use crate::server::{self, Server};

pub fn target(address: WebAddress, _: Option<&Path>) -> Result<WebTarget, Failure> {
    Ok(WebTarget { address })
}

pub fn add_port(_: &mut server::Settings) {}

pub fn address_of(_: &Server) -> Option<Address> {
    None
}
