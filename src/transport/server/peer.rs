//! One client's connection, and the path that it is on.

use std::net::SocketAddr;
use std::time::Instant;

use subtle::ConstantTimeEq;

use super::bypass::Bypass;
use super::names::RequestedRoom;
use super::route::{ReceivedDatagram, Route, RouteChange};
use super::sockets::{SocketId, Sockets};
use crate::datagram::{DropReason, Egress, MAX_PAYLOAD, Outbox, Path};
use crate::primitives::random::Random;
use crate::primitives::time::{Moment, Span};
use crate::transport::connection::{Connection, Plain};
use crate::transport::payload::Pool;
use crate::transport::tally::LinkTally;
use crate::transport::wire::packet::{ConnectionId, Header};
use crate::transport::{Reason, Stats};

const REPORT_INTERVAL: Span = Span::from_secs(1);

pub struct Peer {
    id: ConnectionId,
    connection: Connection,
    route: Route,
    bypass: Bypass,
    /// Nothing goes to a client after its Accept, until it shows that it has the keys.
    has_shown_keys: bool,
    /// When it showed them, or until then, when it was sent the Accept.
    since: Moment,
    report_due: Moment,
    /// `None` for a client on UDP.
    web: Option<Box<WebPeer>>,
    records: Box<Records>,
}

/// What no datagram needs, kept apart so that it stays out of the cache.
struct Records {
    origin: SocketAddr,
    /// Until it has been answered.
    requested_room: Option<RequestedRoom>,
    reported: Stats,
}

struct WebPeer {
    secret: [u8; 16],
    socket: Option<SocketId>,
    /// When its latest socket was accepted.
    socket_since: Instant,
    /// Whether it is among the tally's web members.
    is_counted: bool,
}

impl Peer {
    pub fn new(
        now: Moment,
        id: ConnectionId,
        connection: Connection,
        path: Path,
        requested_room: RequestedRoom,
        bypass: Bypass,
    ) -> Self {
        Self {
            id,
            connection,
            route: Route::new(path),
            bypass,
            has_shown_keys: false,
            since: now,
            report_due: now,
            web: None,
            records: Box::new(Records {
                origin: path.remote,
                requested_room: Some(requested_room),
                reported: Stats::default(),
            }),
        }
    }

    /// For a connection on a stream, which that secret will resume.
    pub fn on_socket(self, (socket, socket_since): (SocketId, Instant), secret: [u8; 16]) -> Self {
        let web = WebPeer { secret, socket: Some(socket), socket_since, is_counted: false };
        Self { has_shown_keys: true, web: Some(Box::new(web)), ..self }
    }

    pub fn is_on_web(&self) -> bool {
        self.web.is_some()
    }

    pub fn has_secret(&self, secret: &[u8; 16]) -> bool {
        self.web.as_ref().is_some_and(|web| web.secret.ct_eq(secret).into())
    }

    /// Returns false for a socket that is older than one that it has had. Its Resume was held up, and is out of date.
    pub fn note_socket(&mut self, accepted_at: Instant) -> bool {
        let web = self.web.as_mut().expect("only a web client has a secret");
        web.socket_since = web.socket_since.max(accepted_at);
        web.socket_since == accepted_at
    }

    /// Closes its socket, if it has one.
    pub fn let_socket_go(&mut self, sockets: &mut Sockets) {
        if let Some(socket) = self.web.as_mut().and_then(|web| web.socket.take()) {
            sockets.close(socket);
            self.connection.lose_socket();
        }
    }

    pub fn resume(&mut self, now: Moment, socket: SocketId, from: SocketAddr, newest: u32) {
        self.web.as_mut().expect("only a web client has a secret").socket = Some(socket);
        self.route.path.remote = from;
        self.connection.resume(now, newest);
    }

    /// As [`transmit`](Self::transmit), for a web client.
    pub fn transmit_on_socket(&mut self, now: Moment, most: u32, sockets: &mut Sockets) -> u32 {
        let (socket, mut buffer, mut sent) =
            (self.web.as_ref().and_then(|web| web.socket), [0; MAX_PAYLOAD], 0);
        while sent < most
            && let Some(len) = self.connection.transmit(now, &mut buffer)
        {
            sockets.send(socket.expect("it sends nothing without a socket"), &buffer[..len]);
            sent += 1;
        }
        sent
    }

    /// Keeps the count of web members true. `is_kept` is false for a connection that is being forgotten.
    pub fn count_as_web_member(&mut self, is_kept: bool, tally: &LinkTally) {
        let is_member = is_kept && self.connection.is_admitted() && self.connection.is_open();
        if let Some(web) = &mut self.web {
            tally.web_members.sub(std::mem::replace(&mut web.is_counted, is_member).into());
            tally.web_members.add(is_member.into());
        }
    }

    pub fn id(&self) -> ConnectionId {
        self.id
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    pub fn connection_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }

