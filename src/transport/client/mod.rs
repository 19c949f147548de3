//! The client's side of Link.

mod clock;
mod dial;
mod event;
mod handshake;
mod join;
mod join_retry;
mod reconnect;
mod restart;
mod session;
mod ticket;
mod web;

use std::fmt;
use std::time::{Duration, Instant};

pub use self::event::Event;
pub use self::join::{Join, JoinError};
pub use self::join_retry::NextServer;
pub use self::ticket::{Ticket, TicketError};

use self::dial::Dial;
use self::join_retry::JoinRetry;
use self::reconnect::Reconnector;
use self::session::LinkSession;
use super::connection::Connection;
use super::noise::Ephemeral;
use super::payload::Payload;
use super::wire::packet::{ConnectionId, Packet};
use super::wire::web::WebPacket;
use super::{Delivery, MAX_DATAGRAM, Mark, MemberId, PublicKey, Reason, Receipt, SendError, Stats, message};
use crate::primitives::random::Random;

/// A client without a socket. Most games want [`Client`](crate::client::Client), which adds one.
///
/// To drive it yourself, give each datagram from the server to [`handle`](Self::handle), and send what
/// [`transmit`](Self::transmit) gives: after that, after sending a message, and at [`deadline`](Self::deadline).
pub struct ClientEnd {
    dial: Dial,
    /// `None` once it has a seat, or has been told to close.
    join_retry: Option<Box<JoinRetry>>,
    reconnector: Reconnector,
    has_told_of_close: bool,
    /// It has been told to close since it was last told the time.
    has_just_closed: bool,
    now: Instant,
}

impl ClientEnd {
    /// Starts to connect.
    pub fn new(now: Instant, join: Join) -> Result<Self, JoinError> {
        Self::with_random(now, join, &mut Random::from_system())
    }

    pub(crate) fn with_random(now: Instant, join: Join, random: &mut Random) -> Result<Self, JoinError> {
        join.check()?;
        Ok(Self::start(now, join, random, false))
    }

    fn start(now: Instant, join: Join, random: &mut Random, is_on_web: bool) -> Self {
        let (id, ephemeral) = (ConnectionId(random.bytes()), Ephemeral(random.bytes()));
        let reconnector = Reconnector::new(id, &ephemeral, join.timeout, is_on_web);
        Self {
            join_retry: Some(Box::new(JoinRetry::new(now, join.clone()))),
            dial: Dial::start(now, join, id, ephemeral, is_on_web),
            reconnector,
            has_told_of_close: false,
            has_just_closed: false,
            now,
        }
    }

    /// A game may close after a long stall, as in loading a level. The time that a close may take begins only now.
    fn set_time(&mut self, now: Instant) {
        if std::mem::take(&mut self.has_just_closed)
            && let Some(session) = self.dial.session_mut()
        {
            session.connection_mut().allow_close_longer((now - self.now).into());
        }
        self.now = now;
    }

    /// Takes a datagram from the server. Anything else is ignored.
    pub fn handle(&mut self, now: Instant, datagram: &[u8]) {
        self.set_time(now);
        if self.reconnector.is_on_web() {
            self.handle_from_socket(now, datagram);
        } else {
            let Ok(packet) = Packet::decode(datagram) else { return };
            self.dial.handle(now, packet);
        }
        self.join_retry.take_if(|_| self.dial.session().is_some_and(|session| session.member().is_some()));
        self.reconnector.review(now, &mut self.dial);
    }

    /// Only the server can write to a socket, so what cannot be read is its fault, and no stranger's noise.
    fn handle_from_socket(&mut self, now: Instant, bytes: &[u8]) {
        let Some(packet) = WebPacket::decode(bytes) else { return self.dial.end(Reason::ProtocolViolation) };
        let is_unknown = matches!(packet, WebPacket::Unknown { .. });
        self.dial.handle_from_socket(now, packet);
        let is_forgotten = is_unknown && self.dial.outcome() == Some(&Reason::TimedOut);
        if let Some(join_retry) = self.join_retry.as_ref().filter(|_| is_forgotten) {
            self.dial = self.reconnector.dial(now, join_retry.same_request(now));
        }
    }

