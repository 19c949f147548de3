//! The job of holding a server: start it, see it listen, and meter it.

use std::fs;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use nix::unistd::Pid;

use super::godot::Export;
use super::machine::pin_to_cores;
use super::messages::{Reply, ServerJob};
use super::meter::Meter;
use super::process_group::ProcessGroup;
use super::{POLL_INTERVAL, Runner, reply};
use crate::command::fill;

pub const START_PATIENCE: Duration = Duration::from_secs(30);

pub fn serve(runner: &Runner, job: &ServerJob) -> Result<()> {
    let (mut server, port) = launch(job, || runner.pause(POLL_INTERVAL).map(drop))?;
    reply(Reply::Listening { port })?;

    let window = runner.await_window(|| server.check())?;
    runner.report_usage(window, Meter::new(server.processes()), || server.check())?;
    // Clients may still be finishing, so the server stays until the runner hangs up.
    runner.await_dismissal();
    Ok(())
}

/// Moves this process to the server's cores, starts the server, and gives its port once it listens.
pub fn launch(job: &ServerJob, pause: impl Fn() -> Result<()>) -> Result<(ProcessGroup, u16)> {
    pin_to_cores(&[Pid::this()], &job.cores)?;
    let listen = free_address(job.address, job.port)?;
    let port = listen.port();
    // Godot has read all that it needs once it listens, so its files can go then.
    let exported = job.export.as_ref().map(Export::install).transpose()?;
    let mut values =
        vec![("listen", listen.to_string()), ("host", listen.ip().to_string()), ("port", port.to_string())];
    values.extend(exported.as_ref().map(|exported| ("exported", exported.program.clone())));
    let mut server = ProcessGroup::new()?;
    if job.is_built_in {
        server.withhold_variables("NODESTRIKE_");
    }
    server.spawn("the server", &fill(&job.command, &values))?;

    let started = Instant::now();
    while !is_bound(port) {
        server.check()?;
        ensure!(
            started.elapsed() < START_PATIENCE,
            "the server did not bind UDP port {port} within {} s; \
             check that its command uses {{port}} or {{listen}}",
            START_PATIENCE.as_secs()
        );
        pause()?;
    }
    Ok((server, port))
}

/// The address to listen on: the one that clients dial, or behind NAT, every address.
fn free_address(address: IpAddr, port: u16) -> Result<SocketAddr> {
    let every: IpAddr =
        if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    // A port that is taken on any address would later pass for the server being ready.
    let port = match UdpSocket::bind((every, port)) {
        Ok(probe) => probe.local_addr()?.port(),
        Err(error) if error.kind() == ErrorKind::AddrInUse => {
            bail!("UDP port {port} is in use; stop what holds it, or pass another --port")
        }
        Err(error) => bail!("cannot bind UDP port {port}: {error}; pass another --port"),
    };
    let is_local = UdpSocket::bind((address, 0)).is_ok();
    Ok(SocketAddr::new(if is_local { address } else { every }, port))
}

/// Asks the kernel, since a JOIN would take a seat, and a trial bind could beat the server to its port.
fn is_bound(port: u16) -> bool {
    let suffix = format!(":{port:04X}");
    // This thread may be in another network namespace than its process.
    let tables = ["/proc/thread-self/net/udp", "/proc/thread-self/net/udp6"];
    tables.into_iter().filter_map(|path| fs::read_to_string(path).ok()).any(|table| {
        table
            .lines()
            .filter_map(|socket| socket.split_whitespace().nth(1))
            .any(|local| local.ends_with(&suffix))
    })
}
