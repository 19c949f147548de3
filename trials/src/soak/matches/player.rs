//! A relay player whose network can be cut, and whose process can die.

use std::net::{Ipv4Addr, UdpSocket};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use nodestrike::client::WebRoute;
use nodestrike::link::{ClientEnd, Join, MAX_DATAGRAM, MemberId, Reason};

use crate::lab::{PATIENCE, SERVER, Talker, web};

enum Path {
    Udp(UdpSocket),
    Web(WebRoute),
}

/// Dropping it sends no farewell, as when a process dies.
pub struct Player {
    pub client: ClientEnd,
    pub talker: Talker,
    /// Its datagrams are lost both ways, or it has no WebSocket and can open none.
    pub is_cut_off: bool,
    is_leaving: bool,
    path: Path,
}

impl Player {
    pub fn start(process: u32, join: Join, is_on_web: bool) -> Result<Self> {
        let now = Instant::now();
        let join = join.connect_timeout(PATIENCE);
        let (client, path) = if is_on_web {
            (ClientEnd::on_web(now, join)?, Path::Web(web::route()?))
        } else {
            let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
            socket.connect(SERVER)?;
            socket.set_nonblocking(true)?;
            (ClientEnd::new(now, join)?, Path::Udp(socket))
        };
        Ok(Self { client, talker: Talker::new(process), is_cut_off: false, is_leaving: false, path })
    }

    pub fn is_on_web(&self) -> bool {
        matches!(self.path, Path::Web(_))
    }

    pub fn cut_off(&mut self) -> Result<()> {
        self.is_cut_off = true;
        if let Path::Web(route) = &mut self.path {
            *route = web::route()?;
            self.client.socket_closed(Instant::now());
        }
        Ok(())
    }

    pub fn id(&self) -> Result<MemberId> {
        self.talker.session.member().context("a player has no id")
    }

    pub fn leave(&mut self) {
        self.is_leaving = true;
        self.client.close();
    }

    /// Fails if a message is lost, doubled or out of order, or if the player loses its seat or its stream.
    pub fn run(&mut self) -> Result<()> {
        let now = Instant::now();
        self.receive(now);
        self.talker.listen(now, &mut self.client)?;
        if !self.is_leaving {
            self.talker.speak(now, &mut self.client)?;
        }
        match self.client.close_reason() {
            Some(Reason::Left) if self.is_leaving => {}
            Some(reason) => bail!("a player was closed: {reason}"),
            None => {}
        }
        self.transmit(now);
        Ok(())
    }

    fn receive(&mut self, now: Instant) {
        match &mut self.path {
            Path::Web(route) => route.receive(now, &mut self.client),
            Path::Udp(socket) => {
                let mut buffer = [0; MAX_DATAGRAM];
                while let Ok(len) = socket.recv(&mut buffer) {
                    if !self.is_cut_off {
                        self.client.handle(now, &buffer[..len]);
                    }
                }
            }
        }
    }

    fn transmit(&mut self, now: Instant) {
        let mut buffer = [0; MAX_DATAGRAM];
        match &mut self.path {
            _ if self.is_cut_off => while self.client.transmit(now, &mut buffer).is_some() {},
            Path::Web(route) => route.transmit(now, &mut self.client),
            Path::Udp(socket) => {
                while let Some(datagram) = self.client.transmit(now, &mut buffer) {
                    // A datagram that cannot be sent is lost like any other.
                    _ = socket.send(datagram);
                }
            }
        }
    }
}