    /// Runs the timers, and gives the next datagram for the server. Call it until it gives none.
    pub fn transmit<'a>(&mut self, now: Instant, buffer: &'a mut [u8; MAX_DATAGRAM]) -> Option<&'a [u8]> {
        self.set_time(now);
        let mut len = match self.join_retry {
            Some(_) => self.transmit_while_joining(now, buffer),
            None => self.dial.transmit(now, buffer),
        };
        if self.reconnector.review(now, &mut self.dial) {
            // The last attempt's CLOSE would give up the seat, if that attempt had won it unbeknown to us.
            len = self.dial.transmit(now, buffer);
        }
        len.map(|len| &buffer[..len])
    }

    /// It asks again only after it has acknowledged the last answer.
    fn transmit_while_joining(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<usize> {
        if self.join_retry.as_ref()?.is_changing_server() {
            return None;
        }
        self.dial.transmit(now, buffer).or_else(|| {
            if self.next_try().is_none() {
                self.dial = Dial::Failed(self.join_retry.as_mut()?.better_reason(self.dial.outcome()?)?);
            }
            self.next_try().filter(|&time| time <= now)?;
            let join = self.join_retry.as_mut()?.follow(now, self.dial.outcome()?);
            self.dial = self.reconnector.dial(now, join);
            self.transmit_while_joining(now, buffer)
        })
    }

    fn next_try(&self) -> Option<Instant> {
        self.join_retry.as_ref()?.next_try(self.dial.outcome()?)
    }

    /// For a join that [can change server](Join::can_change_server): call it after [`transmit`](Self::transmit) has
    /// given nothing. If it gives a server, exchange datagrams with that one from now on.
    pub fn take_next_server(&mut self) -> Option<NextServer> {
        self.join_retry.as_mut()?.take_next_server()
    }

    /// With others, a server that cannot reach its fleet's directory is passed over.
    pub(crate) fn set_has_other_addresses(&mut self, has_them: bool) {
        if let Some(join_retry) = &mut self.join_retry {
            join_retry.set_has_other_addresses(has_them);
        }
    }

    pub(crate) fn is_passing_over(&self) -> bool {
        self.join_retry.as_ref().is_some_and(|join_retry| join_retry.is_passing_over())
    }

    /// When [`transmit`](Self::transmit) next has work. `None` once it never will.
    pub fn deadline(&self) -> Option<Instant> {
        let next_try = self.next_try().map(|time| time.max(self.now));
        self.dial.deadline(self.now).into_iter().chain(next_try).min()
    }

    /// The next thing that has happened. Reliable messages that are not taken slow the server's sending.
    pub fn next_event(&mut self) -> Option<Event> {
        if self.has_told_of_close {
            return None;
        }
        let event = match self.reconnector.is_reconnecting() {
            true => self.reconnector.next_event(&mut self.dial),
            false => self.dial.session_mut().and_then(LinkSession::next_event),
        };
        event.or_else(|| {
            let reason = self.close_reason()?.clone();
            self.has_told_of_close = true;
            Some(Event::Closed(reason))
        })
    }

    /// Queues a message for the room.
    pub fn send(&mut self, channel: u8, delivery: Delivery, bytes: &[u8]) -> Result<(), SendError> {
        match self.prepare(channel, delivery, bytes) {
            Ok((connection, payload)) => connection.send(channel, delivery, &payload),
            // It belongs to the stream that was lost, as the game is about to be told.
            Err(SendError::Away) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Queues an unreliable message, whose fate comes as an [`Event::Receipt`].
    pub fn send_with_receipt(
        &mut self,
        channel: u8,
        delivery: Delivery,
        bytes: &[u8],
    ) -> Result<Receipt, SendError> {
        let (connection, payload) = self.prepare(channel, delivery, bytes)?;
        connection.send_with_receipt(channel, delivery, &payload)
    }

    fn prepare(
        &mut self,
        channel: u8,
        delivery: Delivery,
        bytes: &[u8],
    ) -> Result<(&mut Connection, Payload), SendError> {
        message::check(channel, delivery, bytes.len())?;
        if self.next_try().is_some() {
            return Err(SendError::NotJoined);
        }
        match &mut self.dial {
            Dial::Failed(_) => Err(SendError::Closed),
            Dial::Connected(session) if !session.connection().is_open() => Err(SendError::Closed),
            _ if self.reconnector.is_reconnecting() => Err(SendError::Away),
            Dial::Connected(session) if session.member().is_some() => Ok(session.prepare(bytes)),
            Dial::Connected(_) | Dial::Handshaking(_) | Dial::Greeting(_) => Err(SendError::NotJoined),
        }
    }

    /// Leaves once the reliable messages that are queued have arrived. Go on polling until [`Event::Closed`].
    pub fn close(&mut self) {
        self.has_just_closed |= self.dial.session().is_some_and(|session| session.connection().is_open());
        match self.dial.session_mut().filter(|session| session.member().is_some()) {
            Some(session) => session.connection_mut().close(self.now.into(), Reason::Left),
            None => self.hang_up(),
        }
    }

    /// For a client that will [`close`](Self::close) once it has handed over a queue of its own. The server counts it
    /// as leaving from now on, so its ticket can open the room's name again meanwhile.
    #[doc(hidden)]
    pub fn announce_leaving(&mut self) {
        if let Some(session) = self.dial.session_mut() {
            session.connection_mut().announce_leaving();
        }
    }

    /// Leaves at once, and drops what is queued. The next datagram tells the server.
    pub fn hang_up(&mut self) {
        self.has_just_closed |= self.close_reason().is_none();
        if self.next_try().is_some() {
            self.dial = Dial::Failed(Reason::Left);
        }
        self.join_retry = None;
        match self.dial.session_mut() {
            Some(session) => session.connection_mut().hang_up(self.now.into(), Reason::Left),
            None => self.give_up(Reason::Left),
        }
    }

    pub(crate) fn is_out_of_patience(&self, now: Instant) -> bool {
        self.dial.is_out_of_patience(now)
    }

    /// Whether the server that it first dialled has answered its Hello, or refused it.
    pub(crate) fn has_had_answer(&self) -> bool {
        match self.dial.outcome() {
            Some(Reason::NoAnswer | Reason::UnknownHost | Reason::LookupFailed) => false,
            _ => !matches!(self.dial, Dial::Handshaking(_) | Dial::Greeting(_)),
        }
    }

    /// Ends a handshake that is under way.
    pub(crate) fn give_up(&mut self, reason: Reason) {
        if matches!(self.dial, Dial::Handshaking(_) | Dial::Greeting(_)) {
            self.dial = Dial::Failed(reason);
        }
    }

    /// Why it was refused or has ended, whether or not [`Event::Closed`] has been taken.
    pub fn close_reason(&self) -> Option<&Reason> {
        self.dial.outcome().filter(|_| self.next_try().is_none())
    }

    /// Whether it has lost touch with a room that holds its seat, and is trying to get back.
    pub fn is_away(&self) -> bool {
        self.close_reason().is_none() && self.session().is_some_and(|session| session.connection().is_held())
    }

    /// What would give this seat to another run of the game, once it has joined. A server of release 0.1 gives none.
    pub fn ticket(&self) -> Option<&Ticket> {
        self.session()?.ticket()
    }

    /// Its id in the room, once it has joined.
    pub fn member(&self) -> Option<MemberId> {
        self.session()?.member()
    }

    /// The room's name or join code, once it has joined.
    pub fn room(&self) -> Option<&str> {
        self.session()?.room()
    }

    /// The key that the server proved it has, which a client can remember and pin next time.
    pub fn server_key(&self) -> Option<PublicKey> {
        self.session().map(LinkSession::server_key)
    }

    /// Round trip, jitter, loss and bandwidth. All are zero until the handshake is over.
    pub fn stats(&self) -> Stats {
        self.session().map(|session| session.connection().stats()).unwrap_or_default()
    }

    /// How many more bytes could be sent now, and not wait for an acknowledgement.
    pub fn send_budget(&self) -> usize {
        self.session().map_or(0, |session| session.connection().send_budget())
    }

    /// Stands for every reliable message that has been queued so far.
    pub fn mark(&self) -> Mark {
        self.session().map_or(Mark(0), |session| session.connection().mark())
    }

    /// Whether the server has acknowledged all that a mark stands for.
    pub fn has_reached(&self, mark: Mark) -> bool {
        self.session().is_none_or(|session| session.connection().has_reached(mark))
    }

    /// The estimate of the server's clock at `now`. It may step a little either way as it improves.
    pub fn server_time(&self, now: Instant) -> Option<Duration> {
        self.session()?.server_time(now)
    }

    /// The first moment after `now` at which a message would arrive just before one of the room's ticks.
    pub fn next_send_time(&self, now: Instant) -> Option<Instant> {
        self.session()?.next_send_time(now)
    }

    /// Whether a datagram seems to come from the run of the server that this client has joined, at whatever address.
    pub(crate) fn is_from_same_server(&self, datagram: &[u8]) -> bool {
        self.session().is_some_and(|session| match Packet::decode(datagram) {
            Ok(Packet::Data { header, .. }) => header.receiver == session.id(),
            Ok(Packet::Unknown { run, .. }) => run == session.server_run(),
            _ => false,
        })
    }

    /// Sends something soon, so that the server learns of a new address.
    pub(crate) fn announce(&mut self) {
        if let Some(session) = self.dial.session_mut() {
            session.connection_mut().ping(self.now.into());
        }
    }

    /// Leaves a gap that is never filled, before the first reliable message on a channel.
    #[cfg(test)]
    pub(crate) fn skip_reliable_message(&mut self, channel: u8) {
        if let Some(session) = self.dial.session_mut() {
            session.connection_mut().skip_reliable_message(channel);
        }
    }

    /// A client has only one, so this breaks the protocol.
    #[cfg(test)]
    pub(crate) fn send_control_again(&mut self) {
        let (connection, payload) = self.dial.session_mut().unwrap().prepare(b"again");
        connection.send(super::message::CONTROL_CHANNEL, Delivery::ReliableOrdered, &payload).unwrap();
    }

    /// The one that the game knows of.
    fn session(&self) -> Option<&LinkSession> {
        self.reconnector.lost_session().or(self.dial.session())
    }
}

/// A client on WebSocket. Each binary message is a datagram to [`handle`](Self::handle) and
/// [`transmit`](Self::transmit), and whoever drives it opens the sockets.
#[doc(hidden)]
impl ClientEnd {
    /// Its pin is not checked. The caller knows the server by its certificate, or must not give it a token.
    pub fn on_web(now: Instant, join: Join) -> Result<Self, JoinError> {
        Self::on_web_with_random(now, join, &mut Random::from_system())
    }

    pub(crate) fn on_web_with_random(
        now: Instant,
        join: Join,
        random: &mut Random,
    ) -> Result<Self, JoinError> {
        join.enter.check().map_err(JoinError)?;
        Ok(Self::start(now, join, random, true))
    }

    /// Call it after [`take_next_server`](Self::take_next_server). If it is true, close any socket and open a new one.
    pub fn take_socket_request(&mut self, now: Instant) -> bool {
        self.dial.redial(now).is_some_and(|redial| redial.take_request(now))
    }

    /// Gives the new socket's first message.
    pub fn socket_opened(&mut self, now: Instant) -> Option<Vec<u8>> {
        self.dial.redial(now)?.opened(now);
        self.dial.greeting()
    }

    /// For a socket that has closed, or would not open.
    pub fn socket_closed(&mut self, now: Instant) {
        self.dial.lose_socket(now);
    }
}

/// For a thread that runs thousands of clients, each of which leaves the cache between its datagrams.
#[cfg(feature = "server")]
impl ClientEnd {
    /// Exchanges the buffers that its messages are kept in, so that all the clients can take turns with the same few.
    pub(crate) fn swap_pool(&mut self, other: &mut Box<super::payload::Pool>) {
        if let Some(session) = self.dial.session_mut() {
            session.swap_pool(other);
        }
    }

    pub(crate) fn prefetch(&self) {
        self.dial.session().inspect(|&session| crate::primitives::cache::prefetch(session));
    }

    /// For some time after [`prefetch`](Self::prefetch).
    pub(crate) fn prefetch_for_handle(&self) {
        self.dial.session().inspect(|session| session.connection().prefetch_for_receive());
    }

    /// For some time after [`prefetch`](Self::prefetch).
    pub(crate) fn prefetch_for_transmit(&self) {
        self.dial.session().inspect(|session| session.connection().prefetch_for_transmit());
    }
}

impl fmt::Debug for ClientEnd {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ClientEnd")
            .field("member", &self.member())
            .field("close_reason", &self.close_reason())
            .finish_non_exhaustive()
    }
}
