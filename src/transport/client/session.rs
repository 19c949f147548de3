//! A client once it has keys.

use std::time::{Duration, Instant};

use super::clock::ServerClock;
use super::event::Event;
use super::handshake::Established;
use super::restart::RestartWatch;
use super::ticket::Ticket;
use super::web::{Redial, Resumer};
use crate::primitives::time::Moment;
use crate::transport::connection::{Arrival, Connection, Plain, Violation};
use crate::transport::message::CONTROL_CHANNEL;
use crate::transport::payload::{Payload, Pool};
use crate::transport::ticks::Ticks;
use crate::transport::wire::control::{Control, SeatTerms};
use crate::transport::wire::enter::Enter;
use crate::transport::wire::packet::{ConnectionId, Datagram, Header, Packet};
use crate::transport::wire::web::WebPacket;
use crate::transport::{Continuity, Delivery, MemberId, PublicKey, Reason};

/// What a timed send leaves for the two ends' scheduling, beyond the path's jitter.
const TICK_MARGIN: Duration = Duration::from_millis(2);

pub struct LinkSession {
    id: ConnectionId,
    connection: Connection,
    pool: Box<Pool>,
    server_key: PublicKey,
    /// The game and its version, until they go into the ticket.
    game: [String; 2],
    seat: Option<(MemberId, String)>,
    ticket: Option<Box<Ticket>>,
    /// The server's answer to our first message, which goes before anything that overtook it.
    answer: Option<Event>,
    is_answered: bool,
    has_news_of_throttle: bool,
    news_of_retirement: Option<Box<Event>>,
    has_told_of_absence: bool,
    /// The server has forgotten the connection, and may still hold the seat.
    is_stream_lost: bool,
    ticks: Ticks,
    clock: ServerClock,
    restart: RestartWatch,
    /// `None` on UDP.
    resumer: Option<Box<Resumer>>,
}

impl LinkSession {
    pub fn new(established: Established, enter: Enter) -> Self {
        let mut session = Self::without_enter(established, &enter);
        let (connection, enter) = session.prepare(&Control::Enter(enter).encode());
        connection.send(CONTROL_CHANNEL, Delivery::ReliableOrdered, &enter).expect("the queue is empty");
        session
    }

    /// Its Enter went in the Hello.
    pub fn on_web(established: Established, enter: &Enter, resumer: Resumer) -> Self {
        Self { resumer: Some(Box::new(resumer)), ..Self::without_enter(established, enter) }
    }

