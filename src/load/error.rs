//! Why a swarm could not run.

use std::io;
use std::net::SocketAddr;

use rustix::io::Errno;

use super::{Settings, WebTarget};
use crate::link::{JoinError, Reason};
use crate::os;

/// Why a swarm could not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range, or contradicts another.
    #[error("{0}")]
    Settings(String),
    /// No JOIN was answered.
    #[error(
        "no server answered at {0}; check that it is running and that firewalls let us in. NodeStrike answers \
         the classic protocol only from local addresses, so give the server --classic-allow with this host's \
         address, and --classic if its log says classic=false; or pass --protocol link here"
    )]
    NoAnswer(SocketAddr),
    /// The swarm was stopped before any bot had a seat.
    #[error("stopped before any bot had joined")]
    Stopped,
    /// Every JOIN was refused.
    #[error("the server at {0} is full and refused every JOIN; raise its --max-clients")]
    Full(SocketAddr),
    /// No Link bot got in. This was the commonest reason.
    #[error("no bot could join {0}: {1}")]
    Refused(SocketAddr, Reason),
    /// A [`Bot`](super::Bot)'s request is ill-formed.
    #[error("a bot cannot ask to join: {0}")]
    Join(JoinError),
    /// A thread could not be pinned to this core.
    #[error("cannot pin a thread to core {0}; choose among the cores that `taskset -cp $$` lists")]
    Pin(usize),
    /// The bots' sockets could not be opened. It holds the cause and the remedy.
    #[error("{0}")]
    Sockets(String),
    /// The page of metrics could not be served.
    #[error("cannot serve metrics on {address}: {cause}; give --metrics-listen a free port of this host")]
    #[doc(hidden)]
    Monitor {
        /// The address that it was given.
        address: SocketAddr,
        /// The kernel's answer.
        cause: io::Error,
    },
    /// A thread or a socket failed.
    #[error("the bots failed: {0}")]
    Io(io::Error),
}

impl Error {
    pub(super) fn opening_web_sockets(WebTarget { address, .. }: &WebTarget, cause: &str) -> Self {
        let remedy = match cause.contains("certificate") {
            true => {
                "use the name that is on the server's certificate, and if the system does not know its authority, \
                     pass --tls-ca"
            }
            false => {
                "check that it is the server's --web-listen port, and use wss:// if that has TLS and ws:// if not"
            }
        };
        Self::Sockets(format!("no bot could open a WebSocket to {address}: {cause}; {remedy}"))
    }

    pub(super) fn opening_sockets(settings: &Settings, cause: io::Error) -> Self {
        let remedy = match os::errno(&cause) {
            Some(Errno::MFILE) => {
                let limit = os::open_file_limit().unwrap_or(u64::MAX);
                format!("the hard limit on open files is {limit}; raise it, or use fewer clients")
            }
            Some(Errno::ADDRINUSE) => {
                "no port is free; widen net.ipv4.ip_local_port_range, or add a machine".into()
            }
            _ => "check the address and the route to it".into(),
        };
        Self::Sockets(format!(
            "cannot open {} sockets to {}: {cause}; {remedy}",
            settings.clients, settings.server
        ))
    }
}
