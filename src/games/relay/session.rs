//! A client's side of the relay.

use std::collections::VecDeque;
use std::fmt;

use super::view::View;
use super::wire::{CHANNEL, To, Upward};
use super::{Event, HEADER_LEN};
use crate::link::{self, ClientEnd, Delivery, Mark, MemberId, Properties, Reason, SendError};
use crate::transport::reason::shorten;

/// Speaks the relay's messages over one client, which each method is lent.
///
/// It hangs up, as [`Reason::ProtocolViolation`], on a server that names over 65,536 other members at once, or
/// sends over 16 MiB from members that it has not named.
#[derive(Default)]
pub struct Session {
    view: View,
    /// Commands that wait for the server to have what was sent before them.
    waiting: VecDeque<(Mark, Vec<u8>)>,
    scratch: Vec<u8>,
    has_given_up: bool,
}

impl Session {
    /// A session for a client whose events have not been taken.
    pub fn new() -> Self {
        Self::default()
    }

    /// This client's id, once it has joined. The host is always [`HOST`](super::HOST), so a change of host can
    /// change it, and it can then differ from the client's own [`member`](ClientEnd::member).
    pub fn member(&self) -> Option<MemberId> {
        self.view.member()
    }

    /// The other members that it has heard of.
    pub fn others(&self) -> impl ExactSizeIterator<Item = MemberId> {
        self.view.others()
    }

    /// The next thing that has happened. Use it in place of the client's own.
    ///
    /// Call it often even when nothing is expected, since kicks and changes of host move on only here.
    pub fn next_event(&mut self, client: &mut ClientEnd) -> Option<Event> {
        self.send_waiting(client);
        loop {
            if let Some(event) = self.view.next_event() {
                return Some(event);
            }
            let event = client.next_event()?;
            if self.has_given_up {
                continue;
            }
            if matches!(event, link::Event::Back(link::Continuity::FreshStart)) {
                self.waiting.clear();
            }
            if let Some(request) = self.view.take(event) {
                self.waiting.clear();
                self.command_after_messages(client, Upward::Ready(request));
            }
            if self.view.is_overfull() {
                tracing::warn!(
                    "the server broke the protocol: it named too many members, or sent too much from unnamed ones"
                );
                client.hang_up();
                *self = Self { has_given_up: true, ..Self::new() };
                return Some(Event::Closed(Reason::ProtocolViolation));
            }
        }
    }

    /// Queues a message for other members. Its limit is [`HEADER_LEN`] less than its delivery's.
    ///
    /// In the moment before [`Event::HostChanged`] gives this client a new role, a message goes nowhere.
    pub fn send(
        &mut self,
        client: &mut ClientEnd,
        to: To,
        channel: u8,
        delivery: Delivery,
        bytes: &[u8],
    ) -> Result<(), SendError> {
        let (len, max) = (bytes.len(), delivery.max_len() - HEADER_LEN);
        if len > max {
            return Err(SendError::TooLong { len, max });
        }
        match self.view.address(to) {
            _ if self.view.is_between_roles() => self.send_nowhere(client),
            Some(to) if Upward::Forward(to, bytes).encode(&mut self.scratch) => {
                client.send(channel, delivery, &self.scratch)
            }
            _ => Ok(()),
        }
    }

    fn send_nowhere(&self, client: &ClientEnd) -> Result<(), SendError> {
        match (client.close_reason(), self.member()) {
            (Some(_), _) => Err(SendError::Closed),
            (None, None) => Err(SendError::NotJoined),
            (None, Some(_)) => Ok(()),
        }
    }

    /// For the host: refuses newcomers, or lets them in again.
    pub fn set_locked(&mut self, client: &mut ClientEnd, is_locked: bool) -> Result<(), SendError> {
        self.command(client, Upward::Lock(is_locked))
    }

    /// For the host: lists the room with this label, or takes it off the list.
    ///
    /// A label over [`Listing::MAX_LABEL`](link::Listing::MAX_LABEL) bytes is refused, and changes nothing.
    pub fn set_public(&mut self, client: &mut ClientEnd, label: Option<&str>) -> Result<(), SendError> {
        self.command(client, Upward::List(label))
    }

