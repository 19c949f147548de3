//! A Link client in a relay room.

use nodestrike::client::Client;
use nodestrike::games::relay::{self, Event, Session, To};
use nodestrike::link::{Delivery, Join, Reason};

use super::{Server, wait_until};

pub struct Player {
    pub client: Client,
    pub session: Session,
}

impl Player {
    pub fn room(name: &str) -> Join {
        Join::or_create(relay::NAME, "test", name)
    }

    #[track_caller]
    pub fn enter(server: &Server, room: &str) -> Self {
        Self::attempt(&server.address.to_string(), Self::room(room)).unwrap()
    }

    /// A host, and a guest that is owed its message and stays silent until it is polled.
    pub fn with_guest_owed(server: &Server, bytes: &[u8]) -> [Self; 2] {
        let [mut host, guest] = [(); 2].map(|()| Self::enter(server, "attic"));
        host.post(bytes);
        [host, guest]
    }

    pub fn attempt(address: &str, join: Join) -> Result<Self, Reason> {
        Self::once_answered(Client::connect(address, join.connect_timeout(super::PATIENCE)).unwrap())
    }

    pub fn once_answered(client: Client) -> Result<Self, Reason> {
        let mut player = Self { client, session: Session::new() };
        match player.next_event() {
            Event::Closed(reason) => Err(reason),
            _ => Ok(player),
        }
    }

    pub fn try_next_event(&mut self) -> Option<Event> {
        self.client.poll();
        self.session.next_event(&mut self.client)
    }

    /// Passes over news of other members.
    pub fn next_event(&mut self) -> Event {
        let mut next = None;
        wait_until("the client hears something", || {
            next = self
                .try_next_event()
                .filter(|event| !matches!(event, Event::MemberJoined { .. } | Event::MemberLeft { .. }));
            next.is_some()
        });
        next.unwrap()
    }

    /// Sends to the room, and waits until the server has acknowledged it.
    pub fn post(&mut self, bytes: &[u8]) {
        self.session.send(&mut self.client, To::All, 0, Delivery::ReliableOrdered, bytes).unwrap();
        let mark = self.client.mark();
        wait_until("the server acknowledges it", || {
            self.client.poll();
            self.client.has_reached(mark)
        });
    }

    /// Sends to the room, and waits until `other` has it.
    #[track_caller]
    pub fn tell(&mut self, other: &mut Self, bytes: &[u8]) {
        self.session.send(&mut self.client, To::All, 0, Delivery::ReliableOrdered, bytes).unwrap();
        wait_until("the message arrives", || {
            self.client.poll();
            matches!(other.try_next_event(), Some(Event::Message(message)) if message.bytes() == bytes)
        });
    }
}