    /// Where it is now.
    pub fn address(&self) -> SocketAddr {
        self.route.path.remote
    }

    /// The address whose quotas it counts against, wherever it moves.
    pub fn origin(&self) -> SocketAddr {
        self.records.origin
    }

    /// The room that it has come for. Only the first call gives it.
    pub fn take_requested_room(&mut self) -> Option<RequestedRoom> {
        self.records.requested_room.take()
    }

    /// When its first datagram after the handshake came.
    pub fn connected_at(&self) -> Option<Moment> {
        self.has_shown_keys.then_some(self.since)
    }

    /// Takes a datagram, and says what it means for the path. Pass that on to [`follow`](Self::follow).
    pub fn receive(
        &mut self,
        now: Moment,
        from: Path,
        (header, sealed): (Header, &[u8]),
        plain: &mut Plain,
        pool: &mut Pool,
        random: &mut Random,
    ) -> Result<RouteChange, DropReason> {
        let is_replay = self.connection.is_replay(&header);
        if is_replay && !self.route.awaits_word_from(from) {
            return Err(DropReason::Replayed);
        }
        let datagram = self.connection.decrypt(header, sealed, plain)?;
        let mut seen = ReceivedDatagram { from, number: datagram.number, is_newest: false, response: None };
        if is_replay {
            self.route.observe(now, seen, random);
            return Err(DropReason::Replayed);
        }
        if !self.has_shown_keys {
            self.connection.meet_path(now, now - self.since);
            (self.has_shown_keys, self.since) = (true, now);
        }
        let heard = self.connection.receive(now, &datagram, pool);
        let pays_for_challenge = Header::LEN + sealed.len() >= Connection::CHALLENGE_LEN;
        (seen.is_newest, seen.response) = (heard.is_newest && pays_for_challenge, heard.response);
        Ok(self.route.observe(now, seen, random))
    }

    pub fn follow(
        &mut self,
        now: Moment,
        change: RouteChange,
        to: Path,
        out: &mut Outbox,
        tally: &LinkTally,
    ) {
        match change {
            RouteChange::Stay => {}
            RouteChange::Challenge(challenge) => {
                let len = self.connection.challenge(now, challenge, out.next_buffer());
                out.push_written(Egress::Socket, to, len);
            }
            RouteChange::Moved { from } => {
                tally.migrations.add(1);
                self.bypass.doubt(now);
                self.connection.forget_trial();
                // A new port alone is a NAT's doing, on the same path.
                if from.remote.ip() != to.remote.ip() {
                    self.connection.meet_path(now, self.connection.round_trip());
                }
                self.connection.ping(now);
            }
        }
    }

    /// Runs its timers. For one that has yet to show its keys, gives the time until which it may.
    pub fn run_timers(&mut self, now: Moment, timeout: Span) -> Option<Moment> {
        if self.has_shown_keys {
            self.connection.run_timers(now);
        } else if now < self.since + timeout {
            return Some(self.since + timeout);
        } else {
            self.connection.end(Reason::TimedOut);
        }
        None
    }

    /// Sends up to `most` of the datagrams that are due, and returns how many.
    pub fn transmit(&mut self, now: Moment, most: u32, out: &mut Outbox) -> u32 {
        if !matches!(self.bypass, Bypass::Absent) {
            self.review_bypass(now, out);
        }
        let mut sent = 0;
        while !out.is_full()
            && sent < most
            && let Some(len) = self.connection.transmit(now, out.next_buffer())
        {
            out.push_written(self.bypass.egress(), self.route.path, len);
            sent += 1;
        }
        sent
    }

    fn review_bypass(&mut self, now: Moment, out: &mut Outbox) {
        if self.connection.take_trial_success() {
            self.bypass = Bypass::Proven;
        } else if self.connection.is_unanswered() {
            self.bypass.doubt(now);
        }
        let is_playing =
            self.connection.is_admitted() && self.connection.is_open() && !self.connection.is_away();
        if is_playing && !out.is_full() && self.bypass.take_trial(now) {
            let len = self.connection.write_trial(now, out.next_buffer());
            out.push_written(Egress::Bypass, self.route.path, len);
        }
    }

    pub fn report_if_due(&mut self, now: Moment, tally: &LinkTally) {
        if self.report_due <= now {
            self.report_due = now + REPORT_INTERVAL;
            self.report(tally);
            if self.connection.is_admitted() && self.connection.is_open() && !self.connection.is_away() {
                tally.round_trip.record(self.records.reported.round_trip);
            }
        }
    }

    /// Those that were refused often leave without acknowledging that, which is no loss on their path.
    pub fn report(&mut self, tally: &LinkTally) {
        if self.connection.is_admitted() {
            let mut stats = self.connection.stats();
            // A WebSocket's packets would make UDP's loss look smaller.
            if self.is_on_web() {
                stats.datagrams_sent = 0;
            }
            tally.count_traffic(stats, &mut self.records.reported);
        }
    }
}
