//! Three servers, their directory and their players' namespace, around a router.
//!
//! ```text
//! server 0  10.0.0.2 ──┐        ┌── directory  10.3.0.2
//! server 1  10.1.0.2 ── router ─┤
//! server 2  10.2.0.2 ──┘        └── players    10.4.0.2
//! ```

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use nodestrike::link::PublicKey;

use super::directory::Directory;
use super::files::{self, KEY_FILE};
use crate::lab::{Namespace, PORT, Program, Router, Server, eventually};

pub const SERVERS: usize = 3;
const DIRECTORY_SUBNET: u8 = 3;
const PLAYERS_SUBNET: u8 = 4;

/// The timeout outlasts a server's death, so its players learn from its successor that it was theirs that died.
const FLAGS: &str = "--shards=2 --cores=none --drain=10m --link-timeout=60s";

pub fn address_of(server: usize) -> SocketAddr {
    (Router::address_in(server as u8), PORT).into()
}

pub struct Machine {
    pub namespace: Namespace,
    pub server: Server,
}

impl Machine {
    pub fn metric(&mut self, name: &str) -> Result<f64> {
        self.namespace.visit(|| self.server.metrics()?.get(name))
    }

    /// Whether the metric came to have this value.
    pub fn reaches(&mut self, name: &str, value: usize) -> Result<bool> {
        eventually(|| Ok(self.metric(name)? == value as f64))
    }

    pub fn restart(&mut self) -> Result<()> {
        self.namespace.visit(|| self.server.restart())
    }
}

pub struct Rig {
    pub machines: Vec<Machine>,
    pub directory: Directory,
    pub key: PublicKey,
    router: Router,
}

impl Rig {
    /// Builds and starts it, and moves this thread to the players' namespace.
    pub fn enter(program: &Program) -> Result<Self> {
        let router = Router::new()?;
        let players = router.attach("players", PLAYERS_SUBNET)?;
        players.enter()?;
        let key = files::make(&players, program, (0..SERVERS).map(|server| address_of(server).ip()))?;
        let namespace = router.attach("directory", DIRECTORY_SUBNET)?;
        let mut directory = Directory::new(namespace, Router::address_in(DIRECTORY_SUBNET));
        directory.start()?;
        let start = |number: usize| {
            let namespace = router.attach(&format!("server{number}"), number as u8)?;
            let address = address_of(number);
            let flags = format!(
                "{FLAGS} --listen={address} --advertise={address} --key-file={KEY_FILE} --directory={}",
                directory.address
            );
            Ok(Machine { server: namespace.visit(|| Server::start(program, &flags))?, namespace })
        };
        Ok(Self { machines: (0..SERVERS).map(start).collect::<Result<_>>()?, directory, key, router })
    }

    /// The router drops what the server sends to the directory, and tells neither.
    pub fn cut_off(&self, server: usize) -> Result<()> {
        let from = address_of(server).ip();
        let to = self.directory.address;
        self.router
            .namespace
            .filter("forward", &[&format!("ip saddr {from} ip daddr {to} counter drop comment \"cut\"")])
    }

    /// Ends the cut, and gives how many packets it dropped.
    pub fn reconnect(&self) -> Result<u64> {
        let dropped = self.router.namespace.counted("cut")?.packets;
        self.router.namespace.stop_filtering().map(|()| dropped)
    }

    /// Waits until every server reaches the directory, and counts all three as alive.
    pub fn await_whole_fleet(&mut self) -> Result<()> {
        for (number, machine) in self.machines.iter_mut().enumerate() {
            let is_in = machine.reaches("directory_up", 1)? && machine.reaches("fleet_servers", SERVERS)?;
            ensure!(is_in, "server {number} never found itself in a fleet of {SERVERS}");
        }
        Ok(())
    }
}
