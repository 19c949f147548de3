//! A client on WebSocket: its greeting, and when it needs a new socket.

use std::time::{Duration, Instant};

use super::handshake::Established;
use super::join::Join;
use crate::transport::Reason;
use crate::transport::connection::{Connection, Role};
use crate::transport::wire::control::Control;
use crate::transport::wire::packet::ConnectionId;
use crate::transport::wire::web::{SessionKey, WebPacket};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// TCP would wait for minutes on a path that has gone, as when a phone changes network.
const SILENT_SOCKET_PATIENCE: Duration = Duration::from_secs(4);

/// A new socket gets as long as the server gives it. To start again would only lengthen a slow server's queue.
const OPENING_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
enum Stage {
    /// A new socket is to be opened at that time.
    Wanted(Instant),
    Opening,
    /// The greeting has been sent.
    Asking,
    Carrying,
}

/// Follows the one socket that a client has at a time.
pub struct Redial {
    stage: Stage,
    pause: Duration,
    last_sign_of_life: Instant,
}

impl Redial {
    fn new(now: Instant) -> Self {
        Self { stage: Stage::Wanted(now), pause: FIRST_PAUSE, last_sign_of_life: now }
    }

    pub fn take_request(&mut self, now: Instant) -> bool {
        let is_due = matches!(self.stage, Stage::Wanted(time) if time <= now);
        if is_due {
            self.advance(now, Stage::Opening);
        }
        is_due
    }

    pub fn opened(&mut self, now: Instant) {
        self.advance(now, Stage::Asking);
    }

    /// One that has worked is replaced at once.
    pub fn broken(&mut self, now: Instant) {
        match self.stage {
            Stage::Wanted(_) => {}
            Stage::Carrying => *self = Self::new(now),
            Stage::Opening | Stage::Asking => {
                self.stage = Stage::Wanted(now + self.pause);
                self.pause = LONGEST_PAUSE.min(2 * self.pause);
            }
        }
    }

    fn advance(&mut self, now: Instant, stage: Stage) {
        (self.stage, self.last_sign_of_life) = (stage, now);
    }

    fn is_asking(&self) -> bool {
        matches!(self.stage, Stage::Asking)
    }

    fn wanted_at(&self) -> Option<Instant> {
        if let Stage::Wanted(time) = self.stage { Some(time) } else { None }
    }
}

/// A client that has yet to be accepted.
pub struct Greeter {
    id: ConnectionId,
    pub join: Join,
    pub redial: Redial,
    pub give_up: Instant,
    /// What that becomes once the server has shown that it is there.
    give_up_on_slow_server: Instant,
}

impl Greeter {
    pub fn new(now: Instant, join: Join, id: ConnectionId) -> Self {
        let give_up = now + join.connect_timeout.min(join.first_answer_timeout);
        Self {
            id,
            give_up,
            give_up_on_slow_server: now + join.connect_timeout,
            join,
            redial: Redial::new(now),
        }
    }

    pub fn hello(&mut self) -> Vec<u8> {
        self.give_up = self.give_up_on_slow_server;
        let enter = Control::Enter(self.join.enter_for_web()).encode();
        WebPacket::Hello { client: self.id, timeout: self.join.timeout, enter: &enter }.encode()
    }

    pub fn deadline(&self) -> Instant {
        self.redial.wanted_at().map_or(self.give_up, |time| time.min(self.give_up))
    }

    pub fn handle(&self, now: Instant, packet: WebPacket) -> Result<Option<(Established, Resumer)>, Reason> {
        match packet {
            _ if !self.redial.is_asking() => Ok(None),
            WebPacket::Accept { session, timeout, run, key } => {
                let connection = Connection::on_stream(now.into(), Role::Client, session.id, timeout);
                let redial = Redial { stage: Stage::Carrying, ..Redial::new(now) };
                let established = Established { id: self.id, connection, server_key: key, server_run: run };
                Ok(Some((established, Resumer { session, redial, first_host: self.join.web_host.clone() })))
            }
            WebPacket::Refusal { code } => Err(Reason::from_code(code, "")),
            _ => Err(Reason::ProtocolViolation),
        }
    }
}

/// Carries an accepted connection over from one socket to the next.
pub struct Resumer {
    session: SessionKey,
    pub redial: Redial,
    /// For the ticket.
    pub first_host: String,
}

impl Resumer {
    pub fn greeting(&self, connection: &Connection) -> Vec<u8> {
        WebPacket::Resume { session: self.session, newest: connection.newest_received() }.encode()
    }

    /// Whether a packet may be acted on. Only the answer to a Resume comes before Data, and only once.
    pub fn admits(&mut self, now: Instant, packet: &WebPacket) -> bool {
        let is_in_turn = match packet {
            WebPacket::Data { .. } => matches!(self.redial.stage, Stage::Carrying),
            _ => self.redial.is_asking(),
        };
        if is_in_turn {
            self.redial.advance(now, Stage::Carrying);
        }
        is_in_turn
    }

    /// When a socket is to be opened, or given up as silent.
    pub fn deadline(&self) -> Instant {
        match self.redial.stage {
            Stage::Wanted(time) => time,
            Stage::Opening | Stage::Asking => self.redial.last_sign_of_life + OPENING_PATIENCE,
            Stage::Carrying => self.redial.last_sign_of_life + SILENT_SOCKET_PATIENCE,
        }
    }

    pub fn is_socket_silent(&self, now: Instant) -> bool {
        self.redial.wanted_at().is_none() && self.deadline() <= now
    }
}