    fn without_enter(established: Established, enter: &Enter) -> Self {
        let Established { id, connection, server_key, server_run } = established;
        let (pool, game) = (Box::<Pool>::default(), [enter.game.clone(), enter.version.clone()]);
        let (ticks, clock, restart) =
            (Ticks::default(), ServerClock::default(), RestartWatch::new(server_run));
        Self {
            id,
            connection,
            pool,
            server_key,
            game,
            seat: None,
            ticket: None,
            answer: None,
            is_answered: false,
            has_news_of_throttle: false,
            news_of_retirement: None,
            has_told_of_absence: false,
            is_stream_lost: false,
            ticks,
            clock,
            restart,
            resumer: None,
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

    /// What it takes to send these bytes.
    pub fn prepare(&mut self, bytes: &[u8]) -> (&mut Connection, Payload) {
        (&mut self.connection, self.pool.copy(bytes))
    }

    #[cfg(feature = "server")]
    pub fn swap_pool(&mut self, other: &mut Box<Pool>) {
        std::mem::swap(&mut self.pool, other);
    }

    pub fn server_key(&self) -> PublicKey {
        self.server_key
    }

    pub fn server_run(&self) -> u32 {
        self.restart.server_run()
    }

    pub fn member(&self) -> Option<MemberId> {
        self.seat.as_ref().map(|&(member, _)| member)
    }

    pub fn room(&self) -> Option<&str> {
        self.seat.as_ref().map(|(_, room)| room.as_str())
    }

    pub fn ticket(&self) -> Option<&Ticket> {
        self.ticket.as_deref()
    }

    pub fn is_stream_lost(&self) -> bool {
        self.is_stream_lost
    }

    pub fn handle(&mut self, now: Instant, packet: Packet) {
        match packet {
            Packet::Data { header, sealed } if header.receiver == self.id => {
                self.receive(now, header, sealed)
            }
            Packet::Unknown { echo, run } if self.restart.hinted(now, echo, run) => {
                // There is nobody left to acknowledge our CLOSE.
                if let Some(reason) = self.connection.outcome().cloned() {
                    self.connection.end(reason);
                }
            }
            _ => {}
        }
    }

    fn receive(&mut self, now: Instant, header: Header, sealed: &[u8]) {
        let (mut plain, moment): (Plain, _) = ([0; _], Moment::from(now));
        if self.connection.is_replay(&header) {
            return;
        }
        let Ok(datagram) = self.connection.decrypt(header, sealed, &mut plain) else { return };
        self.restart.heard();
        let clock = self.connection.receive(moment, &datagram, &mut self.pool).clock;
        self.read_control(now, clock);
    }

    pub fn handle_from_socket(&mut self, now: Instant, packet: WebPacket) {
        if !self.resumer.as_mut().is_some_and(|resumer| resumer.admits(now, &packet)) {
            return;
        }
        match packet {
            WebPacket::Data { header, frames } => {
                let heard = self.connection.receive_from_stream(now.into(), header, frames, &mut self.pool);
                self.read_control(now, heard.clock);
            }
            WebPacket::Resumed { newest } => self.connection.resume(now.into(), newest),
            WebPacket::Unknown { run } if run == self.server_run() => self.end_as_forgotten(Reason::TimedOut),
            WebPacket::Unknown { .. } => self.end_as_forgotten(Reason::ServerRestarted),
            WebPacket::Refusal { code } => self.connection.end(Reason::from_code(code, "")),
            _ => self.connection.end(Reason::ProtocolViolation),
        }
    }

    /// `None` on UDP, and once it needs no more sockets.
    pub fn redial(&mut self, now: Instant) -> Option<&mut Redial> {
        self.connection.deadline(now.into())?;
        Some(&mut self.resumer.as_mut()?.redial)
    }

    pub fn greeting(&self) -> Option<Vec<u8>> {
        Some(self.resumer.as_ref()?.greeting(&self.connection))
    }

    pub fn lose_socket(&mut self, now: Instant) {
        self.connection.lose_socket();
        if let Some(resumer) = &mut self.resumer {
            resumer.redial.broken(now);
        }
    }

    fn read_control(&mut self, now: Instant, clock: Option<Duration>) {
        if let Some(reading) = clock {
            self.clock.record(now, reading);
        }
        while let Some(message) = self.connection.take_control() {
            match (Control::decode(message.bytes()), self.is_answered) {
                (Some(Control::Unknown(_)), _) => {}
                (Some(Control::Ticks(ticks)), _) => self.ticks = ticks,
                (Some(Control::Throttled), _) => self.has_news_of_throttle = true,
                (Some(Control::Retiring(left)), _) => {
                    self.news_of_retirement = Some(Box::new(Event::Retiring(left)))
                }
                (Some(Control::Hold(hold)), _) => self.connection.set_hold(hold),
                (Some(Control::Welcome { member, room, clock, ticks, seat }), false) => {
                    self.clock.record(now, clock);
                    self.ticks = ticks;
                    self.take_seat(member, room, seat);
                }
                (Some(Control::Rooms(rooms)), false) => {
                    (self.answer, self.is_answered) = (Some(Event::Rooms(rooms)), true)
                }
                _ => self.connection.accuse(now.into(), Violation::BadControl),
            }
        }
    }

    fn take_seat(&mut self, member: MemberId, room: String, terms: Option<SeatTerms>) {
        if let Some(SeatTerms { secret, hold, .. }) = terms {
            let [game, version] = std::mem::take(&mut self.game);
            let ticket = Ticket::new(secret, self.server_key, member, [game, version, room.clone()]);
            self.ticket = Some(Box::new(match &self.resumer {
                Some(resumer) => ticket.issued_on_web(&resumer.first_host),
                None => ticket,
            }));
            self.connection.set_hold(hold);
        }
        let is_return = terms.is_some_and(|terms| terms.is_return);
        self.seat = Some((member, room.clone()));
        (self.answer, self.is_answered) = (Some(Event::Joined { member, room, is_return }), true);
    }

    pub fn transmit(&mut self, now: Instant, datagram: &mut Datagram) -> Option<usize> {
        if let Some(reason) = self.restart.verdict(now) {
            self.end_as_forgotten(reason);
        }
        if self.resumer.as_ref().is_some_and(|resumer| resumer.is_socket_silent(now)) {
            self.lose_socket(now);
        }
        let moment = Moment::from(now);
        if self.restart.take_ping(now) {
            self.connection.ping(moment);
        }
        self.connection.run_timers(moment);
        self.connection.transmit(moment, datagram).inspect(|&len| self.restart.sent(&datagram[..len]))
    }

    /// The server no longer has the connection. If it has not restarted, it may still hold the seat.
    fn end_as_forgotten(&mut self, reason: Reason) {
        let is_seat_held = self.ticket.is_some() && self.connection.has_hold() && self.connection.is_open();
        if reason == Reason::TimedOut && is_seat_held {
            self.is_stream_lost = true;
            self.connection.drop_stream();
        }
        self.connection.end(reason);
    }

    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        let due = Instant::from(self.connection.deadline(now.into())?);
        let other = self.resumer.as_ref().map_or(self.restart.deadline(), |resumer| Some(resumer.deadline()));
        Some(other.map_or(due, |other| other.min(due)))
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.answer.take().or_else(|| {
            self.seat.as_ref()?;
            if std::mem::take(&mut self.has_news_of_throttle) {
                return Some(Event::Throttled);
            }
            if let Some(news) = self.news_of_retirement.take() {
                return Some(*news);
            }
            // What came before an absence is told before it, and what comes after, after its end.
            if self.has_told_of_absence && !self.connection.is_away() {
                self.has_told_of_absence = false;
                return Some(Event::Back(Continuity::Unbroken));
            }
            match self.connection.take(false) {
                Some(Arrival::Message(message)) => Some(Event::Message(message)),
                Some(Arrival::Fate(receipt, fate)) => Some(Event::Receipt(receipt, fate)),
                None => (self.connection.is_held()
                    && !std::mem::replace(&mut self.has_told_of_absence, true))
                .then_some(Event::Away),
            }
        })
    }

    pub fn server_time(&self, now: Instant) -> Option<Duration> {
        self.clock.at(now, self.connection.least_round_trip().into())
    }

    pub fn next_send_time(&self, now: Instant) -> Option<Instant> {
        let path = &self.connection;
        let lead = path.round_trip() - path.least_round_trip() / 2 + 2 * path.jitter();
        let arrival = self.server_time(now)? + Duration::from(lead) + TICK_MARGIN;
        Some(now + (self.ticks.after(arrival)? - arrival))
    }
}
