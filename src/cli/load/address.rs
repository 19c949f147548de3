//! The server that `load` is pointed at.

use std::net::SocketAddr;

use crate::client::WebAddress;
use crate::{parse, server};

#[derive(Clone)]
pub struct Address {
    /// `None` for UDP.
    pub web: Option<WebAddress>,
    /// What its host stands for, in the order in which to try them.
    pub places: Vec<SocketAddr>,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, String> {
        let web = match text.parse::<WebAddress>() {
            Err(problem) if WebAddress::is_meant(text) => return Err(problem),
            outcome => outcome.ok(),
        };
        let places = match &web {
            Some(web) => parse::server_addresses(&web.host, web.port),
            None => parse::server_addresses(text, server::Settings::DEFAULT_PORT),
        };
        Ok(Self { web, places: places.map_err(|problem| problem.to_string())?.into() })
    }
}
