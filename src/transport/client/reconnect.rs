//! Taking a seat back when the server has dropped the connection, as it does once too much has queued for it.
//!
//! The lost session is kept until the game has been told of the fresh start. So the game first gets all that had
//! arrived, and nothing that it says before it knows can reach the new connection.

use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::dial::Dial;
use super::event::Event;
use super::join::Join;
use super::session::LinkSession;
use crate::transport::noise::Ephemeral;
use crate::transport::wire::packet::ConnectionId;
use crate::transport::{Continuity, Reason};

pub struct Reconnector {
    id: ConnectionId,
    /// The next handshake's secret. Each is a hash of the last, which it does not reveal.
    ephemeral: [u8; 32],
    timeout: Duration,
    is_on_web: bool,
    lost: Option<Box<Lost>>,
}

struct Lost {
    session: LinkSession,
    /// When the server will no longer hold the seat.
    give_up: Instant,
}

impl Reconnector {
    pub fn new(id: ConnectionId, first: &Ephemeral, timeout: Duration, is_on_web: bool) -> Self {
        Self { id, ephemeral: Sha256::digest(first.0).into(), timeout, is_on_web, lost: None }
    }

    pub fn is_on_web(&self) -> bool {
        self.is_on_web
    }

    pub fn is_reconnecting(&self) -> bool {
        self.lost.is_some()
    }

    pub fn lost_session(&self) -> Option<&LinkSession> {
        self.lost.as_ref().map(|lost| &lost.session)
    }

    /// Starts another handshake, as the same client.
    pub fn dial(&mut self, now: Instant, join: Join) -> Dial {
        let next = Sha256::digest(self.ephemeral).into();
        Dial::start(
            now,
            join,
            self.id,
            Ephemeral(std::mem::replace(&mut self.ephemeral, next)),
            self.is_on_web,
        )
    }

    /// Dials again if that is called for, and returns whether it did.
    pub fn review(&mut self, now: Instant, dial: &mut Dial) -> bool {
        if dial.session().is_some_and(LinkSession::is_stream_lost) {
            let Dial::Connected(session) = std::mem::replace(dial, Dial::Failed(Reason::TimedOut)) else {
                unreachable!("it has a session")
            };
            let give_up = session.connection().give_up_time().into();
            // If the game never heard of that session, the one before is still the one that it has lost.
            self.lost.get_or_insert_with(|| Box::new(Lost { session: *session, give_up })).give_up = give_up;
        }
        let Some(lost) = &self.lost else { return false };
        if dial.session().is_some_and(|session| session.server_run() != lost.session.server_run()) {
            *dial = Dial::Failed(Reason::ServerRestarted);
        }
        let is_seated = dial.session().is_some_and(|session| session.member().is_some());
        match dial.outcome() {
            Some(Reason::TimedOut | Reason::TooSlow) if !is_seated && now < lost.give_up => {
                let ticket = lost.session.ticket().expect("only a session with a ticket is lost").clone();
                let join = Join::reconnecting(ticket, lost.give_up - now, self.timeout);
                *dial = self.dial(now, join);
                return true;
            }
            Some(Reason::NoAnswer) => *dial = Dial::Failed(Reason::TimedOut),
            _ => {}
        }
        false
    }

    pub fn next_event(&mut self, dial: &mut Dial) -> Option<Event> {
        let lost = &mut self.lost.as_mut()?.session;
        if let Some(event) = lost.next_event() {
            return Some(event);
        }
        let session = dial.session_mut().filter(|session| session.member().is_some())?;
        let _joined = session.next_event();
        session.connection_mut().continue_from(lost.connection().position());
        self.lost = None;
        Some(Event::Back(Continuity::FreshStart))
    }
}
