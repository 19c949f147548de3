//! One connection of a client's, from its first datagram to its end. A client that loses its stream makes another.

use std::time::Instant;

use super::handshake::Handshake;
use super::join::Join;
use super::session::LinkSession;
use super::web::{Greeter, Redial};
use crate::transport::Reason;
use crate::transport::noise::Ephemeral;
use crate::transport::wire::enter::Intent;
use crate::transport::wire::packet::{ConnectionId, Datagram, Packet};
use crate::transport::wire::web::WebPacket;

pub enum Dial {
    Handshaking(Box<(Handshake, Join)>),
    Greeting(Box<Greeter>),
    Connected(Box<LinkSession>),
    Failed(Reason),
}

impl Dial {
    pub fn start(now: Instant, join: Join, id: ConnectionId, ephemeral: Ephemeral, is_on_web: bool) -> Self {
        match is_on_web {
            true => Self::Greeting(Box::new(Greeter::new(now, join, id))),
            false => Self::Handshaking(Box::new((Handshake::new(now, &join, id, ephemeral), join))),
        }
    }

    pub fn handle(&mut self, now: Instant, packet: Packet) {
        match self {
            Self::Connected(session) => session.handle(now, packet),
            Self::Handshaking(handshaking) => {
                let (handshake, join) = &mut **handshaking;
                *self = match handshake.handle(now, packet) {
                    Ok(None) => return,
                    Ok(Some(keys)) => match join.enter_for(keys.server_key) {
                        enter if enter.intent == Intent::Return && enter.ticket.is_none() => {
                            Self::Failed(Reason::SeatLost)
                        }
                        enter => Self::Connected(Box::new(LinkSession::new(keys, enter))),
                    },
                    Err(reason) => Self::Failed(reason),
                }
            }
            Self::Greeting(_) | Self::Failed(_) => {}
        }
    }

    pub fn handle_from_socket(&mut self, now: Instant, packet: WebPacket) {
        match self {
            Self::Connected(session) => session.handle_from_socket(now, packet),
            Self::Greeting(greeter) => match greeter.handle(now, packet) {
                Ok(None) => {}
                Ok(Some((established, resumer))) => {
                    *self = Self::Connected(Box::new(LinkSession::on_web(
                        established,
                        &greeter.join.enter,
                        resumer,
                    )))
                }
                Err(reason) => *self = Self::Failed(reason),
            },
            Self::Handshaking(_) | Self::Failed(_) => {}
        }
    }

    /// Ends without a word to the server, unless it has ended.
    pub fn end(&mut self, reason: Reason) {
        match self {
            _ if self.outcome().is_some() => {}
            Self::Connected(session) => session.connection_mut().end(reason),
            _ => *self = Self::Failed(reason),
        }
    }

    /// `None` unless it needs a WebSocket.
    pub fn redial(&mut self, now: Instant) -> Option<&mut Redial> {
        match self {
            Self::Connected(session) => session.redial(now),
            Self::Greeting(greeter) => Some(&mut greeter.redial),
            Self::Handshaking(_) | Self::Failed(_) => None,
        }
    }

    /// The first packet for a new WebSocket.
    pub fn greeting(&mut self) -> Option<Vec<u8>> {
        match self {
            Self::Connected(session) => session.greeting(),
            Self::Greeting(greeter) => Some(greeter.hello()),
            Self::Handshaking(_) | Self::Failed(_) => None,
        }
    }

    pub fn lose_socket(&mut self, now: Instant) {
        match self {
            Self::Connected(session) => session.lose_socket(now),
            Self::Greeting(greeter) => greeter.redial.broken(now),
            Self::Handshaking(_) | Self::Failed(_) => {}
        }
    }

    pub fn transmit(&mut self, now: Instant, buffer: &mut Datagram) -> Option<usize> {
        match self {
            Self::Connected(session) => session.transmit(now, buffer),
            Self::Handshaking(handshaking) => handshaking.0.transmit(now, buffer).unwrap_or_else(|reason| {
                *self = Self::Failed(reason);
                None
            }),
            Self::Greeting(greeter) if greeter.give_up <= now => {
                *self = Self::Failed(Reason::NoAnswer);
                None
            }
            Self::Greeting(_) | Self::Failed(_) => None,
        }
    }

    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        match self {
            Self::Connected(session) => session.deadline(now),
            Self::Handshaking(handshaking) => Some(handshaking.0.deadline()),
            Self::Greeting(greeter) => Some(greeter.deadline()),
            Self::Failed(_) => None,
        }
    }

    pub fn outcome(&self) -> Option<&Reason> {
        match self {
            Self::Connected(session) => session.connection().outcome(),
            Self::Handshaking(_) | Self::Greeting(_) => None,
            Self::Failed(reason) => Some(reason),
        }
    }

    pub fn is_out_of_patience(&self, now: Instant) -> bool {
        matches!(self, Self::Handshaking(handshaking) if handshaking.0.give_up <= now)
    }

    pub fn session(&self) -> Option<&LinkSession> {
        if let Self::Connected(session) = self { Some(session) } else { None }
    }

    pub fn session_mut(&mut self) -> Option<&mut LinkSession> {
        if let Self::Connected(session) = self { Some(session) } else { None }
    }
}
