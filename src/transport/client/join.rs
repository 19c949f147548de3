//! Where a client is going, and what it brings.

use std::fmt;
use std::time::Duration;

use super::ticket::Ticket;
use crate::transport::name::RoomKey;
use crate::transport::wire::enter::{Enter, Intent};
use crate::transport::wire::packet::HandshakeTerms;
use crate::transport::{Filter, MemberId, Properties, PublicKey, name};

const LONGEST_TIMEOUT: Duration = Duration::from_millis(u32::MAX as u64);

/// Why a [`Join`] cannot be sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JoinError(pub(crate) &'static str);

/// Where a client is going.
///
/// Names lose the space and the invisible characters at their ends. A room's name is the same however it is typed:
/// in any case or width, and with its accents composed or not.
///
/// ```
/// use nodestrike::link::Join;
///
/// let join = Join::or_create("chat", "1", "lobby").payload(b"Ada");
/// ```
#[derive(Clone)]
pub struct Join {
    pub(super) enter: Enter,
    pub(super) pin: Option<PublicKey>,
    may_show_token_unpinned: bool,
    ticket: Option<Ticket>,
    /// The host that was first dialled, on WebSocket.
    pub(super) web_host: String,
    pub(super) features: u32,
    pub(super) connect_timeout: Duration,
    pub(super) timeout: Duration,
    pub(super) wait_for_room: Duration,
    /// How long to wait for any sign of life, if that is less than `connect_timeout`.
    pub(super) first_answer_timeout: Duration,
}

impl Join {
    /// Joins the room with this name or join code.
    pub fn existing(game: &str, version: &str, room: &str) -> Self {
        Self::new(Intent::Join, game, version, room)
    }

    /// Creates a room. With an empty name, the server issues a join code.
    pub fn create(game: &str, version: &str, room: &str) -> Self {
        Self::new(Intent::Create, game, version, room)
    }

    /// Joins the room, and creates it first if there is none.
    pub fn or_create(game: &str, version: &str, room: &str) -> Self {
        Self::new(Intent::JoinOrCreate, game, version, room)
    }

    /// Joins the fullest public room that passes the [`filter`](Self::filter), has a seat free, and has no lock or
    /// password. If there is none, it opens a public one with a join code, which has what the filter asks for.
    ///
    /// ```
    /// use nodestrike::link::{Filter, Join};
    ///
    /// let join = Join::quick_play("arena", "1").filter(Filter::new().equal("mode", "ctf").size(4));
    /// ```
    pub fn quick_play(game: &str, version: &str) -> Self {
        Self::new(Intent::QuickPlay, game, version, "")
    }

    /// Joins nothing, and asks for up to 200 public rooms in the order of their names, after the first `skip`.
    /// For each later page, add [`after`](Self::after).
    pub fn list(game: &str, version: &str, skip: u32) -> Self {
        let mut join = Self::new(Intent::List, game, version, "");
        join.enter.number = skip;
        join
    }

    /// Takes back the ticket's seat, or is refused as [`SeatLost`](crate::link::Reason::SeatLost). It needs no token
    /// or password.
    pub fn returning(ticket: Ticket) -> Self {
        let [game, version, room] = ticket.names();
        Self::new(Intent::Return, game, version, room).ticket(ticket)
    }

    /// For a client that reconnects by itself, with so long left before its seat is gone.
    pub(super) fn reconnecting(ticket: Ticket, patience: Duration, timeout: Duration) -> Self {
        let web_host = ticket.web_host().to_owned();
        let mut join =
            Self::returning(ticket).connect_timeout(patience).timeout(timeout).at_web_host(&web_host);
        join.enter.number = Enter::SAME_CLIENT;
        join
    }

    fn new(intent: Intent, game: &str, version: &str, room: &str) -> Self {
        let mut enter = Enter::new(intent, game, version, room);
        enter.fold_names();
        Self {
            enter,
            pin: None,
            may_show_token_unpinned: false,
            ticket: None,
            web_host: String::new(),
            features: HandshakeTerms::RECONNECT,
            connect_timeout: Duration::from_secs(10),
            timeout: Duration::ZERO,
            wait_for_room: Duration::ZERO,
            first_answer_timeout: LONGEST_TIMEOUT,
        }
    }

    /// Starts a [`list`](Self::list) after the room with this name, which need not still be open. Then no room is
    /// missed or repeated when others open or close between pages.
    ///
    /// Give `list` the count of rooms seen as well, for a server that is too old to know of this.
    ///
    /// ```
    /// use nodestrike::link::{Join, Listing};
    ///
    /// fn next_page(seen: &[Listing]) -> Join {
    ///     let last = seen.last().map_or("", |room| &room.name);
    ///     Join::list("chat", "1", seen.len() as u32).after(last)
    /// }
    /// ```
    pub fn after(mut self, room: &str) -> Self {
        self.enter.after = room.into();
        self
    }

