//! From the address that a player typed to those that can be dialled, without blocking.

use std::net::SocketAddr;
use std::thread::{self, JoinHandle};

use dns_lookup::{AddrInfoHints, LookupErrorKind, SockType};

use super::{DEFAULT_PORT, Error, unloading};
use crate::link::Reason;
use crate::parse::{self, HostAndPort};

type Answer = Result<Vec<SocketAddr>, Reason>;

/// The search for a server's addresses. Dropping it never waits for a name server.
pub struct Lookup {
    /// For an address that needs no search.
    known: Option<SocketAddr>,
    thread: Option<JoinHandle<Answer>>,
}

impl Lookup {
    pub fn start(text: &str) -> Result<Self, Error> {
        Ok(match parse::server_place(text, DEFAULT_PORT).map_err(|_| Error::Address(text.into()))? {
            HostAndPort::Ip(address) => Self { known: Some(address), thread: None },
            HostAndPort::Name(host, port) => {
                let thread = thread::Builder::new().name("name lookup".into());
                Self { known: None, thread: Some(thread.spawn(move || ask_the_system(&host, port))?) }
            }
        })
    }

    /// Gives the answer once, when there is one.
    pub fn take_answer(&mut self) -> Option<Answer> {
        if let Some(address) = self.known.take() {
            return Some(Ok(vec![address]));
        }
        let thread = self.thread.take_if(|thread| thread.is_finished())?;
        Some(thread.join().unwrap_or(Err(Reason::LookupFailed)))
    }
}

impl Drop for Lookup {
    fn drop(&mut self) {
        // The system's lookup cannot be cancelled, so a thread that is still in it is left to finish by itself.
        if self.take_answer().is_none() && self.thread.is_some() {
            unloading::keep_this_code_loaded();
        }
    }
}

fn ask_the_system(host: &str, port: u16) -> Answer {
    let hints = AddrInfoHints { socktype: SockType::DGram.into(), ..AddrInfoHints::default() };
    let found =
        dns_lookup::getaddrinfo(Some(host), None, Some(hints)).map_err(|error| match error.kind() {
            LookupErrorKind::Again
            | LookupErrorKind::Fail
            | LookupErrorKind::Memory
            | LookupErrorKind::System => Reason::LookupFailed,
            _ => Reason::UnknownHost,
        })?;
    let mut addresses: Vec<_> = found.flatten().map(|entry| entry.sockaddr).collect();
    addresses.iter_mut().for_each(|address| address.set_port(port));
    if addresses.is_empty() { Err(Reason::UnknownHost) } else { Ok(addresses) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_alone_is_on_this_machine() {
        for typed in ["9000", ":9000"] {
            let answer = Lookup::start(typed).unwrap().take_answer();
            assert_eq!(answer, Some(Ok(vec!["127.0.0.1:9000".parse().unwrap()])));
        }
    }
}
