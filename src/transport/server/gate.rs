//! The handshake: cookies for anyone, and keys, at a rationed pace, for those who return one.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::bypass::Bypass;
use super::connections::Connections;
use super::cookie;
use super::names::{HelloRoute, RequestedRoom};
use super::peer::Peer;
use super::shared::SharedTransport;
use crate::datagram::{DropReason, Egress, MAX_PAYLOAD, Outbox, Path};
use crate::primitives::rate_limit::{Rate, TokenBucket};
use crate::primitives::time::Moment;
use crate::transport::connection::{Connection, DATAGRAM_RATE, Role};
use crate::transport::shares::Holdings;
use crate::transport::tally::LinkTally;
use crate::transport::wire::packet::{ConnectionId, Cookie, HandshakeTerms, Packet, Request};
use crate::transport::wire::{Reader, VERSION};
use crate::transport::{Reason, noise};

/// A handshake takes about 0.2 ms, so this is under a third of a core, and under 1 ms at a stretch.
const HANDSHAKES: Rate = Rate::per_second(1500, 4);

/// About as many as can be answered before their clients give up.
const MOST_QUEUED: usize = 4096;

/// Other work that is due this soon goes before the next handshake, unless handshakes have waited long.
const OTHERS_PRIORITY: Duration = Duration::from_micros(250);
const LONGEST_DEFERRAL: Duration = Duration::from_millis(2);

/// Answers to datagrams for connections that the server does not have.
const HINTS: Rate = Rate::per_second(10_000, 1000);

/// Anyone can cause a refusal here with one datagram, so only this many are passed on for the log.
const REPORTED_REFUSALS: Rate = Rate::per_second(1, 4);

/// Tells a repeated Hello from a new one.
type Fingerprint = (SocketAddr, [u8; 32]);

struct Hello {
    from: Path,
    request: Request,
    noise: Vec<u8>,
    fingerprint: Fingerprint,
}

pub struct Gate {
    shard: u8,
    queue: VecDeque<Hello>,
    /// Each owner's places in the queue.
    queued: Holdings,
    /// Each recent Hello's answer, once it has one. They outlast its cookie, so a copy starts nothing.
    answers: HashMap<Fingerprint, Option<Vec<u8>>>,
    expiries: VecDeque<(Instant, Fingerprint)>,
    newcomers: VecDeque<ConnectionId>,
    handshakes: TokenBucket,
    last_handshake: Instant,
    /// The deadline of the other work that handshakes are waiting for.
    deferred_to: Option<Instant>,
    hints: TokenBucket,
    last_refusal: Option<(SocketAddr, Reason)>,
    reported_refusals: TokenBucket,
    shared: Arc<SharedTransport>,
    tally: Arc<LinkTally>,
}