    /// For the host: replaces what the room is found by while it is public.
    pub fn set_properties(
        &mut self,
        client: &mut ClientEnd,
        properties: &Properties,
    ) -> Result<(), SendError> {
        properties.check().map_err(|fault| SendError::OverLimit(fault.0))?;
        let mut bytes = Vec::new();
        properties.write(&mut bytes);
        self.command(client, Upward::Properties(&bytes))
    }

    /// For the host: asks for each guest's round trip to the server, which comes as [`Event::RoundTrips`].
    pub fn ask_round_trips(&mut self, client: &mut ClientEnd) -> Result<(), SendError> {
        self.command(client, Upward::AskRoundTrips)
    }

    /// For the host: sets the password that newcomers need, or with `""` asks for none. Members stay.
    pub fn set_password(&mut self, client: &mut ClientEnd, password: &str) -> Result<(), SendError> {
        self.command(client, Upward::Password(password))
    }

    /// For the host: sets the most members, as [`Options::size`](super::Options::size) does. Members stay.
    pub fn set_size(&mut self, client: &mut ClientEnd, size: u16) -> Result<(), SendError> {
        self.command(client, Upward::Size(size))
    }

    /// For the host of a room that holds seats or migrates: keeps up to [`MAX_STATE`](super::MAX_STATE) bytes on the
    /// server, in place of the last. The next host is given them, and so is this one if it starts afresh.
    ///
    /// It counts toward the host's bandwidth, and later commands wait for it. A server that has no memory for it
    /// keeps the last, and says so with [`Limit::State`](super::Limit::State).
    pub fn set_state(&mut self, client: &mut ClientEnd, state: &[u8]) -> Result<(), SendError> {
        self.command(client, Upward::State(state))
    }

    /// For the host: removes a member, which first gets every reliable message sent before this.
    ///
    /// A text over 255 bytes is shortened, and ends in `…`.
    pub fn kick(&mut self, client: &mut ClientEnd, member: MemberId, text: &str) {
        if !self.view.is_between_roles() {
            self.command_after_messages(client, Upward::Kick(member, &shorten(text)));
        }
    }

    /// For the host: as [`kick`](Self::kick), and the server keeps the member out for as long as the room lasts, as
    /// [`Context::ban`](link::Context::ban) does. No host learns its address.
    pub fn ban(&mut self, client: &mut ClientEnd, member: MemberId, text: &str) {
        if !self.view.is_between_roles() {
            self.command_after_messages(client, Upward::Ban(member, &shorten(text)));
        }
    }

    /// For the host of a room that migrates: lets a member succeed it, for as long as that member keeps its seat.
    ///
    /// After the first call no other member can, so a host that checks its guests starts with [`HOST`](super::HOST).
    pub fn approve_successor(&mut self, client: &mut ClientEnd, member: MemberId) -> Result<(), SendError> {
        self.command(client, Upward::ApproveSuccessor(member))
    }

    /// For the host of a room that migrates: makes `to` the host, or with `None` the server's choice, and stays as a
    /// guest. Every reliable message sent before this arrives before [`Event::HostChanged`].
    ///
    /// Nothing happens if there is no such member, or it is away, a released client, or has a guests-only token.
    pub fn hand_over(&mut self, client: &mut ClientEnd, to: Option<MemberId>) {
        if !self.view.is_between_roles() {
            self.command_after_messages(client, Upward::HandOver(to));
        }
    }

    fn command(&self, client: &mut ClientEnd, command: Upward) -> Result<(), SendError> {
        command.check().map_err(SendError::OverLimit)?;
        if self.view.is_between_roles() {
            return self.send_nowhere(client);
        }
        client.send(CHANNEL, Delivery::ReliableOrdered, &encoded(command))
    }

    fn command_after_messages(&mut self, client: &mut ClientEnd, command: Upward) {
        self.waiting.push_back((client.mark(), encoded(command)));
        self.send_waiting(client);
    }

    fn send_waiting(&mut self, client: &mut ClientEnd) {
        while let Some((mark, command)) = self.waiting.front()
            && client.has_reached(*mark)
            && client.send(CHANNEL, Delivery::ReliableOrdered, command) != Err(SendError::QueueFull)
        {
            self.waiting.pop_front();
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let others: Vec<_> = self.others().collect();
        f.debug_struct("Session")
            .field("member", &self.member())
            .field("others", &others)
            .finish_non_exhaustive()
    }
}

fn encoded(command: Upward) -> Vec<u8> {
    let mut bytes = Vec::new();
    command.encode(&mut bytes);
    bytes
}
