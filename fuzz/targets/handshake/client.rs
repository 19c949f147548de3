//! A real client, between the real server and whoever controls its path.

use std::net::SocketAddr;
use std::time::Instant;

use nodestrike::fuzzing::{Packet, Random};
use nodestrike::link::{Join, PublicKey, SecretKey};
use nodestrike_fuzz::games::{Game, VERSION};
use nodestrike_fuzz::peer::{Peer, impostors_key};
use nodestrike_fuzz::player::Player;
use nodestrike_fuzz::server::Server;
use nodestrike_fuzz::{MS, address};
use serde::{Deserialize, Serialize};

use crate::tokens::Signing;
use crate::{Setup, seeds};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Pin {
    None,
    Right,
    Wrong,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToClient {
    /// The free bytes, as they are.
    Datagram,
    /// The same, with the client's id after the first byte.
    Addressed,
    /// An Accept for its last Hello, with the free bytes for its terms.
    Answer { has_servers_key: bool },
    /// A round trip to the real server. The free bytes flip bits in one direction.
    Exchange { spoils_answer: bool, from_byte: u8 },
}

pub struct Client {
    player: Player,
    address: SocketAddr,
    pin: Option<PublicKey>,
    id: [u8; 5],
    hello: Vec<u8>,
}

impl Client {
    pub fn new(server: &mut Server, setup: &Setup) -> Self {
        let pin = match setup.pin {
            Pin::None => None,
            Pin::Right => Some(server.shared.transport().key().public()),
            Pin::Wrong => Some(unused_key().public()),
        };
        let join = Join::or_create(Game::Relay.name(), VERSION, "lobby").trust_any_key();
        let join = pin.into_iter().fold(join.token(&Signing::Genuine.token(seeds::TOKEN)), Join::pin);
        let mut player = Player::new(server.now, Game::Relay, join, 1);
        let address = address(300);
        player.trusts_server = false;
        server.listeners.insert(address);
        // The id is the first thing that a client draws.
        Self { player, address, pin, id: Random::seeded(1).bytes(), hello: Vec::new() }
    }

    pub fn apply(&mut self, server: &mut Server, op: ToClient, bytes: &[u8]) {
        let sent = self.transmit(server.now);
        let answers = match op {
            ToClient::Datagram => vec![bytes.into()],
            ToClient::Addressed => Vec::from_iter(
                bytes.split_first().map(|(&kind, rest)| [&[kind], &self.id[..], rest].concat()),
            ),
            ToClient::Answer { has_servers_key } => {
                let key = if has_servers_key {
                    SecretKey::clone(&server.shared.transport().key())
                } else {
                    impostors_key()
                };
                Vec::from_iter(Peer::accept(&self.hello, &key, bytes).map(|(_, accept)| accept))
            }
            ToClient::Exchange { spoils_answer, from_byte } => {
                let spoil = |mut datagram: Vec<u8>, is_answer: bool| {
                    let flips = bytes.iter().filter(|_| is_answer == spoils_answer);
                    datagram
                        .iter_mut()
                        .skip(from_byte.into())
                        .zip(flips)
                        .for_each(|(byte, flip)| *byte ^= flip);
                    datagram
                };
                sent.into_iter().for_each(|datagram| server.receive(self.address, &spoil(datagram, false)));
                server.run(MS);
                let own = server.sent.drain(..).filter(|(to, _)| *to == self.address);
                own.map(|(_, datagram)| spoil(datagram, true)).collect()
            }
        };
        answers.iter().for_each(|datagram| self.player.link.handle(server.now, datagram));
        self.player.read(server.now);
    }

    pub fn outlast(mut self, now: Instant) {
        self.transmit(now);
        self.player.outlast(now);
    }

    fn transmit(&mut self, now: Instant) -> Vec<Vec<u8>> {
        let sent = self.player.transmit(now);
        for datagram in &sent {
            match Packet::decode(datagram) {
                Ok(Packet::Request(request)) => assert_eq!(request.client.0, self.id),
                Ok(Packet::Hello { .. }) => self.hello.clone_from(datagram),
                _ => {
                    assert!(self.pin.is_none() || self.pin == self.player.link.server_key(), "the pin failed")
                }
            }
        }
        sent
    }
}

fn unused_key() -> SecretKey {
    format!("nodestrike-secret-key-1 {}A", "B".repeat(42)).parse().unwrap()
}