    /// Which rooms a [`list`](Self::list) shows, or [`quick_play`](Self::quick_play) may choose.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.enter.search.filter = filter;
        self
    }

    /// The properties of a room that this opens. The relay and quick play take them, and any other room
    /// [may](crate::link::Creator::properties).
    pub fn properties(mut self, properties: Properties) -> Self {
        self.enter.search.properties = properties;
        self
    }

    /// Goes on asking for this long if there is no such room, since its host may not have opened it yet.
    pub fn wait_for_room(mut self, time: Duration) -> Self {
        self.wait_for_room = time.min(LONGEST_TIMEOUT);
        self.enter.search.will_ask_again = !time.is_zero();
        self
    }

    /// Says that whoever drives the [`ClientEnd`](crate::link::ClientEnd) calls its
    /// [`take_next_server`](crate::link::ClientEnd::take_next_server), so that a fleet can send it on.
    /// [`Client`](crate::client::Client) does both by itself.
    pub fn can_change_server(mut self) -> Self {
        self.enter.search.can_change_server = true;
        self
    }

    /// Up to 1,024 bytes for the room's [`join`](crate::link::Room::join).
    pub fn payload(mut self, payload: impl Into<Vec<u8>>) -> Self {
        self.enter.payload = payload.into();
        self
    }

    /// Refuses a server that has any other key, before telling it anything.
    ///
    /// Without a pin, whoever controls the path can pose as the server, and read and change everything.
    pub fn pin(mut self, key: PublicKey) -> Self {
        self.pin = Some(key);
        self
    }

    /// A join token. It needs a [`pin`](Self::pin), or [`trust_any_key`](Self::trust_any_key).
    pub fn token(mut self, token: &str) -> Self {
        self.enter.token = name::trim(token).into();
        self
    }

    /// Takes back the ticket's seat if that is still held, and otherwise goes on as it would have. With
    /// [`create`](Self::create), it takes back the name of a room that this client opened and has since abandoned.
    ///
    /// A ticket for another room, or from another server, is ignored. [`quick_play`](Self::quick_play) does not look for
    /// the seat, so try [`returning`](Self::returning) first.
    pub fn ticket(mut self, ticket: Ticket) -> Self {
        self.ticket = self.is_for_room_of(&ticket).then_some(ticket);
        self
    }

    fn is_for_room_of(&self, ticket: &Ticket) -> bool {
        let ([game, version, room], ours) = (ticket.names(), &self.enter);
        // Quick play may choose any of the game's rooms.
        let room = if ours.intent == Intent::QuickPlay { "" } else { room };
        RoomKey::new(game, version, &name::fold(room)) == RoomKey::new(&ours.game, &ours.version, &ours.room)
    }

    /// Whether it is for the ticket's room, and has no ticket of its own.
    pub(crate) fn could_show(&self, ticket: &Ticket) -> bool {
        self.ticket.is_none() && self.is_for_room_of(ticket)
    }

    pub(crate) fn creates_room(&self) -> bool {
        self.enter.intent == Intent::Create
    }

    /// Shows the token to a server whose key is not pinned, which an impostor could then use.
    pub fn trust_any_key(mut self) -> Self {
        self.may_show_token_unpinned = true;
        self
    }

    /// The id to have in the room, for a client that must know it in advance. A room's creator always gets 1.
    pub fn member_id(mut self, id: MemberId) -> Self {
        if self.enter.intent != Intent::Return {
            self.enter.number = id.0;
        }
        self
    }

    /// How long to wait for the server's answer, by default 10 s.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = timeout.min(LONGEST_TIMEOUT);
        self
    }

    /// The silence that ends the connection, if that is shorter than the server's own limit.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.min(LONGEST_TIMEOUT);
        self
    }

    /// Has a narrow path show itself as silence, before a seat is taken.
    pub(crate) fn with_wide_handshake(mut self) -> Self {
        self.features |= HandshakeTerms::WIDE;
        self
    }

    /// Whether it may only meet a server that proves who it is.
    pub(crate) fn needs_proof(&self) -> bool {
        self.pin.is_some() || (!self.enter.token.is_empty() && !self.may_show_token_unpinned)
    }

    pub(crate) fn has_token(&self) -> bool {
        !self.enter.token.is_empty()
    }

    /// For playing a client that does not fold names, or that lies.
    #[cfg(test)]
    pub(crate) fn altered(mut self, change: impl FnOnce(&mut Enter)) -> Self {
        change(&mut self.enter);
        self
    }

    /// For playing a client of release 0.1, which knows nothing of held seats.
    #[cfg(any(test, fuzzing))]
    pub(crate) fn without_features(mut self) -> Self {
        self.features = 0;
        self
    }

    /// What to say to the server that has proved this key.
    pub(crate) fn enter_for(&self, server: PublicKey) -> Enter {
        let ticket = self.ticket.as_ref().filter(|ticket| ticket.issuer() == server);
        Enter { ticket: ticket.map(Ticket::secret), ..self.enter.clone() }
    }

    pub(crate) fn at_web_host(self, host: &str) -> Self {
        Self { web_host: host.into(), ..self }
    }

    /// For a server that is known by its certificate, and names its key too late to matter.
    pub(super) fn enter_for_web(&self) -> Enter {
        let has_pinned_key = |ticket: &&Ticket| self.pin.is_none_or(|pin| pin == ticket.issuer());
        let is_from_here =
            |ticket: &&Ticket| ticket.web_host().is_empty() || ticket.web_host() == self.web_host;
        let ticket = self.ticket.as_ref().filter(has_pinned_key).filter(is_from_here);
        Enter { ticket: ticket.map(Ticket::secret), ..self.enter.clone() }
    }

    pub(crate) fn check(&self) -> Result<(), JoinError> {
        if !self.enter.token.is_empty() && self.pin.is_none() && !self.may_show_token_unpinned {
            return Err(JoinError(
                "an impostor could steal this token: pin the server's key, or trust any key",
            ));
        }
        self.enter.check().map_err(JoinError)
    }
}

/// Leaves out the token and the payload, which may be secret.
impl fmt::Debug for Join {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Enter { intent, game, version, room, .. } = &self.enter;
        write!(f, "{intent:?}({game:?}, {version:?}, {room:?})")
    }
}
