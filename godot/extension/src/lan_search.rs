//! Finding the games that `host_local` runs on this machine and its networks.
//!
//! It needs no protocol of its own. The first datagram of a handshake is broadcast, and each server that answers is
//! asked for its rooms in the usual way. That answer is no longer than the question, and leaves no state behind.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use nodestrike::client::Client;
use nodestrike::internal::is_local;
use nodestrike::link::{ClientEnd, Event, Join, Listing, MAX_DATAGRAM, PublicKey};

use crate::failure::BadCall;

/// Wi-Fi does not repeat a lost broadcast, so it asks several times.
const ROUNDS: u8 = 4;
const ROUND_TIME: Duration = Duration::from_millis(125);

/// A server that has answered gets this long to list its rooms.
const LISTING_PATIENCE: Duration = Duration::from_secs(2);

/// Any more are left out.
const MOST_SERVERS: usize = 64;

/// One poll reads no more than this from a socket, so that a flood cannot hold up a frame.
const MOST_DATAGRAMS: usize = 256;

/// It has no thread, and begins at its first poll.
pub struct LanSearch {
    join: Join,
    question: Vec<u8>,
    /// A socket for each network, with where to ask there.
    networks: Vec<(UdpSocket, SocketAddr)>,
    rounds_left: u8,
    round_end: Instant,
    heard: BTreeSet<SocketAddr>,
    asked: Vec<AskedServer>,
    found: Vec<(SocketAddr, Option<PublicKey>, Vec<Listing>)>,
}

struct AskedServer {
    address: SocketAddr,
    client: Client,
    give_up: Instant,
}

impl LanSearch {
    /// `join` asks for a list. `own_addresses` are this machine's.
    pub fn new(
        join: Join,
        port: u16,
        own_addresses: impl Iterator<Item = Ipv4Addr>,
    ) -> Result<Self, BadCall> {
        let now = Instant::now();
        let mut end = ClientEnd::new(now, join.clone())?;
        let question = end.transmit(now, &mut [0; MAX_DATAGRAM]).unwrap_or_default().to_vec();
        let loopback = open(Ipv4Addr::LOCALHOST, (Ipv4Addr::LOCALHOST, port).into())
            .map_err(|cause| BadCall::System(format!("cannot open a socket: {cause}")))?;
        // A broadcast leaves by the interface that has its socket's address, and so needs no router.
        let others = own_addresses
            .filter(|own| !own.is_loopback() && is_local((*own).into()))
            .filter_map(|own| open(own, (Ipv4Addr::BROADCAST, port).into()).ok());
        Ok(Self {
            join,
            question,
            networks: [loopback].into_iter().chain(others).collect(),
            rounds_left: ROUNDS,
            round_end: now,
            heard: BTreeSet::new(),
            asked: Vec::new(),
            found: Vec::new(),
        })
    }

    /// Gives the rooms, each with its server's address, once the search is over.
    pub fn poll(&mut self, now: Instant) -> Option<Vec<(SocketAddr, Listing)>> {
        self.ask_those_who_answered(now);
        self.take_listings(now);
        if now < self.round_end {
            return None;
        }
        if self.rounds_left > 0 {
            (self.rounds_left, self.round_end) = (self.rounds_left - 1, now + ROUND_TIME);
            // A network that is down has no games.
            self.networks.iter().for_each(|(socket, to)| _ = socket.send_to(&self.question, to));
            return None;
        }
        self.asked.is_empty().then(|| self.take_rooms())
    }

    fn ask_those_who_answered(&mut self, now: Instant) {
        for (socket, _) in &self.networks {
            for _ in 0..MOST_DATAGRAMS {
                let address = match socket.recv_from(&mut [0; MAX_DATAGRAM]) {
                    Ok((_, address)) => address,
                    Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                    // Windows reports a closed port as an error here.
                    Err(_) => continue,
                };
                if is_local(address.ip())
                    && self.heard.len() < MOST_SERVERS
                    && self.heard.insert(address)
                    && let Ok(client) = Client::connect(&address.to_string(), self.join.clone())
                {
                    self.asked.push(AskedServer { address, client, give_up: now + LISTING_PATIENCE });
                }
            }
        }
    }

    fn take_listings(&mut self, now: Instant) {
        self.asked.retain_mut(|AskedServer { address, client, give_up }| {
            client.poll();
            match client.next_event() {
                None => return now < *give_up,
                Some(Event::Rooms(rooms)) => self.found.push((*address, client.server_key(), rooms)),
                // It runs another game.
                Some(_) => {}
            }
            false
        });
    }

    /// A server answers at each of its addresses, and its key shows that they are one. Loopback is the one to keep.
    fn take_rooms(&mut self) -> Vec<(SocketAddr, Listing)> {
        self.found.sort_by_key(|(address, ..)| (!address.ip().is_loopback(), *address));
        let (mut keys, mut all) = (Vec::new(), Vec::new());
        for (address, key, rooms) in self.found.drain(..) {
            if !keys.contains(&key) {
                keys.push(key);
                all.extend(rooms.into_iter().map(|room| (address, room)));
            }
        }
        all
    }
}

fn open(own: Ipv4Addr, to: SocketAddr) -> std::io::Result<(UdpSocket, SocketAddr)> {
    let socket = UdpSocket::bind((own, 0))?;
    socket.set_nonblocking(true)?;
    socket.set_broadcast(true)?;
    Ok((socket, to))
}
