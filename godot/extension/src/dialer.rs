//! What the two classes share: a connection, checks on a script's options, and the last failure.

use std::time::Duration;

use nodestrike::client::{Client, WebAddress};
use nodestrike::internal::{fold_name, is_join_code, trim_name};
use nodestrike::link::{Join, Stats, Ticket};
use nodestrike::sim::Conditions;

use crate::connection::{Connection, Destination, Event};
use crate::failure::{BadCall, Failure, within};
use crate::project_server::KEY;
use crate::web_socket::{self, Trust};

/// Where a server is, and how to meet it.
#[derive(Clone, Default)]
pub struct Access {
    pub address: String,
    pub token: String,
    pub server_key: String,
    /// So that an error about the key can name the project setting.
    pub is_key_from_project: bool,
    pub trust_any_key: bool,
    pub connect_timeout: f64,
    pub ticket: Option<Ticket>,
    pub web_address: String,
    pub trust: Trust,
}

impl Access {
    /// Starts to connect. A web address in the place of `address`, or none, means WebSocket alone.
    pub fn connect(&self, join: Join) -> Result<Client, BadCall> {
        let Some(web_address) = self.web_address() else { return Ok(Client::connect(&self.address, join)?) };
        let web_address = web_address.parse().map_err(BadCall::Argument)?;
        if self.trust.is_for_a_server() {
            return Err(BadCall::Argument(
                "tls_options is a server's; make it with TLSOptions.client()".into(),
            ));
        }
        let route = web_socket::route(web_address, self.trust.clone());
        Ok(match self.is_for_web_alone() {
            true => Client::connect_on_web(route, join)?,
            false => Client::connect_with_fallback(&self.address, route, join)?,
        })
    }

    /// A URL in a call outranks the option.
    pub fn web_address(&self) -> Option<&str> {
        let text = if WebAddress::is_meant(&self.address) { &self.address } else { &self.web_address };
        Some(trim_name(text)).filter(|text| !text.is_empty())
    }

    /// What tells this server from others, in errors and for the files of hosts' tickets.
    pub fn server_name(&self) -> &str {
        self.web_address().filter(|_| self.is_for_web_alone()).unwrap_or(trim_name(&self.address))
    }

    fn is_for_web_alone(&self) -> bool {
        WebAddress::is_meant(&self.address)
            || (trim_name(&self.address).is_empty() && self.web_address().is_some())
    }

    pub fn apply(&self, join: Join) -> Result<Join, BadCall> {
        let join = self.ticket.clone().into_iter().fold(join, Join::ticket);
        let timeout = within("connect_timeout", self.connect_timeout, 0.001..=3600.0)?;
        let join = join.connect_timeout(Duration::from_secs_f64(timeout)).token(&self.token);
        match trim_name(&self.server_key) {
            "" if self.trust_any_key => Ok(join.trust_any_key()),
            "" if trim_name(&self.token).is_empty() || self.is_for_web_alone() => Ok(join),
            "" => Err(BadCall::Argument(
                "an impostor could steal this token; set server_key, or trust_any_key".into(),
            )),
            key => match key.parse() {
                Ok(key) => Ok(join.pin(key)),
                Err(error) if self.is_key_from_project => {
                    Err(BadCall::Argument(format!("the project setting {KEY} is no good: {error}")))
                }
                Err(error) => Err(BadCall::Argument(format!("server_key is no good: {error}"))),
            },
        }
    }
}

/// The default of `wait_for_room`.
pub const WAIT_FOR_ROOM: f64 = 5.0;

/// How long to wait for a room that is not open. Nobody knows a join code before its room is open, so a code that
/// leads nowhere is a mistake, and is not waited for. Codes are issued in capitals, which tells them from "attack".
pub fn room_wait(seconds: f64, room: &str) -> Result<Duration, BadCall> {
    let wait = Duration::from_secs_f64(within("wait_for_room", seconds, 0.0..=3600.0)?);
    let is_code = is_join_code(&fold_name(room)) && !room.contains(char::is_lowercase);
    Ok(if is_code { Duration::ZERO } else { wait })
}

pub fn parse_ticket(text: &str) -> Result<Option<Ticket>, BadCall> {
    match trim_name(text) {
        "" => Ok(None),
        text => {
            text.parse().map(Some).map_err(|error| BadCall::Argument(format!("ticket is no good: {error}")))
        }
    }
}

#[derive(Default)]
pub struct Dialer {
    pub connection: Option<Connection>,
    pub failure: Failure,
    /// The one that was last dialled.
    server_name: String,
    conditions: Option<Conditions>,
    is_interrupted: bool,
    has_returned: bool,
}

impl Dialer {
    pub fn dial(&mut self, destination: Destination) -> Result<(), BadCall> {
        if self.connection.is_some() {
            return Err(BadCall::AlreadyConnected);
        }
        self.server_name = destination.access.server_name().into();
        self.redial(destination)?;
        self.failure = Failure::default();
        Ok(())
    }

    /// Puts a new connection in the place of one that has ended.
    pub fn redial(&mut self, destination: Destination) -> Result<(), BadCall> {
        self.connection = Some(self.open(destination)?);
        Ok(())
    }

    /// A connection beside the dialer's own, on the same simulated network.
    pub fn open(&self, destination: Destination) -> Result<Connection, BadCall> {
        Connection::open(destination, self.conditions)
    }

    pub fn close(&mut self) {
        (self.connection, self.is_interrupted, self.has_returned) = (None, false, false);
    }

    pub fn next_event(&mut self) -> Option<Event> {
        let event = self.connection.as_ref()?.next_event()?;
        match event {
            Event::Joined { is_return, .. } => (self.is_interrupted, self.has_returned) = (false, is_return),
            Event::Away => self.is_interrupted = true,
            Event::Back(_) => self.is_interrupted = false,
            _ => {}
        }
        Some(event)
    }

    /// It counts as interrupted until a connection joins.
    pub fn interrupt(&mut self) {
        self.is_interrupted = true;
    }

    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted
    }

    pub fn has_returned(&self) -> bool {
        self.has_returned
    }

    pub fn simulate(&mut self, delay_ms: f64, jitter_ms: f64, loss: f64) -> Result<(), BadCall> {
        let time = |name, ms| within(name, ms, 0.0..=10_000.0).map(|ms| Duration::from_secs_f64(ms / 1000.0));
        let conditions = Conditions::round_trip(2 * time("delay_ms", delay_ms)?)
            .jitter(time("jitter_ms", jitter_ms)?)
            .loss(within("loss", loss, 0.0..=1.0)?);
        self.conditions = Some(conditions);
        self.connection.iter().for_each(|connection| connection.set_conditions(conditions));
        Ok(())
    }

    /// With the name of the server that it happened at.
    pub fn last_failure(&self) -> (String, Failure) {
        (self.server_name.clone(), self.failure.clone())
    }

    pub fn is_on_web(&self) -> bool {
        self.connection.as_ref().is_some_and(Connection::is_on_web)
    }

    pub fn stats(&self) -> Stats {
        self.connection.as_ref().map(Connection::stats).unwrap_or_default()
    }
}
