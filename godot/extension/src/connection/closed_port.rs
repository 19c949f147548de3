//! Noticing that no server runs on this machine, which is the usual first mistake, without waiting for the timeout.
//!
//! The client's own sockets are not connected, so the system tells them nothing of a closed port. A connected one is told.

use std::io::ErrorKind::{ConnectionRefused, ConnectionReset};
use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use crate::address;

/// A server that was started together with the game is listening by then.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

pub struct ClosedPortWatch {
    /// Each becomes a probe once the patience has run out. A probe is dropped when its port is found closed.
    addresses: Vec<SocketAddr>,
    probes: Vec<UdpSocket>,
    start: Instant,
}

impl ClosedPortWatch {
    /// `None` for an address on another machine. A guest gives the time for which it would wait for its host.
    pub fn new(address: &str, patience: Duration) -> Option<Self> {
        let (addresses, start) =
            (address::on_this_machine(address), Instant::now() + patience.max(LEAST_PATIENCE));
        (!addresses.is_empty()).then_some(Self { addresses, probes: Vec::new(), start })
    }

    /// For as long as no server has answered.
    pub fn is_closed(&mut self, now: Instant) -> bool {
        if now < self.start {
            return false;
        }
        self.probes.extend(self.addresses.drain(..).filter_map(|address| connect(address).ok()));
        let had_probes = !self.probes.is_empty();
        self.probes.retain(|probe| {
            let outcome = probe.send(&[]).and_then(|_| probe.recv(&mut [0]));
            !outcome.is_err_and(|error| matches!(error.kind(), ConnectionRefused | ConnectionReset))
        });
        had_probes && self.probes.is_empty()
    }
}

fn connect(address: SocketAddr) -> std::io::Result<UdpSocket> {
    let probe = UdpSocket::bind((address.ip(), 0))?;
    probe.connect(address)?;
    probe.set_nonblocking(true)?;
    Ok(probe)
}
