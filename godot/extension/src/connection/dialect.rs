//! What commands and events mean to the client: plain messages, or the relay's.

use nodestrike::games::relay::{self, HOST, Session, To};
use nodestrike::link::{self, ClientEnd, MemberId, Reason, SendError};

use super::{Command, Event, HostChange, Message, RoomSettings};

pub enum Dialect {
    Plain,
    Relay(Box<Session>),
}

impl Dialect {
    pub fn relay() -> Self {
        Self::Relay(Box::default())
    }

    /// Whether the client's ticket can take the room's name back.
    pub(super) fn holds_name(&self, client: &ClientEnd) -> bool {
        match self {
            Self::Plain => client.member() == Some(MemberId::FIRST),
            Self::Relay(session) => session.member() == Some(HOST),
        }
    }

    pub(super) fn carry_out(&mut self, client: &mut ClientEnd, command: &Command) -> Result<(), SendError> {
        let Self::Relay(session) = self else {
            let Command::Send(message) = command else { return Ok(()) };
            return client.send(message.channel, message.delivery, &message.bytes);
        };
        match command {
            Command::Send(Message { member, channel, delivery, bytes }) => {
                session.send(client, To::One(*member), *channel, *delivery, bytes)?
            }
            Command::Lock(is_locked) => session.set_locked(client, *is_locked)?,
            Command::List(label) => session.set_public(client, label.as_deref())?,
            Command::Password(password) => session.set_password(client, password)?,
            Command::Size(size) => session.set_size(client, *size)?,
            Command::Properties(properties) => session.set_properties(client, properties)?,
            Command::Kick(member) => session.kick(client, *member, ""),
            Command::Ban(member, text) => session.ban(client, *member, text),
            Command::AskRoundTrips => session.ask_round_trips(client)?,
            Command::ApproveSuccessor(member) => session.approve_successor(client, *member)?,
            Command::HandOver(successor) => session.hand_over(client, *successor),
        }
        Ok(())
    }

    pub(super) fn set_state(&mut self, client: &mut ClientEnd, state: &[u8]) -> Result<(), SendError> {
        match self {
            Self::Plain => Ok(()),
            Self::Relay(session) => session.set_state(client, state),
        }
    }

    pub(super) fn next_event(&mut self, client: &mut ClientEnd) -> Option<Event> {
        loop {
            let event = match self {
                Self::Plain => from_plain(client.next_event()?),
                Self::Relay(session) => from_relay(session.next_event(client)?),
            };
            if event.is_some() {
                return event;
            }
        }
    }
}

fn from_plain(event: link::Event) -> Option<Event> {
    Some(match event {
        link::Event::Joined { member, room, is_return, .. } => Event::Joined { member, room, is_return },
        link::Event::Away => Event::Away,
        link::Event::Back(continuity) => Event::Back(continuity),
        link::Event::Message(message) => Event::Message(Message {
            member: MemberId::FIRST,
            channel: message.channel(),
            delivery: message.delivery(),
            bytes: message.bytes().into(),
        }),
        link::Event::Throttled => Event::Throttled(relay::Limit::Room),
        link::Event::Retiring(left) => Event::Retiring(left),
        link::Event::Rooms(rooms) => Event::Rooms(rooms),
        link::Event::Closed(reason) => Event::Closed(reason),
        _ => return None,
    })
}

fn from_relay(event: relay::Event) -> Option<Event> {
    Some(match event {
        relay::Event::Joined { member, room, is_return, .. } => Event::Joined { member, room, is_return },
        relay::Event::Away => Event::Away,
        relay::Event::Back(continuity) => Event::Back(continuity),
        relay::Event::MemberJoined { member, player, is_return, .. } => {
            Event::MemberJoined { member, player, is_return }
        }
        relay::Event::MemberLeft { member, reason, .. } => {
            Event::MemberLeft { member, is_replaced: reason == Reason::Replaced }
        }
        relay::Event::MemberAway { member, .. } => Event::MemberAway(member),
        relay::Event::MemberBack { member, .. } => Event::MemberBack(member),
        relay::Event::HostChanged { successor, former_host, member, state, settings, .. } => {
            let settings = settings.map(from_relay_settings);
            Event::HostChanged(Box::new(HostChange { successor, former_host, member, state, settings }))
        }
        relay::Event::Message(message) => Event::Message(Message {
            member: message.sender(),
            channel: message.channel(),
            delivery: message.delivery(),
            bytes: message.bytes().into(),
        }),
        relay::Event::Throttled { limit, .. } => Event::Throttled(limit),
        relay::Event::Retiring(left) => Event::Retiring(left),
        relay::Event::RoundTrips(guests) => Event::RoundTrips(guests),
        relay::Event::Closed(reason) => Event::Closed(reason),
        _ => return None,
    })
}

fn from_relay_settings(settings: relay::RoomSettings) -> RoomSettings {
    let relay::RoomSettings { password, size, label, properties, is_locked, hold, grace, .. } = settings;
    RoomSettings { password, size, label, properties, is_locked, hold, migration_grace: grace }
}
