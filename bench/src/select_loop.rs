//! The baseline: a textbook single-threaded server, with rooms added. Each pass is a `select` with a
//! 5 ms timeout, one `recvfrom`, the tick if it is due, and a sweep for silent clients.

use std::collections::HashMap;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::select::{FdSet, select};
use nix::sys::time::{TimeVal, TimeValLike};
use nodestrike::internal::classic::{Downstream, Player, PlayerId, Upstream};

use crate::plan::{ROOM_SIZE, TICK_HZ};

const SELECT_TIMEOUT_MS: i64 = 5;
const SILENCE: Duration = Duration::from_secs(5);

type Room = Vec<[u8; Player::LEN]>;

struct Client {
    room: usize,
    id: PlayerId,
    heard: Instant,
}

impl Client {
    fn entry(&self, rooms: &[Room]) -> usize {
        rooms[self.room].iter().position(|entry| entry[0] == self.id.0).expect("a client is in its room")
    }

    fn unseat(&self, rooms: &mut [Room]) {
        let entry = self.entry(rooms);
        rooms[self.room].swap_remove(entry);
    }
}

struct Server {
    socket: UdpSocket,
    clients: HashMap<SocketAddr, Client>,
    rooms: Vec<Room>,
}

pub fn serve(listen: SocketAddr) -> Result<()> {
    let socket = UdpSocket::bind(listen).with_context(|| format!("cannot bind {listen}"))?;
    let mut server = Server { socket, clients: HashMap::new(), rooms: Vec::new() };
    let period = Duration::from_secs(1) / TICK_HZ;
    let mut tick_due = Instant::now() + period;
    let mut datagram = [0; 2048];
    loop {
        let mut readable = FdSet::new();
        readable.insert(server.socket.as_fd());
        if select(None, &mut readable, None, None, &mut TimeVal::milliseconds(SELECT_TIMEOUT_MS)) == Ok(1)
            && let Ok((length, from)) = server.socket.recv_from(&mut datagram)
            && let Ok(message) = Upstream::decode(&datagram[..length])
        {
            server.handle(Instant::now(), from, message);
        }
        let now = Instant::now();
        if now >= tick_due {
            server.tick();
            tick_due = (tick_due + period).max(now);
        }
        server.sweep(now);
    }
}

impl Server {
    fn handle(&mut self, now: Instant, from: SocketAddr, message: Upstream) {
        if message == Upstream::Join {
            self.clients.entry(from).or_insert_with(|| seat(&mut self.rooms, now));
        }
        let Some(client) = self.clients.get_mut(&from) else { return };
        client.heard = now;
        match message {
            Upstream::Join => send(&self.socket, &Downstream::ack(client.id), from),
            Upstream::State { player, .. } if player.id == client.id => {
                let entry = client.entry(&self.rooms);
                self.rooms[client.room][entry] = player.encode();
            }
            Upstream::Disconnect(id) if id == client.id => {
                client.unseat(&mut self.rooms);
                self.clients.remove(&from);
            }
            _ => {}
        }
    }

    fn tick(&self) {
        let encode = |room: &Room| [&Downstream::tick_header(room.len() as u8), room.as_flattened()].concat();
        let ticks: Vec<Vec<u8>> = self.rooms.iter().map(encode).collect();
        for (&address, client) in &self.clients {
            send(&self.socket, &ticks[client.room], address);
        }
    }

    fn sweep(&mut self, now: Instant) {
        let Some(cutoff) = now.checked_sub(SILENCE) else { return };
        for (address, client) in self.clients.extract_if(|_, client| client.heard < cutoff) {
            client.unseat(&mut self.rooms);
            send(&self.socket, &Downstream::evict(client.id), address);
        }
    }
}

fn seat(rooms: &mut Vec<Room>, now: Instant) -> Client {
    let room = rooms.iter().position(|room| room.len() < ROOM_SIZE.into()).unwrap_or_else(|| {
        rooms.push(Room::new());
        rooms.len() - 1
    });
    let is_free = |id: &u8| rooms[room].iter().all(|entry| entry[0] != *id);
    let id = PlayerId((1..=ROOM_SIZE).find(is_free).expect("the room is not full"));
    rooms[room].push(Player { id, ..Player::default() }.encode());
    Client { room, id, heard: now }
}

/// A send that fails is a lost datagram, which the clients measure.
fn send(socket: &UdpSocket, datagram: &[u8], to: SocketAddr) {
    let _ = socket.send_to(datagram, to);
}
