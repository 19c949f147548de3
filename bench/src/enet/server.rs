//! The plain ENet rival: the classic game on one ENet host, tuned as our own server is on a busy core.
//!
//! It sleeps while batches gather, spreads its rooms over the tick, and builds each room's TICK once.

use std::net::SocketAddr;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use nodestrike::internal::classic::{Downstream, Player, PlayerId, Upstream};
use rusty_enet::consts::PROTOCOL_MAXIMUM_PEER_ID;
use rusty_enet::{Event, EventNoRef, Host, HostSettings, Packet, PeerID};

use super::batched_socket::BatchedSocket;
use super::{PING_MS, open_throttle};
use crate::plan::{ROOM_SIZE, TICK_HZ};

const CHANNEL: u8 = 0;

/// Each pass makes ENet visit every peer three times, so a busy server makes only this many in a tick.
const PHASES: u32 = 12;

/// From about here NodeStrike, too, stops waking for each datagram.
const BUSY_PLAYERS: usize = 120;

struct Server {
    host: Host<BatchedSocket>,
    /// By peer id, which also gives the room and the player's id. `None` until its JOIN.
    seats: Vec<Option<Player>>,
    seated: usize,
}

/// Clients beyond ENet's 4,095 are not answered.
pub fn serve(listen: SocketAddr, max_clients: usize) -> Result<()> {
    let peer_limit = max_clients.clamp(1, PROTOCOL_MAXIMUM_PEER_ID as usize);
    let start = Instant::now();
    let time = Box::new(move || start.elapsed());
    let settings = HostSettings { peer_limit, channel_limit: 1, time, ..HostSettings::default() };
    let host = Host::new(BatchedSocket::bind(listen)?, settings).map_err(|cause| anyhow!("{cause}"))?;
    let mut server = Server { host, seats: vec![None; peer_limit], seated: 0 };
    let period = Duration::from_secs(1) / TICK_HZ;
    let (mut phase, mut due) = (0, start);
    loop {
        server.receive();
        let now = Instant::now();
        due = due.max(now - period);
        while due <= now {
            server.tick(phase);
            phase = (phase + 1) % PHASES;
            due += period / PHASES;
        }
        server.host.flush();
        server.host.socket_mut().flush();
        if server.seated >= BUSY_PLAYERS {
            thread::sleep(due - Instant::now());
        } else {
            let idle_phases =
                (phase..PHASES).take_while(|&phase| server.rooms(phase).next().is_none()).count();
            server.host.socket().wait(due + period / PHASES * idle_phases as u32 - Instant::now());
        }
    }
}

impl Server {
    /// `service` visits every peer, so the events that it has queued are taken without it.
    fn receive(&mut self) {
        self.host.socket_mut().look_again();
        while !self.host.socket().is_drained() {
            let Ok(mut event) = self.host.service().map(|event| event.map(Event::no_ref));
            while let Some(taken) = event {
                self.handle(taken);
                event = self.host.check_events().map(Event::no_ref);
            }
        }
    }

    fn handle(&mut self, event: EventNoRef) {
        match event {
            EventNoRef::Connect { peer, .. } => {
                let peer = self.host.peer_mut(peer);
                peer.set_ping_interval(PING_MS);
                open_throttle(peer);
            }
            EventNoRef::Disconnect { peer, .. } => {
                self.seated -= usize::from(self.seats[peer.0].take().is_some())
            }
            EventNoRef::Receive { peer, packet, .. } => {
                let seat = &mut self.seats[peer.0];
                let id = PlayerId((peer.0 % usize::from(ROOM_SIZE)) as u8 + 1);
                match (Upstream::decode(packet.data()), seat) {
                    (Ok(Upstream::State { player, .. }), Some(own)) if player.id == id => *own = player,
                    (Ok(Upstream::Join), seat) => {
                        self.seated += usize::from(seat.is_none());
                        seat.get_or_insert(Player { id, ..Player::default() });
                        self.send(peer, &Packet::unreliable(&Downstream::ack(id)[..]));
                    }
                    _ => {}
                }
            }
        }
    }

    /// The first seat of each room that ticks in this phase, and has anyone in it.
    fn rooms(&self, phase: u32) -> impl Iterator<Item = usize> {
        let rooms =
            self.seats.chunks(ROOM_SIZE.into()).enumerate().skip(phase as usize).step_by(PHASES as usize);
        rooms
            .filter(|(_, seats)| seats.iter().any(Option::is_some))
            .map(|(room, _)| room * usize::from(ROOM_SIZE))
    }

    fn tick(&mut self, phase: u32) {
        for first in self.rooms(phase).collect::<Vec<_>>() {
            let peers = first..self.seats.len().min(first + usize::from(ROOM_SIZE));
            let players = self.seats[peers.clone()].iter().flatten();
            let mut tick = Vec::with_capacity(Downstream::tick_len(ROOM_SIZE));
            tick.extend(Downstream::tick_header(players.clone().count() as u8));
            players.for_each(|player| tick.extend(player.encode()));
            let tick = Packet::unreliable(tick);
            for peer in peers {
                if self.seats[peer].is_some() {
                    self.send(PeerID(peer), &tick);
                }
            }
        }
    }

    fn send(&mut self, peer: PeerID, packet: &Packet) {
        // It fails only for a peer that is leaving.
        let _ = self.host.peer_mut(peer).send(CHANNEL, packet);
    }
}
