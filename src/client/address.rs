//! From the address that a player typed to those that can be dialled, without blocking.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::mpsc::{self, Receiver};

use super::{DEFAULT_PORT, Error};
use crate::parse::{self, Place};

/// Gives the addresses at once, or when a name has been looked up. None means that it was not found.
pub fn look_up(text: &str) -> Result<Receiver<Vec<SocketAddr>>, Error> {
    let (sender, addresses) = mpsc::channel();
    match parse::server_place(text, DEFAULT_PORT).map_err(|_| Error::Address(text.into()))? {
        Place::Ip(address) => _ = sender.send(vec![address]),
        Place::Name(host, port) => {
            let find = move || sender.send((host, port).to_socket_addrs().into_iter().flatten().collect());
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
            assert_eq!(look_up(typed).unwrap().try_recv(), Ok(vec!["127.0.0.1:9000".parse().unwrap()]));
        }
    }
}
