//! From the address that a player typed to those that can be dialled, without blocking.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, OnceLock};

use super::{DEFAULT_PORT, Error};
use crate::parse::{self, Place};

/// Set at once, or when a name has been looked up. No addresses means that it was not found.
pub type Lookup = Arc<OnceLock<Vec<SocketAddr>>>;

pub fn look_up(text: &str) -> Result<Lookup, Error> {
    let addresses = Lookup::default();
    match parse::server_place(text, DEFAULT_PORT).map_err(|_| Error::Address(text.into()))? {
        Place::Ip(address) => _ = addresses.set(vec![address]),
        Place::Name(host, port) => {
            let found = addresses.clone();
            let find = move || found.set((host, port).to_socket_addrs().into_iter().flatten().collect());
            std::thread::Builder::new().name("name lookup".into()).spawn(find)?;
        }
    }
    Ok(addresses)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_alone_is_on_this_machine() {
        for typed in ["9000", ":9000"] {
            assert_eq!(look_up(typed).unwrap().get(), Some(&vec!["127.0.0.1:9000".parse().unwrap()]));
        }
    }
}
