//! The client's side of the handshake: a request, a cookie returned, and keys.

use std::time::{Duration, Instant};

use tracing::warn;

use super::join::Join;
use crate::transport::connection::{Connection, DATAGRAM_RATE, Role};
use crate::transport::noise::{Ephemeral, Initiator};
use crate::transport::wire::packet::{ConnectionId, Cookie, Datagram, HandshakeTerms, Packet, Request};
use crate::transport::wire::{Reader, VERSION};
use crate::transport::{PublicKey, Reason};

const REPEAT_INTERVAL: Duration = Duration::from_millis(250);

/// The first Retry, and one that sends the client on to a server's older process. Any others wait for the next
/// repeat, or two broken ends would race each other.
const RETRIES_FOLLOWED_AT_ONCE: u8 = 2;

pub struct Handshake {
    request: Request,
    pin: Option<PublicKey>,
    needs_lobbies: bool,
    initiator: Option<Initiator>,
    message: Vec<u8>,
    retry: Option<(u8, Cookie)>,
    retries_followed: u8,
    next_send: Instant,
    /// When the datagram now being repeated first went.
    first_sent: Option<Instant>,
    round_trip: Duration,
    pub give_up: Instant,
    /// What that becomes once the server has shown that it is there.
    give_up_on_slow_server: Instant,
}

pub struct Established {
    pub id: ConnectionId,
    pub connection: Connection,
    pub server_key: PublicKey,
    pub server_run: u32,
}

impl Handshake {
    pub fn new(now: Instant, join: &Join, id: ConnectionId, ephemeral: Ephemeral) -> Self {
        let room = join.enter.key().hash();
        let request = Request { version: VERSION, client: id, room };
        let needs_lobbies = join.enter.needs_lobbies();
        let features = join.features | if needs_lobbies { HandshakeTerms::LOBBIES } else { 0 };
        let terms = HandshakeTerms { features, timeout: join.timeout, datagram_rate: DATAGRAM_RATE };
        let (initiator, message) = Initiator::start(&request, &terms.offer(), ephemeral);
        Self {
            request,
            pin: join.pin,
            needs_lobbies,
            initiator: Some(initiator),
            message,
            retry: None,
            retries_followed: 0,
            next_send: now,
            first_sent: None,
            round_trip: Duration::MAX,
            give_up: now + join.connect_timeout.min(join.first_answer_timeout),
            give_up_on_slow_server: now + join.connect_timeout,
        }
    }

    pub fn deadline(&self) -> Instant {
        self.next_send.min(self.give_up)
    }

    pub fn transmit(&mut self, now: Instant, datagram: &mut Datagram) -> Result<Option<usize>, Reason> {
        if self.give_up <= now {
            return Err(Reason::NoAnswer);
        }
        if now < self.next_send {
            return Ok(None);
        }
        self.next_send = now + REPEAT_INTERVAL;
        self.first_sent.get_or_insert(now);
        let packet = match self.retry {
            None => Packet::Request(self.request),
            Some((shard, cookie)) => {
                Packet::Hello { shard, request: self.request, cookie, noise: &self.message }
            }
        };
        Ok(Some(packet.encode(datagram)))
    }

    pub fn handle(&mut self, now: Instant, packet: Packet) -> Result<Option<Established>, Reason> {
        match packet {
            Packet::Retry { client, shard, cookie } if client == self.request.client => {
                self.give_up = self.give_up_on_slow_server;
                let is_news = self.retry.replace((shard, cookie)).is_none_or(|(earlier, _)| earlier != shard);
                if is_news && self.retries_followed < RETRIES_FOLLOWED_AT_ONCE {
                    self.retries_followed += 1;
                    self.note_answer(now);
                    self.next_send = now;
                }
                Ok(None)
            }
            Packet::Accept { client, noise } if client == self.request.client => self.accept(now, noise),
            Packet::Refusal { client, code, versions: [oldest, newest] } if client == self.request.client => {
                match Reason::from_code(code, "") {
                    // It answers a request that was damaged on its way.
                    Reason::WrongVersion if (oldest..=newest).contains(&VERSION) => Ok(None),
                    reason => Err(reason),
                }
            }
            _ => Ok(None),
        }
    }

    fn accept(&mut self, now: Instant, message: &[u8]) -> Result<Option<Established>, Reason> {
        let Some((server_key, payload)) = self.initiator.as_mut().and_then(|noise| noise.read(message))
        else {
            return Ok(None);
        };
        if self.pin.is_some_and(|pin| pin != server_key) {
            return Err(Reason::WrongKey);
        }
        let answer =
            HandshakeTerms::read_answer(&mut Reader(&payload)).filter(|(terms, ..)| !terms.timeout.is_zero());
        let Some(((terms, server, server_run), noise)) = answer.zip(self.initiator.take()) else {
            // There is no connection yet, on which to tell the server.
            warn!("the server broke the protocol: it sent an Accept whose terms are ill-formed");
            return Err(Reason::ProtocolViolation);
        };
        if self.needs_lobbies && terms.features & HandshakeTerms::LOBBIES == 0 {
            return Err(Reason::WrongVersion);
        }
        self.note_answer(now);
        let mut connection = Connection::new(now.into(), Role::Client, noise.finish(), server, terms);
        connection.meet_path(now.into(), self.round_trip.into());
        Ok(Some(Established { id: self.request.client, connection, server_key, server_run }))
    }

    fn note_answer(&mut self, now: Instant) {
        if let Some(sent) = self.first_sent.take() {
            self.round_trip = self.round_trip.min(now - sent);
        }
    }
}