impl Gate {
    pub fn new(now: Instant, shard: u8, shared: Arc<SharedTransport>, tally: Arc<LinkTally>) -> Self {
        Self {
            shard,
            queue: VecDeque::new(),
            queued: Holdings::default(),
            answers: HashMap::new(),
            expiries: VecDeque::new(),
            newcomers: VecDeque::new(),
            handshakes: TokenBucket::new(now),
            last_handshake: now,
            deferred_to: None,
            hints: TokenBucket::new(now),
            last_refusal: None,
            reported_refusals: TokenBucket::new(now),
            shared,
            tally,
        }
    }

    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        match self.queue.is_empty() {
            _ if self.last_refusal.is_some() => Some(now),
            true => self.expiries.back().map(|&(expiry, _)| expiry),
            false => self.deferred_to.max(Some(self.handshakes.allows_at(now, HANDSHAKES.slack() / 2))),
        }
    }

    /// Takes any datagram that is not for one of the shard's connections.
    pub fn handle(
        &mut self,
        now: Instant,
        from: Path,
        packet: Packet,
        out: &mut Outbox,
    ) -> Result<(), DropReason> {
        match packet {
            Packet::Request(request) => self.answer_request(now, from, request, out),
            Packet::Hello { shard, request, cookie, noise } => {
                if !self.is_good_cookie(now, from, shard, &request, &cookie) {
                    // Its cookie has expired, or it has moved, or we have restarted. A new one mends all three.
                    self.answer_request(now, from, request, out);
                    return Err(DropReason::BadCookie);
                }
                self.queue_hello(from, request, noise, out)?;
            }
            Packet::Data { sealed, .. } => {
                if let Some(&echo) = sealed.last_chunk().filter(|_| self.hints.take(now, HINTS)) {
                    send(out, from, Packet::Unknown { echo, run: self.shared.run() });
                }
                return Err(DropReason::UnknownConnection);
            }
            _ => return Err(DropReason::UnknownType),
        }
        Ok(())
    }

    fn answer_request(&mut self, now: Instant, from: Path, request: Request, out: &mut Outbox) {
        if request.version != VERSION {
            return self.refuse(from, request, Reason::WrongVersion, out);
        }
        if !self.shared.config().is_serving {
            return self.refuse(from, request, Reason::WrongGame, out);
        }
        let shard = request.room.shard(self.shared.config().shards).unwrap_or(self.shard);
        self.send_retry(now, from, request, self.shared.names().number_for_request(shard, request.room), out);
    }

    fn send_retry(&self, now: Instant, to: Path, request: Request, shard: u8, out: &mut Outbox) {
        let cookie = self.shared.cookies().bake(now, to.remote, shard, &request);
        send(out, to, Packet::Retry { client: request.client, shard, cookie });
    }

    /// What this shard is called on the wire.
    fn number(&self) -> u8 {
        self.shared.names().own_number(self.shard)
    }

    fn is_good_cookie(
        &self,
        now: Instant,
        from: Path,
        shard: u8,
        request: &Request,
        cookie: &Cookie,
    ) -> bool {
        shard == self.number() && self.shared.cookies().is_valid(now, from.remote, shard, request, cookie)
    }

    fn queue_hello(
        &mut self,
        from: Path,
        request: Request,
        noise: &[u8],
        out: &mut Outbox,
    ) -> Result<(), DropReason> {
        let digest = Sha256::new().chain_update(request.prologue()).chain_update(noise).finalize();
        let fingerprint = (from.remote, digest.into());
        let (owner, free) = (self.shared.owner(from.remote), MOST_QUEUED - self.queue.len());
        match self.answers.get(&fingerprint) {
            Some(Some(answer)) => send(out, from, Packet::Accept { client: request.client, noise: answer }),
            Some(None) => {}
            None if !self.queued.may_take(owner, free) => return Err(DropReason::HandshakeBacklog),
            None if !self.shared.count_connection(from.remote) => {
                self.refuse(from, request, Reason::RateLimited, out)
            }
            None => {
                self.answers.insert(fingerprint, None);
                self.queued.take(owner);
                self.queue.push_back(Hello { from, request, noise: noise.into(), fingerprint });
            }
        }
        Ok(())
    }

    /// Answers the Hellos that may be answered now. `other_work` reads the clock, and says when the shard's next
    /// urgent work is due.
    pub fn shake_hands<A: Default>(
        &mut self,
        now: Instant,
        connections: &mut Connections<A>,
        out: &mut Outbox,
        other_work: impl Fn() -> (Instant, Option<Instant>),
    ) {
        while let Some((_, fingerprint)) = self.expiries.pop_front_if(|(expiry, _)| *expiry <= now) {
            self.answers.remove(&fingerprint);
        }
        while !self.queue.is_empty() && !out.is_full() && self.may_shake_hands(now, other_work()) {
            let hello = self.queue.pop_front().expect("it is not empty");
            self.answer_hello(now, &hello, connections, out);
        }
    }

    fn answer_hello<A: Default>(
        &mut self,
        now: Instant,
        hello: &Hello,
        connections: &mut Connections<A>,
        out: &mut Outbox,
    ) {
        let owner = self.shared.owner(hello.from.remote);
        self.queued.give_back(owner);
        match self.shared.names().receive(now, self.shard, owner, hello.request.room) {
            HelloRoute::Elsewhere(shard) => self.send_retry(now, hello.from, hello.request, shard, out),
            HelloRoute::Here(requested_room) => match self.accept(now, hello, requested_room, connections) {
                Ok(answer) => {
                    send(out, hello.from, Packet::Accept { client: hello.request.client, noise: &answer });
                    self.answers.insert(hello.fingerprint, Some(answer));
                    return self.expiries.push_back((now + cookie::LIFETIME, hello.fingerprint));
                }
                Err(reason) => self.tally.shard.dropped(reason).add(1),
            },
        }
        self.answers.remove(&hello.fingerprint);
        self.shared.count_disconnection(hello.from.remote);
    }

    fn may_shake_hands(&mut self, now: Instant, (clock, other_work): (Instant, Option<Instant>)) -> bool {
        let is_patient = clock < self.last_handshake + LONGEST_DEFERRAL;
        self.deferred_to = other_work.filter(|&due| is_patient && due <= clock + OTHERS_PRIORITY);
        let may = self.deferred_to.is_none() && self.handshakes.take(now, HANDSHAKES);
        if may {
            self.last_handshake = clock;
        }
        may
    }

    /// Returns the server's handshake message.
    fn accept<A: Default>(
        &mut self,
        now: Instant,
        hello: &Hello,
        requested_room: RequestedRoom,
        connections: &mut Connections<A>,
    ) -> Result<Vec<u8>, DropReason> {
        let id = self.make_way(connections).ok_or(DropReason::HandshakeBacklog)?;
        let mut agreed = None;
        let answer = |payload: &[u8]| {
            let offer = HandshakeTerms::read(&mut Reader(payload))?;
            let terms = HandshakeTerms {
                features: offer.features
                    & (HandshakeTerms::RECONNECT | HandshakeTerms::LOBBIES | HandshakeTerms::WIDE),
                timeout: self.shared.agree_on_timeout(offer.timeout),
                ..offer
            };
            agreed = Some(terms);
            let mut answer =
                HandshakeTerms { datagram_rate: DATAGRAM_RATE, ..terms }.answer(id, self.shared.run());
            if terms.features & HandshakeTerms::WIDE != 0 {
                HandshakeTerms::pad_answer(&mut answer, payload);
            }
            Some(answer)
        };
        let ephemeral = noise::Ephemeral(connections.random().bytes());
        let handshake = noise::respond(&hello.request, &self.shared.key(), &hello.noise, ephemeral, answer);
        let ((cipher, answer), terms) = handshake.zip(agreed).ok_or(DropReason::NotAuthentic)?;
        let now = Moment::from(now);
        let connection = Connection::new(
            now,
            Role::Server(self.shared.epoch().into()),
            cipher,
            hello.request.client,
            terms,
        );
        let bypass = if self.shared.config().has_bypass {
            Bypass::Unproven { next_trial: now }
        } else {
            Bypass::Absent
        };
        connections.insert(now, Peer::new(now, id, connection, hello.from, requested_room, bypass));
        self.count_newcomer(id);
        Ok(answer)
    }

    /// The id for a connection that is about to be inserted.
    pub(super) fn make_way<A: Default>(&mut self, connections: &mut Connections<A>) -> Option<ConnectionId> {
        self.make_way_for_newcomer(connections);
        connections.next_id(self.number())
    }

    pub(super) fn count_newcomer(&mut self, id: ConnectionId) {
        self.newcomers.push_back(id);
        self.tally.handshakes.add(1);
    }

    pub(super) fn count_refusal(&mut self, client: SocketAddr, reason: Reason) {
        self.tally.refusals(&reason).add(1);
        self.last_refusal = Some((client, reason));
    }

    /// At the cap, forgets the oldest recent connection, unless it has been admitted.
    fn make_way_for_newcomer<A: Default>(&mut self, connections: &mut Connections<A>) {
        if self.newcomers.len() == self.shared.config().most_newcomers
            && let Some(id) = self.newcomers.pop_front()
            && let Some(slot) = connections.find(id)
            && !connections[slot].is_admitted()
            // Ids are used again, so that one may by now be a later connection's.
            && !self.newcomers.contains(&id)
        {
            if connections[slot].is_open() {
                self.tally.refusals(&Reason::TimedOut).add(1);
            }
            connections.remove(slot);
        }
    }

    /// The latest refusal since the last call, unless many have been given lately.
    pub fn take_refusal(&mut self, now: Instant) -> Option<(SocketAddr, Reason)> {
        self.last_refusal.take().filter(|_| self.reported_refusals.take(now, REPORTED_REFUSALS))
    }

    fn refuse(&mut self, to: Path, request: Request, reason: Reason, out: &mut Outbox) {
        send(out, to, Packet::refusal(request.client, reason.code()));
        self.count_refusal(to.remote, reason);
    }
}

fn send(out: &mut Outbox, to: Path, packet: Packet) {
    let mut datagram = [0; MAX_PAYLOAD];
    let len = packet.encode(&mut datagram);
    out.push_by(Egress::Socket, to, &datagram[..len]);
}
