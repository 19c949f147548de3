//! Binding the addresses that the settings name.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use tracing::info;

use super::Error;

/// A server that was killed keeps its port for some 10 ms, while the kernel takes its rings down.
const PORT_RELEASE_PATIENCE: Duration = Duration::from_millis(250);

pub fn bind<T>(
    flag: &'static str,
    mut address: SocketAddr,
    open: impl Fn(SocketAddr) -> io::Result<T>,
) -> Result<T, Error> {
    let started = Instant::now();
    loop {
        let cause = match open(address) {
            Ok(bound) => return Ok(bound),
            Err(cause) => cause,
        };
        match cause.raw_os_error() {
            Some(libc::EADDRINUSE) if started.elapsed() < PORT_RELEASE_PATIENCE => {
                std::thread::sleep(Duration::from_millis(5));
            }
            Some(libc::EAFNOSUPPORT | libc::EADDRNOTAVAIL) if address.ip() == Ipv6Addr::UNSPECIFIED => {
                info!("this host has no IPv6, so {flag} serves IPv4 alone");
                address.set_ip(Ipv4Addr::UNSPECIFIED.into());
            }
            _ => return Err(Error::Bind { flag, address, cause }),
        }
    }
}
