//! Binding the addresses that the settings name.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::ops::Range;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use tracing::{info, warn};

use super::placement::Placement;
use super::web::Web;
use super::{Error, Settings};
use crate::expose::http::HttpServer;
use crate::net::{self, Socket, Steering};
use crate::os;
use crate::primitives::random::Random;
use crate::transport::wire::packet::REQUEST;

/// A server that was killed keeps its port for some 10 ms, while the kernel takes its rings down.
const PORT_RELEASE_PATIENCE: Duration = Duration::from_millis(250);

/// What a server listens on.
pub struct Ports {
    pub address: SocketAddr,
    /// Every socket on the game's port. All stay open to the end, since closing one would renumber the rest.
    pub group: Vec<Socket>,
    /// Those that this process's shards read.
    pub own: Range<usize>,
    pub http: Option<TcpListener>,
    pub http_address: Option<SocketAddr>,
    pub web: Option<WebPort>,
}

#[cfg_attr(not(all(feature = "web", target_os = "linux")), allow(dead_code))]
pub struct WebPort {
    pub listener: TcpListener,
    /// As the settings have it, and with the port that was picked.
    pub wanted: SocketAddr,
    pub address: SocketAddr,
    /// The Unix socket on which a process that takes this one over passes web clients on to it.
    pub passage: String,
    /// That of the process which this one has taken over.
    pub old_passage: Option<String>,
}

impl WebPort {
    /// Binds it, unless the old process has passed it on.
    pub fn open(
        settings: &Settings,
        inherited: Option<TcpListener>,
        old_passage: Option<String>,
    ) -> Result<Option<Self>, Error> {
        let Some(wanted) = Web::listen_address(settings) else { return Ok(None) };
        let flag = "--web-listen";
        let listener = inherited.map_or_else(|| bind(flag, wanted, HttpServer::listen), Ok)?;
        let address = listener.local_addr().map_err(|cause| Error::Bind { flag, address: wanted, cause })?;
        let passage = format!("nodestrike/web/{:032x}", u128::from_le_bytes(Random::from_system().bytes()));
        Ok(Some(Self { listener, wanted, address, passage, old_passage }))
    }
}

impl Ports {
    pub fn new(
        settings: &Settings,
        group: Vec<Socket>,
        own: Range<usize>,
        http: Option<TcpListener>,
        web: Option<WebPort>,
    ) -> io::Result<Self> {
        let avoids_fragmentation = !settings.risks_fragmentation() && !settings.is_portable();
        group[own.clone()].iter().for_each(|socket| socket.set_avoids_fragmentation(avoids_fragmentation));
        let http_address = http.as_ref().map(TcpListener::local_addr).transpose()?;
        Ok(Self { address: group[0].local_addr()?, group, own, http, http_address, web })
    }

    pub fn own_sockets(&self) -> &[Socket] {
        &self.group[self.own.clone()]
    }

    pub fn http_server(&self) -> Result<Option<HttpServer>, Error> {
        let open = |listener: &TcpListener| HttpServer::new(listener.try_clone()?);
        self.http.as_ref().map(open).transpose().map_err(|cause| Error::Thread { name: "http".into(), cause })
    }
}

/// Binds one socket for each shard. If Link cannot be steered among them, `placement` is cut down to one.
pub fn ports(settings: &Settings, placement: &mut Placement) -> Result<Ports, Error> {
    let bind_group = |address| Socket::bind_group(address, placement.shards.len());
    let mut group = bind("--listen", settings.listen, bind_group)?;
    if group.len() > 1
        && let Err(cause) = net::steer(&group[0], REQUEST, &Steering::alone(0..group.len()))
        && !settings.link.games.is_empty()
    {
        warn!(
            "running one shard, since Link cannot be steered among several: SO_ATTACH_REUSEPORT_CBPF was \
             refused ({cause}); allow it, or pass --games none"
        );
        group.truncate(1);
        placement.shards.truncate(1);
    }
    let http = settings.metrics_listen.map(|address| bind("--metrics-listen", address, HttpServer::listen));
    let own = 0..group.len();
    let web = WebPort::open(settings, None, None)?;
    Ports::new(settings, group, own, http.transpose()?, web).map_err(|cause| Error::Bind {
        flag: "--listen",
        address: settings.listen,
        cause,
    })
}

fn bind<T>(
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
        match os::errno(&cause) {
            Some(Errno::ADDRINUSE) if started.elapsed() < PORT_RELEASE_PATIENCE => {
                std::thread::sleep(Duration::from_millis(5));
            }
            Some(Errno::AFNOSUPPORT | Errno::ADDRNOTAVAIL) if address.ip() == Ipv6Addr::UNSPECIFIED => {
                info!("this host has no IPv6, so {flag} serves IPv4 alone");
                address.set_ip(Ipv4Addr::UNSPECIFIED.into());
            }
            _ => return Err(Error::Bind { flag, address, cause }),
        }
    }
}
